"""A whole run: opening it, its control flow, timeline and history, and the diff."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from graphs import SAMPLES, op, tile


@pytest.fixture(scope="module")
def rooted(start_server, tmp_path_factory):
    """The URL of a server whose root holds a faulty run, two small graphs and a link to the outside."""
    root = tmp_path_factory.mktemp("root")
    shutil.copy(SAMPLES / "lost_tail.tar.xz", root)
    (root / "link.json").symlink_to(SAMPLES / "tail_tile.json")
    for name, valid, last in (("a", "n; 8", "y"), ("b", "8; 8", '<img/src="//example.invalid/x">')):
        graph = {"tilescope": 1, "tensors": {"x": tile([8, 8], valid)}, "operations": [op("EXP", "x", last)]}
        (root / f"{name}.json").write_text(json.dumps(graph))
    with start_server("tilescope", "serve", "--root", root, "--no-browser") as url:
        yield url


def chosen(page, label):
    return page.get_by_role("combobox", name=label)


def open_path(page, text):
    field = page.get_by_label("Path on the server")
    if not field.is_visible():
        page.get_by_role("button", name="Open a folder or path").click()
    field.fill(text)
    field.press("Enter")


def go(page, title):
    page.get_by_role("link", name=title, exact=True).click()


def test_a_faulty_run_opens_on_its_finding_and_is_followed_through_the_passes(quiet, rooted):
    page = quiet
    page.goto(rooted)
    open_path(page, "link.json")
    expect(page.get_by_text("the server's root")).to_be_visible()
    open_path(page, "lost_tail.tar.xz")
    expect(page.get_by_role("radio", name="Findings (1)")).to_be_checked()
    page.keyboard.press("Escape")
    expect(page.locator(".st-key-finding_0")).to_contain_text("padding-leak")
    expect(chosen(page, "Pass")).to_have_value("26 InferDynShape, after")

    go(page, "Run")
    expect(page.locator("tr", has_text="AutoCast")).to_contain_text("no change")
    page.get_by_role("radio", name="Where findings begin").click()
    expect(page.locator(".card")).to_contain_text("Already in the earliest graphs")
    page.get_by_role("radio", name="Tensor history").click()
    expect(page.locator(".card", has_text="AssignMemoryType")).to_contain_text("memory: none → DDR")

    page.locator("tr", has_text="GenerateMoveOp").get_by_role("button", name="Diff").click()
    expect(chosen(page, "Pass A")).to_have_value("19 GenerateMoveOp, before")
    expect(page.get_by_alt_text("Both graphs in one")).to_be_visible()
    page.locator(".card", has_text="opcode").get_by_role("button", name="COPY_IN").first.click()
    expect(page.locator(".st-key-details")).to_contain_text("COPY_IN")
    expect(chosen(page, "Pass")).to_have_value("19 GenerateMoveOp, after")


def test_an_uploaded_folder_shows_its_control_flow_and_a_click_opens_a_function(quiet, rooted, ragged_folder, tmp_path):
    page, folder = quiet, tmp_path / "my_output"
    shutil.copytree(ragged_folder / "Pass_26_InferDynShape", folder / "Pass_26_InferDynShape")
    for body in ragged_folder.glob("*PATH0*"):
        shutil.copytree(body, folder / body.name)
    shutil.copy(ragged_folder / "program.json", folder)
    page.goto(rooted)
    page.get_by_role("button", name="Open a folder or path").click()
    page.locator("input[webkitdirectory]").set_input_files(folder)
    expect(page.locator(".st-key-heading")).to_contain_text("my_output")
    page.keyboard.press("Escape")
    go(page, "Run")
    expect(page.locator(".flow")).to_contain_text("for k in range(")
    expect(page.locator(".flow")).to_contain_text("if k == 0")
    page.locator(".flow").get_by_role("button", name="chunks, first iteration").click()
    expect(page.locator(".st-key-heading")).to_contain_text("chunks, first iteration")
    go(page, "Run")
    page.get_by_role("button", name="Tensor graph").click()
    expect(page.locator(".st-key-heading")).to_contain_text("tensor graph")


def test_two_files_are_compared_and_their_names_stay_text(quiet, rooted):
    page = quiet
    page.goto(rooted)
    go(page, "Diff")
    expect(chosen(page, "Pass A")).to_have_value("26 InferDynShape, before")
    open_path(page, "a.json")
    expect(page.get_by_text("A and B are one graph")).to_be_visible()
    open_path(page, "b.json")
    expect(page.locator(".card").first).to_contain_text("valid shape: [n, 8] → [8, 8] at n = 1: [1, 8] → [8, 8]")
    expect(page.locator(".card").last).to_contain_text('<img/src="//example.invalid/x">')
    expect(page.get_by_alt_text("Both graphs in one")).to_be_visible()
