"""`# tilescope: ignore[CODE]` in a kernel's source."""

import json

import pytest

import tilescope
from checked_sources import DEAD, graph_with_source, left_out
from tilescope.checks.ignores import sharing_ignores
from tilescope.formats.runs import open_path


def check(folder, text, **choices):
    return tilescope.check(tilescope.load(graph_with_source(folder, text)).choose(**choices))


def found(findings):
    return [(finding.code, finding.source.line) for finding in findings]


def with_comment(comment, after="dead = exp(rows)"):
    return DEAD.replace(after, f"{after}  {comment}")


@pytest.mark.parametrize(
    "comment",
    [
        "# tilescope: ignore[unused-result]",
        "#tilescope:ignore[ Unused_Result ] kept for the next release",
        "# noqa: F841  # tilescope: ignore[unused-result]",
        "# tilescope： ignore【unused-result】 调试用",
    ],
)
def test_a_comment_hides_its_finding_and_is_counted(tmp_path, comment):
    assert found(check(tmp_path, DEAD)) == [("unused-result", 3)]
    findings = check(tmp_path, with_comment(comment))
    assert (findings, findings.verdict, left_out(findings)["ignored-findings"]) == ([], "passed", 1)


def test_a_comment_covers_its_whole_statement(tmp_path):
    assert check(tmp_path, DEAD.replace("exp(rows)", "exp(\n rows,\n )  # tilescope: ignore[unused-result]")) == []


def test_a_string_is_no_comment(tmp_path):
    text = DEAD.replace("exp(rows)", 'exp(rows, "# tilescope: ignore[unused-result]")')
    assert found(check(tmp_path, text)) == [("unused-result", 3)]


@pytest.mark.parametrize(
    ("comment", "said"),
    [
        ("# tilescope: ignore", "names no code"),
        ("# tilescope: ignore[]", "names no code"),
        ("# tilescope: ignore[unused-result", "names no code"),
        ("# tilescope: ignore[unused-reslut]", "Did you mean unused-result?"),
        ("# tilescope: ignore[read-outside]", "this line has no such finding"),
        ("# tilescope: ignore[undecided]", "cannot be ignored"),
    ],
)
def test_a_wrong_comment_hides_nothing_and_is_a_warning(tmp_path, comment, said):
    findings = check(tmp_path, with_comment(comment))
    assert found(findings) == [("unused-result", 3), ("unused-ignore", 3)]
    assert said in f"{findings[1].message} {findings[1].fix}"


def test_each_code_of_a_comment_must_be_used(tmp_path):
    assert found(check(tmp_path, with_comment("# tilescope: ignore[unused-result, cycle]"))) == [("unused-ignore", 3)]
    assert check(tmp_path, with_comment("# tilescope: ignore[unused-result, cycle, unused-ignore]")) == []


def test_only_another_kernels_comments_are_not_judged(tmp_path):
    comment = "# tilescope: ignore[unused-result]\n"
    text = f"{DEAD}    {comment}@jit  {comment}def other():\n    pass  {comment}{comment}"
    assert found(check(tmp_path, text)) == [("unused-result", 3), ("unused-ignore", 5), ("unused-ignore", 9)]


def test_what_was_not_checked_stays_and_no_comment_is_called_unused(tmp_path):
    text = with_comment("# tilescope: ignore[read-outside]").replace("assemble(rows)", "assemble(mystery(dead))")
    findings = check(tmp_path, text.replace("(dead))", "(dead))  # tilescope: ignore[no-rule, unused-ignore]"))
    assert (findings.verdict, {finding.code for finding in findings}) == ("undecided", {"no-rule", "undecided"})


def test_a_comment_that_one_kernel_needs_is_not_unused_in_another(tmp_path):
    text = with_comment("# tilescope: ignore[unused-result]")
    both = {"dead": check(tmp_path, text), "alive": check(tmp_path, text.replace("assemble(rows)", "assemble(dead)"))}
    assert found(both["alive"]) == [("unused-ignore", 3)]
    assert sharing_ignores(both) == {"dead": [], "alive": []}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_the_command_reads_a_file_as_saved_and_never_runs_it(cli, tmp_path, encoding):
    header = "# coding: gbk\n" if encoding == "gbk" else ""
    text = header + "raise SystemExit(9)\n" + with_comment("# tilescope: ignore[unused-result] 调试") + "x = (\n"
    graph = graph_with_source(tmp_path, text)
    (tmp_path / "kernel.py").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    status, output, _ = cli("check", graph, "--strict", "--format", "json")
    assert (status, json.loads(output)["findings"]) == (0, [])


def test_a_source_outside_the_root_is_not_read(tmp_path):
    (root := tmp_path / "root").mkdir()
    graph = graph_with_source(tmp_path, with_comment("# tilescope: ignore[unused-result]"), tmp_path / "kernel.py")
    graph = graph.rename(root / graph.name)
    for within, verdict in ((root, "failed"), (tmp_path, "passed")):
        (run,) = open_path(graph, within=within).values()
        assert tilescope.check(run).verdict == verdict
