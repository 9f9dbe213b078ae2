"""A tile's last axis is not a whole number of 32-byte blocks."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph.dtypes import BYTES
from tilescope.graph.model import Provenance
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import mixed_axes
from tilescope.kernel.site import Site
from tilescope.rules.tile.common import BLOCK_BYTES


def _findings(site: Site) -> Iterator[Finding]:
    """A dump cannot show this: the compiler refuses such a tile before it writes any operation down."""
    for op in site.operations if site.result.function.provenance is Provenance.TYPED else ():
        kind = site.flow(op)
        for tensor in op.inputs[:2] if kind in (Flow.REDUCE, Flow.MATMUL) else ():
            found, memory = site.result.shapes[tensor], site.result.function.tensors[tensor].memory
            shape = found.static or (0,)
            is_last = mixed_axes(site.first_read(op)) == [len(shape) - 1]
            is_row = kind is Flow.REDUCE and memory in ("UB", "") and is_last
            size = max(shape[-1], 0) * BYTES.get(found.dtype, 0)
            if (is_row or memory in ("L0A", "L0B")) and size % BLOCK_BYTES:
                cause = "the last axis of {name} is {size} bytes, and {opcode} needs a multiple of 32"
                message = Message(cause, name=site.name(tensor), size=size, opcode=op.opcode)
                wanted = -(-size // BLOCK_BYTES) * BLOCK_BYTES // BYTES[found.dtype]
                fix = Message("Make the tile's last axis {wanted}, and keep the valid size as it is.", wanted=wanted)
                yield finding_at(site, op, tensor, Code.UNALIGNED, message, fix)


_EXAMPLE = """\
 {"tilescope": 1,
-  "tensors": {"t": {"shape": [16, 12], "dtype": "FP32"}},
+  "tensors": {"t": {"shape": [16, 16], "valid": [16, 12], "dtype": "FP32"}},
   "operations": [
     {"op": "ROWSUM_SINGLE", "in": ["t"], "out": ["sums"], "attrs": {"axis": 1}}]}
"""

CHECK = Check(
    Code.UNALIGNED,
    Severity.ERROR,
    Message(
        "The last axis of a tile is not a multiple of 32 bytes where the compiler demands it: in a reduction along "
        "that axis, and in L0A and L0B. The compiler refuses such a kernel before it dumps any operation, so only a"
        " typed graph can show this fault."
    ),
    _EXAMPLE,
    find=in_each_site(_findings),
)
