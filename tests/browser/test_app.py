import json
import socket

import pytest
from playwright.sync_api import expect

from browser.driving import choose, settle
from graphs import SAMPLES, op, tile
from tilescope.render.graph.colours import subgraph_colour


@pytest.fixture
def app(page, server):
    page.goto(server)
    expect(page.locator(".cluster")).to_have_count(3)
    settle(page)
    return page


def cells(page, text):
    """The table is a canvas, with a copy of its visible cells for screen readers."""
    return page.locator("[role=gridcell]").get_by_text(text, exact=True)


def upload(page, name, content):
    page.locator("input[type=file]").first.set_input_files(
        {"name": name, "mimeType": "application/json", "buffer": content}
    )


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def size_input(page, name):
    return page.locator("[class*=st-key-number-]").filter(has_text=name).locator("input")


def view_box(page):
    return page.locator(".stage svg").get_attribute("viewBox")


def test_upload_a_real_dump_see_its_colours_and_change_a_size(app):
    upload(app, "dense.json", (SAMPLES / "dense_relu.json").read_bytes())
    expect(app.locator(".node.operation")).to_have_count(15)
    fills = {shape.get_attribute("fill") for shape in app.locator(".node.operation > path").all()}
    assert fills == {subgraph_colour(k) for k in range(3)}
    expect(app.locator(".legend")).to_contain_text("dense")
    expect(cells(app, "22 × 128")).to_have_count(1)
    enter(size_input(app, "x.shape[0]"), "71")
    expect(cells(app, "7 × 128")).to_have_count(1)
    expect(cells(app, "22 × 128")).to_have_count(0)
    expect(app.locator(".node.partial", has_text="= 7 × 128")).to_have_count(1)


def test_pan_zoom_and_select_survive_a_change_of_size(app):
    app.locator(".node.partial").first.click()
    expect(app.locator(".st-key-inspector")).to_contain_text("RUNTIME_GetViewValidShapeDim")
    expect(app.locator(".st-key-inspector")).to_contain_text("i = 2: 6 × 64")
    boxes = [view_box(app)]
    app.mouse.wheel(0, -200)
    expect(app.locator(".stage svg")).not_to_have_attribute("viewBox", boxes[0])
    boxes.append(view_box(app))
    app.mouse.down()
    app.mouse.move(500, 500, steps=3)
    app.mouse.up()
    boxes.append(view_box(app))
    enter(size_input(app, "x.shape[0]"), "50")
    expect(app.locator(".node.empty").first).to_be_attached()
    assert (len(set(boxes)), view_box(app)) == (3, boxes[-1])
    expect(app.locator(".node.selected")).to_have_count(1)
    expect(app.get_by_role("slider")).to_have_attribute("max", "1")


def test_a_row_selects_its_node(app):
    app.get_by_test_id("stDataFrame").click(position={"x": 200, "y": 74})
    expect(app.locator(".node.selected")).to_contain_text("#119")


def test_the_view_switches(app):
    def x_to_y():
        start, end = (node.bounding_box() for node in app.locator(".node.tensor").all())
        return end["x"] - start["x"], end["y"] - start["y"]

    app.get_by_role("button", name="View", exact=True).click()
    app.get_by_text("Tensors as nodes").click()
    expect(app.locator(".node.tensor")).to_have_count(2)
    scene, (right, down) = view_box(app), x_to_y()
    assert down > abs(right)
    app.get_by_text("Left to right").click()
    expect(app.locator(".stage svg")).not_to_have_attribute("viewBox", scene)
    right, down = x_to_y()
    assert right > abs(down)


def test_filter_short_names_labels_and_csv(app):
    app.get_by_text("Short names and version").click()
    enter(app.get_by_role("textbox", name="Name for").first, "n")
    expect(cells(app, "[min(n - 48*i, 16), 64]")).to_have_count(3)
    enter(app.get_by_placeholder("Filter rows"), "muls")
    expect(cells(app, "[min(n - 48*i, 16), 64]")).to_have_count(1)
    settle(app)
    with app.expect_download() as download:
        app.get_by_role("button", name="CSV", exact=True).click()
    assert download.value.path().read_text("utf-8-sig").count("MULS") == 3
    app.get_by_text("Labels", exact=True).click()
    expect(cells(app, "0, 1, 2")).to_have_count(2)


def test_the_policy_switch(app):
    choose(app, "Graph", "Three policies")
    expect(app.locator(".node", has_text="declared ≠ derived")).to_have_count(2)
    expect(cells(app, "64 × 16")).to_have_count(1)
    app.get_by_text("derive", exact=True).click()
    expect(cells(app, "64 × 6")).to_have_count(1)


