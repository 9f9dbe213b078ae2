"""Every page and panel in Chinese, with nothing left in English, and a switch of language that loses nothing."""

import re

import pytest
from playwright.sync_api import expect

from tilescope import language
from tilescope.language import _, update
from tilescope.render.catalogue import rule_rows

WORD = re.compile(r"(?<![\w.`#@/={\[-])[A-Za-z]{2,}(?![\w`\[(/=-]|\.\w)")
"""One that stands alone, unlike those in `x.shape[0]`, `read-outside` and `--assume`."""
NOT_OURS = {"Choose an option", "Skip to main content", "add icon"}
"""Streamlit's, and out of sight."""
NAMES = {"rows", "rows #19", "memory", "axes", "needs"}
"""The samples' own tensors and attributes, an operand, and a check's code."""
CODE = "style, script, noscript, textarea, code, .listing, .ts-formula, .ts-diff, .flow, [data-testid=stIconMaterial]"
LOOP_NAME = re.compile(r"^blocks\b")
"""The samples' own, with which a function's title begins."""
TEXTS = """(code) => {
  const texts = [];
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return texts.push(node.data);
    if (node.matches?.(code) || (node.tagName && getComputedStyle(node).display === "none")) return;
    if (node.getAttribute) texts.push(node.getAttribute("placeholder") ?? "", node.title ?? "");
    for (const child of [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes]) visit(child);
  };
  visit(document.body);
  return texts;
}"""


def chinese(text):
    with language.speaking("zh_CN"):
        return _(text)


@pytest.fixture(scope="module")
def english():
    """Whether a text has a word of our English that no translation keeps."""

    def words(texts):
        return {word.lower() for text in texts for word in WORD.findall(re.sub(r"\{.*?\}", " ", text))}

    messages = [message for message in update.read(update.CATALOGUES[0]) if message.id]
    ours = words(text for message in messages for text in update.forms(message.id))
    kept = words(text for message in messages for text in update.forms(message.string))
    # The rules keep operands' names, such as size and rows, which are English where no Chinese is beside them.
    interface = [message for message in messages if not message.locations[0][0].startswith("rules/")]
    kept_alone = words(text for message in interface for text in update.forms(message.string))

    def is_english(text):
        found = ours.intersection(WORD.findall(text[:1].lower() + text[1:]))
        return bool(found - (kept_alone if text.isascii() else kept))

    return is_english


def left_in_english(page, english):
    return set(
        filter(english, {LOOP_NAME.sub("", text.strip()) for text in page.evaluate(TEXTS, CODE)} - NAMES - NOT_OURS)
    )


class Reader:
    def __init__(self, page, server, english):
        self.page, self.server, self.english, self.left = page, server, english, set()

    def open(self, path, first):
        self.page.goto(f"{self.server}/{path}{'&' if '?' in path else '?'}lang=zh_CN")
        self.sees(first)

    def sees(self, selector):
        expect(self.page.locator(selector).first).to_be_attached()
        self.read()

    def settle(self):
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")

    def read(self):
        self.settle()
        self.left |= left_in_english(self.page, self.english)

    def click(self, text, then):
        self.page.locator("a:visible, button:visible", has_text=chinese(text)).first.click()
        self.sees(then)

    def panel(self, key, text, then):
        self.page.locator(f".st-key-{key} button", has_text=chinese(text)).click()
        self.sees(then)


def says(text):
    return f"text={chinese(text).partition('{')[0]}"


@pytest.fixture
def reader(page, server, english):
    found = Reader(page, server, english)
    yield found
    assert not found.left, "\n".join(sorted(found.left))


def test_english_is_noticed(page, english):
    page.set_content("<p>Draw every operation</p><p>x.shape[0] 的 Tile</p><input placeholder='Filter rows'>")
    assert left_in_english(page, english) == {"Draw every operation", "Filter rows"}


def test_the_graph_with_its_panels_and_inspector(reader):
    reader.open("", "g.node")
    reader.page.locator(".node.operation", has_text="COPY_IN").first.click()
    reader.sees(".st-key-inspector .ts-heading")
    reader.panel("inspector_view", "Source", ".listing")
    reader.panel("inspector_view", "Why this shape?", ".ts-steps")
    reader.panel("inspector_view", "Tile", "rect.tile")
    reader.panel("inspector_view", "What if", says("Try it"))
    reader.page.get_by_label(chinese("New value")).fill("[1, 1]")
    reader.click("Try it", says("Undo"))
    reader.panel("panel_choice", "Labels", says("semantic label"))
    reader.panel("panel_choice", "warning", says("No warnings: every operation has a rule or needs none."))
    reader.panel("panel_choice", "Edit", "textarea")
    reader.click("Export", says("DOT, for Graphviz"))


