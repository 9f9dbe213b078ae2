"""What is shown is true and can be seen, in a window of 1024 pixels. Each test walks through several things."""

import io
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from browser.driving import choose, settle

PARTIAL = (0xFC, 0xEF, 0xBD)


@pytest.fixture
def visit(page, server):
    page.set_viewport_size({"width": 1024, "height": 768})

    def go(address, ready=".node", url=server):
        page.goto(url + address)
        expect(page.locator(ready).first).to_be_visible()
        settle(page)
        return page

    return go


def overlap(first, second):
    a, b = first.bounding_box(), second.bounding_box()
    spans = (("x", "width"), ("y", "height"))
    return all(a[at] < b[at] + b[length] and b[at] < a[at] + a[length] for at, length in spans)


def right_edge(element):
    box = element.bounding_box()
    return box["x"] + box["width"]


def column(page, number):
    """The table is a canvas, with a copy of its visible cells for screen readers."""
    return page.locator(f"[role=gridcell][aria-colindex='{number}']")


def click_heading(page, x, sorted_title):
    page.get_by_test_id("stDataFrame").click(position={"x": x, "y": 16})
    expect(page.locator("[role=columnheader]").get_by_text(sorted_title, exact=True)).to_be_attached()
    settle(page)


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return download.value.path()


def test_the_table_shows_sorts_and_filters_its_values(visit):
    page = visit("/?sample=three_tiles.tar.xz&size=x.shape[0]=6134", "[data-testid=stDataFrame] canvas")
    grid, values = page.get_by_test_id("stDataFrame"), column(page, 2)
    expect(values.first).to_have_text("6134 × 64")
    # The column at the table's right edge comes after the value and the share, so those are whole.
    click_heading(page, grid.bounding_box()["width"] - 45, "↑ inferred valid shape")
    click_heading(page, 80, "↑ value")
    expect(values).to_have_text(["6 × 64"] * 3 + ["16 × 64"] * 6 + ["134 × 64", "6134 × 64"])
    click_heading(page, 80, "↓ value")
    expect(values.first).to_have_text("6134 × 64")

    page.get_by_placeholder("Filter rows").fill("6 × 64")
    page.keyboard.press("Enter")
    expect(values).to_have_text(["6 × 64"] * 3)
    settle(page)
    grid.click(position={"x": 80, "y": 48})
    expect(page.locator(".node.selected")).to_contain_text("6 × 64")
    settle(page)
    assert not overlap(grid.get_by_test_id("stElementToolbar"), page.get_by_role("button", name="CSV", exact=True))


def test_isolation_after_a_search_exports_and_the_selection_in_the_dark(visit, page, tmp_path):
    page.emulate_media(color_scheme="dark")
    visit("/?sample=three_tiles.tar.xz&operation=10030&search=COPY_OUT")
    expect(page.locator(".stage svg.dimmed")).to_be_attached()
    selected = page.locator(".node.selected")
    ink = page.locator(".frame").evaluate("frame => getComputedStyle(frame).color")
    expect(selected.locator("path")).to_have_css("outline-color", ink)
    expect(selected.locator("path")).to_have_css("outline-style", "solid")
    assert not overlap(selected, page.locator(".minimap"))
    page.get_by_role("button", name="Producers", exact=True).click()
    expect(page.locator(".trail")).to_contain_text("Producers of")
    expect(page.locator(".node.operation", has_text="EXP").first).to_have_css("opacity", "1")
    expect(page.locator(".node.operation.lit")).to_have_count(1)
    settle(page)

    page.get_by_role("button", name="Export").click()
    svg = downloaded(page, "SVG").read_text("utf-8")
    for told in ("Three tiles of one block", "x.shape[0] = 134", "Selected: COPY_OUT #10030", "Producers of"):
        assert told in svg
    png = Image.open(io.BytesIO(downloaded(page, "PNG").read_bytes())).convert("RGB")
    assert {colour: count for count, colour in png.getcolors(1 << 20)}.get(PARTIAL, 0) > 5000
    page.goto(shutil.copy(downloaded(page, "HTML"), tmp_path / "graph.html").as_uri())
    expect(page.locator(".node.selected")).to_contain_text("COPY_OUT")
    expect(page.locator("header")).to_contain_text("Three tiles of one block")


