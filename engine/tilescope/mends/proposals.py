"""Edits that may remove a finding, the most likely first. None has been tried yet."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.pointing import cause_of, operation_of
from tilescope.graph.model import Operation
from tilescope.graph.scope import Loop
from tilescope.kernel.tails import stating_upstream
from tilescope.mends import counts, offsets, valid_shapes
from tilescope.mends.edits import Edit, with_keyword
from tilescope.mends.linking import Links
from tilescope.source.calls import SUBMITS, loop_call

_OF_COUNTS = (Code.OUTPUT_GAP, Code.UNREAD_TAIL, Code.LENGTH_MISMATCH)
_OF_OFFSETS = (Code.READ_OUTSIDE, Code.WRITE_OUTSIDE, Code.OUTPUT_GAP, Code.UNREAD_TAIL, Code.OVERWRITTEN_RESULT)
_OF_VALID_SHAPES = (
    Code.LENGTH_MISMATCH, Code.EXCEEDS_TILE, Code.NEGATIVE_SIZE, Code.READ_OUTSIDE, Code.OPERANDS_DISAGREE,
    Code.PADDING_LEAK, Code.WRITE_OUTSIDE, Code.OUTPUT_GAP, Code.UNREAD_TAIL, Code.OVERWRITTEN_RESULT,
)  # fmt: skip
MENDABLE = frozenset({*_OF_VALID_SHAPES, Code.ELEMENT_OUTSIDE, Code.SCRATCH_RACE})


def proposals(links: Links, finding: Finding) -> Iterator[Edit | None]:
    kernel = links.kernel
    if finding.code is Code.SCRATCH_RACE:
        call = loop_call(links.sources.statement_at(finding.source))
        module = links.sources.module(finding.source.file) if finding.source else None
        yield with_keyword(module, call.node, SUBMITS, "True") if call and module else None
        return
    if (found := operation_of(kernel, finding)) is None:
        return
    (site, operation), cause = found, cause_of(kernel, finding)
    loops = [link for link in reversed(links.of(site).loops) if link.frames]
    for link in (link for link in loops if link.loop is cause):
        yield from counts.more(links, link) if finding.code in _OF_COUNTS else counts.fewer(links, link)
        yield counts.one_less(link) if finding.code is Code.ELEMENT_OUTSIDE else None
    if isinstance(cause, Loop):
        return  # Another offset or valid shape would only hide a wrong count.
    if finding.code in _OF_OFFSETS and (moving := links.plainest(site, operation)):
        yield from offsets.advancing(links, moving)
    stating = [cause] if isinstance(cause, Operation) else []
    stating += stating_upstream(site, operation.outputs[0]) if finding.code in _OF_VALID_SHAPES else []
    yield from valid_shapes.corrected(links, site, list({op.id: op for op in stating}.values()), finding)
