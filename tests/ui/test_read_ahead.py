"""The dump that an address names is read before the browser has connected, and only under the root."""

import asyncio
import shutil
import threading

import pytest

from graphs import SAMPLES
from tilescope.ui.server import read_ahead, root, run_cache


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """The names of the files that were read, on a server whose root is `inside`."""
    names, open_path = [], run_cache.open_path
    (tmp_path / "inside").mkdir()
    for path in ("inside/图.json", "outside.json"):
        shutil.copy(SAMPLES / "dense_relu.json", tmp_path / path)
    (tmp_path / "inside/bad.json").write_text("{")
    monkeypatch.setattr(
        run_cache, "open_path", lambda path, *rest, **named: names.append(path.name) or open_path(path, *rest, **named)
    )
    root.confine_to(tmp_path / "inside")
    yield names
    root.confine_to(None)
    run_cache.forget_asked_for()


def request(query):
    async def app(scope, receive, send):
        pass

    before = set(threading.enumerate())
    asyncio.run(read_ahead.watching(app)({"type": "http", "query_string": query}, None, None))
    for reading in set(threading.enumerate()) - before:
        reading.join()


def test_the_page_finds_the_file_already_read(opened):
    request(b"lang=en&path=%E5%9B%BE.json")
    assert opened == ["图.json"]
    run_cache.asked_for(root.resolve("图.json"), "图.json")
    assert opened == ["图.json"]


@pytest.mark.filterwarnings("error")
def test_what_the_page_would_refuse_is_left_to_it(opened):
    for query in (b"", b"path=../outside.json", b"path=missing.json", b"path=\xff%00.json", b"path=bad.json"):
        request(query)
    assert opened == ["bad.json"]
