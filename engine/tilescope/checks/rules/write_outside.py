"""An assemble or a copy writes outside its tensor."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.checks.overruns import overruns
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.solving.conditions import is_not_empty
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.kernel.site import Site


def _suspicions(site: Site) -> Iterator[Suspicion]:
    for move in site.placements:
        for axis in range(len(move.size)):
            yield from overruns(site, move, axis, Code.WRITE_OUTSIDE, is_not_empty(move))


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"y": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
-    {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["16"]}},
+    {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["min(n - 16*i, 16)"]}},
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.WRITE_OUTSIDE,
    Severity.ERROR,
    Message(
        "An assemble or a copy writes outside its tensor. In the example, at n = 1, the block writes 16 elements "
        "into a tensor of one."
    ),
    _EXAMPLE,
    suspect=in_each_site(_suspicions),
    shows_as=Happening.WRITE_OUTSIDE,
    is_same_on_any_line=True,
)
