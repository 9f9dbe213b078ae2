"""Plants damage in one pass's graphs and all later ones, and counts how often `check` names that pass."""
