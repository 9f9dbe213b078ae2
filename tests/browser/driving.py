"""Steps that the browser tests share."""

from playwright.sync_api import expect


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
