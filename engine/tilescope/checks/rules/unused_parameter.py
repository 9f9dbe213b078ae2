"""The kernel never uses one of its parameters."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.diagnostics import Message, Place, Severity
from tilescope.execute.variables import terms_of
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import runtime
from tilescope.symbolic.terms import subterms

_FIX = Message("Use it or remove it. If it is meant to be unused, begin its name with an underscore.")
_USE_THE_ELEMENT = Message("If it is a length, give it to the view as valid_shape.")


def _findings(subject: Subject) -> Iterator[Finding]:
    kernel, record = subject.kernel, subject.kernel.run.record
    if record is None or not record.slots or not kernel.has_all_sites:
        return
    used = {*map(record.slots.get, _used_slots(kernel)), *map(runtime.indexed_tensor, kernel.variables)}
    if not used.issuperset(parameter.name for parameter in record.parameters):
        used |= _used_names(kernel)
    for position, name in enumerate(parameter.name for parameter in record.parameters):
        if name in used or name.startswith("_"):
            continue
        uses = {use.how: use.at.source for use in reversed(record.uses) if use.parameter == position}
        if "element" in uses:
            cause = Message("an element of {name} is read here, and nothing depends on it", name=name)
            yield Finding(
                Code.UNUSED_PARAMETER, cause, _USE_THE_ELEMENT, Place(kernel.run.name), source=uses["element"]
            )
        elif not uses:
            cause = Message("{kernel} never uses its parameter {name}", kernel=record.kernel, name=name)
            line = record.at.source if record.at else None
            yield Finding(Code.UNUSED_PARAMETER, cause, _FIX, Place(kernel.run.name), source=line)


def _used_slots(kernel: Kernel) -> set[int]:
    return {slot for site in kernel.sites for slots in site.result.function.slots.values() for slot in slots}


def _used_names(kernel: Kernel) -> set[str | None]:
    """The tensors whose elements decide a loop, a branch, an offset or a size."""
    terms = {*kernel.variables, *(term for site in kernel.sites for term in terms_of(site.result.function))}
    return {runtime.indexed_tensor(term) for term in subterms(terms)}


_EXAMPLE = """\
 used = lengths[b]
-rows = pypto.view(x, [1, 32, 64], [b, 0, 0])
+rows = pypto.view(x, [1, 32, 64], [b, 0, 0], valid_shape=[1, used, 64])
 y.assemble(pypto.sum(rows, 1, True), [b, 0, 0])
"""

CHECK = Check(
    Code.UNUSED_PARAMETER,
    Severity.WARNING,
    Message(
        "The kernel never uses one of its tensor parameters, or reads an element of one and then ignores it. Often "
        "this is a length that was meant for a valid shape. A dump omits such a parameter, so only a run that "
        "Tilescope compiled from a Python file can show it."
    ),
    _EXAMPLE,
    find=_findings,
)
