"""Default sizes at which a caller may call the kernel: they meet the stated preconditions and the inferred ones."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from tilescope.caching import Cache, once_per_object
from tilescope.diagnostics import InputError
from tilescope.graph.run import Run
from tilescope.kernel.elements import elements_in
from tilescope.kernel.preconditions.concrete import compare
from tilescope.kernel.preconditions.stated import may_have_comments
from tilescope.kernel.whole import Kernel
from tilescope.shapes.bindings import Role
from tilescope.shapes.inspection import Inspection
from tilescope.shapes.recorded import first_values, is_recorded
from tilescope.symbolic import Expr, Substitution, name_of, variables

if TYPE_CHECKING:
    from tilescope.checks.expectations.model import Expects


class DefaultSizes:
    """Those of a recorded call where there is one, and otherwise sizes that show a partial tile."""

    def __init__(self, run: Run, assume: Sequence[str] = ()) -> None:
        self._run, self._assume = replace(run, chosen_pass=None, chosen_function=None), assume

    def of(self, inspection: Inspection, typed: Mapping[str, int] = {}) -> dict[str, int]:
        """For each variable of one graph. What was typed stays, and moves nothing else."""
        record = self._run.record
        moved = _kept(inspection).get(self, lambda: self.moved(first_values(inspection, record, {}), {}, [inspection]))
        return first_values(inspection, record, {**moved, **typed})

    def moved(
        self, values: Mapping[str, int], fixed: Mapping[str, int], inspections: Sequence[Inspection]
    ) -> dict[str, int]:
        """New values for those that break a precondition. The first of the graphs still runs, if it can."""
        roles = {variable.name: variable.role for inspection in inspections for variable in inspection.variables}
        wanted = {
            name: n for name, n in values.items() if roles.get(name) in (Role.SIZE, Role.DATA) and name not in fixed
        }
        shown = inspections[0]
        if not wanted or shown.is_model or not (shown.result.scope.has_ranges or self._is_stated):
            return {}
        record, recorded = self._run.record, self._run.call_values()
        is_the_call = all(recorded.get(name, n) == n for name, n in fixed.items())
        if is_the_call and all(is_recorded(each, record) for each in inspections) and self._call_is_usable:
            return {}
        if not (conditions := self._conditions):
            return {}
        from tilescope.symbolic.nearest import nearest

        assert self._kernel is not None
        given = Substitution({name: n for name, n in fixed.items() if roles.get(name) is not Role.INDEX})
        # What bounds a loop moves last. The sizes that only hold its tiles follow it.
        leading = [name_of(term) for loop in shown.iterations.loops for term in variables(loop.limits)]
        wanted = {name: wanted[name] for name in (*leading, *wanted) if name in wanted}
        at_fixed = [given(condition) for condition in conditions]
        moved = nearest(at_fixed, wanted, self._kernel.indices)
        if moved and shown.iterations.runs({**wanted, **fixed, **moved}) == []:
            runs = map(given, shown.result.scope.assumptions.conditions)
            moved = nearest([*at_fixed, *runs], wanted, self._kernel.indices) or moved
        return moved

    def on_sizes(self) -> list[Expr]:
        """For seeded inputs: the inferred conditions that making each tensor just large enough does not meet."""
        from tilescope.checks.expectations.model import Expects

        found = self._inferred((Expects.UNSTATED, Expects.EQUAL, Expects.POSITIVE))
        return [condition for condition in found if not elements_in([condition])]

    @cached_property
    def _is_stated(self) -> bool:
        with suppress(InputError):
            return bool(self._assume) or may_have_comments(self._run)
        return False

    @cached_property
    def _call_is_usable(self) -> bool:
        record = self._run.record
        if not (record and record.calls):
            return False
        if not self._is_stated or not (kernel := self._kernel):
            return True
        claims = [claim for stated in kernel.stated for claim in stated.claims]
        return not compare(kernel, claims, self._run.call_values()).broken

    @cached_property
    def _kernel(self) -> Kernel | None:
        """None for a run that cannot be read as a whole. One of its graphs can still be shown."""
        from tilescope.checks.stating import stated_kernel

        with suppress(InputError):
            return stated_kernel(self._run, self._assume)[0]
        return None

    @cached_property
    def _conditions(self) -> list[Expr]:
        """With no loop index, and with one value for each element's name, such as `lengths[s]`."""
        from tilescope.checks.expectations.model import Expects
        from tilescope.checks.solving.premises import stated

        premises = stated(self._kernel) if self._kernel else ()
        return [
            *(each for premise in premises for each in premise.instances(frozenset())),
            *self._inferred(list(Expects)),
        ]

    def _inferred(self, kinds: "Sequence[Expects]") -> list[Expr]:
        from tilescope.checks.solving.decide import Judge

        if not (kernel := self._kernel) or not kernel.has_all_sites:
            return []
        demands = (d for each in Judge(kernel).expectations.candidates if each.kind in kinds for d in each.demands)
        premises = {(d.premise.claim, d.premise.loops, d.premise.guard): d.premise for d in demands}
        return list(dict.fromkeys(each for premise in premises.values() for each in premise.instances(frozenset())))


@once_per_object
def _kept(_inspection: Inspection) -> Cache:
    return Cache(2)
