"""One function's changes as an HTML list."""

from collections.abc import Mapping

from tilescope.compare.diff import Change
from tilescope.language import _
from tilescope.render.diff.changes import change_place, change_title
from tilescope.render.markup import block, button, details, span


def changes_html(changes: Mapping[int, Change]) -> str:
    """Action: `change:N`, where N is the key of a change to a node."""
    cards = []
    for number, change in changes.items():
        title = change_title(change)
        name = button(title, f"change:{number}", title=_("Show it in the graph")) if change.is_of_node else span(title)
        head = block("", span(_(change.verb), f"tag {change.verb}"), name, span(change_place(change), "muted"))
        cards.append(block("card", head, details(change.details)))
    return "".join(cards)
