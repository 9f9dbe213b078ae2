"""Our own graph format."""
