"""A compiler run as a lazy index of pass × function. A single file is a run with one pass."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from tilescope.caching import Cache
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.graph.document import Document, Header
from tilescope.graph.model import Function, GraphKind
from tilescope.graph.parameters import Parameters
from tilescope.graph.program import Program
from tilescope.graph.record import Record

PROGRAM = "program"
_NICKNAMES = {
    "tensor": ["Begin_TensorGraph"],
    "tile": ["End_TileGraph"],
    "block": ["End_BlockGraph", "Begin_BlockGraph"],
    "execute": ["After_SubgraphToFunction"],
}
_INTEREST = [
    GraphKind.TILE,
    GraphKind.TENSOR,
    GraphKind.MODEL,
    GraphKind.OTHER,
    GraphKind.LEAF,
    GraphKind.ROOT,
    GraphKind.CONTROL,
]


class Entry(NamedTuple):
    """One function of one pass, not yet read."""

    name: str
    kind: GraphKind | None
    """What its file's name says that it is."""
    read: Callable[[], Document]
    header: Header | None = None
    """Which function of the file, where it holds several."""
    weight: int = 0
    listing: Callable[[], bytes | None] = lambda: None
    """Reads the text listing beside its file, where there is one."""

    def read_header(self) -> Header:
        """It builds no function, and reads the file only if the header is not known yet."""
        return self.header or self.read().headers[0]

    def load(self) -> Function:
        document = self.read()
        return document.function(self.header or document.headers[0])

    def load_whole(self) -> Function:
        """Raises InputError for a record that cannot be read too, where `load` would keep the rest."""
        function = self.load()
        for problem in function.problems:
            if problem.severity is Severity.ERROR:
                raise InputError(problem.place, problem.message)
        return function


@dataclass(frozen=True, eq=False)
class Stage:
    """The graphs as they stood at one point, such as `After_026_InferDynShape` or `Begin_TensorGraph`."""

    name: str
    list_entries: Callable[[], Sequence[Entry]]

    @cached_property
    def entries(self) -> Sequence[Entry]:
        return self.list_entries()

    @property
    def main(self) -> Entry:
        """The function most worth looking at: the largest that computes."""
        return min(self.entries, key=lambda entry: (_INTEREST.index(entry.kind or GraphKind.TILE), -entry.weight))

    @cached_property
    def spellings(self) -> set[str]:
        """The names that choose this stage. A pass with no side means the graphs after it."""
        found = re.fullmatch(r"(Before|After)_(\d+)_(.+)", self.name)
        if not found:
            return {_spelling(self.name)}
        side, number, name = found.groups()
        names = [number, name, f"{number}_{name}", f"Pass_{number}_{name}"]
        return {
            _spelling(text) for n in names for text in (f"{side}_{n}", f"{n}_{side}", n * (side == "After")) if text
        }


def entries_of(read: Callable[[], Document]) -> list[Entry]:
    return [Entry(header.name, header.kind, read, header, header.weight) for header in read().headers]


