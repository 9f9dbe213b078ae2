"""How each viewer is served, opened on a graph, and seen to hold it."""

import json
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from playwright.sync_api import Page

from benchmarks.browser.chromium import cost_of_frame
from benchmarks.browser.servers import HOST
from benchmarks.processes import TILESCOPE, Command, Cost

NODES = ".stage g.node"

# At version 0.0.0 Netron sends no telemetry.
_NETRON = f"""
import sys, netron.server
netron.server.__version__ = "0.0.0"
netron.server.start(sys.argv[1], ("{HOST}", int(sys.argv[2])), browse=False)
netron.server.wait()
"""
_MODEL_EXPLORER = f"""
import sys, model_explorer.server
model_explorer.server._check_new_version = lambda print_msg=True: {{"version": ""}}
model_explorer.server.start("{HOST}", int(sys.argv[1]), no_open_in_browser=True, skip_health_check=True)
"""


class Viewer(NamedTuple):
    command: Command
    """Serves on the port that is added to it, and reads no graph until a page asks."""
    query: dict[str, str]
    holds_graph: str
    """A JavaScript condition."""

    def open(self, page: Page, address: str) -> Cost:
        """From the start of navigation to the first frame that holds the graph."""
        # Without this cookie Netron looks up the visitor's country, and waits for a click.
        page.context.add_cookies([{"name": "consent", "value": "1", "url": address}])
        page.add_init_script(f"if (window === top) probe.reportFrame(() => {self.holds_graph});")
        return cost_of_frame(page, lambda: page.goto(f"{address}/?{urlencode(self.query)}", wait_until="commit"))


def tilescope(file: Path, *, every: int = 0, program: Command = TILESCOPE, **query: str) -> Viewer:
    """As it opens by itself, or with `every` one of that many operations drawn."""
    command = [*program, "serve", "--no-browser", "--root", file.parent, "--port"]
    query["path"] = file.name
    if every:
        holds = f"probe.all('.stage svg').some((svg) => svg.dataset.operations >= {every})"
        return Viewer(command, query | {"view": "whole"}, holds)
    return Viewer(command, query, f"probe.all('{NODES}').length > 0")


def netron(file: Path, operations: int) -> Viewer:
    holds = f"document.body.classList.contains('default') && probe.all('.graph-node').length >= {operations}"
    return Viewer([sys.executable, "-c", _NETRON, file], {}, holds)


def model_explorer(file: Path) -> Viewer:
    query = {"data": json.dumps({"models": [{"url": str(file)}]})}
    return Viewer([sys.executable, "-c", _MODEL_EXPLORER], query, "probe.instancesDrawn > 0")
