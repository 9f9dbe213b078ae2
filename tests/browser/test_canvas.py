"""The canvas and sharing, on real dumps. A page load is slow, so each test walks through several things."""

import json
from itertools import chain
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import tilescope
from browser.driving import settle
from graphs import SAMPLES, op, tile


@pytest.fixture
def visit(quiet, server):
    def go(query):
        quiet.goto(f"{server}/?{query}")
        expect(quiet.locator(".node").first).to_be_visible()
        settle(quiet)
        return quiet

    return go


def press(page, name):
    page.locator(".frame").get_by_role("button", name=name, exact=True).click()


def node(page, text):
    return page.locator(".node", has_text=text).first


def search(page, query):
    page.get_by_role("searchbox", name="Search").fill(query)
    return page.locator(".hits")


def is_in_view(page, element):
    inner, outer = element.bounding_box(), page.locator(".stage").bounding_box()
    return all(
        outer[start] <= inner[start] and inner[start] + inner[length] <= outer[start] + outer[length]
        for start, length in (("x", "width"), ("y", "height"))
    )


def test_hover_keys_minimap_collapse_isolation_and_colours(visit):
    app = visit("sample=three_tiles.tar.xz")
    operations, svg = app.locator(".node.operation"), app.locator(".stage svg")
    assert app.evaluate("(m => m.scrollHeight - m.clientHeight)(document.querySelector('[data-testid=stMain]'))") == 0
    node(app, "#119").hover()
    expect(app.locator(".tip")).to_contain_text("FP32 UB [16, 64]")
    node(app, "#119").click()
    for key in ("ArrowDown", "ArrowDown", "ArrowRight"):
        app.keyboard.press(key)
    expect(app.locator(".st-key-inspector")).to_contain_text("#121")
    expect(app.locator(".node.selected")).to_contain_text("#121")

    for _ in range(4):
        app.keyboard.press("+")
    zoomed = svg.get_attribute("viewBox")
    app.locator(".minimap").click(position={"x": 10, "y": 10})
    expect(svg).not_to_have_attribute("viewBox", zoomed)
    press(app, "Fit")
    expect(app.locator(".minimap")).to_be_hidden()

    press(app, "Collapse")
    expect(operations).to_have_count(8)
    app.locator(".node.subgraph", has_text="subgraph 1").click()
    expect(operations).to_have_count(12)
    press(app, "Producers")
    expect(operations).to_have_count(2)
    app.get_by_label("Depth").select_option(label="depth 1")
    expect(operations).to_have_text(["MULS halve"])
    press(app, "Whole graph")
    expect(operations).to_have_count(12)
    press(app, "Paths to…")
    expect(app.locator(".actions")).to_contain_text("other end")
    node(app, "y #22").click()
    expect(operations).to_have_text(["EXP exp", "COPY_OUT exp"])

    app.get_by_label("Colour by").select_option(label="Colour: memory")
    expect(app.locator(".legend span")).to_have_text(["DDR", "UB"])
    app.get_by_role("button", name="View", exact=True).click()
    app.get_by_text("source line", exact=True).click()
    expect(node(app, "EXP")).to_contain_text("kernels.py:")


def test_a_fold_steps_through_its_members_and_a_search_finds_node_and_row(visit):
    app = visit("sample=wide_layer.json.gz")
    app.locator(".stage").press("Enter")
    app.keyboard.press("ArrowDown")
    settle(app)
    expect(app.locator(".node.selected")).to_contain_text("64 subgraphs")
    app.keyboard.press("Enter")
    expect(app.locator(".cluster")).to_have_text("subgraph 1")
    press(app, "‹")
    expect(app.locator(".cluster")).to_have_text("subgraph 79")
    press(app, "Overview")
    expect(app.locator(".node.fold")).to_have_count(2)
    expect(search(app, "/(/")).to_contain_text("cannot be used")

    result = tilescope.infer(tilescope.load(SAMPLES / "wide_layer.json.gz"))
    late = list(result.shapes)[390]  # Far down the table's second page.
    search(app, f"#{late}").get_by_role("button", name=f"#{late}").click()
    expect(app.locator(".node.selected")).to_contain_text(f"#{late}")
    assert is_in_view(app, app.locator(".node.selected"))
    expect(app.locator("[role=gridcell]").get_by_text(f"#{late}", exact=True)).to_be_attached()


