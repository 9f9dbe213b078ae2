"""The diff of a mend, in each format."""

import json
import shutil
import sys

import pytest

import tilescope
from graphs import SAMPLES

LOST_TAIL = SAMPLES / "lost_tail.tar.xz"
BEFORE = "rows = pypto.reshape(block * -1.0, [8, 64])"
AFTER = "rows = pypto.reshape(block * -1.0, [8, 64], valid_shape=[(height - 8 * i).min(8), 64])"
INDENT = " " * 8


@pytest.fixture
def mend_with(tmp_path):
    """Checks a copy of the sample, with these bytes as the source beside it."""

    def check(source):
        if source is not None:
            (tmp_path / "kernels.py").write_bytes(source)
        (finding, *_) = tilescope.check(tilescope.load(shutil.copy(LOST_TAIL, tmp_path)))
        assert finding.code == "padding-leak"
        return finding.mend

    return check


def test_the_text_has_the_diff(cli):
    assert f"@@ kernels.py:77 @@\n       -{BEFORE}\n       +{AFTER}\n" in cli("check", LOST_TAIL)[1]


def test_the_json_has_the_whole_lines(cli):
    mend = json.loads(cli("check", LOST_TAIL, "--format", "json")[1])["findings"][0]["mend"]
    (change,) = mend["changes"]
    assert (mend["passes"], change["line"], change["before"], change["after"]) == (
        True,
        77,
        INDENT + BEFORE,
        INDENT + AFTER,
    )


def test_sarif_has_a_fix(cli):
    (fix,) = json.loads(cli("check", LOST_TAIL, "--format", "sarif")[1])["runs"][0]["results"][0]["fixes"]
    (change,) = fix["artifactChanges"]
    assert change["artifactLocation"]["uri"].endswith("sample_graphs/kernels.py")
    assert change["replacements"] == [{"deletedRegion": {"startLine": 77}, "insertedContent": {"text": INDENT + AFTER}}]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").encode(),
        lambda text: text.replace("block", "数据块").encode(),
    ],
    ids=["a BOM and CRLF", "tabs", "Chinese names"],
)
def test_a_source_as_people_save_it(mend_with, save):
    (change,) = mend_with(save((SAMPLES / "kernels.py").read_text("utf-8"))).changes
    assert change.after.strip().replace("数据块", "block") == AFTER


@pytest.mark.parametrize(
    "source",
    [None, b"", b"def (", b"\xff\x00", b"x = 1\n" * 100, b"x = " + b"1 + " * 5000 + b"1\n" * 100],
    ids=range(6),
)
def test_a_source_that_is_not_the_kernels_gives_no_mend(mend_with, source):
    assert mend_with(source) is None


def test_a_correct_kernel_loads_no_search(monkeypatch):
    monkeypatch.setitem(sys.modules, "tilescope.mends.search", None)
    assert tilescope.check(tilescope.load(SAMPLES / "kept_tail.tar.xz")).verdict == "passed"
    with pytest.raises(ImportError):
        tilescope.check(tilescope.load(LOST_TAIL))


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr("tilescope.mends.search._CHECKS_PER_FINDING", 0)
    findings = tilescope.check(tilescope.load(LOST_TAIL))
    assert findings[0].mend is None and ("untried-mends", 1) in [each[:2] for each in findings.checked.left_out]
