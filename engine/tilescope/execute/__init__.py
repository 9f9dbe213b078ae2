"""Runs a kernel's loops at concrete sizes."""
