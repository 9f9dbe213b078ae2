"""The canvas's search, over every function of the chosen pass."""

from typing import TYPE_CHECKING, NamedTuple

from tilescope.diagnostics import Diagnostic, InputError
from tilescope.graph.model import Operation
from tilescope.language import _, ngettext
from tilescope.render import wording
from tilescope.render.function_names import entry_title
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.render.text import printable
from tilescope.ui.explorer.choice import Chosen, go_to
from tilescope.ui.state import navigation, session

if TYPE_CHECKING:
    from tilescope.graph.search import Hit

_LISTED = 100


class Results(NamedTuple):
    hits: list["Hit"]
    """Those that are listed."""
    here: frozenset[Subject] = frozenset()
    """All that are in the open function."""
    total: int | None = None
    """None where nothing was searched for."""
    functions: int = 0
    unsearched: int = 0
    refusal: Diagnostic | None = None

    @property
    def summary(self) -> str:
        if self.total is None:
            return printable(str(self.refusal or ""))
        found = ngettext(
            "{total:,} found in {count:,} function.", "{total:,} found in {count:,} functions.", self.functions
        )
        sentences = [found.format(total=self.total, count=self.functions) if self.total else _("Nothing matches.")]
        if self.total > len(self.hits):
            sentences.append(_("These are the first {count}.").format(count=len(self.hits)))
        if self.unsearched:
            unsearched = ngettext(
                "{count:,} function could not be searched to the end.",
                "{count:,} functions could not be searched to the end.",
                self.unsearched,
            )
            sentences.append(unsearched.format(count=self.unsearched))
        return " ".join(sentences)


def results(chosen: Chosen) -> Results:
    state = session.current()
    if not state.view.search.strip():
        return Results([])
    return state.views.get(("search", chosen.name, state.view.search), lambda: _search(chosen, state.view.search))


def rows(chosen: Chosen, found: Results) -> list[tuple[str, str]]:
    own = chosen.graph.entry

    def row(hit: "Hit") -> tuple[str, str]:
        node, elsewhere = (
            hit.node,
            "" if hit.entry is own else _("in {function}").format(function=entry_title(chosen.run, hit.entry)),
        )
        if isinstance(node, Operation):
            title, details = wording.operation_title(node), [node.label, str(node.source or "")]
        else:
            title, details = wording.tail(node.title, 44), [node.dtype, node.memory]
        return printable(title), printable(" · ".join(filter(None, [*details, elsewhere])))

    return list(map(row, found.hits))


def open_hit(chosen: Chosen, hit: "Hit") -> None:
    if hit.entry is chosen.graph.entry:
        navigation.reveal(chosen, _subject(hit))
    else:
        go_to(chosen, chosen.graph.stage.name, hit.entry.name)
        session.current().wanted = _subject(hit)


def _subject(hit: "Hit") -> Subject:
    return Subject(NodeKind.OPERATION if isinstance(hit.node, Operation) else NodeKind.TENSOR, hit.node.id)


def _search(chosen: Chosen, query: str) -> Results:
    from tilescope.graph.search import search

    stage, own = chosen.graph.stage, chosen.graph.entry
    try:
        hits, unsearched = search([own, *(entry for entry in stage.entries if entry is not own)], query)
    except InputError as error:
        return Results([], refusal=error.diagnostic)
    here = frozenset(_subject(hit) for hit in hits if hit.entry is own)
    return Results(hits[:_LISTED], here, len(hits), len({hit.entry.name for hit in hits}), unsearched)
