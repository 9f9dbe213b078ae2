"""What a kernel expects of its caller: the language in which it is stated, and what a statement means."""
