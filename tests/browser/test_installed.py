"""The project as a user gets it: built, and installed with no extra in a clean environment outside the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import onnx
import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from onnx_models.building import ATTENTION

pytestmark = pytest.mark.installs

ROOT = Path(__file__).parents[2]
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}


class Home:
    """A folder with an environment in it."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "env" / "bin" / "python"
        self.run(find_uv_bin(), "venv", "--python", sys.executable, "env")

    def run(self, *command, status=0):
        done = subprocess.run(command, cwd=self.folder, env=CLEAN, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def install(self, *what):
        self.run(find_uv_bin(), "pip", "install", "--python", self.python, "-c", ROOT / "requirements.lock", *what)

    def tilescope(self, words, status=0):
        return self.run(self.python.with_name("tilescope"), *shlex.split(words), status=status)

    def package_files(self):
        (package,) = self.folder.glob("env/lib/*/site-packages/tilescope")
        files = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(package).as_posix() for path in files}


def tracked_files(*listing):
    names = subprocess.check_output(["git", *listing, "engine/tilescope", "sample_graphs"], cwd=ROOT, text=True)
    return {name.removeprefix("engine/tilescope/") for name in names.splitlines()}


def test_a_git_url_installs_every_file(tmp_path):
    home = Home(tmp_path)
    home.install("--no-deps", f"git+{ROOT.as_uri()}")
    assert home.package_files() == tracked_files("ls-tree", "-r", "--name-only", "HEAD")


def test_the_wheel(tmp_path, page, start_server):
    """One test, since each worker would otherwise build and install again."""
    home = Home(tmp_path)
    home.run(find_uv_bin(), "build", "--out-dir", "dist", ROOT)  # An sdist, and the wheel from that.
    (wheel,) = tmp_path.glob("dist/*.whl")
    ours = ("tilescope/", "tilescope-", "pytest_tilescope.py")
    assert [name for name in zipfile.ZipFile(wheel).namelist() if not name.startswith(ours)] == []
    home.install(wheel, "pip")
    assert home.package_files() >= tracked_files("ls-files")
    shutil.copytree(ROOT / "sample_graphs", tmp_path, dirs_exist_ok=True)
    onnx.save(ATTENTION, tmp_path / "model.onnx")

    check_commands(home)
    with start_server("tilescope", "serve", "--no-browser", python=home.python, cwd=tmp_path, env=CLEAN) as url:
        check_app(home, page, url)
    check_extra(home)


def check_commands(home):
    for words, status, shown in [
        ("--version", 0, "tilescope 0."),
        ("infer tail_tile.json", 0, "min(n - 16*i, 16)"),
        ("check lost_tail.tar.xz", 1, "error[padding-leak]"),
        ("diff lost_tail.tar.xz kept_tail.tar.xz", 1, "changed tensor"),
        ("report three_tiles.tar.xz", 0, "COPY_IN"),
        ("list three_tiles.tar.xz", 0, "InferDynShape"),
        ("rules rowmax_single", 0, "compared with the compiler"),
        ("op ReduceSum", 0, "keep_dims"),
        ("render tail_tile.json --format html -o -", 0, "<!doctype html>"),
    ]:
        assert shown in home.tilescope(words, status)


def check_app(home, page, url):
    page.goto(f"{url}/?sample=three_tiles.tar.xz")
    expect(page.locator(".cluster")).to_have_count(3)
    page.locator("input[type=file]").first.set_input_files(home.folder / "model.onnx")
    expect(page.get_by_text("-m pip install onnx")).to_be_visible()
    for language, title in (("en", "Static and valid shapes"), ("zh_CN", "静态形状与有效形状")):
        page.goto(f"{url}/lessons?lang={language}")
        expect(page.get_by_text(title).first).to_be_visible()


def check_extra(home):
    """The command in the message is the one that mends it."""
    _, _, command = home.tilescope("infer model.onnx", status=2).partition("Install it with: ")
    home.run(*shlex.split(command))
    assert "past + seq" in home.tilescope("infer model.onnx")
