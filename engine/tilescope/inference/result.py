"""What inference returns: each tensor's valid shape, and where it came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, NamedTuple, NoReturn

from msgspec import Struct

from tilescope.diagnostics import ChoiceError, Diagnostic, Message, Severity
from tilescope.graph.model import Body, Elements, Function, Operation, StaticShape, TensorId, Version
from tilescope.graph.scope import Scope
from tilescope.language import N_
from tilescope.symbolic import Expr, Shape, Simplifier, minimum


class Policy(StrEnum):
    """When a rule's result replaces the valid shape that the file declares."""

    KEEP = N_("keep")
    OVERWRITE = N_("overwrite")
    DERIVE = N_("derive")

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ChoiceError(Message("there is no policy {name}", name=value), cls)


class Origin(StrEnum):
    INPUT = N_("input")
    RULE = N_("rule")
    KEPT = N_("kept")
    FALLBACK = N_("fallback")
    DECLARED = N_("declared")


class Inferred(Struct, frozen=True, gc=False):
    """One tensor. Its shapes are simplified, and None where the rank is unknown or the file declares none."""

    valid: Shape | None
    declared: Shape | None
    raw: Shape | None
    """`valid` as the file or the rule spelled it."""
    static: StaticShape | None
    dtype: str
    origin: Origin
    reason: Message | None
    """Why no rule gave the shape."""
    values: Elements | None = None


class Condition(NamedTuple):
    """What an operation of a model needs of the sizes."""

    holds: Expr
    cause: Message
    """What is wrong where it does not hold. Its arguments can be terms and shapes."""
    severity: Severity = Severity.ERROR
    """With a warning the operation still runs."""


class Visit(NamedTuple):
    """A body, as its operation's rule inferred it."""

    body: Body
    result: "Result"
    guard: Expr | None
    """When the body runs. None where data decides."""
    indices: tuple[Expr, ...] = ()
    """Values that a loop's index surely takes if the body runs."""


class Notes(NamedTuple):
    """What a rule found beside its shapes."""

    conditions: Sequence[Condition]
    visits: Sequence[Visit]


@dataclass(frozen=True, eq=False)
class Result:
    function: Function
    """The graph as its file has it."""
    scope: Scope
    policy: Policy
    version: Version
    shapes: Mapping[TensorId, Inferred]
    """By tensor, in the order in which they are computed."""
    diagnostics: tuple[Diagnostic, ...]
    specialised: Function
    """The graph in the kernel's own terms."""
    order: tuple[Operation, ...]
    simplify: Simplifier
    notes: Mapping[int, Notes] = field(default_factory=dict)
    """By operation ID, in the order of `order`."""
    caller: "Result | None" = None
    """For a body of a model, the result of the graph around it."""
    to_html: ClassVar[Callable[["Result"], str]]
    """Set by `tilescope.api`, since inference knows nothing of pictures."""

    def __repr__(self) -> str:
        return f"<Result of {self.function.name!r}: {len(self.shapes):,} tensors, policy {self.policy}>"

    def _repr_html_(self) -> str:
        """What a Jupyter notebook shows."""
        return Result.to_html(self)

    def occupied(self, tensor: TensorId) -> Shape | None:
        """The part of its tile that a tensor claims. That is its valid shape, except for the output of a BRCB.

        From PyPTO 9.1.0 on, that has the valid width of its consumer, which reads the one block again and again.
        """
        found, writers = self.shapes[tensor], self.function.writers.get(tensor)
        if writers and writers[0].opcode == "BRCB" and found.valid and found.static and found.static[-1] > 0:
            return (*found.valid[:-1], minimum(found.valid[-1], found.static[-1]))
        return found.valid

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity is Severity.ERROR]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity is Severity.WARNING]
