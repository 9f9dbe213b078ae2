"""What is open, chosen and compared: one value, which the page's address holds. It needs no Streamlit.

A new field of `View` needs nothing else to be read from the address, written to it, and restored by Back.
"""

from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Annotated

from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import Version
from tilescope.inference.result import Policy
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.part import Relation
from tilescope.render.graph.scene import Field
from tilescope.ui.state.parameters import Parameter, parameters_of


class Page(StrEnum):
    """Its module under `pages`, which is also its path in the address."""

    GRAPH = "explorer"
    STEPS = "steps"
    RUN = "run"
    DIFF = "diff"
    HEALTH = "health"
    PLAYGROUND = "playground"
    RULES = "rules"
    LESSONS = "lessons"


CORES, UB_SIZES = range(1, 513), range(1, 4097)
"""Of a tiling's platform. UB is in KiB."""
_WITH_SIZES = (Page.GRAPH, Page.STEPS, Page.RUN, Page.HEALTH)
_WITH_A_GRAPH = (*_WITH_SIZES, Page.DIFF)
_WITH_A_CANVAS = (Page.GRAPH, Page.STEPS)
_SIZES = range(2**53)
_COLOURS = {by.name.lower(): by for by in ColourBy}
_FIELDS = {field.name.lower(): field for field in Field}


@dataclass(frozen=True)
class GraphAddress:
    """Names a graph in words that another server understands. An empty part means the default."""

    path: str = ""
    sample: str = ""
    upload: str = ""
    """The `Source.upload` of an upload or an edit. With no path, sample or upload, it is the first source."""
    is_served: Annotated[bool, Parameter("served")] = False
    """For a side of a diff: it lies in what the server was started on, which has no name."""
    run: str = ""
    stage: Annotated[str, Parameter("pass")] = ""
    function: str = ""
    call: int = 1

    @property
    def source(self) -> "GraphAddress":
        return GraphAddress(self.path, self.sample, self.upload)

    @property
    def whole_run(self) -> "GraphAddress":
        return replace(self.source, run=self.run)


@dataclass(frozen=True)
class Spot:
    """A `Focus`, as the address states it."""

    is_folded: Annotated[bool | None, Parameter("view", words={"overview": True, "whole": False})] = None
    fold: int | None = None
    """Counted from 1. 0 is the overview, where a selected node would otherwise open its fold."""
    member: int = 1
    collapsed: tuple[int, ...] = ()
    isolate: Annotated[Relation | None, Parameter(is_place=True)] = None
    of: tuple[str, ...] = ()
    """The isolation's ends, each as `operation:ID` or `tensor:ID`."""
    depth: int | None = None
    operation: str = ""
    tensor: str = ""


