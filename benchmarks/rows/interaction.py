"""Changing a size and selecting a node in the largest graph, against the same in the smallest sample."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page

import tilescope
from benchmarks.browser import counted, viewers
from benchmarks.browser.chromium import cost_of_frame, fresh_page
from benchmarks.browser.servers import serving, wait_until_idle
from benchmarks.comparison import AtMost, Comparison
from benchmarks.inputs import Inputs
from benchmarks.processes import ROOT, Cost
from benchmarks.sampling import Sampler
from tilescope.graph.model import Function

_SMALLEST_SAMPLE = ROOT / "sample_graphs" / "no_rule.json"
_AT_REST = "[data-testid=stApp][data-test-script-state=notRunning]"
_SIZE = "[data-testid=stSidebar] [class*=st-key-number-] input"
# The address holds the sizes and the selection, so a new one shows that the server has answered.
_AWAIT_ANSWER = """(atRest) => {
  const before = location.search;
  probe.reportFrame(() => location.search !== before && document.querySelector(atRest));
}"""
_UNSELECTED_IN_SIGHT = """(nodes) => probe.all(`${nodes}:not(.selected, .fold, .subgraph)`).flatMap((node) => {
  const { x, y, width, height } = node.getBoundingClientRect();
  const middle = [x + width / 2, y + height / 2];
  return node.contains(node.getRootNode().elementFromPoint(...middle)) ? [middle] : [];
})"""


class _Session(NamedTuple):
    resizing: list[Cost]
    selecting: list[Cost]
    redone: list[str]
    """The parses, inferences and layouts after the page had opened."""


def interaction(inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    small = _session(_SMALLEST_SAMPLE, tilescope.load(_SMALLEST_SAMPLE).function, sampler)
    large = _session(inputs.dump("50000").file, inputs.graph("50000"), sampler)
    title, against = inputs.title("50000"), f"itself, `{_SMALLEST_SAMPLE.name}`"
    for work, ours, theirs in (
        ("Change a size", large.resizing, small.resizing),
        ("Select a node", large.selecting, small.selecting),
    ):
        yield Comparison(f"{work}, {title}", sampler.seconds(ours), against, sampler.seconds(theirs), AtMost(2))
    kinds = f" ({', '.join(sorted(set(large.redone)))})" if large.redone else ""
    work = f"… new parses, inferences and layouts{kinds}"
    yield Comparison(work, [len(large.redone)], against, [len(small.redone)], AtMost(0), "calls")


def _session(file: Path, graph: Function, sampler: Sampler) -> _Session:
    with tempfile.NamedTemporaryFile("r") as log:
        # A large graph opens as boxes. A link to an operation opens its subgraph, whose nodes can be selected.
        operation = str(graph.operations[len(graph.operations) // 2].id)
        program = [sys.executable, "-m", counted.__name__, log.name]
        viewer = viewers.tilescope(file, program=program, operation=operation)
        with serving(viewer.command) as address, fresh_page() as page:
            viewer.open(page, address)
            page.locator(_SIZE).first.wait_for()
            wait_until_idle()
            if unseen := counted.WORK.keys() - log.read().split():
                raise RuntimeError(f"opening the page logged no {' or '.join(unseen)}, so the count cannot be trusted")
            sizes, turns = count(3), count()
            resizing = sampler.repeat(lambda: _resize(page, next(sizes)))
            selecting = sampler.repeat(lambda: _select(page, next(turns)))
            wait_until_idle()
            return _Session(resizing, selecting, log.read().split())


def _resize(page: Page, size: int) -> Cost:
    page.locator(_SIZE).first.fill(str(size))
    return _answered(page, lambda: page.keyboard.press("Enter"))


def _select(page: Page, turn: int) -> Cost:
    places = page.evaluate(_UNSELECTED_IN_SIGHT, viewers.NODES)
    return _answered(page, lambda: page.mouse.click(*places[turn % len(places)]))


def _answered(page: Page, act: Callable[[], None]) -> Cost:
    def watch_and_act() -> None:
        page.evaluate(_AWAIT_ANSWER, _AT_REST)
        act()

    return cost_of_frame(page, watch_and_act)
