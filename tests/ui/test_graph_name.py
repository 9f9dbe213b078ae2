"""The app tells graphs apart whatever characters their names hold."""

import pytest

from graphs import op, run_of, tile
from tilescope.ui.state import session
from tilescope.ui.state.graph_name import GraphName, is_key_of
from ui.paging import page_on

RUNS = ["10:30", "10:30:0", "file:图 1", '", "']


def test_different_names_never_share_a_key():
    names = [GraphName(1, "a:b", "c"), GraphName(1, "a", "b:c"), GraphName(1, "a", "b", "c"), GraphName(1, "a")]
    names += [GraphName(1, "a", ""), GraphName(1, "a", "null"), GraphName(11, "a")]
    keys = [name.key("pass", *details) for name in names for details in ([], [1], ["1"], [names[0]], [names[1]])]
    assert len(set(keys)) == len(keys)


def test_a_key_belongs_to_its_own_source_alone():
    key = GraphName(12, "source 1 ").key("pass", GraphName(1))
    assert [source for source in range(20) if is_key_of(source, key)] == [12]


def opened(page_name, **query):
    runs = {name: run_of({"x": tile([8], f"n{k}")}, [op("EXP", "x", f"y{k}")]) for k, name in enumerate(RUNS)}
    return page_on(session.Source("runs", lambda: runs, path="a:b"), page_name, **query)


def choice(app, label):
    return next(box for box in app.selectbox if box.label == label)


@pytest.mark.parametrize("name", RUNS)
def test_a_link_opens_the_run_that_it_names_and_the_address_keeps_it(name):
    app = opened("explorer", run=name)
    assert choice(app, "Run").value == RUNS.index(name)
    assert app.query_params["run"] in (name, [name])
    assert not app.session_state.session.notices


def test_two_runs_whose_names_hold_colons_are_compared():
    app = opened("diff")
    choice(app, "Run A").set_value(0)
    assert not choice(app, "Run B").set_value(1).run().exception
    assert "changes in" in " ".join(element.proto.body for element in app.get("html"))
    assert not choice(app, "Run B").set_value(0).run().exception
    assert "A and B are one graph" in " ".join(element.proto.body for element in app.get("html"))
