"""From a trial at which the last graphs differ to the finding that names the pass."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.diagnostics import InputError, Message, Place, Plural
from tilescope.execute.problems import Location
from tilescope.graph.model import SourceLine
from tilescope.miscompiles.bisection import last_right_and_first_wrong
from tilescope.miscompiles.blame import blame
from tilescope.miscompiles.chain import Link
from tilescope.miscompiles.differences import Difference, WrongElement, first_wrong
from tilescope.miscompiles.divergence import Divergence, divergence
from tilescope.miscompiles.finding import Miscompiled
from tilescope.miscompiles.known_bugs import known_bug
from tilescope.miscompiles.trials import Tester, Trial

_REPORT_IT = Message(
    "Report it to the compiler's developers: the app's Run page exports a bug report. Until it is fixed, write these "
    "lines in another way, and check again."
)
_DUMP_ALL = Message("To name the pass, check the kernel's Python file, or a run in which every pass was dumped.")


def miscompiled(tester: Tester, trial: Trial, *, is_kernel_right: bool = True) -> Miscompiled:
    last, (right, wrong) = tester.chain[-1].stage, trial.culprit or last_right_and_first_wrong(tester, trial)
    final, first = tester.difference(last, trial), tester.difference(wrong.stage, trial)
    assert final is not None and first is not None
    element = first_wrong(tester.rounded_reference(trial), tester.execute(last, trial.inputs, exact=False), final.masks)
    try:
        found = divergence(tester, trial, right.stage, wrong.stage, first)
    except InputError:
        found = None
    effects, is_one_pass = list(_effects(element, final)), wrong.follows(right)
    message = Message(
        "the kernel is right and the compiler is wrong: starting with {culprit}, {effect}"
        if is_kernel_right
        else "apart from the kernel's own fault, the compiler is wrong: starting with {culprit}, {effect}",
        culprit=Message("the pass {name}", name=wrong.pass_name) if is_one_pass else _range(right, wrong),
        effect=effects[0],
    )
    source, is_own_line = _line(found, element)
    known = known_bug(right, wrong, found)
    place = found.location.place if found else Place(tester.run.name)
    return Miscompiled(
        Code.MISCOMPILED, message, known.workaround if known else _REPORT_IT if is_one_pass else _DUMP_ALL,
        place._replace(tensor=found.after.tensor if found and found.after else None),
        _pass_name(tester, wrong) if is_one_pass else f"{right.pass_name}..{wrong.pass_name}",
        source, is_own_line, {**trial.bound, **(found.location.iteration if found else {})},
        stages=(right.stage.name, wrong.stage.name), is_kernel_right=is_kernel_right,
        is_one_pass=is_one_pass, bound=trial.bound, effects=effects,
        element=element, divergence=found, blame=found and blame(tester.run, right.stage, wrong.stage, found),
        known=known, facts=tester.facts, executions=tester.bisecting,
    )  # fmt: skip


def _pass_name(tester: Tester, link: Link) -> str:
    """With its number only where the run has two passes of that name."""
    namesakes = [each for each in tester.chain if each.pass_name == link.pass_name and not each.is_before]
    return link.pass_name if len(namesakes) == 1 else link.stage.name.removeprefix("After_")


def _range(right: Link, wrong: Link) -> Message:
    start = (
        Message("the first pass") if not right.pass_name
        else right.pass_name if right.is_before
        else Message("the one after {name}", name=right.pass_name)
    )  # fmt: skip
    end = Message("the one before {name}", name=wrong.pass_name) if wrong.is_before else wrong.pass_name
    return Message("one of the passes between {start} and {end}", start=start, end=end)


def _line(found: Divergence | None, element: WrongElement | None) -> tuple[SourceLine | None, bool]:
    """A pass can leave an operation without its line, which the same tensor's writer had before."""
    spots = [found.location, found.before and found.before.location] if found else []
    places: list[Location] = [at for at in (*spots, element and element.writer) if at and at.source]
    if not places:
        return None, True
    best = next((at for at in places if at.is_own_line and at in spots), places[0])
    return best.source, best.is_own_line and best in spots


def _effects(element: WrongElement | None, difference: Difference) -> Iterator[Message]:
    if element:
        name, expected = f"{element.output}{list(element.position)}", f"{element.expected:.7g}"
        if not element.is_written:
            yield Message("{element} is never written, and should be {expected}", element=name, expected=expected)
        elif not element.is_meant_to_be_written:
            yield Message("{element} is overwritten, and should be left as it was", element=name)
        elif element.is_poisoned:
            yield Message(
                "{element} depends on memory that holds no data, and should be {expected}",
                element=name,
                expected=expected,
            )
        else:
            yield Message(
                "{element} is {found}, and should be {expected}",
                element=name,
                found=f"{element.found:.7g}",
                expected=expected,
            )
        yield Plural(
            "{n:,} of {total:,} elements of {name} is wrong", "{n:,} of {total:,} elements of {name} are wrong",
            element.wrong, total=element.total, name=element.output,
        )  # fmt: skip
    for problem in difference.overruns[:2]:
        yield problem.message
