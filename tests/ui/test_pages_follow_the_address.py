"""Each page says what its address gets wrong, and writes back an address that it can read."""

from urllib.parse import parse_qs

import pytest

from tilescope.ui.state.view import Page
from ui.paging import page_on

RUN = "sample=three_tiles.tar.xz"


def opened(page, query):
    app = page_on(None, page, **parse_qs(query))
    state = app.session_state["session"]
    return state.written.query, state.notices


@pytest.mark.parametrize(
    ("page", "query", "causes"),
    [
        (Page.GRAPH, f"{RUN}&pass=99&function=none&call=7", ["no pass 99", "no function none", "no call 7"]),
        (Page.GRAPH, f"{RUN}&fold=9&operation=1&panel=x&sort=x", ["fold 9", "operation 1", "panel x", "sort x"]),
        (Page.GRAPH, f"{RUN}&isolate=paths&of=tensor:119&name=1=i&size=i=99", ["two nodes", "plain name", "i = 99"]),
        (Page.STEPS, "sample=none&step=x", ["not a whole number", "no sample none"]),
        (Page.DIFF, f"{RUN}&a.upload=1&b.pass=99&differing=0", ["no pass 99", "that upload", "least is 1"]),
        (Page.HEALTH, f"{RUN}&run=x&from=-1&vary=x&chip=x", ["chip x", "the least is 0", "no run"]),
        (Page.PLAYGROUND, "op=AddCustom&cores=0", ["the least is 1"]),
        (Page.RULES, "dialect=x&filter=exp", ["dialect x"]),
    ],
)
def test_what_cannot_be_used_is_said_and_left_out_of_the_address(page, query, causes):
    written, notices = opened(page, query)
    assert [cause for cause in causes if not any(cause in notice for notice in notices)] == []
    app = page_on(None, page, **written)
    assert (app.session_state["session"].written.query, app.session_state["session"].notices) == (written, [])


def test_a_side_of_a_diff_that_names_no_source_lies_in_the_open_one():
    written, notices = opened(Page.DIFF, "sample=lost_tail.tar.xz&a.pass=before_19&b.pass=19")
    assert not notices
    assert (written["a.sample"], written["a.pass"]) == (["lost_tail.tar.xz"], ["Before_019_GenerateMoveOp"])
