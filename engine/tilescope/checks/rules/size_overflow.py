"""A size does not fit in an int64."""

from collections.abc import Iterator
from math import prod

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph import facts
from tilescope.graph.dtypes import BYTES
from tilescope.graph.model import TensorId
from tilescope.kernel.site import Site


def _findings(site: Site) -> Iterator[Finding]:
    reported: set[TensorId] = set()
    for tensor, found in site.result.shapes.items():
        fixed = [n for n in found.static or () if n >= 0]
        constants = [abs(size.constant or 0) for size in found.valid or ()]
        if max([prod(fixed) * BYTES.get(found.dtype, 1), *constants]) > facts.INT64_MAX:
            user = site.user(tensor)
            if not (user and reported.intersection(user.inputs)):
                cause = Message("the size of {name} does not fit in an int64", name=site.name(tensor))
                yield finding_at(site, user, tensor, Code.SIZE_OVERFLOW, cause, Message("Make the tensor smaller."))
            reported.add(tensor)


_EXAMPLE = """\
 {"tilescope": 1,
-  "tensors": {"x": {"shape": [4294967296, 4294967296]}},
+  "tensors": {"x": {"shape": [65536, 65536]}},
   "operations": [
     {"op": "EXP", "in": ["x"], "out": ["e"]}]}
"""

CHECK = Check(
    Code.SIZE_OVERFLOW,
    Severity.ERROR,
    Message("A static size in bytes, or a constant valid size, does not fit in an int64."),
    _EXAMPLE,
    find=in_each_site(_findings),
)
