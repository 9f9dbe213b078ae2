"""From opening the page to the first picture, against Netron and Model Explorer."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from benchmarks.browser import peer_formats, viewers
from benchmarks.browser.chromium import fresh_page
from benchmarks.browser.servers import serving
from benchmarks.comparison import AtMost, Comparison, Faster
from benchmarks.inputs import Inputs
from benchmarks.processes import Cost
from benchmarks.sampling import Sampler
from tilescope.graph.model import Function


def small(inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    work = f"First picture, {inputs.title('500')}"
    yield Comparison(work, _ours("500", inputs, sampler), "Netron", _netron("500", inputs, sampler), AtMost(1))


def medium(inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    work = f"First picture, {inputs.title('5000')}"
    yield Comparison(work, _ours("5000", inputs, sampler), "Netron", _netron("5000", inputs, sampler), Faster(5))


def whole(inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    viewer = viewers.tilescope(inputs.dump("5000").file, every=len(inputs.graph("5000").operations))
    ours = _first_pictures("tilescope-whole", viewer, inputs, sampler)
    yield Comparison(f"All {inputs.title('5000')} drawn", ours, "Netron", _netron("5000", inputs, sampler), Faster(2))


def large(inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    work, ours = f"First picture, {inputs.title('50000')}", _ours("50000", inputs, sampler)
    yield Comparison(work, ours, f"Netron, {inputs.title('5000')}", _netron("5000", inputs, sampler), Faster(2))
    yield Comparison(work, ours, "Model Explorer", _model_explorer("50000", inputs, sampler), Faster())


def _ours(size: str, inputs: Inputs, sampler: Sampler) -> list[float]:
    return _first_pictures(f"tilescope-{size}", viewers.tilescope(inputs.dump(size).file), inputs, sampler)


@cache
def _netron(size: str, inputs: Inputs, sampler: Sampler) -> list[float]:
    if not sampler.with_peers:
        return []
    file = _converted(size, ".onnx", peer_formats.as_onnx, inputs)
    return _first_pictures(f"netron-{size}", viewers.netron(file, len(inputs.graph(size).operations)), inputs, sampler)


def _model_explorer(size: str, inputs: Inputs, sampler: Sampler) -> list[float]:
    if not sampler.with_peers:
        return []
    file = _converted(size, ".json", peer_formats.as_model_explorer, inputs)
    return _first_pictures(f"model-explorer-{size}", viewers.model_explorer(file), inputs, sampler)


def _converted(size: str, suffix: str, convert: Callable[[Function], bytes], inputs: Inputs) -> Path:
    file = inputs.folder / f"graph-{size}{suffix}"
    file.write_bytes(convert(inputs.graph(size)))
    return file


def _first_pictures(name: str, viewer: viewers.Viewer, inputs: Inputs, sampler: Sampler) -> list[float]:
    """Each with a new server and a new browser. A screenshot of the first is kept, to show what was timed."""
    screenshots = [inputs.folder / "pictures" / f"{name}.png"]

    def measure() -> Cost:
        with serving(viewer.command) as address, fresh_page() as page:
            cost = viewer.open(page, address)
            if screenshots:
                page.screenshot(path=screenshots.pop())
            return cost

    return sampler.seconds(sampler.repeat(measure))
