"""Chooses few and small sizes that together reach every goal, and keeps the account of what they did reach."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice

from tilescope.execute import loops
from tilescope.execute.fitting import AMPLE
from tilescope.execute.scalars import Scalars
from tilescope.graph.document import Header
from tilescope.kernel.whole import Kernel, is_size
from tilescope.miscompiles.goals import Aim, Goal, goals_of
from tilescope.miscompiles.knobs import LARGEST, Knobs, Setting
from tilescope.miscompiles.watching import Watcher, groups_of
from tilescope.symbolic import Expr, ExpressionError, Kind, apply, name_of, runtime, variables

_MAX_BODIES = 20_000
"""That one walk through the loops counts. A longer one is too much work to run."""
_WATCHED_BODIES = 64
_BODY_WEIGHT = 100
"""If the work runs out, it is better to have run each body than to have seen each tile in each state."""
_QUERIES = 200
_QUERY_STEPS = 100_000


class Forecast:
    """What a setting will do, from a walk through the loops with no arithmetic on tiles."""

    def __init__(self, work: float, find_goals: Callable[[], Iterable[Goal]] = tuple) -> None:
        self.work, self._find_goals = work, find_goals

    @cached_property
    def goals(self) -> frozenset[Goal]:
        """They take longer to find than the work, which alone rules many a setting out."""
        return frozenset(self._find_goals())


class Coverage:
    def __init__(
        self, kernel: Kernel, plain: Kernel, structure: Sequence[loops.Node[Header]], work: Mapping[str, int]
    ) -> None:
        self._kernel, self._structure, self._work = kernel, structure, work
        self.lines = goals_of(kernel)
        self.knobs = Knobs(plain, kernel.facts, self.lines)
        self.open = dict.fromkeys(self.lines)
        """The goals that no trial has reached, and that are not known to be impossible."""
        self._groups = groups_of(self.lines)
        self.reached = 0
        self.affordable = float("inf")
        """The most work that one more setting may take."""
        self.is_limited = False
        """Whether that has kept a useful setting out."""
        self._forecasts: dict[frozenset[tuple[str, int]], Forecast] = {}
        self._breakpoints: dict[str, list[int]] = {}

    def watcher(self, met: set[Goal]) -> Watcher:
        return Watcher(self._groups, self.open, met)

    def record(self, met: set[Goal]) -> None:
        self.reached += len(met)
        self.open = {goal: None for goal in self.open if goal not in met}

    def breakpoints(self, name: str) -> list[int]:
        if name not in self._breakpoints:
            self._breakpoints[name] = sorted(
                {*self.knobs.breakpoints(name, self.knobs.usual), self.knobs.usual.get(name, 1)}
            )
        return self._breakpoints[name]

    def settings(self) -> Iterator[Setting]:
        """Call `record` after each. An empty one stands for the usual one, with lengths that vary."""
        smallest = self._smallest()
        yield smallest
        if not self.reached:
            yield self._with_whole_tiles(smallest)
        yield {}
        for base in (smallest, self.knobs.usual):
            tried: set[Goal] = set()
            while (setting := self._best(base, self.open.keys() - tried)) is not None:
                tried |= self.forecast(setting).goals
                yield setting
        yield from self._solved(smallest)

    def forecast(self, setting: Setting) -> Forecast:
        if (key := frozenset(setting.items())) not in self._forecasts:
            self._forecasts[key] = self._walk(setting)
        return self._forecasts[key]

    def _walk(self, setting: Setting) -> Forecast:
        known: dict[tuple[tuple[str, int], ...], Scalars] = {}

        def scalars(indices: loops.Indices) -> Scalars:
            """The unrolled forms of a loop share most of their limits."""
            key = tuple(indices.items())
            return known.get(key) or known.setdefault(key, self.knobs.scalars(setting, indices))

        turns = iter(range(2 * _MAX_BODIES))
        try:
            bodies = list(islice(loops.iterations(self._structure, scalars, partial(_count, turns)), _MAX_BODIES))
        except ExpressionError:
            return Forecast(0)
        except _TooLongError:
            return Forecast(float("inf"))
        finally:
            known.clear()
        half = _WATCHED_BODIES // 2
        watched = bodies if len(bodies) <= _WATCHED_BODIES else bodies[:half] + bodies[-half:]

        def find_goals() -> set[Goal]:
            watch = self.watcher(met := set[Goal]())
            for header, indices in watched:
                watch(header, self.knobs.scalars(setting, indices))
            return met

        work = sum(self._work[header.name] for header, _ in bodies) if len(bodies) < _MAX_BODIES else float("inf")
        return Forecast(work, find_goals)

    def _smallest(self) -> Setting:
        """Each knob as low as it goes while the innermost loops still run."""
        depths = {site.result.function.name: len(site.result.scope.loops) for site in self._kernel.sites}

        def depth(setting: Setting) -> int:
            return max((depths[goal.function] for goal in self.forecast(setting).goals), default=-1)

        setting = self.knobs.allowed(dict.fromkeys(self.knobs.usual, 1))
        if depth(setting) == max(depths.values()):
            return setting
        setting = self.knobs.usual
        for name in [*setting] * 2:
            wanted = max(depth(setting), 0)
            lower = (self._with(setting, name, value) for value in self.breakpoints(name) if value < setting[name])
            setting = next((each for each in lower if each[name] < setting[name] and depth(each) >= wanted), setting)
        return setting

    def _with_whole_tiles(self, setting: Setting) -> Setting:
        """For a kernel that takes no tail."""

        def tails(candidate: Setting) -> tuple[bool, int]:
            goals = self.forecast(candidate).goals
            return not goals, sum(goal.aim in (Aim.PARTIAL, Aim.EMPTY) for goal in goals)

        for name in setting:
            setting = min((self._with(setting, name, value) for value in self.breakpoints(name)), key=tails)
        return setting

    def _best(self, base: Setting, wanted: set[Goal]) -> Setting | None:
        """Each knob at the value that reaches most by itself. Of the sizes that follow the accesses, one is set."""

        def gain(setting: Setting) -> int:
            if self.affordable < 0 and self.is_limited:
                return 0
            if self.forecast(setting).work > self.affordable:
                self.is_limited = self.is_limited or not wanted.isdisjoint(self.forecast(setting).goals)
                return 0
            return sum(_BODY_WEIGHT if goal.aim is Aim.BODY else 1 for goal in self.forecast(setting).goals & wanted)

        setting, is_loose = base, False
        for name, knob in self.knobs.by_name.items() if wanted else ():
            if knob.is_loose and is_loose:
                continue
            gains = {n: gain(self._with(base, name, n)) for n in self.breakpoints(name)}
            if gain(better := self._with(setting, name, max(gains, key=gains.__getitem__))) > gain(setting):
                setting, is_loose = better, is_loose or knob.is_loose
        return setting if gain(setting) else None

    def _with(self, setting: Setting, name: str, value: int) -> Setting:
        return self.knobs.allowed({name: value} | {other: n for other, n in setting.items() if other != name})

    def _solved(self, base: Setting) -> Iterator[Setting]:
        """The solver finds sizes for what is left, such as a branch, or shows that there are none."""
        if not self.open:
            return
        from tilescope.symbolic.solve import Translation, UndecidedError

        indices = self._kernel.indices
        signed = frozenset().union(*(site.result.scope.assumptions.signed for site in self._kernel.sites))
        solver = Translation(signed, least_size=1, counts_from_zero=indices.__contains__)
        is_many = len(self.open) > _QUERIES
        for goal in [goal for goal in self.open if goal.aim is Aim.BODY or not is_many][:_QUERIES]:
            sites = [site for site in self._kernel.sites if site.result.function.name == goal.function]
            for site in sites if goal in self.open else ():
                conditions = [goal.condition, *site.result.scope.assumptions.conditions, *self._kernel.facts]
                lengths = [term for term in variables(conditions) if term in self._kernel.lengths]
                conditions += [apply(Kind.GE, term, 1) for term in lengths]
                conditions += self._fitted(conditions)
                terms = [term for term in variables(conditions) if self.knobs.of(term)]
                try:
                    if solver.solve(solver.formula(conditions), _QUERY_STEPS) is None:
                        continue
                    for most in (16, 128, 1024, LARGEST):
                        small = [apply(Kind.LE, term, most) for term in terms]
                        if model := solver.solve(solver.formula([*conditions, *small]), _QUERY_STEPS):
                            values = {name_of(term): n for term, n in solver.values(model, terms).items()}
                            yield self.knobs.allowed({**(found := self.knobs.setting(values)), **base, **found})
                            break
                except UndecidedError:
                    pass
                break
            else:
                self.open.pop(goal, None)

    def _fitted(self, conditions: Sequence[Expr]) -> list[Expr]:
        """A tile that only an array which is too short can cut is no goal."""
        found = []
        for term in variables(conditions):
            if runtime.sized_tensor(term) and not self.knobs.of(term):
                leader = self.knobs.by_name.get(self.knobs.followers.get(name_of(term), ""))
                is_equal = leader and is_size(leader.terms[0])
                found.append(
                    apply(Kind.EQ, term, leader.terms[0]) if leader and is_equal else apply(Kind.GE, term, AMPLE)
                )
        return found


class _TooLongError(Exception):
    pass


def _count(turns: Iterator[int], *_turn: object) -> None:
    if next(turns, None) is None:
        raise _TooLongError
