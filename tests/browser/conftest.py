"""A real server and the Chromium on PATH."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 45_000
ELSEWHERE = re.compile(r"^(?!http://127\.0\.0\.1:|file:|blob:|data:)")


@contextmanager
def running(*command, port_option="--port", python=sys.executable, cwd=ROOT, env=None):
    """Start a server on a free port, and give its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([python, "-m", *map(str, command), port_option, str(port)], cwd=cwd, env=env)
    try:
        for _ in range(600):
            with socket.socket() as client:
                if server.poll() is not None or client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        assert server.poll() is None, "the server stopped"
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="session")
def start_server(browser):
    return running


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="session")
def server(start_server):
    """The URL of the app."""
    with start_server("tilescope", "serve", "--no-browser") as url:
        yield url


@pytest.fixture
def page(browser):
    """A fresh page. The test fails if it meets a script error, shows a traceback or asks another host for anything."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE_MS)
    page, problems = context.new_page(), []

    def refuse(route):
        problems.append(f"request to {route.request.url}")
        route.abort()

    context.route(ELSEWHERE, refuse)
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield page
    problems += page.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert not problems


@pytest.fixture
def quiet(page):
    """A page whose console must show no error."""
    errors = []
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    yield page
    assert not errors
