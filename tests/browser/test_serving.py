"""One server for many people: what it reads, what they see of each other, and what a failure costs them."""

import json
import random
import time

import pytest
from playwright.sync_api import expect

from browser.driving import settle
from graphs import SAMPLES, op, tile

SECRET = "the_secret_line = 1"


def graph(name, opcode="EXP", **fields):
    operations = [op(opcode, "x", "y") | {"line": 1}]
    return json.dumps(
        {"tilescope": 1, "name": name, "tensors": {"x": tile([8], "n")}, "operations": operations} | fields
    )


def tangle():
    """Few enough operations to be drawn whole, with edges that take Graphviz minutes."""
    pick = random.Random(0).randrange
    operations = [op("TANGLE", " ".join(f"x{pick(k + 1)}" for _ in range(8)), f"x{k + 1}") for k in range(100)]
    return graph("tangle", tensors={"x0": tile([8])}, operations=operations)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "kernel.py").write_text(SECRET)
    (outside / "graph.json").write_text(graph("outside", "SECRET"))
    folder = outside / "root"
    (folder / "links").mkdir(parents=True)
    (folder / "kernel.py").symlink_to(outside / "kernel.py")
    (folder / "own.py").write_text("an_own_line = 1")
    (folder / "links" / "graph.json").symlink_to(outside / "graph.json")
    (folder / "links" / "up").symlink_to(outside)
    (folder / "named.json").write_text(graph("named", source=str(outside / "kernel.py")))
    return folder


@pytest.fixture(scope="module")
def strained(start_server, root):
    with start_server("tests.browser.strained_server", "serve", "--root", root, "--no-browser") as url:
        yield url


def visit(page, url):
    page.goto(url)
    expect(page.locator(".node").first).to_be_visible()
    settle(page)


def upload(page, name, text):
    field = page.get_by_test_id("stSidebar").locator("input[type=file]").first
    field.set_input_files({"name": name, "mimeType": "application/json", "buffer": text.encode()})


def shows(page, opcode):
    expect(page.locator(".node.operation", has_text=opcode)).to_have_count(1)
    settle(page)


def open_source(page):
    inspector = page.locator(".st-key-inspector")
    inspector.get_by_text("Source", exact=True).click()
    return inspector


def test_nothing_outside_the_root_is_read(page, strained, root):
    visit(page, f"{strained}/?path=links/up/graph.json")
    expect(page.locator(".ts-warning")).to_contain_text("outside")
    page.get_by_role("button", name="Open a folder or path").click()
    field = page.get_by_label("Path on the server")
    for path, cause in (("../graph.json", "lies outside"), ("links", "holds no compiler run")):
        field.fill(path)
        field.press("Enter")
        expect(page.locator(".ts-error")).to_contain_text(cause)
    field.fill("named.json")
    field.press("Enter")
    expect(page.locator(".st-key-heading")).to_contain_text("named.json")
    page.keyboard.press("Escape")
    inspector = open_source(page)
    expect(inspector).to_contain_text("kernel.py was not found")
    upload(page, "inside.json", graph("inside", source=str(root / "own.py")))
    expect(inspector.get_by_text("an_own_line")).to_be_visible()


def test_beyond_loopback_with_no_root_there_are_samples_and_uploads_alone(page, start_server):
    with start_server("tests.browser.unreachable_server", "serve", "--host", "0.0.0.0", "--no-browser") as url:
        visit(page, f"{url}/?path=sample_graphs/tail_tile.json")
        expect(page.locator(".ts-warning")).to_contain_text("this server opens no paths")
        inspector = open_source(page)
        expect(inspector.get_by_text("def three_tiles")).to_be_attached()
        upload(page, "own.json", graph("own", source=str(SAMPLES / "kernels.py")))
        expect(inspector).to_contain_text("kernels.py was not found")
        page.get_by_role("button", name="Open a folder or path").click()
        expect(page.get_by_text("Upload an output folder")).to_be_visible()
        expect(page.get_by_label("Path on the server")).to_have_count(0)
        page.goto("about:blank")


