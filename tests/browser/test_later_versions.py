"""A run of PyPTO 9.1.0 on every page, a folder inside a run, and what the app does not open."""

import shutil

import pytest
from playwright.sync_api import expect

from browser.driving import settle
from formats.later_layout import STRATEGY, later_run
from graphs import SAMPLES


@pytest.fixture(scope="module")
def rooted(start_server, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    later_run("lost_tail", root / "run")
    shutil.copy(SAMPLES / "kept_tail.tar.xz", root / "run" / STRATEGY / "Pass_05_ExpandFunction")
    with start_server("tilescope", "serve", "--root", root, "--no-browser") as url:
        yield url


def test_a_pass_folder_opens_its_run_on_every_page(page, rooted):
    page.goto(f"{rooted}/?path=run/{STRATEGY}/Pass_05_ExpandFunction")
    expect(page.locator(".ts-heading").first).to_contain_text("PyPTO 9.1.0")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Pass_05_ExpandFunction/kept_tail.tar.xz. Open each")
    page.wait_for_url("**pass=After_005_ExpandFunction**")
    page.get_by_role("link", name="Run", exact=True).click()
    expect(page.get_by_test_id("stMain")).to_contain_text("InferTensorFormat")
    expect(page.get_by_test_id("stMain")).not_to_contain_text("loop_idx_i")
    for title in ("Diff", "Health", "Steps"):
        page.get_by_role("link", name=title, exact=True).click()
        page.wait_for_url(f"**/{title.lower()}**")
        settle(page)
        expect(page.locator(".ts-error")).to_have_count(0)


def test_an_uploaded_picture_is_named(page, rooted):
    page.goto(rooted)
    picture = {"name": "截图.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n"}
    page.locator("input[type=file]").first.set_input_files(picture)
    expect(page.locator(".ts-error")).to_contain_text("截图.png: by its name this is a picture")
