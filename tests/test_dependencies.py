"""pyproject.toml, the lock and the code agree on what is needed."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from tilescope import extras

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
MACHINES = {
    "aarch64-manylinux_2_28": ("linux", "aarch64"),
    "x86_64-manylinux_2_28": ("linux", "x86_64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x86_64"),
    "x86_64-pc-windows-msvc": ("win32", "AMD64"),
}
"""By uv's name: `sys_platform` and `platform_machine`. The first is an Ascend server."""


def requirements(texts):
    """With those of the project's own extras in the place of `tilescope[…]`."""
    for one in map(Requirement, texts):
        if one.name == "tilescope":
            yield from requirements(text for extra in one.extras for text in EXTRAS[extra])
        else:
            yield one


DIRECT = list(requirements(text for texts in (PROJECT["dependencies"], *EXTRAS.values()) for text in texts))
LOCKED = list(requirements([*PROJECT["dependencies"], *EXTRAS["dev"]]))


def test_each_dependency_has_a_lower_bound():
    assert [str(one) for one in DIRECT if not any(part.operator == ">=" for part in one.specifier)] == []


@pytest.mark.parametrize("machine", MACHINES)
def test_the_lock_is_up_to_date_and_names_nothing_but_versions(machine):
    def applies(requirement):
        system, processor = MACHINES[machine]
        return not requirement.marker or requirement.marker.evaluate(
            {"sys_platform": system, "platform_machine": processor}
        )

    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = list(filter(applies, (Requirement(line) for line in lines if not line.startswith("#"))))
    versions = [(pin.name, part.version) for pin in pins for part in pin.specifier if part.operator == "=="]
    assert len(versions) == len(pins)
    for wanted in filter(applies, LOCKED):
        locked = [version for name, version in versions if name == canonicalize_name(wanted.name)]
        assert locked and all(version in wanted.specifier for version in locked), f"{wanted}: run `make lock`"


def test_streamlit_is_capped_at_the_release_that_is_tested():
    (wanted,) = (one.specifier for one in DIRECT if one.name == "streamlit")
    tested = Version(version("streamlit"))
    assert (tested in wanted, f"{tested.major}.{tested.minor + 1}" in wanted) == (True, False)


def wheels_for(machine, python, *what):
    command = [find_uv_bin(), "pip", "compile", "--only-binary", ":all:", "--python-platform", machine]
    return subprocess.run([*command, "--python-version", python, *what], cwd=ROOT, capture_output=True, text=True)


@pytest.mark.installs
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("machine", MACHINES)
def test_the_lock_installs_from_wheels_alone(machine, python):
    done = wheels_for(machine, python, "requirements.lock")
    assert done.returncode == 0, done.stderr
    assert "z3-solver==" in done.stdout


@pytest.mark.installs
def test_a_version_with_no_wheel_is_noticed(tmp_path):
    (tmp_path / "lock.txt").write_text("z3-solver==5.5.0.0")
    assert "no usable wheels" in wheels_for("aarch64-manylinux_2_28", "3.11", tmp_path / "lock.txt").stderr


@pytest.mark.installs
def test_the_solver_for_arm_servers_needs_no_newer_glibc_than_they_have(tmp_path):
    """A wheel's name is only a claim. The library inside it says which glibc it needs."""
    command = [find_uv_bin(), "pip", "install", "--no-deps", "--only-binary", ":all:", "--target", tmp_path]
    machine = ["--python", sys.executable, "--python-platform", "aarch64-manylinux_2_28"]
    subprocess.run([*command, *machine, "--constraint", ROOT / "requirements.lock", "z3-solver"], check=True)
    needed = re.findall(rb"GLIBC_2\.(\d+)", (tmp_path / "z3/lib/libz3.so").read_bytes())
    assert max(map(int, needed)) <= 28


@pytest.mark.parametrize(
    ("missing", "command"),
    [
        (["onnx"], '"/my env/python" -m pip install onnx'),
        (["onnx", "pip"], 'uv pip install --python "/my env/python" onnx'),
    ],
)
def test_a_missing_extra_gets_the_command_that_installs_it(cli, tmp_path, monkeypatch, missing, command):
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name in missing else name)
    monkeypatch.setattr(sys, "executable", "/my env/python")
    (tmp_path / "model.onnx").write_bytes(b"\x08\x0a")
    status, _, err = cli("infer", tmp_path / "model.onnx")
    assert (status, "model.onnx: " in err, err.endswith(f"Install it with: {command}\n")) == (2, True, True)