def test_a_large_graph_unfolds_and_only_what_is_near_has_text(visit, tmp_path):
    app = visit("sample=tail_tile.json")
    rows = [
        [op("EXP", f"t{k}_{j}" if j else "x", f"t{k}_{j + 1}") | {"subgraph": k} for j in range(10)] for k in range(130)
    ]
    graph = {"tilescope": 1, "tensors": {"x": tile([16], "min(n, 16)")}, "operations": list(chain(*rows))}
    (tmp_path / "large.json").write_text(json.dumps(graph))
    app.locator("input[type=file]").first.set_input_files(tmp_path / "large.json")
    press(app, "Unfold")
    expect(app.locator(".stage svg")).to_have_attribute("data-operations", "1300")
    assert 0 < app.locator(".node.operation").count() < 200
    search(app, "#1299").get_by_role("button").first.click()
    expect(app.locator(".node.selected")).to_contain_text("= 6")
    assert is_in_view(app, app.locator(".node.selected"))
    app.keyboard.press("ArrowUp")
    expect(app.locator(".st-key-inspector")).to_contain_text("EXP 1298")
    press(app, "Fit")
    expect(app.locator(".sketch")).to_have_count(app.locator(".patch").count() - 1)


def test_a_call_opens_its_callee_and_a_search_crosses_functions(visit):
    app = visit("sample=three_tiles.tar.xz&pass=execute&function=ROOT")
    app.locator(".node.operation").last.dblclick()
    expect(app.locator(".st-key-heading")).to_contain_text("call 3: subgraph 2")
    app.locator(".trail").get_by_role("button", name="root of").click()
    expect(app.locator(".node.operation", has_text="CALL")).to_have_count(3)
    search(app, "/^mul.$/").get_by_role("button", name="in leaf").click()
    expect(app.locator(".node.selected")).to_contain_text("MULS")


def test_a_finding_and_its_node_select_each_other(visit):
    app = visit("sample=lost_tail.tar.xz&colour=finding")
    expect(app.locator(".legend")).to_contain_text("padding-leak")
    card = app.locator("[class*=st-key-finding_]", has_text="padding-leak")
    expect(card).to_have_css("outline-style", "none")
    node(app, "RESHAPE").click()
    expect(card).to_have_css("outline-style", "solid")
    card.get_by_role("button", name="Show").click()
    expect(app.locator(".st-key-heading")).to_contain_text("tensor graph")
    expect(app.locator(".node.selected")).to_contain_text("RESHAPE")
    expect(app.locator(".badge", has_text="padding-leak")).to_be_visible()


def test_the_address_holds_the_view_and_the_exports_download(visit, tmp_path):
    app = visit("path=sample_graphs/three_tiles.tar.xz&pass=tile&size=x.shape[0]=71")
    entries = app.evaluate("history.length")
    node(app, "= 7 × 64").click()
    app.wait_for_url("**tensor=*")
    assert app.evaluate("history.length") == entries
    address, selected = urlsplit(app.url).query, app.locator(".node.selected").text_content()
    assert parse_qs(address).keys() == {"path", "pass", "size", "tensor"}
    expect(visit(address).locator(".node.selected")).to_have_text(selected)

    app.get_by_role("button", name="Export").click()
    for name, start in (("SVG", b"<?xml"), ("PNG", b"\x89PNG"), ("DOT", b"digraph"), ("HTML", b"<!doctype")):
        with app.expect_download() as download:
            app.get_by_role("button", name=name).click()
        assert download.value.path().read_bytes().startswith(start)

    (tmp_path / "outside.json").write_bytes((SAMPLES / "tail_tile.json").read_bytes())
    notice = visit(f"path={tmp_path}/outside.json&policy=guess").locator(".ts-warning")
    expect(notice).to_contain_text("outside")
    expect(notice).to_contain_text("no policy guess")
    notice = visit("sample=tail_tile.json&tensor=ghost&size=n=-1&size=q=3").locator(".ts-warning")
    for cause in ("no tensor ghost", "cannot be negative", "no size or index q"):
        expect(notice).to_contain_text(cause)


def test_the_html_file_and_a_notebook_work_with_no_server(page, tmp_path):
    from tilescope.cli import main

    requests = []
    page.context.unroute_all()
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    assert main(["render", str(SAMPLES / "wide_layer.json.gz"), "-o", str(tmp_path / "graph.html")]) == 0
    page.goto((tmp_path / "graph.html").as_uri())
    expect(page.locator(".node.fold")).to_have_count(2)
    search(page, "/^rowmax/").get_by_role("button").first.click()
    expect(page.locator(".node.selected")).to_contain_text("ROWMAX")
    press(page, "Unfold")
    expect(page.locator(".patch > rect")).to_have_count(80)
    page.locator(".stage").focus()
    before = page.locator(".stage svg").get_attribute("viewBox").split()
    page.keyboard.press("+")
    page.keyboard.press("Shift+ArrowLeft")
    after = page.locator(".stage svg").get_attribute("viewBox").split()
    assert float(after[2]) < float(before[2]) and after[0] != before[0]

    page.set_content(tilescope.infer(tilescope.load(SAMPLES / "three_tiles.tar.xz"))._repr_html_())
    expect(page.frame_locator("iframe").locator(".node.partial")).to_have_count(3)
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "graph.html").as_uri()]
