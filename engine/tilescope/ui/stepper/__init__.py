"""Back, next and play, for the pointer, the arrow keys and a presenter's clicker."""

from collections.abc import Callable

from tilescope.language import _
from tilescope.ui.widgets import live_control


def show(subject: str, position: int, last: int, go: Callable[[int], None], *, onward: str = "") -> None:
    """Positions run from 0 to `last`. With `onward`, the label of a button that leads past the last, nothing plays."""
    words = {
        "back": _("Back"),
        "next": _("Next"),
        "play": _("Play"),
        "pause": _("Pause"),
        "step": _("Step"),
        "keys": _("The arrow keys also step."),
        "onward": onward,
    }
    data = {"position": position, "last": last, "words": words}
    live_control.show(__name__, "stepper", subject, data, lambda wanted: go(max(0, min(wanted, last + bool(onward)))))
