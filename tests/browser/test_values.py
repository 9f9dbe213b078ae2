import io
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from browser.driving import choose, settle


def npz(name, **arrays):
    content = io.BytesIO()
    np.savez(content, **arrays)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content.getvalue()}


class Values:
    def __init__(self, page, server, query):
        page.goto(f"{server}/?{query}")
        self.page, self.pane = page, page.locator(".st-key-inspector")
        self.pane.get_by_text("Values", exact=True).click()
        self.map = page.locator(".st-key-values_map_pane")
        self.canvas, self.readout = self.map.locator("canvas"), self.map.locator(".readout")

    def point(self, *keys):
        """The first arrow key goes to the element that stands out most."""
        settle(self.page)
        self.canvas.focus()
        for key in ("ArrowDown", *keys):
            self.page.keyboard.press(key)

    def upload(self, number, file):
        self.page.locator(".st-key-values_menu input[type=file]").nth(number).set_input_files(file)


def test_a_tile_has_numbers_and_an_output_element_is_traced(quiet, server):
    values = Values(quiet, server, "sample=three_tiles.tar.xz&size=x.shape[0]=70")
    expect(values.canvas).to_have_attribute("aria-label", "y [70, 64]")
    expect(values.canvas).to_have_attribute("data-numbers", "false")
    values.map.get_by_role("button", name="until the numbers show").click()
    expect(values.canvas).to_have_attribute("data-numbers", "true")
    settle(quiet)
    values.canvas.click(position={"x": 34 + 58 * 2 + 20, "y": 14 + 22 + 10})
    expect(values.pane).to_contain_text("Made from x[1, 2] = ")
    expect(quiet.locator(".node.operation.lit")).to_have_count(4)
    values.pane.get_by_role("button", name=re.compile("MULS")).click()
    expect(values.pane.locator(".ts-heading").first).to_contain_text("MULS")
    expect(values.canvas).to_have_attribute("aria-label", re.compile(r"\[16, 64\]"))
    values.point("ArrowRight")
    expect(values.readout).to_have_text(re.compile(r"\[0, 1\] = -?0\.\d+"))
    values.map.get_by_label("The axis that runs down").select_option("1")
    expect(values.map.get_by_label("The axis that runs across")).to_have_value("0")


def test_uploads_give_the_map_of_errors_and_a_bad_one_loses_nothing(quiet, server):
    x = np.linspace(-1, 1, 70 * 64, dtype=np.float32).reshape(70, 64)
    y = np.exp(x / 2)
    y[64:] += 1
    values = Values(quiet, server, "sample=three_tiles.tar.xz")
    values.pane.get_by_role("button", name="Inputs").click()
    values.upload(0, npz("in.npz", x=x))
    expect(values.canvas).to_have_attribute("aria-label", "y [70, 64]")
    expect(quiet.get_by_label(re.compile(r"x\.shape\[0\].*size")).first).to_have_value("70")
    values.upload(1, npz("want.npz", y=y))
    expect(values.pane).to_contain_text("384 of 4,480 elements of y differ: rows 64 to 69")
    values.upload(0, npz("narrow.npz", x=x[:, :5]))
    expect(values.pane).to_contain_text("narrow.npz: x has the shape [70, 5]")
    expect(values.pane).to_contain_text("The inputs are from in.npz.")
    quiet.keyboard.press("Escape")
    expect(values.map.locator(".legend")).to_contain_text("tile grid")
    values.point()
    expect(values.readout).to_have_text(re.compile(r"y\[64, 0\] · computed 1\.5\d+ · expected 2\.5\d+ · error -1"))


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sample=three_tiles.tar.xz&size=x.shape[0]=2000000000", "the limit is 1 GiB"),
        ("sample=no_rule.json", "no numeric function"),
    ],
)
def test_a_kernel_that_cannot_be_run_gets_its_reason(quiet, server, query, cause):
    expect(Values(quiet, server, query).pane).to_contain_text(cause)


def test_padding_wins_the_maximum_in_both_languages(quiet, server):
    quiet.goto(f"{server}/?sample=lost_tail.tar.xz")
    quiet.get_by_text("Findings (1)").click()
    quiet.get_by_text("Show its effect on the numbers").click()
    expect(quiet.locator(".ts-wrong-number b")).to_have_text("9")
    expect(quiet.locator(".ts-right-number b")).to_have_text(re.compile(r"^-?0\.\d+$"))
    expect(quiet.locator(".ts-cell.ts-stale")).to_have_text(["9"] * 7)
    expect(quiet.locator(".ts-effect")).to_contain_text("Padding wins the maximum.")
    quiet.get_by_role("button", name="简体中文").click()
    expect(quiet.locator(".ts-effect")).to_contain_text("填充成了最大值。")


def test_steps_shows_what_each_step_reads_and_writes(page, server):
    page.goto(f"{server}/steps?sample=tail_tile.json&step=2")
    page.get_by_text("Values", exact=True).click()
    panel = page.locator(".st-key-panel")
    expect(panel.locator(".ts-heading b")).to_have_text(["writes powers", "reads rows"])
    expect(panel.locator(".legend").first).to_contain_text("padding")
    page.get_by_role("button", name="Next").click()
    expect(panel.locator(".ts-heading b")).to_have_text(["writes sums", "reads powers"])
    choose(page, "Graph", "An opcode with no rule")
    expect(panel).to_contain_text("There are no numbers to show.")
