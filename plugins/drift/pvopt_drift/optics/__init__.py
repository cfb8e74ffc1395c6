"""Optics models, which describe light and its absorption to the kernel."""
