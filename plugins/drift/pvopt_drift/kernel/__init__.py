"""The equations and their solution, in the language of `pvopt_drift.compiler.language`.

docs/kernel.md explains how the parts fit together, and how to extend them.
"""
