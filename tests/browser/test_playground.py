import base64
import json
from pathlib import Path
from urllib.parse import quote, unquote_plus

from playwright.sync_api import expect

import tilescope
from tilescope.cann.answer import answer_json
from tilescope.cann.case_file import read_cases


def field(page, label):
    return page.get_by_test_id("stTextInput").filter(has=page.get_by_text(label, exact=True)).get_by_role("textbox")


def cells(page):
    return page.locator(".ts-outputs td")


def picture(page, key):
    return base64.b64decode(page.locator(f".st-key-{key} img").get_attribute("src").partition(",")[2]).decode()


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return Path(download.value.path()).read_bytes()


def test_edits_show_at_once_and_travel_in_the_url_and_the_downloads(page, server, tmp_path):
    page.goto(f"{server}/playground")
    expect(cells(page)).to_have_text(["y", "[8, 125]", "[8, 125]", "float16"])
    assert picture(page, "axes").count("<path") == 2
    page.get_by_role("tab", name="Tiling").click()
    expect(page.get_by_text("1,000 outputs = 62 × 16 + a tail of 8, on 63 of 64 cores.")).to_be_visible()
    assert "tail of 8 on core 62" in picture(page, "split")

    field(page, "axes").fill("{5}")
    expect(page.locator(".ts-error")).to_have_text("ReduceSum: input axes: expected an axis from -3 to 2, found 5.")
    field(page, "axes").fill("{-1}")
    field(page, "x").fill("bf16［n，1..8，4］")
    page.get_by_text("keep_dims", exact=True).click()
    wanted = ["y", "[n, -1, 1]", "[0.., 1..8, 1]", "bfloat16"]
    expect(cells(page)).to_have_text(wanted)
    page.wait_for_url(lambda url: '"keep_dims": true' in unquote_plus(url) and "bfloat16" in url)
    page.reload()
    expect(cells(page)).to_have_text(wanted)

    (case,) = read_cases(downloaded(page, "Download case line"))
    assert answer_json(case)["outputs"][0]["max"] == [-1, 8, 1]
    (tmp_path / "graph.json").write_bytes(downloaded(page, "Download graph"))
    assert tilescope.infer(tilescope.load(tmp_path / "graph.json")).shapes["y"].static == (-1, -1, 1)

    page.get_by_role("link", name="Rules").click()
    expect(cells(page)).to_have_count(0)
    page.get_by_role("link", name="Playground").click()
    expect(cells(page)).to_have_text(wanted)


def test_another_operator_brings_its_example_and_its_instance_count(page, server):
    page.goto(f"{server}/playground?op=relu")
    expect(page.locator(".ts-heading b")).to_have_text("Relu")
    page.get_by_role("combobox").fill("ForeachExpm1")
    page.get_by_role("option", name="ForeachExpm1", exact=True).click()
    expect(cells(page)).to_have_count(8)
    page.get_by_role("button", name="+", exact=True).click()
    field(page, "x[2]").fill("int8[7]")
    expect(page.locator(".ts-outputs tr").last).to_have_text("y[2][7][7]int8")
    page.get_by_role("button", name="Reset").first.click()
    expect(cells(page)).to_have_count(8)


def test_text_from_the_url_stays_text_and_can_be_mended(page, server):
    markup = "<img src=x onerror=alert(1)> ![a](b)"
    case = {"op": "Tril", "inputs": [{"shape": [3, 3]}], "attrs": {"diagonal": markup}}
    page.goto(f"{server}/playground?case={quote(json.dumps(case))}")
    expect(page.locator(".ts-error")).to_contain_text("<img src=x onerror=alert")
    field(page, "diagonal").fill("1")
    expect(cells(page).nth(1)).to_have_text("[3, 3]")

    page.goto(f"{server}/playground?case={quote(markup)}")
    expect(page.locator(".ts-warning")).to_contain_text("this is not JSON")
    expect(page.locator(".ts-heading b")).to_have_text("ReduceSum")

    page.get_by_role("button", name="Paste").click()
    pasted = page.get_by_role("textbox", name="A line of a case file")
    pasted.fill('{"op": "Neg", "inputs": [{"min": [1], "max": [9]}]}')
    pasted.press("Enter")
    expect(cells(page)).to_have_text(["y", "[-1]", "[1..9]", "unknown"])


def test_an_emptied_list_is_the_empty_list_and_bad_pads_are_refused_at_any_batch(page, server):
    page.goto(f"{server}/playground?op=ReduceStdV2")
    expect(cells(page).nth(1)).to_have_text("[2, 4]")
    field(page, "dim").fill("")
    expect(cells(page).nth(1)).to_have_text("[]")
    page.goto(f"{server}/playground?op=Conv2DV2")
    field(page, "x").fill("float16[-1,3,224,224]@NCHW")
    expect(cells(page).nth(1)).to_have_text("[-1, 64, 112, 112]")
    field(page, "pads").fill("-1,0,0,0")
    expect(page.locator(".ts-error")).to_contain_text("attribute pads: expected integers of 0 or more")


def test_a_rules_filter_that_finds_nothing_leads_to_the_tab_that_has_it(page, server):
    page.goto(f"{server}/rules")
    search = page.get_by_role("textbox", name="Filter")
    search.fill("Conv2DV2")
    search.press("Enter")
    expect(page.locator(".ts-note")).to_contain_text("No rule in PyPTO matches Conv2DV2")
    page.get_by_role("button", name="Show 1 rule in CANN").click()
    expect(page.locator(".st-key-rules td", has_text="Conv2DV2")).to_be_attached()
    search.fill("no such rule")
    search.press("Enter")
    expect(page.locator(".ts-note")).to_contain_text("No rule in any tab")
