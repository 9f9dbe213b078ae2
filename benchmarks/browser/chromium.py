"""A Chromium that reaches nothing but loopback, and the cost of bringing a frame to its screen."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.browser.servers import HOST, processor_seconds, wait_until_idle
from benchmarks.processes import Cost

_PATIENCE_MS = 300_000
# The resolver refuses every other name and address. Intercepting requests would slow a page that makes many.
_FLAGS = (f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}", "--no-proxy-server", "--disable-quic")


def executable() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def fresh_page() -> Iterator[Page]:
    """In a browser of its own, so with nothing cached."""
    if executable() is None:
        raise RuntimeError("there is no Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable(), args=_FLAGS) as app:
        page = app.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(_PATIENCE_MS)
        page.add_init_script(path=Path(__file__).with_name("probe.js"))
        yield page


def cost_of_frame(page: Page, act: Callable[[], object]) -> Cost:
    """From a quiet machine, through `act`, to the frame that `probe.reportFrame` waits for."""
    wait_until_idle()
    before = processor_seconds()
    with page.expect_console_message(lambda message: message.text.startswith("painted ")) as report:
        act()
    return Cost(float(report.value.text.removeprefix("painted ")) / 1000, processor_seconds() - before)
