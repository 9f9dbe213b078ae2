"""Gathers the preconditions that are stated for a kernel, in its comments and in the assumptions of a check."""

from collections.abc import Sequence
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.statements import statements_by_line
from tilescope.graph.model import SourceLine
from tilescope.graph.run import Run
from tilescope.kernel.preconditions import claims, in_loops
from tilescope.kernel.preconditions.claims import Precondition
from tilescope.kernel.preconditions.comments import Comment, ReadLines, comments_in, mentions_tilescope, statements_in
from tilescope.kernel.preconditions.from_source import names_from_source
from tilescope.kernel.preconditions.names import NOWHERE, Names, Standpoint
from tilescope.kernel.preconditions.reading import USE_SIZES, read
from tilescope.kernel.preconditions.writing import Writer
from tilescope.kernel.source_lines import own_lines
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Kind
from tilescope.symbolic.terms import COMPARISONS

_CONDITIONS = {*COMPARISONS, Kind.OR, Kind.NOT, Kind.SELECT, Kind.INTEGER}


class Mistake(NamedTuple):
    """A comment that cannot be used."""

    text: str
    source: SourceLine | None
    cause: Message
    hint: Message | None


@once_per_object
def names_of(kernel: Kernel) -> Names:
    """The compiler's own values where the run has a record of them, and otherwise what the source text shows."""
    if kernel.run.record and kernel.run.record.variables:
        return Names(kernel)
    return names_from_source(kernel, _lines(kernel), kernel.run.source_lines)


@once_per_object
def writer_of(kernel: Kernel) -> Writer:
    """`writer_of(kernel)(term)` is the term in the kernel's own names, as a precondition is written."""
    return Writer(names_of(kernel))


def _lines(kernel: Kernel) -> list[SourceLine]:
    record = kernel.run.record
    lines = [line for site in kernel.sites for line in own_lines(site.result.function.operations).values()]
    return list(dict.fromkeys([record.at.source, *lines] if record and record.at else lines))


def source_files(run: Run) -> list[str]:
    """Those in which the kernel can have comments. They are found without inferring any shape."""

    def find() -> list[str]:
        record, stage = run.record, run.find_stage("tensor")
        if record and record.variables:
            return sorted({variable.at.file for variable in record.variables})
        functions = (entry.load() for entry in (stage.entries if stage else [run.default_stage.main]))
        return sorted({line.file for function in functions for line in own_lines(function.operations).values()})

    return run.memo.get(source_files, find)


def may_have_comments(run: Run) -> bool:
    return any(mentions_tilescope(run.source_lines(file) or ()) for file in source_files(run))


def comments_of(kernel: Kernel, read_lines: ReadLines) -> list[Comment]:
    names, record = names_of(kernel), kernel.run.record
    called: dict[str, dict[str, int]] = {}
    if record and record.at:
        called[record.at.file] = {record.kernel: record.at.line}
    for variable in names.variables:
        called.setdefault(variable.at.file, {}).setdefault(variable.function, variable.at.line)
    for line in () if record and record.variables else _lines(kernel):
        if statement := statements_by_line(read_lines(line.file) or ()).get(line.line):
            called.setdefault(line.file, {}).setdefault(statement.function.rpartition(".")[2], line.line)
    return [found for file, lines in called.items() for found in comments_in(file, read_lines(file) or (), lines)]


def read_comments(kernel: Kernel) -> tuple[list[Precondition], list[Mistake]]:
    stated, mistakes = [], []
    for text, standpoint, mistake in comments_of(kernel, kernel.run.source_lines):
        try:
            if mistake:
                raise InputError(Place(), *mistake)
            stated.append(_precondition(text, names_of(kernel), standpoint, Place()))
        except InputError as error:
            mistakes.append(Mistake(text, standpoint.line, error.diagnostic.message, error.diagnostic.hint))
    return stated, mistakes


def read_assumptions(kernel: Kernel, assume: Sequence[str]) -> list[Precondition]:
    """Raises InputError for one that cannot be used."""
    texts = [text for typed in assume for text in statements_in(typed) or [typed]]
    return [_precondition(text, names_of(kernel), NOWHERE, place_of(kernel, text)) for text in texts]


def place_of(kernel: Kernel, assumption: str) -> Place:
    return Place(kernel.run.name, within=Message("assumption {text}", text=assumption))


def _precondition(text: str, names: Names, standpoint: Standpoint, place: Place) -> Precondition:
    kernel, line = names.kernel, standpoint.line
    versions, variables = read(text, names, standpoint, place)
    if in_loops.differs_between_forms(versions, kernel):
        cause = Message("{text} means something else for each factor of loop_unroll", text=text)
        raise InputError(place, cause, USE_SIZES)
    parts = list(dict.fromkeys(part for whole in versions for part in claims.parts_of(whole)))
    if line and any(part.kind not in _CONDITIONS for part in parts):
        hint = Message("Compare it with something, as in {text}.", text="rows % 128 == 0")
        raise InputError(place, Message("{text} is a number, and no condition", text=text), hint)
    own = in_loops.in_unrolled_bodies(parts, kernel) if len(versions) > 1 else parts
    own = [in_loops.in_its_loops(claim, kernel, line) for claim in own]
    # A variable with several values, such as an element that each unrolled iteration reads, already has them all.
    others = [form for part in parts if len(versions) == 1 for form in in_loops.in_other_loops(part, kernel, line)]
    templates = (each for form in (*own, *others) for each in claims.templates_of(form, names.size, kernel.indices))
    return Precondition(text, line, tuple(own), tuple(dict.fromkeys(templates)), tuple(variables.items()))
