"""An opcode has no valid-shape rule."""

from collections.abc import Iterator
from dataclasses import replace

from tilescope.checks.diagnosed import diagnosed
from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, in_each_site
from tilescope.diagnostics import Message, Severity, some_of
from tilescope.graph.reach import downstream
from tilescope.kernel.site import Site

_LISTED = 8
_FIX = Message("Register a rule for it with --rules.")


def _findings(site: Site) -> Iterator[Finding]:
    function = site.result.function
    for found in diagnosed(Code.NO_RULE, _FIX, site):
        outputs = [tensor for op in function.operations if op.opcode == found.place.opcode for tensor in op.outputs]
        names = [site.name(tensor) for tensor in downstream(function, outputs) if tensor in function.tensors]
        cause = "there is no rule for {opcode}, so these valid shapes are uncertain: {names}"
        yield replace(found, message=Message(cause, opcode=found.place.opcode, names=some_of(names, _LISTED)))


_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"t": {"shape": [16]}, "e": {"shape": [16]}},
   "operations": [
-    {"op": "EXPONENT", "in": ["t"], "out": ["e"]}]}
+    {"op": "EXP", "in": ["t"], "out": ["e"]}]}
"""

CHECK = Check(
    Code.NO_RULE,
    Severity.NOTE,
    Message(
        "An opcode has no valid-shape rule, so the verdict is undecided. The message lists the tensors whose valid "
        "shapes are uncertain."
    ),
    _EXAMPLE,
    find=in_each_site(_findings),
    is_same_on_any_line=True,
    leaves_undecided=True,
)
