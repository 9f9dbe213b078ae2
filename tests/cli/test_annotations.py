"""`--format sarif` and `--format github`."""

import json
import os
from dataclasses import replace
from pathlib import Path, PurePath

import jsonschema
import pytest

import tilescope
from checked_sources import DEAD, graph_with_source
from graphs import SAMPLES
from tilescope.diagnostics import Message
from tilescope.render.annotations import as_github


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    (folder := tmp_path / "算子 a,b").mkdir()
    return folder


@pytest.fixture
def sarif(cli):
    return lambda path: json.loads(cli("check", path, "--format", "sarif")[1])


def location(log):
    return log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]


def test_a_result_has_its_rule_line_and_witness(cli):
    status, output, _ = cli("check", SAMPLES / "lost_tail.tar.xz", "--format", "sarif")
    (run,) = (log := json.loads(output))["runs"]
    result = run["results"][0]
    assert (status, log["version"], run["properties"]["verdict"]) == (1, "2.1.0", "failed")
    assert (result["ruleId"], result["level"]) == ("padding-leak", "error")
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "padding-leak"
    assert "counterexample: x.shape[0] = 1" in result["message"]["text"]
    uri = (SAMPLES / "kernels.py").as_uri()
    assert location(log) == {"artifactLocation": {"uri": uri}, "region": {"startLine": 77}}


def test_a_file_in_the_checkout_has_a_relative_uri(sarif, checkout):
    found = location(sarif(graph_with_source(checkout, DEAD)))["artifactLocation"]
    assert found == {"uri": "%E7%AE%97%E5%AD%90%20a%2Cb/kernel.py", "uriBaseId": "SRCROOT"}


def test_a_source_that_is_not_at_hand_keeps_its_recorded_path(sarif, checkout):
    graph = graph_with_source(checkout, DEAD, "C:\\my work\\kernel.py")
    (checkout / "kernel.py").unlink()
    assert location(sarif(graph))["artifactLocation"] == {"uri": "file:///C:/my%20work/kernel.py"}


def test_a_fingerprint_survives_a_moved_line(sarif, checkout):
    logs = [sarif(graph_with_source(checkout, text)) for text in (DEAD, "\n" + DEAD, DEAD.replace("dead", "other"))]
    first, moved, other = (log["runs"][0]["results"][0]["partialFingerprints"] for log in logs)
    assert first == moved != other


@pytest.mark.parametrize("sample", ["lost_tail.tar.xz", "no_rule.json", "tail_tile.json", "stale_shape.json", None])
def test_the_official_schema_accepts_it(sarif, checkout, sample):
    if not (path := os.environ.get("SARIF_SCHEMA")):
        pytest.skip("SARIF_SCHEMA does not name a copy of sarif-schema-2.1.0.json")
    log = sarif(SAMPLES / sample if sample else graph_with_source(checkout, DEAD))
    jsonschema.validate(log, json.loads(Path(path).read_bytes()), format_checker=jsonschema.FormatChecker())


def test_github_gets_a_path_in_its_workspace(cli, checkout, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(checkout.parent))
    monkeypatch.chdir(checkout)
    status, output, _ = cli("check", graph_with_source(checkout, DEAD), "--format", "github", "--strict")
    finding, verdict = output.splitlines()
    assert status == 1
    assert finding.startswith("::warning file=算子 a%2Cb/kernel.py,line=3,title=Tilescope unused-result::")
    assert verdict.startswith("::notice title=Tilescope verdict::0 errors, 1 warning, 0 notes%0Afailed: ")


def test_github_is_warned_of_an_undecided_verdict(cli):
    output = cli("check", SAMPLES / "no_rule.json", "--format", "github")[1]
    assert output.splitlines()[-1].startswith("::warning title=Tilescope verdict::")


def test_no_text_becomes_a_command_of_its_own(checkout):
    findings = tilescope.check(tilescope.load(graph_with_source(checkout, DEAD)))
    findings[0] = replace(findings[0], message=Message("n %0A 2\r\n::error::x"), fix=Message("a: b, c"))
    first, _ = as_github(findings, lambda _: (PurePath("a::b,50%.py"), None)).splitlines()
    assert first.startswith("::warning file=a%3A%3Ab%2C50%25.py,title=Tilescope unused-result::n %250A 2")
    assert first.endswith("::error::x%0Afix: a: b, c")
