"""The built-in rules. Importing this package registers the tile rules; the others load when they are needed."""

from tilescope.inference.opcodes import add_dialect
from tilescope.rules import tile

add_dialect("tilescope.rules.cann", lambda opcode: "::" not in opcode)
add_dialect("tilescope.rules.onnx", lambda opcode: opcode.startswith(("onnx::", "com.microsoft::")))

__all__ = ["tile"]
