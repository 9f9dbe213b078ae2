"""Replays a witness before it is reported."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from tilescope.checks.solving.conditions import at_least, is_not_empty, less
from tilescope.checks.suspicions import Suspicion, Untouched
from tilescope.diagnostics import Message
from tilescope.execute.replay.events import Event, Happening
from tilescope.execute.replay.executor import replay
from tilescope.execute.replay.limits import Allowance, TooLargeError
from tilescope.execute.replay.picture import Picture
from tilescope.execute.replay.search import iterations_where
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, ExpressionError, all_of, is_auxiliary, name_of, symbol, variables


class Confirmation(NamedTuple):
    values: dict[str, int]
    picture: Picture | None = None
    doubt: Message | None = None


def confirm(kernel: Kernel, suspicion: Suspicion, witness: Mapping[Expr, int], allowance: Allowance) -> Confirmation:
    """A replay can only refute the solver. Where none can be run, the solver's answer stands."""
    site = suspicion.within or suspicion.site
    terms = [*variables([suspicion.condition]), *site.variables]
    # A variable that the condition lost in simplification can be anything that the loops allow.
    values = {name_of(term): 0 if term in site.indices or term in suspicion.points else 1 for term in terms}
    values |= {name_of(term): n for term, n in witness.items()}
    if not suspicion.can_be_replayed:
        return Confirmation(values)
    try:
        if (happening := suspicion.code.check.shows_as) is None:
            if Evaluator(values)(suspicion.condition):
                return Confirmation(values)
        elif event := _replayed(kernel, suspicion, happening, witness, values, allowance):
            return Confirmation(values, event.draw() if event.draw else None)
    except TooLargeError:
        if not suspicion.untouched or not _is_touched(kernel, suspicion.untouched, values, allowance):
            return Confirmation(values)
    except ExpressionError as error:
        return Confirmation(values, doubt=Message("the solver's sizes cannot be replayed: {why}", why=error))
    shown = ", ".join(f"{name_of(term)} = {n}" for term, n in witness.items() if not is_auxiliary(term))
    return Confirmation(values, doubt=Message("a replay at the solver's sizes ({sizes}) did not show it", sizes=shown))


def executed(
    kernel: Kernel, suspicion: Suspicion, sizes: Mapping[Expr, int], allowance: Allowance
) -> dict[Expr, int] | None:
    """The sizes and the iteration at which a run at these sizes shows the fault. Empty if it shows none.

    None where it cannot be run.
    """
    site, named = suspicion.within or suspicion.site, {name_of(term): n for term, n in sizes.items()}
    with suppress(TooLargeError, ExpressionError):
        if suspicion.points or suspicion.covers:
            happening = suspicion.code.check.shows_as
            events = replay(kernel, named, sought=[happening], allowance=allowance) if happening else ()
            for event in (event for event in events if _is_about(suspicion, event)):
                return {**sizes, **{symbol(name): n for name, n in event.indices.items()}}
            return {}
        for values in iterations_where(site.result.scope, suspicion.condition, named, allowance):
            return {**sizes, **{index: values[name_of(index)] for index in site.indices}}
        return {}
    return None


def _is_about(suspicion: Suspicion, event: Event) -> bool:
    site = suspicion.within or suspicion.site
    is_same_tensor = site.variable(suspicion.tensor) == event.site.variable(event.tensor)
    return event.happening is suspicion.code.check.shows_as and (is_same_tensor or event.happening is Happening.LEAK)


def _replayed(
    kernel: Kernel, suspicion: Suspicion, happening: Happening, witness: Mapping[Expr, int],
    values: Mapping[str, int], allowance: Allowance,
) -> Event | None:  # fmt: skip
    """A fault within one iteration is replayed in that iteration alone."""
    site = suspicion.within or suspicion.site
    sizes = {name_of(term): n for term, n in witness.items() if term not in kernel.indices and not is_auxiliary(term)}
    is_local = not suspicion.is_global and not suspicion.covers
    only = (site, {name: values.get(name, 0) for name in map(name_of, site.indices)}) if is_local else None
    events = replay(kernel, sizes, only, sought=[happening], allowance=allowance)
    return next((event for event in events if _is_about(suspicion, event)), None)


def _is_touched(kernel: Kernel, claim: Untouched, values: Mapping[str, int], allowance: Allowance) -> bool:
    """Replays only the iterations that come near the position."""
    indices = set(map(name_of, kernel.indices))
    sizes = dict.fromkeys(map(name_of, kernel.variables), 1) | {k: n for k, n in values.items() if k not in indices}
    with suppress(TooLargeError, ExpressionError):
        for site, move in claim.moves:
            axes = [(at, move.offset[d], move.end[d]) for d, at in claim.position.items() if d < len(move.size)]
            touches = all_of(is_not_empty(move), *(all_of(at_least(at, a), less(at, b)) for at, a, b in axes))
            if any(True for _ in iterations_where(site.result.scope, touches, sizes, allowance)):
                return True
    return False
