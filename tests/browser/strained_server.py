"""`tilescope serve`, with short waits, a graph whose inference fails, and a note of each upload that is freed."""

import sys
import weakref
from pathlib import Path

from tilescope import cli
from tilescope.graph.scope import Scope
from tilescope.render.graph import layout
from tilescope.ui.server.settings import SETTINGS

ROOT = Path(sys.argv[sys.argv.index("--root") + 1])
lay_out_all, specialise = layout.lay_out_all, Scope.specialise


def lay_out_impatiently(dots, timeout=layout.TIMEOUT_SECONDS):
    return lay_out_all(dots, 1 if "TANGLE" in dots[0] else timeout)


def specialise_or_fail(scope, function):
    if function.name == "unsound":
        raise MemoryError
    if function.name == "private":
        weakref.finalize(function, (ROOT / "freed").touch)
    return specialise(scope, function)


layout.lay_out_all, Scope.specialise = lay_out_impatiently, specialise_or_fail
SETTINGS["server.disconnectedSessionTTL"] = 1
sys.exit(cli.main())
