"""How the compiler names the files and folders of a run.

`program.json` is at the top. In 0.2.0, so are the folders of the passes and of the functions. From 9.1.0 on, those are
in `computation_graph/Strategy_NN_Name/`, and each strategy numbers its passes from 0.
"""

import os
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from tilescope.graph.model import GraphKind
from tilescope.graph.run import PROGRAM

P = TypeVar("P", Path, PurePosixPath)

_PASS_FILE = re.compile(r"(Before|After)_([0-9]{1,9})_([^_]+)_(.+)\.json(?:\.gz)?", re.IGNORECASE)
_GRAPH_FILE = re.compile(r"(Begin|End)_(Tensor|Tile|Block)Graph(_\d+)?\.json(?:\.gz)?", re.IGNORECASE)
_REPORT_FILE = re.compile(r"(Health_?Report|Memory_Trace)\.json(?:\.gz)?$", re.IGNORECASE)
"""Some passes write a report, whose name starts like that of their graph."""
_PROGRAM_FILES = ("program.json", "program.json.gz")
_PASS_FOLDER = re.compile(r"Pass_[0-9]+_.+", re.IGNORECASE)
_STRATEGY_FOLDER = re.compile(r"Strategy_([0-9]{1,9})_.+", re.IGNORECASE)
_STRATEGIES_FOLDER = "computation_graph"
_GRAPHS = ["Tensor", "Tile", "Block"]


class Position(NamedTuple):
    """Where a file belongs: in which run, at which stage, and as which function."""

    run: PurePosixPath
    order: tuple[int, int, int, str, bool]
    stage: str
    function: str
    kind: GraphKind | None

    @property
    def is_of_a_pass(self) -> bool:
        return self.stage.startswith(("Before", "After"))


def position_of(path: PurePosixPath) -> Position | None:
    """None for a file that is no graph of a run."""
    if _REPORT_FILE.search(path.name):
        return None
    above = path.parent.parent
    if found := _PASS_FILE.fullmatch(path.name):
        side, number, name, function = found[1].title(), found[2], found[3], found[4]
        kind = (
            GraphKind.LEAF if "_LEAF_" in function
            else GraphKind.ROOT if function.endswith("_ROOT")
            else GraphKind.CONTROL if function == "PROGRAM_ENTRY"
            else None
        )  # fmt: skip
        strategy = _STRATEGY_FOLDER.fullmatch(above.name)
        order = (0, int(strategy[1]) if strategy else 0, int(number), name, side == "After")
        return Position(_top(above), order, f"{side}_{number}_{name}", function, kind)
    if found := _GRAPH_FILE.fullmatch(path.name):
        side, graph, leaf = found[1].title(), found[2].title(), found[3]
        function = (path.parent.name or "main") + (f"_LEAF{leaf}" if leaf else "")
        order = (1, 0, _GRAPHS.index(graph), "", side == "End")
        return Position(_top(above), order, f"{side}_{graph}Graph", function, GraphKind.LEAF if leaf else None)
    if path.name.lower() in _PROGRAM_FILES:
        return Position(path.parent, (2, 0, 0, "", False), PROGRAM, "", None)
    return None


def _top(folder: P) -> P:
    """The run's own folder, from one that may hold a strategy or all strategies."""
    if _STRATEGY_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    return folder.parent if folder.name.lower() == _STRATEGIES_FOLDER else folder


def may_hold_graphs(folder: PurePosixPath) -> bool:
    """Whether the compiler puts graphs in or under a folder, given by its path inside a run."""
    return not _top(folder.parent).parts


def run_around(folder: Path) -> Path | None:
    """The run of which the folder is one pass, one function or one strategy. The folder is a real path."""
    if (top := _top(folder)) == folder:
        names = _names_in(folder)
        has_graphs = any(_PASS_FILE.fullmatch(name) or _GRAPH_FILE.fullmatch(name) for name in names)
        if not (has_graphs or _PASS_FOLDER.fullmatch(folder.name)) or any(map(_marks_a_run, names)):
            return None
        top = _top(folder.parent)
    is_deep = top != folder.parent
    return top if is_deep or any(_marks_a_run(name) for name in _names_in(top) if name != folder.name) else None


def _marks_a_run(name: str) -> bool:
    return name.lower() in _PROGRAM_FILES or _PASS_FOLDER.fullmatch(name) is not None


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208  (a Path for each name would cost more than the listing)
    except OSError:
        return []