def test_an_upload_is_private_and_is_freed_when_its_browser_leaves(page, browser, strained, root):
    with browser.new_context(viewport=page.viewport_size) as context:
        other = context.new_page()
        other.set_default_timeout(0)
        visit(other, strained)
        upload(other, "mine.json", graph("private", "ABS"))
        shows(other, "ABS")
        visit(page, other.url)
        page.get_by_role("combobox", name="Graph").click()
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.type("mine.json")
        expect(page.get_by_text("No results")).to_be_visible()
        page.keyboard.press("Escape")
        upload(page, "mine.json", graph("public", "NEG"))
        shows(page, "NEG")
        shows(other, "ABS")
        assert not (root / "freed").exists()
    deadline = time.monotonic() + 45
    while not (root / "freed").exists():
        assert time.monotonic() < deadline, "the closed browser's graph is still in memory"
        time.sleep(0.2)


def test_a_graph_that_opens_and_then_fails_gives_way_to_the_one_before(page, strained):
    visit(page, f"{strained}/?sample=tail_tile.json")
    upload(page, "good.json", graph("good", "ABS"))
    shows(page, "ABS")
    failures = {tangle(): "did not finish the layout", graph("unsound"): "MemoryError"}
    for number, (text, cause) in enumerate(failures.items()):
        upload(page, f"bad{number}.json", text)
        expect(page.locator(".ts-error", has_text=f"bad{number}.json")).to_contain_text(cause)
        shows(page, "ABS")

    page.get_by_text("Edit", exact=True).click()
    editor, panel = page.locator("textarea"), page.locator(".st-key-panel")
    # The first edit of a graph opens a copy, and the next ones change that copy.
    for (text, cause), before, after in zip(failures.items(), ("ABS", "NEG"), ("NEG", "EXP"), strict=True):
        editor.fill(text)
        editor.press("ControlOrMeta+Enter")
        expect(panel.locator(".ts-error")).to_contain_text(cause)
        shows(page, before)
        expect(editor).to_have_value(text)
        editor.fill(graph("good", after))
        editor.press("ControlOrMeta+Enter")
        shows(page, after)


def test_a_slow_pattern_and_a_hard_proof_end_and_leave_the_page_usable(page, strained):
    cubes = "select(a*a*a + b*b*b == c*c*c + 33, 9, 8)"
    tensors = {"x": tile([8], cubes), "ab中" * 20_000: tile([8])}
    visit(page, f"{strained}/?sample=tail_tile.json")
    upload(page, "hard.json", graph("hard", "ABS", tensors=tensors))
    shows(page, "ABS")
    page.get_by_role("searchbox", name="Search").fill(f"/{'(.?){1000}' * 19}z/")
    expect(page.locator(".hits")).to_contain_text("could not be searched to the end")
    page.get_by_role("searchbox", name="Search").fill("/^AB.$/")
    expect(page.locator(".hits")).to_contain_text("1 found")
    page.get_by_role("searchbox", name="Search").fill("")
    page.get_by_text("Findings", exact=True).click()
    expect(page.locator(".st-key-panel")).to_contain_text("undecided")
    upload(page, "easy.json", graph("easy", "NEG"))
    shows(page, "NEG")


def test_the_app_works_without_the_internals_of_streamlit(page, start_server, capfd):
    with start_server("tests.ui.hidden_internals", "serve", "--no-browser") as url:
        visit(page, f"{url}/?sample=tail_tile.json")
        upload(page, "mine.json", graph("mine", "ABS"))
        shows(page, "ABS")
        page.get_by_role("button", name="简体中文").click()
        expect(page.get_by_role("button", name="演示")).to_be_visible()
        page.goto("about:blank")
    log = capfd.readouterr().err
    assert (log.count("closed graphs stay in memory"), "Traceback" in log) == (1, False), log
