"""The Run page of a kernel that the compiler breaks."""

import json
import re
import zipfile

from playwright.sync_api import expect

BROKEN, WHOLE = "sample=lost_zeros.tar.xz", "sample=kept_zeros.tar.xz"


def test_the_timeline_marks_the_pass_and_one_click_shows_both_sides(page, server):
    page.goto(f"{server}/run?{BROKEN}")
    expect(page.get_by_text("at the counterexample")).to_be_visible()
    expect(page.locator("tr.culprit")).to_contain_text("12 RemoveRedundantOp")
    expect(page.locator(".timeline span.right")).to_have_count(12)
    expect(page.locator(".timeline td:nth-child(2) span.error")).to_have_count(24)

    page.get_by_role("button", name="✗ first").click()
    before, after = page.locator(".st-key-culprit_0"), page.locator(".st-key-culprit_1")
    expect(
        page.get_by_text("the first wrong tensor").or_(page.locator("input[value*='first wrong tensor']"))
    ).to_be_visible()
    for side in (before, after):
        expect(side.locator("canvas").first).to_be_visible()
        expect(side.get_by_alt_text("The operations around the selected tensor")).to_be_visible()
    expect(after).to_contain_text("differs")
    expect(before).not_to_contain_text("differs")

    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export a bug report").click()
    assert download.value.suggested_filename == "miscompiled-RemoveRedundantOp.zip"
    with zipfile.ZipFile(download.value.path()) as archive:
        assert json.loads(archive.read("report.json"))["finding"]["pass"] == "RemoveRedundantOp"

    page.go_back()
    expect(page.locator("tr.culprit")).to_be_visible()


def test_a_finding_leads_to_the_pass_and_on_to_its_graph(page, server):
    page.goto(f"{server}/?{BROKEN}")
    expect(page.get_by_text("the kernel is right and the compiler is wrong")).to_be_visible()
    page.get_by_role("button", name="Show Before and After").click()
    page.locator(".st-key-culprit_1").get_by_role("button", name="Show in the graph").click()
    expect(page).to_have_url(re.compile(r"pass=After_012_RemoveRedundantOp.*tensor=\d+"))


def test_a_correct_run_agrees_after_every_pass(page, server):
    page.goto(f"{server}/run?{WHOLE}&culprit=yes")
    expect(page.locator(".timeline span.right")).to_have_count(37)
    expect(page.get_by_role("button", name="Export a bug report")).to_have_count(0)
