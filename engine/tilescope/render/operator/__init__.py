"""One CANN operator's answer."""
