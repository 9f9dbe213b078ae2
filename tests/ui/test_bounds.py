"""What the server keeps is bounded, is safe under threads, and is its own browser's."""

import gc
import json
import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import streamlit as st
from streamlit.runtime.media_file_storage import MediaFileKind
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.testing.v1 import AppTest

import tilescope
from graphs import SAMPLES, op, run_of, shapes, tile
from tilescope.diagnostics import InputError
from tilescope.formats.runs import open_bytes
from tilescope.miscompiles import checking
from tilescope.ui.explorer import opening
from tilescope.ui.server import root, run_cache
from tilescope.ui.server.streamlit_internals import keep_downloads_apart
from tilescope.ui.state import browser, session
from tilescope.ui.state.graph_name import GraphName
from ui.paging import page_on


def graph_page():
    import streamlit as st

    from tilescope.ui import app
    from tilescope.ui.state import session

    if session.current().page:  # Before that, the empty address would choose a sample.
        for source in st.session_state.pop("arriving", ()):
            session.current().add(source)
    app.main()


def source(name, **fields):
    run = run_of({"x": tile([8], name)}, [op("EXP", "x", "y")])
    return session.Source(name, lambda: {name: run}, **fields)


def test_a_browser_keeps_a_few_graphs_and_frees_the_oldest_that_was_not_typed():
    app = AppTest.from_function(graph_page, default_timeout=120)
    app.query_params.update(panel="edit", inspector="what-if")
    app.run().session_state["arriving"] = [source("typed", original=source("first")), oldest := source("oldest")]
    function = weakref.ref(oldest.open()["oldest"].function)
    app.run()
    text = GraphName(oldest.number, "oldest", "file", function().name, 0).key("text")
    del oldest
    assert text in app.session_state
    later = [f"later{k}" for k in range(session.MAX_OPENED - 1)]
    app.session_state["arriving"] = list(map(source, later))
    state = app.run().session_state.session
    assert not app.exception
    assert [one.title for one in state.sources if not one.sample] == ["typed", *later]
    assert app.selectbox(key="source").value == len(state.sources) - 1
    assert state.notices[0].startswith("oldest was closed")
    assert text not in app.session_state
    app.run()  # The widgets of one run last into the next.
    gc.collect()
    assert function() is None


def test_no_page_leaves_a_graph_in_a_table_that_outlives_its_browser():
    def visit(runs):
        app = page_on(session.Source("mine", lambda: runs))
        for page in ("steps", "diff", "health"):
            app.session_state["page"] = page
            assert not app.run().exception
        return weakref.ref(runs["mine"].function)

    def await_threads(earlier):
        """Streamlit reports the end of a run just before its threads end, and they hold the page."""
        for thread in set(threading.enumerate()) - earlier:
            thread.join(30)

    threads = set(threading.enumerate())
    function = visit(open_bytes((SAMPLES / "dense_relu.json").read_bytes(), "mine"))
    await_threads(threads)
    gc.collect()
    assert function() is None


def test_browsers_share_the_work_on_a_run_that_they_share(monkeypatch, tmp_path):
    # A copy, since an earlier test may have left the sample's own check in the server's cache.
    (tmp_path / "lost_tail.tar.xz").write_bytes((SAMPLES / "lost_tail.tar.xz").read_bytes())
    monkeypatch.setattr(root, "_given", tmp_path.resolve())
    checks, check_run = [], checking.check_run
    monkeypatch.setattr(checking, "check_run", lambda *given: checks.append(given) or check_run(*given))
    run_cache.forget_asked_for()
    for _browser in range(2):
        app = AppTest.from_function(graph_page, default_timeout=120)
        app.query_params["path"] = "lost_tail.tar.xz"
        assert not app.run().exception
    run_cache.forget_asked_for()
    assert len(checks) == 1


def test_a_reload_finds_its_own_browsers_sources_and_reads_a_changed_path_again(monkeypatch, tmp_path):
    def tab(token):
        monkeypatch.setattr(type(st.context), "cookies", {browser.COOKIE: token * 64})
        app = AppTest.from_function(graph_page, default_timeout=120)
        app.query_params["path"] = "graph.json"
        assert not app.run().exception
        return app.session_state.session

    def save(name):
        graph = {"tilescope": 1, "name": name, "tensors": {"x": tile([8])}, "operations": [op("EXP", "x", "y")]}
        (tmp_path / "graph.json").write_text(json.dumps(graph))

    monkeypatch.setattr(root, "_given", tmp_path.resolve())
    save("old")
    first = tab("a")
    first.shown.kernels["k.py"] = ["mine"]
    assert (tab("a").shown.kernels, tab("b").shown.kernels) == ({"k.py": ["mine"]}, {})
    save("newer")
    (shown,) = [source for source in tab("a").sources if source.path]
    assert shown.open()["graph.json"].function.name == "newer"
    run_cache.forget_asked_for()


def test_a_file_is_shared_until_it_changes(tmp_path):
    path = tmp_path / "graph.json"
    path.write_text(json.dumps({"tilescope": 1, "name": "old", "tensors": {}, "operations": []}))
    assert run_cache.asked_for(path, "g") is run_cache.asked_for(path, "g")
    path.write_text(json.dumps({"tilescope": 1, "name": "newer", "tensors": {}, "operations": []}))
    assert run_cache.asked_for(path, "g").runs["graph.json"].function.name == "newer"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_is_refused_and_not_awaited(tmp_path, request):
    root.confine_to(tmp_path)
    request.addfinalizer(lambda: root.confine_to(None))
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="neither a file nor a folder"):
        opening.path_source("pipe")


def test_threads_that_share_a_run_get_what_one_alone_gets():
    def answers(run):
        found = [(finding.code, finding.witness) for finding in tilescope.check(run)]
        return found, [shapes(tilescope.infer(run.choose(name), "derive")) for name in ("tensor", "tile", "block")]

    alone, shared = (tilescope.load(SAMPLES / "lost_tail.tar.xz") for _ in range(2))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(answers, [shared] * 4)) == [answers(alone)] * 4


def test_large_downloads_that_differ_in_one_byte_get_their_own_addresses():
    keep_downloads_apart()
    storage, size = MemoryMediaFileStorage("/media"), 2**21
    files = [bytes(size // 4) + mark + bytes(size) for mark in (b"a", b"b")]
    ids = [storage.load_and_get_id(data, "text/csv", MediaFileKind.DOWNLOADABLE, "tensors.csv") for data in files]
    assert [storage.get_file(one).content[size // 4] for one in ids] == list(b"ab")
