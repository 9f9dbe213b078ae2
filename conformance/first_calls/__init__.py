"""Reaches each kernel of a folder through one of its tests, and runs no more of that test than is needed."""
