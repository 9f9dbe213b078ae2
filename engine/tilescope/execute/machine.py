"""What lasts through one run of a kernel: its variables, the causes of its poison, and its problems."""

from collections.abc import Callable, Mapping
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tilescope.diagnostics import InputError, Message, Place
from tilescope.execute.loops import Indices
from tilescope.execute.memory import UNWRITTEN, Buffer, Memory
from tilescope.execute.noise import Noise
from tilescope.execute.plan import Plan
from tilescope.execute.problems import Cause, Code, Location, Problem
from tilescope.execute.scalars import Scalars
from tilescope.execute.variables import Slot, Variables
from tilescope.graph.model import Operation
from tilescope.language import N_
from tilescope.rules.tile.numeric.interface import TAG, Array, Sizes
from tilescope.symbolic import Expr, name_of, runtime
from tilescope.symbolic.evaluate import UnboundError, element_name

if TYPE_CHECKING:
    from tilescope.execute.observing import Executed

MAX_BYTES = 8 * 2**30
"""For the parameters together with the kernel's own variables and any one tensor."""
MAX_CAUSES = 2**20


class Moment(NamedTuple):
    """An operation in one iteration. It is cheap to make, and becomes a `Location` only if it is reported."""

    plan: Plan | None
    operation: Operation | None
    indices: Indices
    call: int | None = None


def check_bytes(count: int, name: object, place: Place, limit: int | None = None) -> None:
    if count > (limit := limit or MAX_BYTES):
        cause = Message(
            "with {name}, the tensors would take {size:,.1f} GiB, and the limit is {limit} GiB",
            name=name, size=count / 2**30, limit=limit // 2**30,
        )  # fmt: skip
        raise InputError(place, cause, Message("Run it at smaller sizes."))


class Machine:
    def __init__(
        self, found: Variables, hidden_indices: frozenset[str], place: Place, *, exact: bool, padding: float
    ) -> None:
        self.computed, self.place, self.exact, self.padding = found.computed, place, exact, padding
        self._hidden_indices = hidden_indices
        self.parameters: dict[str, Buffer] = {}
        self.parameter_slots: set[Slot] = set()
        self.variables: dict[Slot, Buffer] = {}
        self.values: Mapping[str, int] = {}
        """Sizes and symbols, by name."""
        self.loop_sizes: frozenset[Expr] = frozenset()
        """The sizes that bound a loop."""
        self.observer: Callable[[Executed], object] | None = None
        self.noise: Noise | None = None
        self.bodies = 0
        """How many times a function of the kernel has run to its end."""
        self.problems: dict[object, Problem] = {}
        self._causes: list[tuple[str, object, Moment]] = [("", "", Moment(None, None, {}))] * (UNWRITTEN + 1)
        self._first_tags: dict[object, int] = {}

    def location(self, moment: Moment) -> Location:
        plan, operation, indices, call = moment
        shown = {name: value for name, value in indices.items() if name not in self._hidden_indices}
        if plan is None:
            return Location(self.place, iteration=shown)
        source, is_own = plan.line(operation) if operation else (None, True)
        return Location(plan.function.place(operation), source, is_own, shown, call)

    def report(self, code: Code, message: Message, moment: Moment, tensor: object = "") -> None:
        """One problem for each line, however many tiles and iterations have it."""
        plan, operation = moment[:2]
        where = plan and operation and (plan.line(operation)[0] or (plan, operation.id))
        key = code, where, tensor if isinstance(tensor, str) else ""
        if key in self.problems:
            self.problems[key].times += 1
        else:
            self.problems[key] = Problem(code, message, self.location(moment), key[2])

    def poison(self, template: str, name: object, moment: Moment) -> int:
        """A tag for new poison. In a very long run, an operation's later iterations share the tag of an earlier one."""
        key = template, moment.plan, moment.operation and moment.operation.id
        if len(self._causes) >= MAX_CAUSES and key in self._first_tags:
            return self._first_tags[key]
        self._causes.append((template, name, moment))
        self._first_tags.setdefault(key, len(self._causes) - 1)
        return len(self._causes) - 1

    def cause(self, tag: int) -> Cause | None:
        template, name, moment = self._causes[tag]
        return Cause(Message(template, name=name), self.location(moment)) if template else None

    def allocate(self, shape: Sizes, kind: np.dtype[Any], name: object) -> Memory:
        count = prod(max(n, 0) for n in shape)
        self.check_room(count * (kind.itemsize + TAG().itemsize), name)
        return Memory.unwritten(count, kind, name, self.padding)

    def check_room(self, count: int, name: object) -> None:
        if count > 2**20:
            held = {buffer.memory for buffer in (*self.parameters.values(), *self.variables.values())}
            check_bytes(count + sum(memory.data.nbytes for memory in held if memory), name, self.place)

    def look_up(self, term: Expr, scalars: Scalars, moment: Moment) -> int:
        """The value of a loop index, a size or an element."""
        if term.name in moment.indices:
            return moment.indices[term.name]
        if (name := runtime.indexed_tensor(term)) in self.parameters and name:
            return self.element(self.parameters[name], name, scalars.shape(term.args[1:]), moment)
        if runtime.is_computed_element(term) and (slot := self.computed.get(term.args[0].constant or 0)) is not None:
            buffer = self.variables.get(slot)
            return self.element(buffer, name_of(term), (0,) * buffer.data.ndim if buffer else (), moment)
        if term.has_unknown or name_of(term) not in self.values:
            raise UnboundError(N_("{name} has no value"), name=name_of(term))
        return self.values[name_of(term)]

    def element(self, buffer: Buffer | None, name: str, index: Sizes, moment: Moment) -> int:
        """One that cannot be read is reported, and counts as 0."""
        if buffer is not None:
            data: Array = buffer.data
            if len(index) != data.ndim or not all(0 <= at < n for at, n in zip(index, data.shape, strict=True)):
                message = Message(
                    "it reads {element}, but {name} has the shape {shape}",
                    element=element_name(name, index), name=name, shape=list(data.shape),
                )  # fmt: skip
                self.report(Code.READ_OUTSIDE, message, moment, name)
                return 0
            if buffer.tags is None or not buffer.tags[index].any():
                return int(data[index])
        message = Message("it takes an offset or a size from {name}, which holds no data there", name=name)
        self.report(Code.POISONED_SCALAR, message, moment)
        return 0
