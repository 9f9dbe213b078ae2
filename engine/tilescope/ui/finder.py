"""The canvas's search, over every function of the chosen pass."""

from typing import TYPE_CHECKING, NamedTuple

from tilescope.diagnostics import InputError
from tilescope.graph.model import Operation
from tilescope.render import wording
from tilescope.render.scene import NodeKind, Subject
from tilescope.render.text import printable
from tilescope.ui import moves, session
from tilescope.ui.choice import Chosen, entry_title, go_to

if TYPE_CHECKING:
    from tilescope.analysis.search import Hit

_LISTED = 100


class Results(NamedTuple):
    summary: str
    hits: list["Hit"]
    """Those that are listed."""
    here: frozenset[Subject] = frozenset()
    """All that are in the open function."""


def results(chosen: Chosen) -> Results:
    state = session.current()
    if not state.query.strip():
        return Results("", [])
    return state.views.get(("search", chosen.key, state.query), lambda: _search(chosen, state.query))


def rows(chosen: Chosen, found: Results) -> list[tuple[str, str]]:
    own = chosen.graph.entry

    def row(hit: "Hit") -> tuple[str, str]:
        node, elsewhere = hit.node, "" if hit.entry is own else f"in {entry_title(hit.entry)}"
        if isinstance(node, Operation):
            title, details = wording.operation_title(node), [node.label, str(node.source or "")]
        else:
            title, details = wording.tail(node.title, 44), [node.dtype, node.memory]
        return printable(title), printable(" · ".join(filter(None, [*details, elsewhere])))

    return list(map(row, found.hits))


def open_hit(chosen: Chosen, hit: "Hit") -> None:
    if hit.entry is chosen.graph.entry:
        moves.reveal(chosen, _subject(hit))
    else:
        go_to(chosen, chosen.graph.stage.name, hit.entry.name)
        session.current().wanted = _subject(hit)


def _subject(hit: "Hit") -> Subject:
    return Subject(NodeKind.OPERATION if isinstance(hit.node, Operation) else NodeKind.TENSOR, hit.node.id)


def _search(chosen: Chosen, query: str) -> Results:
    from tilescope.analysis.search import search

    stage, own = chosen.graph.stage, chosen.graph.entry
    try:
        hits, unsearched = search([own, *(entry for entry in stage.entries if entry is not own)], query)
    except InputError as error:
        return Results(printable(str(error.diagnostic)), [])
    functions = len({hit.entry.name for hit in hits})
    summary = f"{len(hits):,} found in {wording.counted(functions, 'function')}." if hits else "Nothing matches."
    if len(hits) > _LISTED:
        summary += f" These are the first {_LISTED}."
    if unsearched:
        summary += f" {wording.counted(unsearched, 'function')} could not be searched to the end."
    return Results(summary, hits[:_LISTED], frozenset(_subject(hit) for hit in hits if hit.entry is own))
