"""A tile does not fit its local memory."""

from collections.abc import Iterator
from math import prod

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph import facts
from tilescope.graph.chips import CAPACITY
from tilescope.graph.dtypes import BYTES
from tilescope.kernel.site import Site


def _findings(subject: Subject) -> Iterator[Finding]:
    for site in subject.kernel.sites:
        yield from _large_tiles(site.tiled or site, subject.chip)


def _large_tiles(site: Site, chip: str) -> Iterator[Finding]:
    """One tile shape is one cause, however many tensors have it."""
    function, seen = site.result.function, set[object]()
    for tensor, found in site.result.shapes.items():
        memory, shape = function.tensors[tensor].memory, found.static or ()
        size, capacity = prod(max(n, 0) for n in shape) * BYTES.get(found.dtype, 0), CAPACITY[chip].get(memory)
        if capacity and capacity < size <= facts.INT64_MAX and (memory, shape) not in seen:
            seen.add((memory, shape))
            cause = Message(
                "a tile of {shape} {dtype} takes {size:,} bytes, and {memory} holds {capacity:,} on {chip}",
                shape=list(shape), dtype=found.dtype, size=size, memory=memory, capacity=capacity, chip=chip,
            )  # fmt: skip
            setter = "set_vec_tile_shapes" if memory == "UB" else "set_cube_tile_shapes"
            fix = Message("Choose smaller tiles with {setter}, leaving room for the other operands.", setter=setter)
            yield finding_at(site, site.user(tensor), tensor, Code.TILE_TOO_LARGE, cause, fix)


_EXAMPLE = """\
 {"tilescope": 1,
-  "tensors": {"t": {"shape": [512, 512], "dtype": "FP32", "memory": "UB"}},
+  "tensors": {"t": {"shape": [32, 512], "dtype": "FP32", "memory": "UB"}},
   "operations": [
     {"op": "EXP", "in": ["t"], "out": ["e"]}]}
"""

CHECK = Check(
    Code.TILE_TOO_LARGE,
    Severity.ERROR,
    Message(
        "A tile is larger than its local memory on the chosen chip. The compiler then says only that a pass failed."
    ),
    _EXAMPLE,
    find=_findings,
    is_same_on_any_line=True,
)
