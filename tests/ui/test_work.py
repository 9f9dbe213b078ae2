"""What the Graph page works out follows what is on screen. Calls are counted, and nothing is timed."""

import json
from collections import Counter

import pytest
import streamlit as st

from graphs import op, tile
from tilescope.execute.probing.experiment import Experiment
from tilescope.formats import runs
from tilescope.graph.scope import Scope
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.render.table import TensorTable
from tilescope.ui import canvas
from tilescope.ui.explorer import drawn, picture
from tilescope.ui.state import session
from tilescope.ui.state.graph_name import GraphName
from ui.paging import change, page_on

LENGTH = 3000
CHAIN = {"t0": tile([16], "min(rows, 16)")}, [op("EXP", f"t{k}", f"t{k + 1}") for k in range(LENGTH)]
DOUBLING = (
    {"t0": tile([4096], "n")} | {f"t{k + 1}": tile([4096]) for k in range(60)},
    [op("ASSEMBLE", f"t{k}", f"t{k + 1}", offset=[f"a{k % 3}"]) for k in range(60)],
)


@pytest.fixture
def work(monkeypatch):
    """The name of each piece of work, in order."""
    done = []
    counted = {
        "parse": (runs, "read_document"), "inference": (Scope, "specialise"), "layout": (drawn, "lay_out_all"),
        "row": (TensorTable, "row"), "value": (TensorTable, "value_line"), "canvas": (canvas, "show"),
    }  # fmt: skip

    def count(name, owner, attribute):
        original = getattr(owner, attribute)
        monkeypatch.setattr(owner, attribute, lambda *a, **k: done.append(name) or original(*a, **k))

    for name, place in counted.items():
        count(name, *place)
    monkeypatch.setattr(picture, "PREVIEW_SECONDS", 0)
    st.cache_resource.clear()
    return done


def opened(graph, **query):
    text = json.dumps({"tilescope": 1, "tensors": graph[0], "operations": graph[1]})
    found = {"graph": runs.open_graph(text.encode(), "graph.json")}
    return page_on(session.Source("graph", lambda: found), **query)


def select(app, operation):
    state = app.session_state["session"]
    source = state.sources[-1]
    focus = state.focus.get(
        GraphName(source.number, "graph", "file", source.open()["graph"].entry.name, 0), session.Focus
    )
    focus.selected = Subject(NodeKind.OPERATION, operation)
    assert not app.run().exception


def test_a_kernel_runs_only_when_numbers_are_asked_for_and_once_for_all_its_tensors(monkeypatch):
    executions, execute = [], Experiment.execute
    monkeypatch.setattr(Experiment, "execute", lambda *a, **k: executions.append(1) or execute(*a, **k))
    app = opened((CHAIN[0], CHAIN[1][:3]))
    select(app, 0)
    assert not executions
    change(app, inspector="values")
    for operation in range(3):
        select(app, operation)
    assert executions == [1]


@pytest.mark.parametrize("view", ["overview", "whole"])
def test_a_large_graph_is_drawn_before_it_is_inferred_and_laid_out_once(work, view):
    opened(CHAIN, view=view)
    assert work[:4] == ["parse", "layout", "canvas", "inference"]
    assert (work.count("layout"), work.count("canvas")) == (1, 2)


def test_a_size_or_a_selection_costs_a_page(work):
    app = opened(CHAIN, operation="2000")
    work.clear()
    next(field for field in app.sidebar.text_input if "rows" in field.label).set_value("5").run()
    assert set(app.dataframe[0].value["value"]) == {"5"}
    assert Counter(work).keys() == {"row", "value", "canvas"}
    assert len(work) < LENGTH / 10
    work.clear()
    select(app, 2001)
    assert any("EXP 2001" in element.proto.body for element in app.get("html"))
    assert Counter(work) == {"row": 100, "canvas": 1}


@pytest.mark.parametrize("graph", [CHAIN, DOUBLING], ids=["chain", "doubling"])
def test_every_view_of_a_deep_graph_stays_small(work, graph):
    app = opened(graph, operation=str(len(graph[1]) - 1))
    for view in ("details", "why-this-shape", "tile"):
        change(app, inspector=view)
        assert 1000 < sum(len(element.proto.body) for element in app.get("html")) < 300_000
