"""The list of preconditions beside the findings, and the lines that a person adds to it."""

import json

from playwright.sync_api import expect

from browser.driving import settle
from checked_sources import graph_with_source
from graphs import op, tile

SOURCE = """\
# tilescope: requires height >= 4
def kernel(x, y):
    height = x.shape[0]
    rows = view(x)
    y.assemble(rows)
"""


def add(page, text):
    settle(page)
    field = page.get_by_role("textbox", name="Assume")
    field.fill(text)
    field.press("Enter")
    return field


def test_an_added_line_settles_a_finding_and_survives_a_reload(page, server):
    page.goto(f"{server}/?sample=lost_tail.tar.xz&panel=findings")
    listed, verdict = page.locator(".st-key-preconditions"), page.locator(".ts-verdict b")
    expect(verdict).to_have_text("Failed")
    expect(listed).to_contain_text("needs y.shape[0] >=")

    field = add(page, "heigth % 8 == 0")
    expect(page.locator(".st-key-panel .ts-error").first).to_contain_text("Did you mean height?")
    expect(field).to_have_value("heigth % 8 == 0")
    expect(verdict).to_have_text("Failed")

    add(page, "height % 8 == 0")
    expect(field).to_have_value("")
    for _ in range(2):
        expect(verdict).to_have_text("Passed")
        expect(page.locator(".ts-settled")).to_contain_text("Settled: padding-leak at kernels.py:")
        expect(listed.locator("pre")).to_have_text("# tilescope: requires height % 8 == 0")
        settle(page)
        page.reload()

    add(page, "height == 3")
    expect(page.locator(".st-key-panel .ts-error").first).to_contain_text("contradicts height % 8 == 0")
    settle(page)
    listed.get_by_role("button", name="Remove").click()
    expect(verdict).to_have_text("Failed")


def test_comments_are_listed_and_a_wrong_line_of_the_address_is_kept(page, start_server, tmp_path):
    graph = graph_with_source(tmp_path, SOURCE)
    with start_server("tilescope", "serve", graph, "--no-browser") as url:
        page.goto(f"{url}/?panel=findings&assume=height<2")
        rows = page.locator(".ts-precondition")
        expect(rows.nth(0)).to_have_text("requires height >= 4 stated at kernel.py:1")
        expect(rows.nth(1)).to_contain_text("height<2 contradicts height >= 4 at kernel.py:1")
        (tmp_path / "kernel.py").write_text(SOURCE.replace(">= 4", ">= 1"))
        add(page, "x.shape[1] == 8")
        expect(rows.nth(1)).to_have_text("requires height<2 added here")
        expect(page.locator(".ts-settled")).to_have_text("x.shape[1] == 8 settles nothing.")


def test_a_warning_offers_the_line_that_it_asks_for(page, start_server, tmp_path):
    view = op("VIEW", "x", "v", offset=["16*i", 0], valid_shape=[16, 8])
    loops, tensors = [{"index": "i", "end": "n / 16"}], {"x": tile(["n", 8]), "v": tile([16, 8])}
    (graph := tmp_path / "graph.json").write_text(
        json.dumps({"tilescope": 1, "loops": loops, "tensors": tensors, "operations": [view]})
    )
    with start_server("tilescope", "serve", graph, "--no-browser") as url:
        page.goto(f"{url}/?panel=findings")
        page.get_by_role("button", name="Add this precondition").click()
        expect(page.locator(".ts-verdict b")).to_have_text("Passed")
        expect(page.locator(".st-key-preconditions pre")).to_have_text("--assume 'n % 16 == 0'")
