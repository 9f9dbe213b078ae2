"""The rule registry, the context that a rule sees, and the driver that applies the rules to a graph."""
