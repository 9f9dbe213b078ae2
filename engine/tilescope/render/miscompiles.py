"""The evidence of a `miscompiled` finding, as text and as JSON."""

from math import isfinite
from typing import TYPE_CHECKING

from tilescope.diagnostics import Message, Plural, clauses
from tilescope.language import _
from tilescope.miscompiles.finding import Miscompiled
from tilescope.render import wording

if TYPE_CHECKING:
    from tilescope.miscompiles.sides import Pair


def details(finding: Miscompiled) -> dict[str, object]:
    """A list is a heading and the lines under it."""
    found: dict[str, object] = {"effect": clauses(*finding.effects[1:]), "first wrong": first_wrong(finding)}
    found["known bug"] = known_bug(finding)
    if lines := change_lines(finding):
        found["diff"] = [diff_title(finding), *lines]
    return found


def headline(finding: Miscompiled) -> Message:
    return Message(
        "The kernel is right, and the compiler is wrong. Starting with {culprit}, {effect}."
        if finding.is_kernel_right else "The compiler is wrong too. Starting with {culprit}, {effect}.",
        culprit=finding.message.arguments["culprit"], effect=finding.effects[0],
    )  # fmt: skip


def pair_title(pair: "Pair", *, is_first: bool) -> str:
    after = pair.after
    if pair.output or after.function is None or after.tensor is None:
        return _("the output {name}").format(name=pair.output)
    name = wording.short_title(after.function.tensors[after.tensor])
    return (_("{name}, the first wrong tensor") if is_first else _("{name}, which is wrong later")).format(name=name)


def known_bug(finding: Miscompiled) -> Message | str:
    if (bug := finding.known) is None:
        return ""
    if bug.commit is None:
        return Message("{what}. We know of no commit that fixes it", what=bug.what)
    return Message("{what}. PyPTO's commit {commit} fixes it", what=bug.what, commit=bug.commit)


def first_wrong(finding: Miscompiled) -> object:
    if (found := finding.divergence) is None:
        return ""
    if found.is_removed:
        return Message("{operation} wrote it, and no longer does", operation=found.location)
    if found.after:
        return Message("{operation}, in tensor {id}", operation=found.location, id=found.after.tensor)
    return found.location


def diff_title(finding: Miscompiled) -> Message:
    assert finding.blame is not None
    return Plural(
        "{shown} of {n:,} change from {before} to {after}",
        "the nearest {shown} of {n:,} changes from {before} to {after}",
        finding.blame.total, shown=len(finding.blame.changes), before=finding.stages[0], after=finding.stages[1],
    )  # fmt: skip


def change_lines(finding: Miscompiled) -> list[str]:
    from tilescope.render.diff import changes

    return [
        line for change in (finding.blame.changes if finding.blame else ()) for line in changes.change_lines(change)
    ]


def as_json(finding: Miscompiled) -> dict[str, object]:
    from tilescope.render.diff.changes import change_json

    element, blame = finding.element, finding.blame
    return {
        "last_right": finding.stages[0],
        "first_wrong": finding.stages[1],
        "is_one_pass": finding.is_one_pass,
        "effects": list(map(str, finding.effects)),
        "element": element and {
            "output": element.output,
            "index": element.position,
            "expected": _number(element.expected),
            "found": _number(element.found) if element.is_written and not element.is_poisoned else None,
            "wrong": element.wrong,
            "total": element.total,
        },
        "diff": blame and {"changes": list(map(change_json, blame.changes)), "total": blame.total},
        "known_bug": finding.known and {"name": finding.known.name, "commit": finding.known.commit},
        "executions": finding.executions,
    }  # fmt: skip


def _number(value: float) -> float | str:
    """JSON has no NaN and no infinity."""
    return value if isfinite(value) else str(value)
