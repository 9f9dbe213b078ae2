"""Makes ordinary slips in a folder's kernels, and counts how many of the real faults `check` reports."""
