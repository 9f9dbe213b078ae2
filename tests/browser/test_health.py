import json

import pytest
from playwright.sync_api import expect

from graphs import op, tile


@pytest.fixture
def health(page, server):
    page.goto(f"{server}/health")
    expect(page.get_by_text("All iterations of the whole kernel")).to_be_visible()
    return page


def cell(page, text):
    return page.locator("[role=gridcell]").get_by_text(text, exact=True).first


def enter(page, label, text):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    field = page.get_by_test_id("stTextInput").filter(has_text=label)
    field.locator("input").first.fill(text)
    field.locator("input").first.press("Enter")


def test_the_sums_and_the_chart_follow_the_sizes(health):
    enter(health, "x.shape[0]", "70")
    expect(cell(health, "17.5 KiB")).to_be_attached()
    expect(health.get_by_text("runs from 1 to 140")).to_be_visible()
    expect(health.get_by_test_id("stVegaLiteChart").locator(".mark-line path")).to_have_count(2)
    health.get_by_text("This iteration").click()
    expect(cell(health, "5.5 KiB")).to_be_attached()
    enter(health, "From", "500")
    expect(health.locator(".ts-error")).to_contain_text("before it begins at 500")


def test_the_other_panels(health):
    health.get_by_text("Memory and subgraphs").click()
    expect(cell(health, "192 KiB")).to_be_attached()
    health.get_by_role("combobox", name="Chip").click()
    health.get_by_role("option", name="Ascend950").click()
    expect(cell(health, "248 KiB")).to_be_attached()
    health.get_by_text("Operations", exact=True).click()
    expect(health.get_by_text("The longest chain has 4 operations")).to_be_visible()
    health.get_by_text("Contiguity").click()
    enter(health, "Tensors", "119, 122")
    expect(health.get_by_text("Contiguous in x #10")).to_be_visible()
    expect(health.get_by_text("They fill their bounding box")).to_be_visible()
    enter(health, "Tensors", "nothing")
    expect(health.locator(".ts-error")).to_contain_text("there is no tensor nothing")


def test_a_bare_graph_says_what_it_lacks_and_its_names_stay_text(health):
    name = "![x](/picture.png)<b>bold</b>"
    graph = {"tilescope": 1, "name": name, "tensors": {"a": tile([4])}, "operations": [op("EXP", "a", "b")]}
    file = {"name": "bare.json", "mimeType": "application/json", "buffer": json.dumps(graph).encode()}
    health.locator("input[type=file]").first.set_input_files(file)
    expect(health.get_by_text(name)).to_be_visible()
    expect(health.get_by_text("names no memories").first).to_be_visible()
    expect(health.get_by_text("no size to vary")).to_be_visible()
