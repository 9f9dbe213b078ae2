"""What a page's address asks for, and where that is in a run. It needs no Streamlit, and refuses by InputError."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope import api
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.samples import Sample, samples
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function
from tilescope.graph.run import Run
from tilescope.inference.result import Policy
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.shapes.bindings import Variable, read_values

LARGEST = 2**53 - 1
"""What a browser's numbers hold exactly."""
VIEWS = {"overview": True, "whole": False}
"""Whether each is folded."""


class Link(NamedTuple):
    """Each part is read alone, so that one which cannot be used leaves the others usable."""

    parameters: Mapping[str, Sequence[str]]

    def text(self, name: str) -> str:
        """Of a parameter that is given twice, the last."""
        return "".join(self.parameters.get(name, ())[-1:])

    @property
    def names_a_graph(self) -> bool:
        return any(map(self.text, ("path", "sample", "run", "pass", "function", "call")))

    def sample(self) -> Sample | None:
        name = self.text("sample")
        found = next((sample for sample in samples() if sample.file == name), None)
        if name and not found:
            raise InputError(Place(), Message("there is no sample {name}", name=name))
        return found

    def graph(self, runs: dict[str, Run], default: str) -> tuple[str, Run]:
        """A run's name, and the run with its pass and function chosen."""
        name = api.chosen_run_name(runs, self.text("run") or default, "")
        return name, runs[name].choose(self.text("pass"), self.text("function"))

    def call(self, graph: Run) -> int | None:
        """Counted from 0."""
        if not (text := self.text("call")):
            return None
        calls = [str(call + 1) for call in range(len(scopes_of(graph, graph.function)))]
        if text not in calls:
            raise InputError(Place(), Message("there is no call {call}", call=text))
        return calls.index(text)

    def policy(self) -> Policy | None:
        name = self.text("policy")
        return Policy(name) if name else None

    def colour_by(self) -> ColourBy | None:
        name = self.text("colour")
        if name and name.upper() not in ColourBy.__members__:
            raise InputError(Place(), Message("there is no colouring by {name}", name=name))
        return ColourBy[name.upper()] if name else None

    def is_folded(self) -> bool | None:
        name = self.text("view")
        if name and name not in VIEWS:
            raise InputError(Place(), Message("there is no view {name}", name=name))
        return VIEWS.get(name)

    def node(self, function: Function) -> Subject | None:
        if text := self.text(NodeKind.TENSOR.value):
            kind, ids, cause = NodeKind.TENSOR, list(function.tensors), Message("there is no tensor {id}", id=text)
        elif text := self.text(NodeKind.OPERATION.value):
            kind, ids = NodeKind.OPERATION, list(function.operation_by_id)
            cause = Message("there is no operation {id}", id=text)
        else:
            return None
        found = next((known for known in ids if str(known) == text), None)
        if found is None:
            raise InputError(Place(), cause)
        return Subject(kind, found)

    @property
    def sizes(self) -> Sequence[str]:
        """Each is for `read_size`."""
        return self.parameters.get("size", ())


def read_size(text: str, variables: Sequence[Variable]) -> dict[str, int]:
    values = read_values([text], {variable.name: variable for variable in variables}, {})
    if any(abs(value) > LARGEST for value in values.values()):
        raise InputError(Place(), Message("{size} is too large", size=text))
    return values