def test_findings_and_the_run_that_has_them(reader):
    reader.open("?sample=lost_tail.tar.xz", "g.node")
    reader.panel("panel_choice", "Findings", "text=把输入在轴 0 上的填充当成了数据")
    reader.page.locator(".st-key-show_0 button").click()
    reader.sees(".st-key-inspector .ts-heading")
    reader.panel("inspector_view", "Tile", ".replay")
    reader.click("Run", ".timeline")
    reader.sees("text=没有任何改动")
    reader.panel("run_view", "Where findings begin", ".card")
    reader.panel("run_view", "Tensor history", says("first seen as"))
    reader.page.locator(".timeline button.boxed").first.click()
    reader.sees(".st-key-diff_pane_list .card")
    reader.sees(".ts-diff-picture")


def test_health(reader):
    reader.open("health", says("Bytes moved"))
    reader.panel("health_panel", "Memory and subgraphs", says("Subgraphs of the same structure"))
    reader.panel("health_panel", "Operations", says("Critical path"))
    reader.panel(
        "health_panel",
        "Contiguity",
        "text=连续的一段",
    )
    field = reader.page.get_by_placeholder(chinese("IDs or names, with commas between"))
    field.fill("no_such_tensor")
    field.press("Enter")
    reader.sees("text=没有 Tensor no_such_tensor。")


def test_playground_and_its_refusals(reader):
    reader.open("playground", ".ts-outputs")
    reader.page.get_by_role("tab", name="Tiling").click()
    reader.sees(".st-key-split")
    reader.page.get_by_role("textbox", name="axes").fill("{7}")
    reader.sees("text=之间的轴，实际 7")


def test_steps_rules_and_lessons(reader):
    reader.open("steps", says("Play"))
    reader.click("Next", ".st-key-rule .ts-formula")
    reader.click("Lessons", says("Glossary"))
    reader.click("Rules", "text=已与编译器比对")
    reader.sees(".st-key-rules td")
    # A family is named after its module, and a formula that is notation alone has no translation.
    families = {row.family for row in rule_rows()}
    reader.left = {
        text for text in reader.left - families if not text.startswith("out = ") or update.WORDS.search(text)
    }


def test_a_folded_graph_and_a_file_that_is_refused(reader):
    reader.open("?sample=wide_layer.json.gz", "g.node")
    file = {"name": "graph.json", "mimeType": "application/json", "buffer": b'{"tilescope": 1, "operations": ['}
    reader.page.locator("input[type=file]").first.set_input_files(file)
    reader.sees(says("the JSON stops before it is complete"))
    expect(reader.page.locator("html")).to_have_attribute("lang", "zh-CN")


def test_pages_that_do_not_fit_in_the_bar(reader):
    """Streamlit puts them under "3 more". Any page shows that button for a moment, until the bar has been measured."""
    reader.page.set_viewport_size({"width": 900, "height": 768})
    reader.open("health", says("Bytes moved"))
    more = reader.page.get_by_test_id("stTopNavSection")
    assert more.evaluate("button => getComputedStyle(button, '::after').content") == f'"{chinese("More pages")}"'
    box = more.bounding_box()
    assert box["width"] > box["height"], "its words are on one line"
    more.click()
    expect(reader.page.get_by_test_id("stTopNavPopover")).to_contain_text(chinese("Lessons"))


def test_a_switch_of_language_loses_nothing(page, server):
    def switch(name):
        page.get_by_role("button", name=name).first.click()

    page.goto(f"{server}/?sample=lost_tail.tar.xz")
    expect(page.locator(".ts-verdict")).to_be_visible()  # The first check redraws the page when it ends.
    page.locator(".node.operation", has_text="RESHAPE").first.click()
    inspector = page.locator(".st-key-inspector")
    expect(inspector.locator(".ts-heading")).to_contain_text("RESHAPE")
    inspector.get_by_text("What if").click()
    change = inspector.get_by_role("combobox")
    change.click()
    page.get_by_role("option", name="a new attribute").click()
    inspector.get_by_placeholder("name").fill("typed")
    switch("简体中文")
    expect(inspector.get_by_placeholder(chinese("name"))).to_have_value("typed")
    # The next rerun is the one in which a browser sends back the labels that it holds.
    page.locator(".st-key-panel_choice button", has_text=chinese("Findings")).click()
    expect(page.get_by_text("当成了数据").first).to_be_visible()
    expect(inspector.get_by_placeholder(chinese("name"))).to_have_value("typed")
    switch("English")
    expect(page.get_by_text("takes padding on axis").first).to_be_visible()
    expect(inspector.get_by_placeholder("name")).to_have_value("typed")
    expect(inspector.locator(".ts-heading")).to_contain_text("RESHAPE")
