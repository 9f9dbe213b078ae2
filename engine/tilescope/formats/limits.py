"""The limits past which input is refused. All are far above what the compiler has been seen to write."""

MAX_FILE_BYTES = 2 * 2**30
"""One graph file, unpacked."""
MAX_ARCHIVE_BYTES = 16 * 2**30
"""All of a compressed tar, unpacked, since it can be read only from end to end."""
MAX_FILES = 200_000
MAX_RANK = 32
MAX_WRITTEN_NODES = 1_000_000
"""One expression, when it is written out in a dump."""
