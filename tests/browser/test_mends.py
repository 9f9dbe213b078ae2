"""The diff of a mend in the Findings panel, and What if's refusal of an edit that drops data."""

from playwright.sync_api import expect

from browser.driving import choose, settle
from browser.test_inspector import Inspector


def open_the_bug(page, server):
    page.goto(server)
    expect(page.locator(".cluster")).to_have_count(3)
    choose(page, "Graph", "A real bug")
    expect(page.locator(".st-key-heading")).to_contain_text("A real bug")
    settle(page)


def test_a_finding_shows_its_mend_also_after_a_reload(quiet, server):
    open_the_bug(quiet, server)
    quiet.get_by_text("Findings").first.click()
    for _ in range(2):
        expect(quiet.locator(".ts-diff-new")).to_contain_text("valid_shape=[(height - 8 * i).min(8), 64]")
        settle(quiet)
        quiet.reload()


def test_what_if_refuses_an_edit_that_drops_data(quiet, server):
    open_the_bug(quiet, server)
    inspector = Inspector(quiet)
    inspector.select("RESHAPE")
    inspector.view("What if", "Try it")
    inspector.try_value("[1, 64]")
    inspector.shows("This is not a fix, because it drops valid data")
    expect(inspector.pane).not_to_contain_text("Gone")
    inspector.try_value("[min(x.shape[0] - 8*i, 8), 64]")
    inspector.shows("Gone: padding-leak")
    expect(inspector.pane).not_to_contain_text("not a fix")
