"""Finds the formula that any rule applied, by running it again on markers in place of its operands' sizes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from tilescope.diagnostics import Message
from tilescope.inference.calling import Outcome, call_rule
from tilescope.inference.context import Operand, RuleContext
from tilescope.inference.registry import Rule
from tilescope.symbolic import Expr, ExpressionError, auxiliary, integer, substitute, variables

_MAX_ELEMENTS = 16
"""A longer tensor holds data, not a shape."""


class Slot(NamedTuple):
    """One number of one of a rule's operands."""

    operand: int
    axis: int
    is_element: bool = False
    """Whether it is element `axis` of the operand, as in a computed shape, and not one of its sizes."""
    is_output: bool = False
    """Whether it is what earlier writers have left in an output."""

    @property
    def marker(self) -> Expr:
        """A symbol that cannot clash with a graph's."""
        return auxiliary(f"{'out' if self.is_output else 'in'}{self.operand}{'.value' * self.is_element}[{self.axis}]")


class Formula(NamedTuple):
    term: Expr
    """The result, over the markers of `used`."""
    size: Expr
    """The result itself."""
    used: Mapping[Slot, Expr]
    """What it depends on, with the values. A slot that the rule needs as a plain number has no marker in `term`."""
    kept: Message | None


def formula_of(rule: Rule, context: RuleContext, wanted: Slot) -> Formula | None:
    """How the rule gets one number of output `wanted.operand`. None where it gives none.

    A rule may branch on what a size is, so a formula counts only if the real sizes turn it into the real result.
    """
    actual = dict(_slots(context))

    def run(given: Mapping[Slot, Expr]) -> Expr | None:
        return _picked(_outcome(rule, _with(context, given), wanted), wanted)

    outcome = _outcome(rule, context, wanted)
    if outcome is None or (size := _picked(outcome, wanted)) is None:
        return None

    def marked(slots: list[Slot]) -> Expr | None:
        term = run({slot: slot.marker for slot in slots})
        values = {slot.marker.name: actual[slot] for slot in slots}
        return term if term is not None and _same(context, substitute(term, values), size) else None

    term, opaque = marked(list(actual)), []
    if term is None:
        term, accepted = size, list[Slot]()
        for slot in sorted(actual, key=lambda slot: actual[slot].constant is not None):
            if (better := marked([*accepted, slot])) is not None:
                term, accepted = better, [*accepted, slot]
            elif any(
                n is not None and not _same(context, n, size) for n in (run({slot: v}) for v in _near(actual[slot]))
            ):
                opaque.append(slot)
    present = set(variables([term]))
    used = {slot: value for slot, value in actual.items() if slot.marker in present or slot in opaque}
    return Formula(term, size, used, outcome.kept)


def _near(value: Expr) -> list[Expr]:
    return [value + 1, value * 2] if value.constant is not None else [value + integer(1)]


def _same(context: RuleContext, a: Expr, b: Expr) -> bool:
    try:
        return a is b or context.simplify.same(a, b)
    except ExpressionError:
        return False


def _outcome(rule: Rule, context: RuleContext, wanted: Slot) -> Outcome | None:
    try:
        return call_rule(rule, context)[wanted.operand]
    except Exception:  # A user's rule can raise anything at a size that it does not expect.
        return None


def _picked(outcome: Outcome | None, wanted: Slot) -> Expr | None:
    numbers = (outcome and (outcome.values if wanted.is_element else outcome.shape)) or ()
    number = numbers[wanted.axis] if wanted.axis < len(numbers) else None
    return number if isinstance(number, Expr) else None


def _slots(context: RuleContext) -> Iterator[tuple[Slot, Expr]]:
    for is_output, operands in ((False, context.inputs), (True, context.outputs)):
        for position, operand in enumerate(operands):
            for axis, size in enumerate(operand.valid or ()):
                yield Slot(position, axis, is_output=is_output), size
            elements = () if is_output else operand.values or ()
            for index, element in enumerate(elements if len(elements) <= _MAX_ELEMENTS else ()):
                if isinstance(element, Expr):
                    yield Slot(position, index, is_element=True), element


def _with(context: RuleContext, given: Mapping[Slot, Expr]) -> RuleContext:
    def changed(position: int, operand: Operand, is_output: bool) -> Operand:
        sizes, elements = enumerate(operand.valid or ()), enumerate(operand.values or ())
        valid = operand.valid and tuple(given.get(Slot(position, d, False, is_output), n) for d, n in sizes)
        values = operand.values and tuple(given.get(Slot(position, k, True, is_output), n) for k, n in elements)
        return structs.replace(operand, valid=valid, values=values)

    return replace(
        context,
        inputs=[changed(position, operand, False) for position, operand in enumerate(context.inputs)],
        outputs=[changed(position, operand, True) for position, operand in enumerate(context.outputs)],
    )
