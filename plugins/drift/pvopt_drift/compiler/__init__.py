"""The machinery that runs the kernel, as machine code or as plain Python. It knows no physics.

Only `translation` and the two modules of types import Numba, and only to compile.
"""
