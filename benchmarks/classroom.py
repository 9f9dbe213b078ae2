"""Does the server's memory level off under a class? `python -m benchmarks.classroom`"""

import argparse
import gzip
import sys
import time

import psutil
from playwright.sync_api import BrowserContext, Page, expect

from benchmarks.browser.chromium import fresh_page
from benchmarks.browser.servers import serving
from tilescope.formats.samples import FOLDER

_KEPT_SECONDS = 2
"""How long a closed browser's session is kept. It is short here, so that a wave need not wait minutes."""
_SERVER = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless", "true"]
_PATIENCE_MS = 300_000


def _own_dump(name: str) -> bytes:
    """The large sample under other names, so that no two uploads share a term, a layout or a result."""
    dump = gzip.decompress((FOLDER / "wide_layer.json.gz").read_bytes())
    return dump.replace(b'"x"', f'"{name}"'.encode()).replace(b'"ARG_x"', f'"ARG_{name}"'.encode())


def _settle(page: Page) -> None:
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def _server_megabytes() -> float:
    """Resident, without the layout's child processes."""
    server = next(child for child in psutil.Process().children() if "streamlit" in child.cmdline())
    return float(server.memory_info().rss / 1e6)


def _wave(browser: BrowserContext, url: str, names: list[str]) -> float:
    """All are open together. Each uploads a dump, changes a size and downloads the table. Gives the memory then."""
    pages = {name: browser.new_page() for name in names}
    for page in pages.values():
        page.set_default_timeout(_PATIENCE_MS)
        page.goto(url)
    for name, page in pages.items():
        expect(page.locator(".node").first).to_be_attached()
        _settle(page)
        upload = page.locator("input[type=file]").first
        upload.set_input_files({"name": "mine.json", "mimeType": "application/json", "buffer": _own_dump(name)})
    for name, page in pages.items():
        size = page.locator("[class*=st-key-number-]").filter(has_text=f"{name}.shape[0]").locator("input")
        size.fill("77")
        size.press("Enter")
    for name, page in pages.items():
        _settle(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV", exact=True).click()
        table = download.value.path().read_text("utf-8-sig")
        if [other for other in names if other in table] != [name]:
            raise RuntimeError(f"{name} was given a table that is not its own")
    megabytes = _server_megabytes()
    for page in pages.values():
        page.close()
    return megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waves", type=int, default=4)
    parser.add_argument("--browsers", type=int, default=10)
    options = parser.parse_args()
    expect.set_options(timeout=_PATIENCE_MS)
    command = [*_SERVER, "--server.disconnectedSessionTTL", str(_KEPT_SECONDS), "--server.port"]
    with serving(command) as url, fresh_page() as first:
        assert first.context.browser is not None
        # To the server each tab is a browser. Sharing a context spares them loading the scripts again.
        browser = first.context.browser.new_context(viewport=first.viewport_size)
        print("wave  MB with all open  MB after they left")
        for wave in range(1, options.waves + 1):
            busy = _wave(browser, url, [f"pupil_{wave}_{seat}_x" for seat in range(options.browsers)])
            time.sleep(4 * _KEPT_SECONDS)
            print(f"{wave:4}  {busy:16.0f}  {_server_megabytes():18.0f}", flush=True)


if __name__ == "__main__":
    main()
