import json
import re

import pytest
from playwright.sync_api import expect

from browser.driving import choose, settle
from graphs import SAMPLES, op, tile


class Inspector:
    def __init__(self, page):
        self.page, self.pane = page, page.locator(".st-key-inspector")
        self.lit = page.locator(".node.operation.lit")

    def select(self, opcode):
        self.page.get_by_role("button", name="Fit", exact=True).click()
        self.page.locator(".node.operation", has_text=re.compile(opcode)).last.click()
        expect(self.pane.locator(".ts-heading")).to_contain_text(opcode)
        settle(self.page)

    def view(self, name, text):
        self.pane.get_by_text(name, exact=True).click()
        self.shows(text)

    def shows(self, text):
        expect(self.pane.get_by_text(text).first).to_be_attached()
        settle(self.page)

    def choose(self, label, option):
        choose(self.page, label, option)

    def press(self, name):
        self.pane.get_by_role("button", name=name).click()

    def try_value(self, text):
        self.pane.get_by_label("New value").fill(text)
        self.press("Try it")


@pytest.fixture
def inspector(quiet, server):
    quiet.goto(server)
    expect(quiet.locator(".cluster")).to_have_count(3)
    found = Inspector(quiet)
    settle(found.page)
    return found


def test_attributes_source_reasons_and_the_tile(inspector):
    page, pane = inspector.page, inspector.pane
    inspector.select("COPY_IN")
    expect(pane).to_contain_text("offset[48*i + 32, 0]")

    inspector.view("Source", "def three_tiles")
    expect(pane.locator(".current")).to_contain_text("block = pypto.view")
    pane.get_by_role("button", name="half = block").click()
    expect(inspector.lit).to_contain_text(["MULS"] * 3)

    inspector.select("EXP")
    inspector.view("Why this shape?", "clamp(134 - 48*2 - 32, 0, 16)")
    expect(pane.locator("li b")).to_contain_text(["input", "COPY_IN", "MULS", "EXP"])
    expect(inspector.lit).to_have_count(3)

    inspector.view("Tile", "6 × 64 valid of 16 × 64, at [128, 0] in 134 × 64")
    expect(pane.locator("rect.padding")).to_have_count(1)
    size = page.locator("[class*=st-key-number-]").filter(has_text="x.shape[0]").locator("input")
    size.fill("144")
    size.press("Enter")
    inspector.shows("16 × 64 valid of 16 × 64")
    expect(pane.locator("rect.padding")).to_have_count(0)

    inspector.choose("Graph", "A real bug")
    expect(page.locator(".st-key-heading")).to_contain_text("A real bug")
    settle(inspector.page)
    inspector.select("RESHAPE")
    inspector.shows("padding-leak")
    expect(pane.locator(".replay")).to_contain_text("padding as data")

    page.get_by_test_id("stSidebar").locator("input[type=file]").first.set_input_files(SAMPLES / "dense_relu.json")
    expect(page.locator(".node.operation")).to_have_count(15)
    inspector.select("RELU")
    inspector.view("Source", "kernels.py was not found")
    inspector.press("Upload source")
    field = page.get_by_test_id("stPopoverBody").locator("input[type=file]")
    field.set_input_files({"name": "k.py", "mimeType": "text/plain", "buffer": b"\xff\xfe"})
    expect(page.get_by_test_id("stPopoverBody")).to_contain_text("not Python source text")
    text = (SAMPLES / "kernels.py").read_bytes().replace(b"pypto.relu(", b"<img src=x>(")
    field.set_input_files({"name": "kernels.py", "mimeType": "text/plain", "buffer": text})
    expect(pane.locator(".current")).to_contain_text("<img src=x>(product)")


def test_an_input_that_is_read_twice_is_relinked_as_one(page, server, tmp_path):
    tensors = {"a": tile([16], "n"), "b": tile([16], "m")}
    graph = {"tilescope": 1, "tensors": tensors, "operations": [op("EXP", "b", "c"), op("MUL", "a a", "d")]}
    (tmp_path / "square.json").write_text(json.dumps(graph))
    page.goto(f"{server}/?sample=tail_tile.json")
    expect(page.locator(".node").first).to_be_visible()
    settle(page)
    page.get_by_test_id("stSidebar").locator("input[type=file]").first.set_input_files(tmp_path / "square.json")
    expect(page.locator(".node.operation")).to_have_count(2)
    inspector = Inspector(page)
    inspector.select("MUL")
    inspector.view("What if", "Try it")
    inspector.choose("Change", "input 0, 1")
    inspector.choose("New input", "from EXP 0")
    inspector.press("Try it")
    inspector.shows("input 0, 1 = c")
    inspector.shows("now [m]")


def test_what_if(inspector):
    page, pane = inspector.page, inspector.pane
    inspector.select("COPY_IN")
    inspector.view("What if", "Try it")
    inspector.try_value("[rows, 64]")
    inspector.shows("no size or index rows")
    expect(pane.get_by_label("New value")).to_have_value("[rows, 64]")
    inspector.try_value("[16, 64]")
    inspector.shows("New: read-outside")
    inspector.shows("3 valid shapes change")
    expect(page.locator(".node.tensor.lit")).to_have_count(3)

    inspector.choose("Change", "input 0")
    inspector.choose("New input", "from EXP 10017")
    inspector.press("Try it")
    inspector.shows("this would make a cycle")
    inspector.shows("New: read-outside")

    with page.expect_download() as download:
        inspector.press("Save as a graph")
    saved = json.loads(download.value.path().read_text())
    assert (saved["tensors"]["#131"]["valid"], saved["loops"][0]["index"]) == ([16, 64], "i")
    inspector.press("Undo")
    expect(pane).not_to_contain_text("read-outside")
    expect(page.locator(".node.lit")).to_have_count(0)

    inspector.choose("Change", "attribute offset")
    expect(pane.get_by_label("New value")).to_have_value("[48*i + 32, 0]")
    inspector.try_value("[48*i + 33, 0]")
    inspector.shows("New: read-outside")
    inspector.press("Open as a graph")
    expect(page.locator(".st-key-heading")).to_contain_text("edited")