def test_an_edit_is_shown_and_a_mistake_loses_nothing(app):
    app.get_by_text("Edit", exact=True).click()
    editor = app.locator("textarea")
    expect(editor).not_to_have_value("")
    text = editor.input_value().replace('"EXP"', '"MYSTERY"')
    editor.fill(text[:-9])
    app.get_by_role("button", name="Apply").click()
    expect(app.locator(".ts-error")).to_contain_text("stops before it is complete")
    expect(editor).to_have_value(text[:-9])
    expect(app.locator(".node", has_text="MULS")).to_have_count(3)
    editor.fill(text)
    app.get_by_role("button", name="Apply").click()
    expect(app.locator(".node", has_text="MYSTERY")).to_have_count(3)
    app.get_by_text("Warnings (1)").click()
    expect(app.locator(".st-key-panel")).to_contain_text("no rule for MYSTERY")


def test_a_bad_upload_keeps_the_graph(app):
    upload(app, "cut.json", (SAMPLES / "dense_relu.json").read_bytes()[:900])
    expect(app.locator(".ts-error")).to_contain_text("cut.json: line")
    expect(app.locator(".cluster")).to_have_count(3)


def test_names_stay_text(app):
    name = "![x](http://127.0.0.2/a) <img src=http://127.0.0.2/b> `*"
    graph = {"tilescope": 1, "name": name, "about": name, "tensors": {name: tile([4], "n")}}
    upload(
        app,
        "![y](z).json",
        json.dumps(graph | {"operations": [op(name, "", "y") | {"in": [name], "label": name}]}).encode(),
    )
    expect(app.locator(".ts-warning")).to_contain_text(name)
    expect(app.locator(".legend")).to_contain_text(name)
    app.locator(".node.tensor").first.click()
    expect(app.locator(".st-key-inspector")).to_contain_text(name)
    expect(app.get_by_test_id("stMain").locator("img")).to_have_count(0)


def test_a_run_has_passes_and_a_leaf_has_calls(app):
    upload(app, "run.tar.xz", (SAMPLES / "three_tiles.tar.xz").read_bytes())
    expect(app.locator(".st-key-heading")).to_contain_text("run.tar.xz")
    choose(app, "Pass", "Tensor graph, at its start")
    expect(app.locator(".legend")).to_contain_text("no subgraph IDs")
    choose(app, "Pass", "Block graph, at its end")
    choose(app, "Call", "subgraph 2")
    expect(cells(app, "[clamp(x.shape[0] - 48*i - 32, 0, 16), 64]")).to_have_count(3)
    expect(app.get_by_test_id("stSidebar")).to_contain_text("0 <= i < (x.shape[0] + 47) / 48")


def test_the_rules_page(app, cli):
    listed = [line for line in cli("rules")[1].splitlines() if "TANH" in line and "read from upstream only" in line]
    assert len(listed) >= 2
    app.get_by_role("link", name="Rules").click()
    enter(app.get_by_placeholder("Filter by opcode"), "TANH")
    expect(app.get_by_role("cell", name="read from upstream only")).to_have_count(len(listed))
    expect(app.locator(".st-key-rules")).to_be_in_viewport(ratio=0.99)
    assert app.locator(".st-key-rules").bounding_box()["height"] > 400


@pytest.mark.parametrize(
    ("command", "port_option", "shown"),
    [
        (["streamlit", "run", "app.py", "--server.headless", "true"], "--server.port", "Three tiles"),
        (
            ["tilescope", "serve", SAMPLES / "ragged_sums.tar.xz", "--function", "PATH2", "--no-browser"],
            "--port",
            "chunks, first iteration",
        ),
    ],
)
def test_either_way_of_starting_listens_on_loopback_alone(page, start_server, command, port_option, shown):
    with start_server(*command, port_option=port_option) as url:
        page.goto(url)
        expect(page.locator(".st-key-heading")).to_contain_text(shown)
        expect(page.locator(".node").first).to_be_visible()
        # A server on every address would answer at this other loopback address too.
        with socket.socket() as client:
            assert client.connect_ex(("127.0.0.2", int(url.rpartition(":")[2]))) != 0
        page.goto("about:blank")


def test_sorting_covers_every_page(page, server):
    page.goto(f"{server}/?sample=wide_layer.json.gz")
    choose(page, "Sort by", "valid ↑")
    expect(cells(page, "12 × 1").first).to_be_attached()
