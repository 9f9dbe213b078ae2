"""From a kernel's own Python file to compiler runs. The file runs in another process, whose code is in `child`."""
