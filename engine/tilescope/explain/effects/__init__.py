"""What a finding does to the kernel's numbers. This module needs no executor, and `measuring` does the work."""

from tilescope.checks.findings import Code, Finding

_CHANGE_NUMBERS = frozenset({
    Code.EXCEEDS_TILE, Code.NEGATIVE_SIZE, Code.READ_OUTSIDE, Code.OPERANDS_DISAGREE, Code.PADDING_LEAK,
    Code.WRITE_OUTSIDE, Code.WRITE_COLLISION, Code.DECLARED_DIFFERS, Code.OUTPUT_GAP, Code.UNREAD_TAIL,
    Code.NO_PRODUCER,
})  # fmt: skip


def can_have_effect(finding: Finding) -> bool:
    return finding.code in _CHANGE_NUMBERS
