"""Seeded kernels that walk sequences whose lengths are read from tensors, and the verdict that each should get."""
