"""Runs a kernel's loops at concrete sizes, marking each element as data, padding or unwritten. It uses no solver."""
