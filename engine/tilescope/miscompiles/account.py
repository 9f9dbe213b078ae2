"""What a comparison of the last graphs with the tensor graphs did not reach."""

from collections.abc import Iterator

from tilescope.checks.verdict import LeftOut
from tilescope.diagnostics import Message, Plural, some_of
from tilescope.miscompiles.chain import is_last
from tilescope.miscompiles.goals import Aim, Goal
from tilescope.miscompiles.survey import Survey

_NAMED = 3


def left_out_by(survey: Survey) -> Iterator[LeftOut]:
    last, coverage = survey.tester.chain[-1], survey.coverage
    if not is_last(last):
        text = Message("the passes after {stage}, because the run lacks them", stage=last.stage.name)
        yield LeftOut("later-passes", 1, text)

    def some(goals: list[Goal]) -> object:
        return some_of(list(dict.fromkeys(_described(goal, coverage.lines[goal]) for goal in goals)), _NAMED)

    if bodies := [goal for goal in coverage.open if goal.aim is Aim.BODY]:
        text = Plural(
            "{n:,} branch or unrolled body that no size ran ({which})",
            "{n:,} branches or unrolled bodies that no size ran ({which})", len(bodies), which=some(bodies),
        )  # fmt: skip
        yield LeftOut("unreached-bodies", len(bodies), text)
    idle = {goal.function for goal in bodies}
    rest = [goal for goal in coverage.open if goal.function not in idle]
    if turns := [goal for goal in rest if goal.aim is Aim.LATER_TURN]:
        text = Plural(
            "{n:,} body that ran only in the first turn of a loop ({which})",
            "{n:,} bodies that ran only in the first turn of a loop ({which})",
            len({goal.function for goal in turns}), which=some(turns),
        )  # fmt: skip
        yield LeftOut("unreached-turns", len({goal.function for goal in turns}), text)
    if tiles := [goal for goal in rest if goal.tile]:
        text = Plural(
            "{n:,} state of a tile that no size reached ({which})",
            "{n:,} states of tiles that no size reached ({which})", len(tiles), which=some(tiles),
        )  # fmt: skip
        yield LeftOut("unreached-tiles", len(tiles), text)
    if survey.is_limited:
        text = Message("further sizes, because of the limit of work, which --effort raises")
        yield LeftOut("further-sizes", 1, text)


def _described(goal: Goal, line: object) -> Message:
    where = line or goal.function
    if not goal.tile:
        return Message("at {where}", where=where)
    return Message("{state} tile of {size} at {where}", state=Message(goal.aim), size=goal.tile, where=where)
