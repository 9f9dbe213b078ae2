"""What has no address outlives a reload too, in its own browser alone."""

import io
import json
import re

import numpy as np
from playwright.sync_api import expect

from browser.driving import settle
from graphs import op, tile
from teaching import ANSWERS


def graph(opcode):
    return json.dumps({"tilescope": 1, "tensors": {"x": tile([8], "n")}, "operations": [op(opcode, "x", "y")]})


def shows(page, opcode):
    expect(page.locator(".node.operation", has_text=opcode)).to_have_count(1)
    settle(page)


def test_an_upload_and_its_edits_outlive_a_reload_and_have_no_link(page, browser, server):
    page.goto(f"{server}/?sample=tail_tile.json&panel=edit")
    settle(page)
    file = {"name": "mine.json", "mimeType": "application/json", "buffer": graph("ABS").encode()}
    page.locator("input[type=file]").first.set_input_files(file)
    shows(page, "ABS")
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_text("has no link")).to_contain_text("HTML")
    page.keyboard.press("Escape")
    editor = page.locator("textarea")
    editor.fill(graph("NEG"))
    editor.press("ControlOrMeta+Enter")
    shows(page, "NEG")
    editor.fill("{ half typed")
    editor.press("ControlOrMeta+Enter")
    expect(page.locator(".st-key-panel .ts-error")).to_be_visible()

    page.reload()
    shows(page, "NEG")
    expect(editor).to_have_value("{ half typed")
    with browser.new_context(viewport=page.viewport_size) as context:
        other = context.new_page()
        other.goto(page.url)
        expect(other.locator(".st-key-notices")).to_contain_text("this browser does not have that upload")
        expect(other.get_by_text("mine.json")).to_have_count(0)
    page.go_back()
    shows(page, "ABS")


def test_inputs_and_a_what_if_outlive_a_reload(page, server):
    page.goto(f"{server}/?sample=tail_tile.json&operation=1&inspector=what-if")
    pane = page.locator(".st-key-inspector")
    pane.get_by_label("New value").fill("[1, 1]")
    pane.get_by_role("button", name="Try it").click()
    expect(pane.get_by_role("button", name="Undo")).to_be_attached()
    pane.get_by_text("Values", exact=True).click()
    pane.get_by_role("button", name="Inputs").click()
    np.savez(content := io.BytesIO(), x=np.zeros((20, 64), np.float32))
    file = {"name": "in.npz", "mimeType": "application/octet-stream", "buffer": content.getvalue()}
    page.locator(".st-key-values_menu input[type=file]").first.set_input_files(file)
    expect(pane).to_contain_text("The inputs are from in.npz.")
    page.reload()
    expect(pane).to_contain_text("The inputs are from in.npz.")
    pane.get_by_text("What if", exact=True).click()
    expect(pane).to_contain_text("valid shape = [1, 1]")


def test_an_answer_outlives_a_reload_and_back_leads_from_the_graph_to_its_step(page, server):
    name, questions = next(iter(ANSWERS.items()))
    step, (_wrong, right) = next(iter(questions.items()))
    page.goto(f"{server}/lessons?lesson={name}&step={step}")
    field = page.locator(".st-key-lesson_answer").get_by_role("textbox")
    field.fill(right)
    field.press("Enter")
    expect(page.locator(".ts-verdict.ts-right")).to_be_visible()
    page.reload()
    expect(field).to_have_value(right)
    expect(page.locator(".ts-verdict.ts-right")).to_be_visible()
    page.get_by_role("button", name="See the graph").click()
    expect(page.locator(".filling")).to_be_visible()
    settle(page)
    page.go_back()
    expect(page).to_have_url(re.compile(f"lesson={name}&step={step}"))
    expect(field).to_have_value(right)
    page.get_by_role("button", name="All lessons").click()
    expect(page.locator(".ts-score")).to_contain_text("1 of")


def test_a_folder_is_sent_as_one_file_with_its_progress_shown(page, server, tmp_path):
    folder = tmp_path / "输出"
    (deep := folder / ("长" * 60) / ("d" * 120)).mkdir(parents=True)
    (deep / "图.JSON").write_text(graph("ABS"))
    (folder / "old.zip").write_text("never read")
    for number in range(300):
        (folder / f"{number}.txt").write_text("never sent")
    sent = []
    page.on("request", lambda request: "upload_file" in request.url and sent.append(request))
    page.goto(f"{server}/?sample=tail_tile.json")
    page.get_by_role("button", name="Open a folder or path").click()
    page.evaluate("new MutationObserver(() => (window.bar ??= document.querySelector('.ts-packing progress')))"
                  ".observe(document.body, {childList: true})")  # fmt: skip
    page.locator("input[webkitdirectory]").set_input_files(folder)
    shows(page, "ABS")
    expect(page.locator(".st-key-heading")).to_contain_text("输出")
    assert len(sent) == 1
    assert 0.9 < page.evaluate("bar.value") <= 1
    expect(page.locator(".ts-packing")).to_have_count(0)
