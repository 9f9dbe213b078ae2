"""Gathers the preconditions that are stated for a kernel, in its comments and in the assumptions of a check."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.statements import statements_by_line
from tilescope.graph.model import SourceLine
from tilescope.kernel.preconditions import claims
from tilescope.kernel.preconditions.claims import Precondition
from tilescope.kernel.preconditions.comments import Comment, ReadLines, comments_in, statements_in
from tilescope.kernel.preconditions.from_source import names_from_source
from tilescope.kernel.preconditions.names import NOWHERE, Names, Standpoint
from tilescope.kernel.preconditions.reading import read
from tilescope.kernel.preconditions.writing import Writer
from tilescope.kernel.source_lines import own_lines
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, all_of, any_of, symbol
from tilescope.symbolic.terms import COMPARISONS, subterms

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
            found = _precondition(text, names_of(kernel), standpoint, Place())
            if any(claim.kind not in _CONDITIONS for claim in found.claims):
                hint = Message("Compare it with something, as in {text}.", text="rows % 128 == 0")
                raise InputError(Place(), Message("{text} is a number, and no condition", text=text), hint)
            stated.append(found)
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
    kernel, wholes = names.kernel, read(text, names, standpoint, place)
    parts = list(dict.fromkeys(part for whole in wholes for part in claims.parts_of(whole)))
    forms = [_in_its_loops(part, kernel, standpoint.line) for part in parts]
    # A variable with several values, such as an element that each unrolled iteration reads, already has them all.
    forms += [form for part in parts if len(wholes) == 1 for form in _in_other_loops(part, kernel, standpoint.line)]
    templates = (template for form in forms for template in claims.templates_of(form, names.size, kernel.indices))
    return Precondition(text, standpoint.line, tuple(parts), tuple(dict.fromkeys(templates)))


def _ranges(index: Expr, kernel: Kernel) -> dict[object, list[Expr]]:
    """For each loop of the source with this index, the conditions of each of its unrolled forms."""
    record, found = kernel.run.record, dict[object, list[Expr]]()
    for site in kernel.sites:
        loops = site.result.scope.loops
        for depth in (depth for depth, loop in enumerate(loops) if symbol(loop.index) is index):
            inside = max(own_lines(site.result.function.operations).values(), default=None)
            line = record.line_of_loop(loops[depth].index, inside) if record else None
            needed, conditions = {index}, list[Expr]()
            for loop in reversed(loops[: depth + 1]):
                if symbol(loop.index) in needed:
                    needed.update(subterms(loop.limits))
                    conditions += loop.conditions()
            found.setdefault(line, []).append(all_of(*conditions))
    return found


def _range(index: Expr, kernel: Kernel, line: SourceLine | None) -> Expr:
    """That of the loop above the line. Where that is not known, the values that all loops with this index take."""
    ranges, record = _ranges(index, kernel), kernel.run.record
    own = ranges.get(record.line_of_loop(index.name, line)) if record else None
    return all_of(*(any_of(*dict.fromkeys(forms)) for forms in ([own] if own else ranges.values())))


def _in_its_loops(claim: Expr, kernel: Kernel, line: SourceLine | None) -> Expr:
    """Two loops can have one index's name, and a claim about one says nothing beyond its range."""
    indices = [part for part in subterms([claim]) if part in kernel.indices]
    shared = [i for i in indices if len({frozenset(forms) for forms in _ranges(i, kernel).values()}) > 1]
    return claims.provided(all_of(*(_range(index, kernel, line) for index in shared)), claim) if shared else claim


def _in_other_loops(claim: Expr, kernel: Kernel, line: SourceLine | None) -> Iterator[Expr]:
    """`lengths[b] <= 128` holds in every iteration, so it also speaks of `lengths[b + 1]` and of `lengths[0]`."""
    elements = claims.elements_in([claim])
    places = (claims.shifted_index(at, kernel.indices.__contains__) for e in elements for at in e.args[1:])
    indices = [index for index in dict.fromkeys(place[0] for place in places if place) if _ranges(index, kernel)]
    tensors = set(map(claims.tensor_of, elements))
    own = set(claims.elements_in([kernel.normal(claim)]))
    if indices and any(claims.tensor_of(other) in tensors and other not in own for other in kernel.elements):
        # The indices of inner loops stay free, and their ranges may depend on those that are now bound.
        every = (part for part in subterms([claim]) if part in kernel.indices)
        guarded = claims.provided(all_of(*(_range(index, kernel, line) for index in every)), claim)
        yield claims.replaced(guarded, dict(zip(indices, claims.unused_indices(claim), strict=False)))
