"""Replays a witness before it is reported."""

from typing import NamedTuple

from tilescope.checks.findings import Code, Suspicion
from tilescope.diagnostics import Message
from tilescope.execute.replay.events import Happening
from tilescope.execute.replay.executor import replay
from tilescope.execute.replay.limits import Allowance, TooLargeError
from tilescope.execute.replay.picture import Picture
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, ExpressionError, name_of, variables

_SHOWS_AS = {
    Code.READ_OUTSIDE: Happening.READ_OUTSIDE,
    Code.WRITE_OUTSIDE: Happening.WRITE_OUTSIDE,
    Code.OUTPUT_GAP: Happening.GAP,
    Code.UNREAD_TAIL: Happening.UNREAD,
    Code.WRITE_COLLISION: Happening.COLLISION,
    Code.PADDING_LEAK: Happening.LEAK,
}


class Confirmation(NamedTuple):
    values: dict[str, int]
    picture: Picture | None = None
    doubt: Message | None = None


def confirm(kernel: Kernel, suspicion: Suspicion, witness: dict[str, int], allowance: Allowance) -> Confirmation:
    site = suspicion.within or suspicion.site
    terms = [*variables([suspicion.condition]), *site.variables]
    # A variable that the condition lost in simplification can be anything that the loops allow.
    values = {name_of(term): 0 if term in site.indices or term in suspicion.points else 1 for term in terms} | witness
    try:
        if suspicion.code not in _SHOWS_AS:
            if Evaluator(values)(suspicion.condition):
                return Confirmation(values)
        else:
            indices = set(map(name_of, kernel.indices))
            sizes = {name: n for name, n in witness.items() if name not in indices and not name.startswith("@")}
            is_local = not suspicion.is_global and not suspicion.covers
            only = (site, {name: values.get(name, 0) for name in map(name_of, site.indices)}) if is_local else None
            for event in replay(kernel, sizes, only, sought=[_SHOWS_AS[suspicion.code]], allowance=allowance):
                is_same_tensor = site.variable(suspicion.tensor) == event.site.variable(event.tensor)
                if event.happening is _SHOWS_AS[suspicion.code] and (
                    is_same_tensor or event.happening is Happening.LEAK
                ):
                    return Confirmation(values, event.draw() if event.draw else None)
    except (TooLargeError, ExpressionError) as error:
        return Confirmation(values, doubt=Message("the solver's sizes cannot be replayed: {why}", why=error))
    shown = ", ".join(f"{name} = {value}" for name, value in witness.items() if not name.startswith("@"))
    return Confirmation(values, doubt=Message("a replay at the solver's sizes ({sizes}) did not show it", sizes=shown))
