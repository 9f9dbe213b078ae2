"""Decides conditions on sizes, with bounds first and then with z3."""
