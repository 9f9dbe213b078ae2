"""Reload, Back, Forward and a shared address, on every page."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from browser.driving import choose, settle
from graphs import SAMPLES


@pytest.fixture(scope="module")
def rooted(start_server, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for name in ("lost_tail", "kept_tail"):
        shutil.copy(SAMPLES / f"{name}.tar.xz", root)
    with start_server("tilescope", "serve", "--root", root, "--no-browser") as url:
        yield url


def box(page, label):
    return page.get_by_role("combobox", name=label).first


def size(page, name="x.shape[0]"):
    return page.locator("[class*=st-key-number-]").filter(has_text=name).locator("input")


def address_has(page, pattern):
    expect(page).to_have_url(re.compile(pattern))
    settle(page)


def press(page, name):
    page.locator(".frame").get_by_role("button", name=name, exact=True).click()


def test_health_and_diff_keep_a_path_and_a_change_opens_at_its_counterexample(page, rooted):
    page.goto(f"{rooted}/health?path=lost_tail.tar.xz&size=x.shape[0]=45")
    expect(page.locator(".ts-heading").first).to_contain_text("lost_tail.tar.xz")
    expect(size(page)).to_have_value("45")
    page.get_by_role("link", name="Diff", exact=True).click()
    address_has(page, r"/diff\?path=lost_tail.*a\.pass=Before")
    choose(page, "Graph A", "The bug, fixed")
    address_has(page, r"a\.sample=kept_tail")
    page.reload()
    expect(box(page, "Graph B")).to_have_value("lost_tail.tar.xz")
    expect(box(page, "Graph A")).to_have_value("The bug, fixed")
    compared = page.url

    page.locator(".card", has_text="x.shape[0] = 1").get_by_role("button").first.click()
    expect(page.locator(".node.selected")).to_be_visible()
    expect(size(page)).to_have_value("1")
    address_has(page, r"/\?path=lost_tail.*tensor=")
    page.go_back()
    expect(box(page, "Graph A")).to_have_value("The bug, fixed")
    settle(page)
    assert page.url == compared
    page.go_forward()
    expect(page.locator(".node.selected")).to_be_visible()
    expect(size(page)).to_have_value("1")
    page.get_by_role("link", name="Diff", exact=True).click()
    expect(page).to_have_url(compared)


def test_another_pass_keeps_the_function_and_back_undoes_one_move(page, rooted):
    page.goto(f"{rooted}/?sample=ragged_sums.tar.xz&function=PATH1")
    address_has(page, "pass=After_026.*PATH1")
    assert page.evaluate("history.length") == 2  # The blank tab, and the completed address.
    function = box(page, "Function").input_value()
    choose(page, "Pass", "19 GenerateMoveOp, after")
    address_has(page, "pass=After_019.*PATH1")
    expect(box(page, "Function")).to_have_value(function)
    page.locator(".node.operation").first.click()
    address_has(page, "operation=")
    page.go_back()
    expect(box(page, "Pass")).to_have_value("26 InferDynShape, after")
    expect(page.locator(".node.selected")).to_have_count(0)
    settle(page)
    page.go_forward()
    expect(box(page, "Pass")).to_have_value("19 GenerateMoveOp, after")
    expect(page.locator(".node.selected")).to_have_count(1)


def test_the_address_holds_a_member_an_isolation_short_names_and_the_version(page, browser, rooted):
    page.goto(f"{rooted}/?sample=wide_layer.json.gz&fold=2&member=2")
    expect(page.locator(".cluster")).to_have_count(1)
    settle(page)
    press(page, "›")
    address_has(page, "member=3")
    member = page.locator(".cluster").text_content()
    press(page, "Fit")
    page.locator(".node.operation").last.click()
    press(page, "Producers")
    address_has(page, "isolate=producers")
    page.get_by_text("Short names and version").click()
    page.get_by_label("Name for").first.fill("rows")
    page.keyboard.press("Enter")
    address_has(page, "name=rows")
    choose(page, "PyPTO version of the rules", "master")
    address_has(page, "version=master")
    with browser.new_context(viewport=page.viewport_size) as context:
        other = context.new_page()
        other.goto(page.url)
        expect(other.locator(".trail")).to_contain_text("Producers of")
        expect(size(other, "rows = ")).to_be_visible()
        settle(other)
        assert other.url == page.url
    page.go_back()
    expect(page.locator(".trail")).not_to_contain_text("Producers of")
    expect(page.locator(".cluster")).to_have_text(member)


def test_a_size_that_cannot_be_used_is_named_and_the_earlier_one_stays(page, rooted):
    page.goto(f"{rooted}/?sample=three_tiles.tar.xz&size=x.shape[0]=70&size=i=99")
    expect(page.locator(".st-key-notices")).to_contain_text("does not run at i = 99, so i = 1 is shown")
    causes = {"abc": "not a whole", "7.5": "not a whole", "2*35": "not a whole", "-5": "the least is 0"}
    for text, cause in causes.items():
        settle(page)
        size(page).select_text()
        size(page).press_sequentially(text)
        size(page).press("Enter")
        refusal = page.get_by_test_id("stSidebar").locator(".ts-error", has_text=text)
        expect(refusal).to_contain_text(re.compile(f"{cause}.*stays 70"))
        expect(size(page)).to_have_value("70")
    size(page).press("ArrowUp")
    expect(size(page)).to_have_value("71")
    expect(page.get_by_test_id("stSidebar").locator(".ts-error")).to_have_count(0)


def test_back_in_the_playground_brings_the_case_before(page, rooted):
    page.goto(f"{rooted}/playground?op=relu")
    address_has(page, "case=.*Relu")
    choose(page, "Operator", "ReduceSum")
    address_has(page, "case=.*ReduceSum")
    page.go_back()
    expect(page.locator(".ts-heading b")).to_have_text("Relu")
    settle(page)
    page.go_forward()
    expect(page.locator(".ts-heading b")).to_have_text("ReduceSum")


def test_the_pass_that_broke_a_kernel_has_an_address(page, rooted):
    page.goto(f"{rooted}/run?sample=lost_zeros.tar.xz&culprit=yes")
    page.locator(".st-key-culprit_show_1 button").click()
    expect(page.locator(".node.selected")).to_be_visible()
    address_has(page, "tensor=")
    page.go_back()
    page.get_by_role("button", name="All passes").click()
    expect(page.locator(".st-key-run_progress")).to_be_visible()
    expect(page).not_to_have_url(re.compile("culprit"))
    page.go_back()
    expect(page.locator(".st-key-culprit_show_1")).to_be_visible()


def test_diff_opens_while_the_timeline_fills(page, start_server):
    with start_server("tests.browser.hurried_server", "serve", "--no-browser") as url:
        page.goto(f"{url}/run?sample=lost_tail.tar.xz")
        expect(page.locator(".st-key-run_progress")).to_contain_text("%")
        page.locator("tr", has_text="GenerateMoveOp").get_by_role("button", name="Diff").dispatch_event("click")
        expect(page.get_by_text("From A to B")).to_be_visible()
        settle(page)
        expect(box(page, "Pass A")).to_have_value("19 GenerateMoveOp, before")
        page.goto("about:blank")
