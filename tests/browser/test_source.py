"""`tilescope serve FILE.py`"""

import re

import pytest
from playwright.sync_api import expect

from browser.driving import choose, settle
from sources import DOUBLE, LOSES_TAIL, write_source


@pytest.fixture
def served(start_server, compiler_python, tmp_path):
    """The kernel is in a neighbour of the file that is served."""
    write_source(tmp_path, LOSES_TAIL, name="kernels.py")
    file = write_source(
        tmp_path, "from kernels import run_double", "def test_it():\n    run_double(48)", name="test_k.py"
    )
    with start_server("tilescope", "serve", f"{file}::test_it", "--python", compiler_python, "--no-browser") as url:
        yield url


def test_a_save_is_shown_in_the_same_view_with_what_changed(page, served, tmp_path):
    page.goto(served)
    saves, size = page.locator(".st-key-saves"), page.get_by_role("textbox", name="x.shape[0]").first
    expect(saves).to_contain_text("Failed")
    expect(size).to_have_value("48")
    settle(page)
    choose(page, "Pass", "Tensor graph, at its start")
    size.fill("21")
    size.press("Enter")
    expect(page).to_have_url(re.compile(r"Begin_TensorGraph.*21"))
    page.locator(".node", has_text="MULS").first.click()
    address = re.compile(r"pass=Begin_TensorGraph.*%3D21.*operation=10001")
    expect(page).to_have_url(address)

    write_source(tmp_path, "\n\n", DOUBLE.replace("block * factor", "block + factor"), name="kernels.py")
    expect(saves).to_contain_text("Gone: unread-tail")
    expect(page.locator(".node", has_text="ADDS").first).to_be_visible()
    settle(page)
    expect(page).to_have_url(address)

    write_source(tmp_path, DOUBLE + "def broken(:", name="kernels.py")
    expect(saves).to_contain_text("SyntaxError")
    expect(page.locator(".node", has_text="ADDS").first).to_be_visible()

    write_source(tmp_path, LOSES_TAIL, name="kernels.py")
    expect(saves).to_contain_text("New: unread-tail, kernels.py:10")
    saves.get_by_role("button", name="Dump all passes").click()
    expect(saves).to_contain_text("No finding is new")
    settle(page)
    expect(page).to_have_url(address)
    choose(page, "Pass", "OoOSchedule")
    expect(page).to_have_url(re.compile("OoOSchedule"))
    assert not list(tmp_path.rglob("__pycache__"))


def test_no_address_path_or_upload_runs_a_file(page, served, tmp_path):
    marker = tmp_path / "it ran"
    other = tmp_path / "other.py"
    other.write_text(f"open({str(marker)!r}, 'w')\ndef test_it(): pass\n")
    for path in ("other.py", "other.py::test_it"):
        page.goto(f"{served}/?path={path}")
        expect(page.get_by_text("Part of this link cannot be used")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Open a folder or path").click()
    page.get_by_label("Path on the server").fill("other.py")
    page.get_by_label("Path on the server").press("Enter")
    expect(page.get_by_text("The graph that was open is still shown")).to_be_visible()
    page.goto(served)
    page.locator(".st-key-upload input[type=file]").set_input_files(other)
    expect(page.get_by_text("The graph that was open is still shown")).to_be_visible()
    assert not marker.exists()
