"""pyproject.toml, the lock and the code agree on what is needed."""

import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tilescope import extras

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LISTED = [text for texts in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()) for text in texts]
DIRECT = [Requirement(text) for text in LISTED if not text.startswith("tilescope[")]


def test_each_dependency_has_a_lower_bound():
    assert [str(one) for one in DIRECT if not any(part.operator == ">=" for part in one.specifier)] == []


def test_the_lock_is_up_to_date_and_names_nothing_but_versions():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    versions = [(pin.name, part.version) for pin in pins for part in pin.specifier if part.operator == "=="]
    assert len(versions) == len(pins)
    for wanted in DIRECT:
        locked = [version for name, version in versions if name == canonicalize_name(wanted.name)]
        assert locked and all(version in wanted.specifier for version in locked), f"{wanted}: run `make lock`"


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