def some_names(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")


def _spelling(text: str) -> str:
    words = re.findall(r"[^\W_]+", text.casefold().removesuffix(".json"))
    return "_".join(word.lstrip("0") or "0" for word in words)


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    stages: Sequence[Stage]
    chosen_pass: str | None = None
    chosen_function: str | None = None
    is_single_file: bool = False
    unopened: tuple[str, ...] = ()
    """The archives inside the folder or archive that was opened. What they hold was not read."""
    read_record: Callable[[], Record] | None = None
    memo: Cache = field(default_factory=Cache)
    """Indexes that outlive a choice of pass or function."""
    source_lines: Callable[[str], Sequence[str] | None] = lambda _file: None
    """The lines of a source file that an operation names, where it may be read."""

    def choose(self, pass_name: str | None = None, function: str | None = None) -> "Run":
        """The same run, with another graph as its default."""
        return replace(
            self, chosen_pass=pass_name or self.chosen_pass, chosen_function=function or self.chosen_function
        )

    def find_stage(self, *names: str) -> Stage | None:
        """The stage that the first usable name chooses. Of two passes with one number, the later."""
        for name in names:
            for spelling in map(_spelling, _NICKNAMES.get(name.casefold(), [name])):
                if matches := [stage for stage in self.stages if spelling in stage.spellings]:
                    return matches[-1]
        return None

    @property
    def default_stage(self) -> Stage:
        """The last that is still in the kernel's own terms."""
        passes = [stage for stage in self.stages if stage.name.startswith(("Before", "After"))]
        return self.find_stage("InferDynShape", "tile") or (passes or self.stages)[-1]

    @property
    def stage(self) -> Stage:
        if self.chosen_pass is None:
            return self.default_stage
        if stage := self.find_stage(self.chosen_pass):
            return stage
        hint = "A single file has no passes." if self.is_single_file else "`tilescope list` shows the passes."
        raise InputError(Place(self.name), Message("there is no pass {name}", name=self.chosen_pass), Message(hint))

    @property
    def entries(self) -> Sequence[Entry]:
        """The chosen function, or else all functions of the chosen pass."""
        if self.chosen_function is not None:
            return [self._find_entry(self.chosen_function)]
        roots = [entry for entry in self.stage.entries if entry.kind is GraphKind.ROOT]
        return roots if roots and (self.chosen_pass or "").casefold() == "execute" else self.stage.entries

    @property
    def entry(self) -> Entry:
        """The chosen function, or else the main one."""
        return self.stage.main if self.stage.main in self.entries else self.entries[0]

    @property
    def function(self) -> Function:
        return self.entry.load()

    @property
    def program(self) -> Program | None:
        """The control flow. A refused run and a single dump have none."""
        return self.memo.get(Program, self._read_program)

    @property
    def parameters(self) -> Parameters | None:
        """Those of the kernel. A run with no `program.json` and a single dump do not state them."""
        return self.memo.get(Parameters, self._read_parameters)

    @property
    def omits_loops(self) -> bool:
        """Whether there is no `program` because master's new front end compiled the kernel."""
        document = None if self.program else self._program_document()
        return document is not None and document.omits_loops

    @property
    def record(self) -> Record | None:
        """The kernel's calls, in a run that Tilescope compiled from a Python file."""
        return self.memo.get(Record, self.read_record) if self.read_record else None

    def call_values(self, number: int = 0) -> Mapping[str, int]:
        """The sizes and elements of one of the recorded calls. Empty where there is no such call."""
        record = self.record
        if record is None or number >= len(record.calls):
            return {}
        return self.memo.get((Record, number), lambda: record.values(record.calls[number]))

    def _program_document(self) -> Document | None:
        stage = self.stages[0] if self.is_single_file else self.find_stage(PROGRAM)
        return stage.entries[0].read() if stage else None

    def _read_parameters(self) -> Parameters | None:
        document = self._program_document()
        found = document.parameters if document else None
        return found.with_signature(self.record.slots) if found and self.record else found

    def _read_program(self) -> Program | None:
        document = self._program_document()
        return Program(document) if document and any(header.loop for header in document.headers) else None

    def _find_entry(self, wanted: str) -> Entry:
        entries, folded = self.stage.entries, wanted.casefold()
        tests: list[Callable[[Entry], bool]] = [
            lambda entry: entry.name.casefold() == folded,
            lambda entry: entry.name.endswith(f"_{wanted}") and wanted.isdigit(),
            lambda entry: folded in entry.name.casefold() and entry.kind not in (GraphKind.LEAF, GraphKind.ROOT)
            and entry.kind is not GraphKind.CONTROL,
            lambda entry: folded in entry.name.casefold(),
            # A root's or a leaf's own name is inside its file, so this one comes last.
            lambda entry: folded in entry.read_header().name.casefold(),
        ]  # fmt: skip
        matches = next(filter(None, ([entry for entry in entries if test(entry)] for test in tests)), [])
        if len(matches) == 1:
            return matches[0]
        names = [entry.name for entry in matches or entries]
        cause = "more than one function matches {name}" if matches else "there is no function {name}"
        hint = Message("Choose one of: {names}", names=some_names(names))
        raise InputError(Place(self.name), Message(cause, name=wanted), hint)
