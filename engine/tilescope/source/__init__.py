"""Reads a kernel's Python source as a syntax tree: its helpers, variables and calls of PyPTO. Nothing is ever run."""
