"""How a CANN operator is defined, registered and called."""
