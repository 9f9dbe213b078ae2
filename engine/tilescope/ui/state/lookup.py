"""Finds what the parts of an address name. It needs no Streamlit, and refuses by InputError."""

from collections.abc import Sequence

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.folding import structure_of
from tilescope.graph.model import Function
from tilescope.graph.run import Entry, Stage
from tilescope.render.graph.part import Isolation, Part, Relation
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.shapes.bindings import Variable, read_values
from tilescope.ui.state.view import Spot

LARGEST = 2**53 - 1
"""What a browser's numbers hold exactly."""
DEPTHS = (1, 2, 3, 4, 6, 8, 12, None)
"""Of an isolation."""


def counterpart(stage: Stage, function: str) -> Entry | None:
    """The same function in another pass. A leaf or a root, which early passes lack, gives the one that it came from."""
    related = (entry for entry in stage.entries if f"{function}_".startswith(f"{entry.name}_"))
    parts = (entry for entry in stage.entries if entry.name.startswith(f"{function}_"))
    return max(related, key=lambda entry: len(entry.name), default=None) or next(parts, None)


def node(function: Function, kind: str, text: str) -> Subject:
    is_tensor = kind == NodeKind.TENSOR.value
    ids = function.tensors if is_tensor else function.operation_by_id
    found = next((known for known in ids if str(known) == text), None)
    if found is None:
        cause = Message("there is no tensor {id}", id=text)
        raise InputError(Place(), cause if is_tensor else Message("there is no operation {id}", id=text))
    return Subject(NodeKind.TENSOR if is_tensor else NodeKind.OPERATION, found)


def selection(function: Function, spot: Spot) -> Subject | None:
    if spot.tensor:
        return node(function, NodeKind.TENSOR.value, spot.tensor)
    return node(function, NodeKind.OPERATION.value, spot.operation) if spot.operation else None


def part(function: Function, spot: Spot) -> Part:
    fold = spot.fold - 1 if spot.fold else None
    if fold is not None:
        folds = structure_of(function).folds
        if not (0 <= fold < len(folds) and 1 <= spot.member <= len(folds[fold])):
            cause = Message("there is no member {member} of fold {fold}", member=spot.member, fold=spot.fold)
            raise InputError(Place(), cause)
    member = 0 if fold is None else spot.member - 1
    return Part(spot.is_folded, fold, member, frozenset(spot.collapsed), _isolation(function, spot))


def _isolation(function: Function, spot: Spot) -> Isolation | None:
    if spot.isolate is None:
        return None
    if len(spot.of) != (2 if spot.isolate is Relation.PATHS else 1):
        cause = Message("paths need two nodes, and producers or consumers need one, each as of=tensor:ID")
        raise InputError(Place(), cause)
    if spot.depth not in DEPTHS:
        raise InputError(Place(), Message("there is no {name} {text}", name="depth", text=spot.depth))
    return Isolation(spot.isolate, tuple(node(function, *end.partition(":")[::2]) for end in spot.of), spot.depth)


def spot_of(function: Function, drawn: Part, selected: Subject | None) -> Spot:
    """The inverse of `part` and `selection`."""
    isolation, is_on_overview = drawn.isolation, selected and drawn.is_top and drawn.opens_folded(function)
    ids = {selected.kind: str(selected.id)} if selected else {}
    return Spot(
        drawn.is_folded,
        drawn.fold + 1 if drawn.fold is not None else 0 if is_on_overview else None,
        1 if drawn.fold is None else drawn.member + 1,
        tuple(sorted(drawn.collapsed)),
        isolation.relation if isolation else None,
        tuple(f"{end.kind.value}:{end.id}" for end in isolation.ends) if isolation else (),
        isolation.depth if isolation else None,
        ids.get(NodeKind.OPERATION, ""),
        ids.get(NodeKind.TENSOR, ""),
    )


def size(text: str, variables: Sequence[Variable], names: dict[str, str]) -> dict[str, int]:
    values = read_values([text], {variable.name: variable for variable in variables}, names)
    if any(abs(value) > LARGEST for value in values.values()):
        raise InputError(Place(), Message("{size} is too large", size=text))
    return values
