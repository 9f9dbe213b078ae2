"""The parts of the Explorer page."""
