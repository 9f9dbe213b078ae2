"""Names that look like HTML, Markdown, DOT or a formula stay text on every page and in every download."""

import csv
import io
import json
import tarfile
import zipfile
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from browser.driving import settle
from graphs import SAMPLES

NAME = """="'<i id=zq>\\N*zq*`![](zq):red[zq]&lt;"""
MARKUP = "#zq, img[src*=zq], a[href*=zq], :is(em, strong, span, code):text-is('zq')"
"""What the name becomes where it is taken for markup."""


def renamed_run():
    """A real run in which a tensor, a size, an index, a label, an opcode, the functions and the source are so named."""
    escaped = json.dumps(NAME)[1:-1]
    names = {'"x"': "x", '"ARG_x"': "ARG_x", '"i"': "i", '"half"': "half", '"exp"': "exp", '"EXP"': "EXP"}
    names = {old: f'"{escaped}{new}"' for old, new in names.items()} | {'"ARG_x"': f'"ARG_{escaped}x"'}
    # In a file's name or path, a backslash would be a separator.
    in_path = NAME.replace("\\", "")
    names |= {"blocks_": json.dumps(in_path)[1:-1], "kernels.py": f"{json.dumps(in_path)[1:-1]}.py"}
    packed = io.BytesIO()
    with tarfile.open(SAMPLES / "three_tiles.tar.xz") as source, zipfile.ZipFile(packed, "w") as archive:
        for member in source:
            if member.name.endswith(".json"):
                text = source.extractfile(member).read().decode()
                for old, new in names.items():
                    text = text.replace(old, new)
                archive.writestr(member.name.replace("blocks_", in_path), text)
    return packed.getvalue()


class Visitor:
    def __init__(self, page):
        self.page = page

    def check(self):
        settle(self.page)
        assert not self.page.get_by_test_id("stException").all_inner_texts()
        assert not self.page.locator(MARKUP).evaluate_all("found => found.map(one => one.parentNode.outerHTML)")

    def open(self, button, shown):
        """Click, wait for the name to stand whole in `shown`, and look for markup."""
        self.page.get_by_text(button, exact=True).first.click()
        expect(self.page.locator(shown).get_by_text("<i id=zq>").first).to_be_attached()
        self.check()

    def choose(self, label, text):
        self.page.get_by_role("combobox", name=label).first.click()
        self.page.keyboard.press("ControlOrMeta+A")
        self.page.keyboard.type(text)
        option = self.page.get_by_role("option", name=text).first
        expect(option).to_be_visible()
        self.check()
        option.click()

    def download(self, button):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=button).first.click()
        return download.value.path().read_text("utf-8-sig")


@pytest.fixture
def visitor(page, server):
    page.goto(server)
    expect(page.locator(".node").first).to_be_visible()
    settle(page)
    file = {"name": f"{NAME}.zip".replace("\\", ""), "mimeType": "application/zip", "buffer": renamed_run()}
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.locator(".ts-warning").first).to_contain_text(f"no rule for {NAME}EXP")
    found = Visitor(page)
    found.check()
    return found


def test_names_stay_text_on_every_page_and_in_every_download(visitor, tmp_path):
    exported = tmp_path / "graph.html"
    exported.write_text(download_everything(visitor), "utf-8")
    visit_every_page(visitor)
    visitor.page.goto(exported.as_uri())
    expect(visitor.page.locator(".node", has_text=f"{NAME}EXP")).to_have_count(3)
    expect(visitor.page.locator(MARKUP)).to_have_count(0)


def visit_every_page(visitor):
    page, inspector = visitor.page, ".st-key-inspector"
    expect(page.locator("[class*=st-key-number-]").first).to_contain_text(f"{NAME}x.shape[0]")
    expect(page.locator(".legend")).to_contain_text(f"{NAME}exp")
    expect(page.locator("[role=gridcell]", has_text=NAME).first).to_be_attached()
    visitor.choose("Graph", "<i id=zq>")
    page.get_by_role("searchbox", name="Search").fill("zq COPY_IN")
    page.locator(".hits").get_by_role("button", name="COPY_IN").first.click()
    expect(page.locator(inspector)).to_contain_text(NAME)
    page.locator(".node.selected").hover()
    expect(page.locator(".tip")).to_contain_text(NAME)
    for view in ("Why this shape?", "Tile", "Source"):
        visitor.open(view, inspector)
    page.get_by_role("button", name="Upload source").click()
    source = {"name": "k.py", "mimeType": "text/plain", "buffer": f"{NAME} line\n".encode() * 99}
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(source)
    expect(page.locator(".listing")).to_contain_text(f"{NAME} line")
    page.keyboard.press("Escape")
    page.get_by_text("What if", exact=True).click()
    expect(page.get_by_label("New value")).to_be_visible()
    visitor.check()
    page.get_by_role("link", name="Steps", exact=True).click()
    expect(page.locator(".filling")).to_contain_text(NAME)
    visitor.check()
    page.get_by_role("link", name="Graph", exact=True).click()
    for panel in ("Labels", "Warnings (1)"):
        visitor.open(panel, ".st-key-panel")
    for title, views in (("Health", ".st-key-health_panel"), ("Run", ".st-key-run_view")):
        page.get_by_role("link", name=title, exact=True).click()
        expect(page.locator(views)).to_be_visible()
        visitor.check()
        for view in page.locator(views).get_by_role("radio").all()[1:]:
            view.click()
            expect(view).to_be_checked()
            visitor.check()
    page.get_by_role("link", name="Diff", exact=True).click()
    visitor.choose("Pass A", "Tensor graph")
    expect(page.locator(".st-key-diff_pane_list").get_by_text(NAME).first).to_be_attached()
    visitor.check()


def download_everything(visitor):
    """Gives the HTML."""
    page = visitor.page
    cells = [cell for row in csv.reader(io.StringIO(visitor.download("CSV"))) for cell in row]
    assert any(cell.startswith(f"'{NAME}") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    page.get_by_test_id("stDataFrame").hover()
    expect(page.get_by_role("button", name="Fullscreen")).to_be_visible()
    expect(page.get_by_role("button", name="Download as CSV")).to_have_count(0)
    page.get_by_role("button", name="Export").click()
    svg = ElementTree.fromstring(visitor.download("SVG"))
    assert f"{NAME}EXP" in "".join(svg.itertext())
    assert "<i id" not in visitor.download("DOT")
    html = visitor.download("HTML")
    page.keyboard.press("Escape")
    return html