def test_a_badge_lies_above_every_node_and_what_if_reads_the_kernels_spelling(visit):
    page = visit("/?sample=lost_tail.tar.xz", ".badge")
    badge = page.locator(".badge").first
    assert not any(overlap(badge, node) for node in page.locator(".node.operation:not(:has-text('RESHAPE'))").all())
    assert page.locator(".badge ~ .node, .node .badge").count() == 0

    page.locator(".node.operation", has_text="COPY_IN").click()
    pane = page.locator(".st-key-inspector")
    expect(pane).to_contain_text("COPY_IN")
    settle(page)
    pane.get_by_text("What if", exact=True).click()
    for typed, answer in (
        ("[(x.shape[0] - 8i).min(4), 2, 32]", "as in 8*i"),
        ("[(x.shape[0] - 8*i).min(4), 2, 32]", "min(x.shape[0] - 8*i, 4)"),
    ):
        expect(pane.get_by_label("New value")).to_be_visible()
        settle(page)
        pane.get_by_label("New value").fill(typed)
        pane.get_by_role("button", name="Try it").click()
        expect(pane).to_contain_text(answer)


def test_a_leaf_its_call_its_box_and_its_history(visit):
    page = visit("/?sample=three_tiles.tar.xz&pass=36&function=LEAF&call=3&view=overview")
    expect(page.get_by_role("combobox", name="Function")).to_have_value("leaf 0 of blocks")
    expect(page.get_by_role("combobox", name="Call")).to_have_value("call 3: subgraph 2")
    expect(page.locator(".st-key-heading")).to_contain_text("leaf 0 of blocks · call 3: subgraph 2")
    box = page.locator(".node.fold")
    expect(box).to_contain_text("kernels.py:")
    lid = box.locator("polyline").first.bounding_box()
    assert box.locator("text").first.bounding_box()["y"] >= lid["y"] + lid["height"] - 1

    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_role("radio", name="Tensor history").click()
    choose(page, "Tensor of the graph", "#119")
    expect(page.locator(".card", has_text="SubgraphToFunction")).to_contain_text("block graph, call 3")
    expect(page.locator(".card").first).to_contain_text("first seen as")
    expect(page.locator(".card", has_text="ExpandFunction")).to_contain_text("48*i - 32")
    row = page.locator("tr", has_text="GenerateMoveOp")
    assert right_edge(row.get_by_role("button", name="Diff")) <= right_edge(page.locator(".st-key-run_pane_left"))

    row.get_by_role("button", name="Diff").click()
    expect(page.locator(".card", has_text="opcode: VIEW → COPY_IN")).to_have_count(3)
    expect(page.locator(".card", has_text="y #")).to_have_count(0)
    expect(page.get_by_alt_text("Both graphs in one")).to_be_visible()
    choose(page, "Pass A", "03 RemoveUndrivenView, before")
    expect(page.locator(".card", has_text="added").first).to_be_visible()
    settle(page)
    scales = "images => images.map(image => image.width / image.naturalWidth)"
    assert min(page.locator(".ts-diff-picture img").evaluate_all(scales)) > 0.78


def test_long_formulas_stay_inside_their_panes(visit):
    page = visit("/steps?sample=three_tiles.tar.xz&step=12", ".st-key-rule .ts-formula")
    expect(page.locator(".st-key-rule .ts-formula b").first).to_be_in_viewport(ratio=0.9)
    assert right_edge(page.locator(".filling")) <= right_edge(page.locator(".st-key-panel")) + 1
    form = page.locator(".st-key-rule summary").nth(1)
    closed = form.bounding_box()["height"]
    form.click()
    assert form.bounding_box()["height"] > 2 * closed

    page.get_by_role("link", name="Rules").click()
    expect(page.locator("td.formula").first).to_be_visible()
    assert right_edge(page.locator("table.rules")) <= right_edge(page.locator(".st-key-rules")) + 1
    for title in ("compared ↑", "compared ↓"):
        page.locator("th").get_by_role("button", name="compared").click()
        expect(page.locator("th", has_text=title)).to_be_visible()
    counts = [int(text or 0) for text in page.locator("td.number").all_inner_texts()]
    assert counts == sorted(counts, reverse=True)


def test_a_refused_compile_and_a_damaged_file(visit, start_server, ragged_folder, tmp_path):
    for folder in ragged_folder.glob("Pass_0[0-4]_*"):
        shutil.copytree(folder, tmp_path / folder.name)
    for file in tmp_path.glob("Pass_04_*/After*"):
        file.unlink()
    for file in tmp_path.glob("Pass_02_*/After*.json"):
        file.write_text("{")
    with start_server("tilescope", "serve", tmp_path, "--no-browser") as url:
        page = visit("/run", "tr", url)
        expect(page.locator(".ts-error")).to_contain_text("The compiler refused this kernel")
        expect(page.locator(".ts-error")).to_contain_text("Pass 04 ExpandFunction did not finish")
        page.get_by_role("radio", name="Tensor history").click()
        expect(page.locator(".card", has_text="02 InferMemoryConflict, after")).to_contain_text("cannot be read")
        expect(page.locator(".card").first).to_contain_text("first seen as")
        page.goto("about:blank")
