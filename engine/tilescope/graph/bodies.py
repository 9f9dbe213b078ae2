"""Where the bodies of a model run: its branches, loops and local functions."""

from tilescope.caching import once_per_object
from tilescope.graph.model import Body, Function, GraphKind, Operation
from tilescope.graph.scope import Entrance, Scope


@once_per_object
def bodies_in(function: Function) -> list[tuple[Operation, Body]]:
    operations = function.operations if function.kind is GraphKind.MODEL else ()
    return [(operation, body) for operation in operations for body in operation.bodies]


@once_per_object
def inner_operations(function: Function) -> int:
    """At any depth. A local function counts once for each call."""
    return sum(len(body.function.operations) + inner_operations(body.function) for _, body in bodies_in(function))


def body_scopes(model: Function, scope: Scope) -> dict[str, list[Scope]]:
    """By a body's name, one scope for each chain of operations that leads to it."""
    found: dict[str, list[Scope]] = {}

    def enter(caller: Function, outer: Scope) -> None:
        for operation, body in bodies_in(caller):
            inner = Scope(conditions=scope.conditions, entrance=Entrance(caller, outer, operation, body))
            found.setdefault(body.name, []).append(inner)
            enter(body.function, inner)

    enter(model, scope)
    return found


def entrances(scope: Scope) -> list[Entrance]:
    """The way from the model's main graph to a body."""
    return [*entrances(scope.entrance.scope), scope.entrance] if scope.entrance else []
