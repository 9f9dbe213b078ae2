"""Runs whose names hold colons, as a time of day does, in the address and from page to page."""

import re
import tarfile

from playwright.sync_api import expect

from graphs import SAMPLES


def test_runs_with_colons_are_linked_reloaded_and_compared(quiet, start_server, tmp_path):
    for name, sample in (("30", "kept_tail"), ("10:30", "lost_tail")):
        with tarfile.open(SAMPLES / f"{sample}.tar.xz") as archive:
            archive.extractall(tmp_path / sample, filter="data")
        (tmp_path / "runs").mkdir(exist_ok=True)
        next((tmp_path / sample).iterdir()).rename(tmp_path / "runs" / name)
    page = quiet

    def choice(label):
        return page.get_by_role("combobox", name=re.compile(rf"{label}$"))

    with start_server("tilescope", "serve", "--root", tmp_path, "--no-browser") as url:
        page.goto(f"{url}/?path=runs&run=10:30&pass=19")
        expect(page).to_have_url(re.compile("run=10%3A30&pass=After_019"))
        page.reload()
        expect(choice("Run")).to_have_value("10:30")
        expect(choice("Pass")).to_have_value("19 GenerateMoveOp, after")

        page.get_by_role("link", name="Run", exact=True).click()
        expect(page.get_by_text("of them changed nothing")).to_be_visible()
        page.locator("tr", has_text="GenerateMoveOp").get_by_role("button", name="Diff").click()
        expect(choice("Run A")).to_have_value("10:30")
        expect(choice("Pass A")).to_have_value("19 GenerateMoveOp, before")
        page.locator(".st-key-diff_pane_list .card button").first.click()
        expect(page).to_have_url(re.compile("run=10%3A30&pass=.*_019.*(operation|tensor)="))
