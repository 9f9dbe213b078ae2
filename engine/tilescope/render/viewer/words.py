"""What the viewer says, in the reader's language. viewer.html and the scripts name these by their keys."""

from tilescope.language import _


def words() -> dict[str, str]:
    return {
        "search": _("Search"),
        "searchHint": _("Search name, #ID, opcode, label, :line or /regex/"),
        "searching": _("Searching…"),
        "found": _("{count} found"),
        "trail": _("Where you are"),
        "overview": _("Overview"),
        "unfold": _("Unfold"),
        "whole": _("Whole graph"),
        "stage": _("Graph. Drag to pan, scroll to zoom. Enter selects a node, and the arrow keys follow its edges."),
        "zoomIn": _("Zoom in"),
        "zoomOut": _("Zoom out"),
        "fit": _("Fit"),
        "fitHint": _("Fit the whole graph (0)"),
        "keys": _("Keys"),
        "minimap": _("Click or drag to move the view"),
        "mouse": _("Drag, scroll"),
        "mouseDoes": _("pan, zoom"),
        "zoomDoes": _("zoom in, zoom out, fit"),
        "arrows": _("Arrows"),
        "arrowsDo": _("move the selection along edges"),
        "shiftArrows": _("Shift + arrows"),
        "shiftArrowsDo": _("pan"),
        "enterDoes": _("select the first node, or open this one"),
        "escapeDoes": _("select nothing"),
        "slashDoes": _("search"),
    }
