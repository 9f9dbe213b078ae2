"""Findings for what inference has already found wrong with a graph."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import Message, Severity
from tilescope.kernel.site import Site


def diagnosed(code: Code, fix: Message, site: Site) -> Iterator[Finding]:
    """The diagnostics that have this code. An error that has no check of its own is bad input."""
    function = site.result.function
    for found in site.result.diagnostics:
        is_other_error = found.code not in list(Code) and found.severity is Severity.ERROR
        if found.code == code or (code is Code.BAD_INPUT and is_other_error):
            operation = None if found.place.operation is None else function.operation_by_id.get(found.place.operation)
            if operation and operation.bodies and found.place.within:
                continue  # The body is a site too, and has the operation itself.
            source, is_own = site.line(operation) if operation else (None, True)
            yield Finding(code, found.message, found.hint or fix, found.place, site.stage, source, is_own)
