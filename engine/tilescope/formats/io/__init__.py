"""Files, folders, archives and text, read within the limits."""
