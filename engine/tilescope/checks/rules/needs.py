"""What a kernel expects of its caller: the inferred preconditions that the check relied on."""

from collections.abc import Iterator
from dataclasses import replace

from tilescope.checks import models
from tilescope.checks.expectations.listing import lines
from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.kernel.preconditions.stated import writer_of
from tilescope.symbolic import variables

_FIX = Message("Make sure that callers keep to it. --assume checks the kernel under a fact of your own.")


def _notes(subject: Subject) -> Iterator[Finding]:
    yield from models.needed(subject)
    for claim, (_, site, operation, tensor, _), alike in lines(subject.judge):
        text = writer_of(subject.kernel)(claim)
        if alike:
            message = Message("needs {needs}, and so for each element of {name} that is read", needs=text, name=alike)
        elif site.indices.isdisjoint(variables([claim])):
            message = Message("needs {needs}", needs=text)
        else:
            message = Message("needs {needs} in every iteration", needs=text)
        yield replace(finding_at(site, operation, tensor, Code.NEEDS, message, _FIX), claim=claim)


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]},
-    "y": {"shape": ["m"]}},
+    "y": {"shape": ["n"]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.NEEDS,
    Severity.NOTE,
    Message(
        "The kernel is right only if its caller meets this precondition. A dump does not relate the sizes of two "
        "parameters, so the check cannot tell whether the caller does. In the example, the note is: needs m >= n."
    ),
    _EXAMPLE,
    find=_notes,
    is_same_on_any_line=True,
)
