"""`tilescope serve`, with short waits, a graph whose inference fails, and a note of each upload that is freed."""

import sys
import weakref
from pathlib import Path

from tilescope import cli
from tilescope.graph.scope import Scope
from tilescope.render.graph import layout
from tilescope.ui.server.settings import SETTINGS

ROOT = Path(sys.argv[sys.argv.index("--root") + 1])
draw, specialise = layout._draw, Scope.specialise


def draw_impatiently(dots, image_format, timeout):
    return draw(dots, image_format, 1 if "TANGLE" in dots[0] else timeout)


def specialise_or_fail(scope, function):
    if function.name == "unsound":
        raise MemoryError
    if function.name == "private":
        weakref.finalize(function, (ROOT / "freed").touch)
    return specialise(scope, function)


layout._draw, Scope.specialise = draw_impatiently, specialise_or_fail
SETTINGS["server.disconnectedSessionTTL"] = 1
sys.exit(cli.main())
