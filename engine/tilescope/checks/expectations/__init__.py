"""What a kernel expects of its caller: how it is inferred, listed, and compared with recorded calls."""
