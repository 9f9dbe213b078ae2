"""The one loop driver: it gives a kernel's bodies in the order in which they run, whether on marks or on numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Generic, TypeAlias, TypeVar

from tilescope.graph.document import Header
from tilescope.graph.program import Repeat, Step
from tilescope.graph.scope import Loop, Scope
from tilescope.symbolic import Expr

T = TypeVar("T")

Indices: TypeAlias = Mapping[str, int]
"""The value of each loop's index, outermost first."""


@dataclass(frozen=True)
class Node(Generic[T]):
    """A body, or else the nodes inside a loop or a branch. It runs where all of its conditions hold."""

    body: T | None = None
    inside: Sequence["Node[T]"] = ()
    loop: Loop | None = None
    conditions: tuple[Expr, ...] = ()


def nodes_of_program(steps: Iterable[Step], body_of: Callable[[Header], T]) -> list[Node[T]]:
    def node(step: Step) -> Node[T]:
        if not isinstance(step, Repeat):
            return Node(body_of(step))
        branches = [Node(None, nodes_of_program(b.steps, body_of), None, b.conditions) for b in step.branches]
        return Node(None, branches, step.loop)

    return [node(step) for step in steps]


def nodes_of_scopes(bodies: Iterable[tuple[T, Scope]], depth: int = 0) -> list[Node[T]]:
    """Neighbouring bodies that have the same loop at one depth are inside that one loop."""
    nodes: list[Node[T]] = []
    for _identity, neighbours in groupby(bodies, key=lambda body: [*map(id, body[1].loops[depth : depth + 1])]):
        group = list(neighbours)
        if len(loops := group[0][1].loops) > depth:
            nodes.append(Node(None, nodes_of_scopes(group, depth + 1), loops[depth]))
        else:
            nodes += [Node(body, conditions=scope.conditions) for body, scope in group]
    return nodes


def iterations(
    nodes: Sequence[Node[T]],
    evaluator: Callable[[Indices], Callable[[Expr], int]],
    on_turn: Callable[[Loop, range, int], None],
    indices: Indices | None = None,
) -> Iterator[tuple[T, Indices]]:
    """Each body that runs, with the indices at which it does.

    A limit or a condition is evaluated only when it is reached, so it can read what an earlier body wrote. `on_turn` is
    told each loop, its values and the current one. A loop whose step is 0 runs once.
    """
    indices = indices or {}
    for node in nodes:
        if node.conditions and not all(map(evaluator(indices), node.conditions)):
            continue
        if node.body is not None:
            yield node.body, indices
        elif (loop := node.loop) is None:
            yield from iterations(node.inside, evaluator, on_turn, indices)
        else:
            begin, end, step = map(evaluator(indices), loop.limits)
            values = range(begin, end, step or max(end - begin, 1))
            for index in values:
                on_turn(loop, values, index)
                yield from iterations(node.inside, evaluator, on_turn, {**indices, loop.index: index})
