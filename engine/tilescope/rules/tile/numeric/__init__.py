"""What PyPTO's opcodes compute, on NumPy arrays. It has one module for each family, and is imported on first use."""
