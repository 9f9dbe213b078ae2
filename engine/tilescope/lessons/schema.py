"""The lesson format. These classes are its definition."""

from typing import Annotated, Any, Literal, TypeAlias, get_args

from msgspec import Meta, Struct

VERSION = 1
MAX_BYTES = 2**20
LARGEST_SIZE = 4096

Text: TypeAlias = Annotated[str, Meta(min_length=1, max_length=4000)]
Size: TypeAlias = Annotated[int, Meta(ge=0, le=LARGEST_SIZE)]
Label: TypeAlias = Literal["static", "valid", "formula", "memory", "subgraph"]
Picture: TypeAlias = Literal["tiles", "cut", "sum", "findings", "passes"]
Kind: TypeAlias = Literal["shape", "failing-size", "first-wrong", "cause", "first-wrong-pass"]
CHOICES = {"labels": get_args(Label), "picture": get_args(Picture), "question.kind": get_args(Kind)}
"""By the path of a step's field."""


class _Record(Struct, forbid_unknown_fields=True):
    pass


class Slider(_Record):
    min: Size
    max: Size
    start: Size
    label: str = ""
    stands_for: str = ""
    """A dump's own name for the size, such as x.shape[0]."""


class WhenRun(_Record):
    """What an input of unknown size turns out to be. With `rank`, it has only that many of these axes."""

    shape: Annotated[list[int | str], Meta(max_length=8)]
    rank: str = ""


class GraphSource(_Record):
    """What a lesson adds to a graph. A table with no `file` or `sample` is also the graph, in our own format."""

    file: str = ""
    sample: str = ""
    pass_name: str = ""
    function: str = ""
    names: dict[str, int | str] = {}
    words: dict[str, str] = {}
    """By opcode, what to write on an arrow whose operation has no label."""
    mended: bool = False
    """Whether every tensor states the valid shape that it really has."""
    pass_slider: str = ""
    """For a whole run: the slider that chooses a pass of the compiler by its number."""
    when_run: dict[str, WhenRun] = {}


class Question(_Record):
    ask: Text
    kind: Kind = "shape"
    tensor: str = ""
    axis: Annotated[int, Meta(ge=0)] | None = None
    at: dict[str, Size] = {}
    slider: str = ""
    explain: str = ""


class Step(_Record):
    title: Text
    text: Text
    code: str = ""
    graph: str = ""
    picture: Picture = "tiles"
    show: Annotated[list[str], Meta(max_length=8)] = []
    labels: list[Label] = []
    legend: bool = True
    sliders: list[str] | None = None
    set: dict[str, Size] = {}
    question: Question | None = None


class LessonRecord(_Record, kw_only=True):
    lesson: Literal[1]
    title: Text
    summary: str = ""
    sliders: Annotated[dict[str, Slider], Meta(max_length=6)] = {}
    graphs: Annotated[dict[str, dict[str, Any]], Meta(min_length=1, max_length=20)]
    steps: Annotated[list[Step], Meta(min_length=1, max_length=100)]
