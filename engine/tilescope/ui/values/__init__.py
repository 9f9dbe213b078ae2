"""Runs on numbers, for the pages that show them. These modules load the executor, so import them when asked."""