@dataclass(frozen=True)
class View:
    """A text field that names an option holds its word (see `bound.choice`), and is empty until one is chosen."""

    graph: Annotated[GraphAddress, Parameter("", _WITH_A_GRAPH, is_place=True)] = GraphAddress()
    policy: Annotated[Policy, Parameter(pages=_WITH_SIZES)] = Policy.KEEP
    version: Annotated[Version | None, Parameter(pages=_WITH_SIZES)] = None
    chip: Annotated[str, Parameter(pages=_WITH_SIZES, words={chip: chip for chip in CAPACITY})] = DEFAULT_CHIP
    assume: Annotated[str, Parameter(pages=_WITH_SIZES, is_per_run=True)] = ""

    # These three have a meaning only beside a loaded graph. `link` hands them to it, and takes them back.
    names: Annotated[tuple[str, ...], Parameter("name", _WITH_SIZES, is_per_run=True)] = ()
    sizes: Annotated[tuple[str, ...], Parameter("size", _WITH_SIZES, is_per_run=True)] = ()
    spot: Annotated[Spot, Parameter("", [Page.GRAPH, Page.RUN], is_per_run=True)] = Spot()

    colour_by: Annotated[ColourBy, Parameter("colour", _WITH_A_CANVAS, _COLOURS)] = ColourBy.SUBGRAPH
    search: Annotated[str, Parameter(pages=_WITH_A_CANVAS)] = ""
    with_tensors: Annotated[bool, Parameter("tensors", _WITH_A_CANVAS)] = True
    is_across: Annotated[bool, Parameter("across", _WITH_A_CANVAS)] = False
    hidden_fields: Annotated[tuple[Field, ...], Parameter("hide", _WITH_A_CANVAS, _FIELDS)] = ()
    added_fields: Annotated[tuple[Field, ...], Parameter("show", _WITH_A_CANVAS, _FIELDS)] = ()
    """With `hidden_fields`, how what nodes show differs from the default."""
    row_filter: Annotated[str, Parameter("filter", [Page.GRAPH])] = ""
    sort: Annotated[str, Parameter(pages=[Page.GRAPH])] = ""
    """A column of the table."""
    is_descending: Annotated[bool, Parameter("descending", [Page.GRAPH])] = False
    with_constants: Annotated[bool, Parameter("constants", [Page.GRAPH])] = False
    panel: Annotated[str, Parameter(pages=[Page.GRAPH])] = ""
    inspector: Annotated[str, Parameter(pages=[Page.GRAPH])] = ""

    step: Annotated[int, Parameter(pages=[Page.STEPS], is_per_run=True)] = 0
    steps_panel: Annotated[str, Parameter("panel", [Page.STEPS])] = ""

    run_panel: Annotated[str, Parameter("panel", [Page.RUN])] = ""
    changed_only: Annotated[bool, Parameter("changed", [Page.RUN])] = False
    shows_culprit: Annotated[bool, Parameter("culprit", [Page.RUN], is_place=True, is_per_run=True)] = False
    """Whether the pass that broke the kernel is shown, in place of the timeline."""
    wrong_tensor: Annotated[int, Parameter("wrong", [Page.RUN], is_per_run=True)] = 1

    a: Annotated[GraphAddress, Parameter("a.", [Page.DIFF], is_place=True, is_per_run=True)] = GraphAddress()
    b: Annotated[GraphAddress, Parameter("b.", [Page.DIFF], is_place=True, is_per_run=True)] = GraphAddress()
    """A side that names no source lies in the source of `graph`."""
    differing: Annotated[int, Parameter(pages=[Page.DIFF], is_per_run=True, allowed=_SIZES[1:])] = 1
    """Which of the functions that differ is shown."""

    health_panel: Annotated[str, Parameter("panel", [Page.HEALTH])] = ""
    extent: Annotated[str, Parameter("sum", [Page.HEALTH])] = ""
    varied: Annotated[str, Parameter("vary", [Page.HEALTH], is_per_run=True)] = ""
    sweep_first: Annotated[int | None, Parameter("from", [Page.HEALTH], is_per_run=True, allowed=_SIZES)] = None
    sweep_last: Annotated[int | None, Parameter("to", [Page.HEALTH], is_per_run=True, allowed=_SIZES)] = None
    contiguous: Annotated[str, Parameter("tensors", [Page.HEALTH], is_per_run=True)] = ""

    operator: Annotated[str, Parameter("op", [Page.PLAYGROUND])] = ""
    """Asks for the operator's example, which then becomes the case."""
    case: Annotated[str, Parameter(pages=[Page.PLAYGROUND], is_place=True)] = ""
    cores: Annotated[int | None, Parameter(pages=[Page.PLAYGROUND], allowed=CORES)] = None
    ub_size: Annotated[int | None, Parameter("ub", [Page.PLAYGROUND], allowed=UB_SIZES)] = None
    compile_info: Annotated[str, Parameter("info", [Page.PLAYGROUND])] = ""

    dialect: Annotated[str, Parameter(pages=[Page.RULES])] = ""
    rule_filter: Annotated[str, Parameter("filter", [Page.RULES])] = ""

    lesson: Annotated[str, Parameter(pages=[Page.LESSONS], is_place=True)] = ""
    lesson_step: Annotated[int | None, Parameter("step", [Page.LESSONS], is_place=True)] = None

    def moved_to(self, graph: GraphAddress, left: "View") -> "View":
        """On another graph. `left` is the view in which that graph's run was last seen."""
        if graph == self.graph:
            return self
        is_same_run, declared = graph.whole_run == self.graph.whole_run, parameters_of(View)
        own = {f.name: getattr(left, f.name) for f in fields(self) if declared[f.name].is_per_run and not is_same_run}
        return replace(replace(self, **own), graph=graph, spot=Spot(), step=0)
