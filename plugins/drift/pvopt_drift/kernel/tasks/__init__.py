"""What the kernel can compute. Each task starts from the solution at 0 V."""
