"""The verdict on the Findings tab, and the checks that the editor and the lessons share."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser.driving import settle


def open_findings(page, url):
    page.goto(url)
    expect(page.locator(".node").first).to_be_visible()
    settle(page)
    page.locator(".st-key-panel_choice").get_by_text("Findings").click()
    return page.locator(".ts-verdict")


@pytest.mark.parametrize(
    ("sample", "verdict", "said"),
    [
        ("kept_tail.tar.xz", "Passed", "whether callers meet 1 precondition"),
        ("rms_norm.json", "Undecided", "all that depends on the kernel's loops"),
    ],
)
def test_the_findings_tab_starts_with_the_verdict(page, server, sample, verdict, said):
    box = open_findings(page, f"{server}/?sample={sample}")
    expect(box.locator("b")).to_have_text(verdict)
    expect(box.get_by_text(said)).to_be_visible()


def test_a_failed_check_explains_its_code(page, server):
    box = open_findings(page, f"{server}/?sample=lost_tail.tar.xz")
    expect(box).to_contain_text("Failed 1 error")
    page.get_by_text("What does this mean?").first.click()
    expect(page.locator(".ts-explanation pre").first).to_be_visible()


def test_the_editor_names_a_misspelt_attribute(page, server):
    page.goto(f"{server}/?sample=tail_tile.json")
    page.get_by_text("Edit", exact=True).click()
    editor = page.locator("textarea")
    expect(editor).not_to_have_value("")
    editor.fill(editor.input_value().replace('"offset"', '"ofset"', 1))
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".st-key-panel .ts-warning")).to_contain_text("Did you mean offset?")


def test_a_lesson_shows_a_slip_in_its_graph(page, start_server, tmp_path):
    text = (Path(__file__).parents[1] / "lessons/version_1.toml").read_text("utf-8")
    (tmp_path / "mine.toml").write_text(text.replace("offset =", "tyle = [6, 2], offset =", 1), "utf-8")
    with start_server("tilescope", "serve", "--no-browser", "--lessons", tmp_path) as url:
        page.goto(f"{url}/lessons?lesson=mine")
        expect(page.locator(".ts-warning")).to_contain_text("Did you mean tile?")
