"""Looks inside a run on numbers: the tensors of one iteration, and what made an element."""
