"""Steps that the browser tests share."""

from playwright.sync_api import expect


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
