"""How graphs differ: from each other, and from pass to pass."""
