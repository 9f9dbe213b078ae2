"""The first visit, the lessons in both languages, the step-through and presentation mode."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser.driving import settle
from teaching import ANSWERS, course
from tilescope import language
from tilescope.lessons import glossary, translation

PROJECTOR = {"width": 1280, "height": 720}
# What sticks out of the window or of the picture, and the smallest type in the lesson.
MEASURE = """() => {
  const parts = [...document.querySelectorAll(".st-key-lessons :is(p, pre, figure, .ts-legend, .st-key-sliders)")];
  const outside = parts.filter((part) => {
    const { right, bottom } = part.getBoundingClientRect();
    return right > innerWidth || bottom > innerHeight;
  });
  const sizes = [...document.querySelectorAll(".ts-prose p")].map((p) => parseFloat(getComputedStyle(p).fontSize));
  return [outside.map((part) => part.textContent), Math.min(...sizes)];
}"""


def answer(page, text, tone):
    box = page.locator(".st-key-lesson_answer")
    box.get_by_role("radio").or_(box.get_by_role("textbox")).first.wait_for()
    if box.get_by_role("radio").count():
        with language.speaking("zh_CN" if "lang=zh_CN" in page.url else language.ENGLISH):
            label = language._(text) if text.startswith("the ") else text
        box.get_by_role("radio", name=label, exact=True).click()
        page.locator(".st-key-check button:visible").click()
    else:
        box.get_by_role("textbox").fill(text)
        box.get_by_role("textbox").press("Enter")
    expect(page.locator(f".ts-verdict.ts-{tone}")).to_be_visible()
    settle(page)
    return page.locator(".ts-verdict").inner_text().replace("\xa0", " ")


def assert_readable(page):
    outside, smallest = page.evaluate(MEASURE)
    assert (outside, smallest >= 24) == ([], True)


@pytest.mark.parametrize("reader", language.LANGUAGES)
def test_a_class_finishes_every_lesson_on_a_projector(page, server, reader):
    translate = translation.built_in(reader).gettext
    page.set_viewport_size(PROJECTOR)
    page.goto(f"{server}/lessons?present=1&lang={reader}")
    page.locator(".st-key-start_1 button").click()
    for name, lesson in course().items():
        for step, slide in enumerate(lesson.slides, 1):
            expect(page).to_have_url(re.compile(f"lesson={name}&step={step}"))
            expect(page.locator(".ts-prose h2")).to_have_text(translate(slide.step.title))
            expect(page.locator(".st-key-stepper .count")).to_have_text(f"{step} / {len(lesson.slides)}")
            settle(page)
            if step in ANSWERS[name]:
                wrong, right = ANSWERS[name][step]
                said = answer(page, wrong, "error")
                assert re.search(r"\w = \d", said)
                assert said.replace("×", "").isascii() == (reader == language.ENGLISH)
                assert_readable(page)
                answer(page, right, "right")
            assert_readable(page)
            page.keyboard.press("PageDown")
    expect(page.locator(".ts-score")).to_have_count(len(ANSWERS))
    tallies = [re.findall(r"\d+", text) for text in page.locator(".ts-score").all_inner_texts()]
    assert tallies == [[str(len(questions))] * 2 for questions in ANSWERS.values()]
    expect(page.get_by_test_id("stHeader")).to_be_hidden()


def test_a_first_visit_leads_to_the_first_lesson(page, server):
    page.goto(server)
    expect(page.locator(".ts-welcome")).to_contain_text("holds real data")
    term = page.locator(".ts-welcome .ts-term", has_text="tile")
    term.hover()
    assert glossary.meaning("tile") in term.evaluate("term => getComputedStyle(term, '::after').content")
    page.get_by_role("button", name="Start the first lesson").click()
    expect(page.locator(".ts-prose")).to_contain_text("has 5 rows")
    page.get_by_role("slider", name="n").fill("9")
    expect(page.locator(".ts-picture")).to_contain_text("9 × 4")
    expect(page.locator(".ts-prose")).to_contain_text("has 9 rows")
    page.locator(".ts-prose h2").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".ts-prose h2")).to_have_text("A box of fixed size")
    page.go_back()
    expect(page.locator(".ts-prose h2")).to_have_text("A grid of numbers")
    page.get_by_role("button", name="See the graph").click()
    expect(page.locator(".filling")).to_contain_text("9 × 4")


def test_the_inspector_explains_its_terms(page, server):
    for tensor, term in ((122, "UB"), (10, "incast")):
        page.goto(f"{server}/?sample=three_tiles.tar.xz&tensor={tensor}")
        tip = page.locator(".st-key-inspector .ts-term", has_text=term).first
        expect(tip).to_have_attribute("data-tip", glossary.meaning(term))


def test_an_answer_is_hidden_until_it_is_given_and_survives_a_change_of_language(page, server):
    page.goto(f"{server}/lessons?lesson=tail-tile&step=2")
    expect(page.get_by_role("slider", name="n")).to_be_disabled()
    assert "one size for each axis" in answer(page, "5", "warning")
    expect(page.locator(".ts-hidden")).to_have_count(4)
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".ts-verdict")).to_contain_text("The answer is 5 × 4")
    expect(page.locator(".ts-hidden")).to_have_count(0)
    page.get_by_role("button", name="简体中文").click()
    expect(page.locator(".ts-verdict")).to_contain_text("尾块")
    expect(page.get_by_role("textbox")).to_have_value("5")
    expect(page).to_have_url(re.compile("step=2&lang=zh_CN"))


def test_stepping_through_a_graph(page, server):
    page.goto(f"{server}/steps?sample=tail_tile.json&size=n%3D38")
    rule, rows, lit = page.locator(".st-key-rule"), page.locator(".filling tr"), page.locator("g.node.selected")
    expect(rows.filter(has_text="?")).to_have_count(4)
    expect(page.locator("g.node.pending")).to_have_count(8)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(rule).to_contain_text("38 - 16*2")
    expect(lit).to_contain_text("VIEW")
    expect(rows.filter(has_text="rows")).to_contain_text("6 × 64")
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(lit).to_contain_text("ROWSUM")
    expect(rows.filter(has_text="?")).to_have_count(1)
    expect(page).to_have_url(re.compile("step=3"))
    page.reload()
    expect(lit).to_contain_text("ROWSUM")
    page.locator("g.node", has_text="EXP").click()
    expect(rule).to_contain_text("EXP")
    page.get_by_role("button", name="Play").click()
    expect(lit).to_contain_text("ASSEMBLE")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.get_by_role("button", name="Present").click()
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    expect(page).to_have_url(re.compile("present=1"))


def test_stepping_opens_the_part_of_a_folded_graph_that_it_is_in(page, server):
    page.goto(f"{server}/steps?sample=wide_layer.json.gz&step=300")
    title = page.locator(".st-key-rule .ts-heading b")
    expect(page.locator("g.node.selected")).to_be_visible()
    expect(page.locator("g.node.selected")).to_contain_text(title.inner_text().split()[0])
    expect(page.locator(".filling tr.current").first).to_be_in_viewport()


def test_a_teachers_own_lesson(page, start_server, tmp_path):
    text, path = (Path(__file__).parents[1] / "lessons/version_1.toml").read_text("utf-8"), tmp_path / "六行.toml"
    path.write_text(text, "utf-16")
    with start_server("tilescope", "serve", "--no-browser", "--lessons", tmp_path) as url:
        page.goto(f"{url}/lessons?lesson=六行")
        expect(page.locator(".ts-prose").first).to_contain_text("Cut <b>it</b>There are 10 rows. ![x](http")
        answer(page, "4 x 2", "right")
        path.write_text(text.replace('tensor = "t"', 'tensor = "u"'), "utf-8")
        page.goto(f"{url}/lessons")
        expect(page.locator(".ts-error")).to_contain_text("六行.toml: line 42, step 1, question")
        expect(page.locator(".ts-lesson")).to_have_count(len(ANSWERS))


def test_loose_spellings_and_typos_in_a_chinese_lesson(page, server):
    page.goto(f"{server}/lessons?lesson=tail-tile&step=2&lang=zh_CN")
    assert "5" not in answer(page, "8 by 4", "error")
    expect(page.locator(".ts-hidden")).to_have_count(4)
    assert "请输入" in answer(page, "5o, 4", "warning")
    answer(page, "5行4列", "right")


def test_a_teacher_uploads_a_lesson_and_corrects_it(page, server):
    text = (translation.BUILT_IN / "2-tail-tile.toml").read_text("utf-8").replace("The tail tile", "Mine")

    def upload(content, said):
        file = {"name": "2-tail-tile.toml", "mimeType": "application/toml", "buffer": content.encode("utf-8-sig")}
        page.locator(".st-key-lesson_upload input[type=file]").set_input_files(file)
        expect(page.locator(".st-key-lessons")).to_contain_text(said)
        settle(page)

    def graph_of_second_lesson():
        page.locator(".st-key-start_2 button").click()
        page.get_by_role("button", name="See the graph").click()
        return page.locator(".filling")

    def back_to_upload():
        page.get_by_role("link", name="Lessons").click()
        expect(page.locator(".ts-lesson").first).to_be_visible()
        settle(page)
        if page.get_by_role("button", name="All lessons").count():
            page.get_by_role("button", name="All lessons").click()
        page.get_by_text("For teachers: upload a lesson").click()

    page.goto(f"{server}/lessons")
    page.get_by_text("For teachers: upload a lesson").click()
    upload(text.replace('tensor = "turned"', 'tensor = "turn"'), "line 72, step 4, question: the graph has no tensor")
    upload(text.replace("offset =", "ofset ="), "line 14, graphs.rows, operation 0 (VIEW): VIEW has no attribute ofset")
    expect(page.locator(".ts-lesson").nth(1)).to_contain_text("Mine")
    expect(graph_of_second_lesson()).to_contain_text("19 × 4")
    back_to_upload()
    upload(text.replace(", 4]", ", 5]").replace("how to predict it", "five columns"), "five columns")
    expect(page.locator(".ts-warning")).to_have_count(0)
    expect(graph_of_second_lesson()).to_contain_text("19 × 5")
