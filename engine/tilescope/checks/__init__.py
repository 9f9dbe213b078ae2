"""Finds valid-shape faults. Each check states suspicions; the judge decides them, and a replay confirms them."""
