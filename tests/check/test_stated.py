"""Preconditions that the author states: their language, their comments, and the recorded calls."""

import json
import re
from dataclasses import replace

import pytest

import tilescope
from blocks import BLOCK, alarms, kernel, load, store
from checked_sources import graph_with_source
from graphs import run_of, tile
from tilescope.checks.solving.decide import Judge
from tilescope.checks.stating import stated_kernel
from tilescope.graph.record import Argument, Call, Line, Parameter, Record
from tilescope.kernel.preconditions.stated import writer_of
from tilescope.symbolic import parse

SEQUENCES = [
    {"index": "s", "end": "starts.shape[0] - 1"},
    {"index": "p", "end": "(starts[s + 1] - starts[s] + 15) / 16"},
]
SOURCE = """\
BLOCK = 16

{above}
def kernel(x, y):
    height, width = x.shape
    {inside}
    rows = view(x)
    y.assemble(rows)

def other(x):
    # tilescope: requires nonsense
    pass
"""


def packed(*calls):
    """Each call gives the elements of `starts`, or only their number where they were not recorded."""
    view = load("min(starts[s + 1] - starts[s] - 16*p, 16)", offset="16*table[s, p]")
    run = run_of({"x": tile(["rows", 8]), "v": BLOCK}, [view], loops=SEQUENCES)
    parameters = Parameter("starts", "INT32", (None,)), Parameter("table", "INT32", (None, 2))
    table = Argument((2, 2), "INT32", (0, 1, 2, 7))
    starts = [Argument((len(n),), "INT32", n) if isinstance(n, tuple) else Argument((n,), "INT32") for n in calls]
    made = tuple(Call(Line("test.py", line), (given, table)) for line, given in enumerate(starts, 1))
    return replace(run, read_record=lambda: Record(kernel="packed", parameters=parameters, calls=made))


def follows(stated, claim):
    found = stated_kernel(packed(), [stated])[0]
    denied = parse(f"s < starts.shape[0] - 1 and s < table.shape[0] and p < 2 and not ({claim})")
    return Judge(found).can_hold(None, denied, *found.facts, *found.facts_about([denied])) is False


@pytest.mark.parametrize(
    ("stated", "implied", "not_implied"),
    [
        ("all(starts <= 128)", "starts[s] + starts[s + 1] + starts[1] <= 384", "starts[s] <= 127"),
        ("starts[k] <= rows", "starts[s + 1] <= rows", "starts[s + 1] < rows"),
        ("all(0 <= table < rows // 16)", "16*table[s, p] + 16 <= rows", "table[s, p] > 0"),
        ("(starts % 16 == 0).all()", "(starts[s + 1] - starts[s]) % 16 == 0", "starts[s] % 32 == 0"),
        ("all(n in (0, 16) for n in starts)", "starts[s] <= 16", "starts[s] == 0"),
        ("all(starts[k] <= starts[k + 1])", "starts[s] <= starts[s + 1]", "starts[s] < starts[s + 1]"),
        ("all(starts[1:] > starts[:-1])", "starts[s] < starts[s + 1]", "starts[s] + 1 < starts[s + 1]"),
        ("starts[k - 1] <= starts[k]; starts[-1] == rows", "starts[s] <= rows", "starts[s] == rows"),
        ("starts[k] < starts[k + 1] and starts[0] == 0", "starts[s + 1] > 0", "starts[s] > 0"),
        ("all(starts[k] > 0 for k in range(1, len(starts)))", "starts[s + 1] > 0", "starts[s] > 0"),
        ("all(table[:, 0] == 3)", "p > 0 or table[s, p] == 3", "table[s, p] == 3"),
        ("starts[s + 1] <= 64", "s == 0 or starts[s] <= 64", "starts[s] <= 64"),
        ("rows == 1 or all(starts < 4)", "rows == 1 or starts[s] < 4", "starts[s] < 4"),
        ("table.shape[0] * table.shape[-1] == x.shape[1]", "table.shape[0] == 4", "table.shape[0] == 2"),
        ("＃ tilescope： requires rows％16＝＝0", "rows >= 16", "rows >= 17"),
    ],
)
def test_a_statement_gives_what_follows_from_it_and_no_more(stated, implied, not_implied):
    assert (follows(stated, implied), follows(stated, not_implied)) == (True, False)


def test_ascending_offsets_say_nothing_of_an_element_past_the_end():
    found = stated_kernel(packed(), ["starts[k] < starts[k + 1]; starts[-1] == rows; all(starts <= rows)"])[0]
    assert Judge(found).can_hold(None, parse("s == starts.shape[0] - 1"))


@pytest.mark.parametrize(
    "text",
    [
        "all(starts <= 128)", "all(starts[k] <= starts[k + 1])", "all(0 <= table < rows // 16)",
        "all(table[k, 0] == k)", "rows % 16 == 0 or rows < 4 and table.shape[0] != 1",
        "(rows > 3) and all(starts >= 0)",
    ],
)  # fmt: skip
def test_a_claim_is_written_as_it_is_read(text):
    found = stated_kernel(packed(), [text])[0]
    assert writer_of(found)(tilescope.symbolic.all_of(*c) if len(c := found.stated[0].claims) > 1 else c[0]) == text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("all(strats <= 4)", "Did you mean starts?"),
        ("Rows > 1", "Did you mean rows?"),
        ("starts[rowz] > 1", "Did you mean rows?"),
        ("starts <= 4", r"write as in all\(starts <= 128\)"),
        ("max(starts) <= 4", "max cannot be applied to a tensor"),
        ("not all(starts > 4)", "only with `and` and `or`"),
        ("table.shape[2] == 1", "table has no axis 2. Its rank is 2"),
        ("table[0, 0, 0] == 1", "table has no axis 2"),
        ("x.shape == 1", r"Write x.shape\[0\]"),
        ("all(starts[::2] > 0)", "cannot have a step"),
        ("all(k < rows for k in range(4))", "must speak of the elements"),
        ("lcm(rows, 2) == 1", "do not have lcm"),
        ("table.shape[1] == 3", "is never true"),
        ("rows > 2; all(starts < 3); all(starts > 4)", r"4\) contradicts all\(starts < 3\)\.$"),
    ],
)
def test_a_wrong_assumption_is_explained(text, said):
    with pytest.raises(tilescope.InputError, match=said):
        stated_kernel(packed(), [text])


def checked(folder, above="", inside=""):
    return tilescope.check(tilescope.load(graph_with_source(folder, SOURCE.format(above=above, inside=inside))))


@pytest.mark.parametrize(
    ("where", "comment", "line"),
    [
        ("above", "# tilescope: requires x.shape[0] % BLOCK == 0", 3),
        ("inside", "# tilescope: requires height % (2 * width) == 0  # The caller pads.", 6),
        ("inside", "half = BLOCK // 2  #Tilescope:Requires: height % (half * 2) == 0", 6),
    ],
)
def test_a_comment_is_read_from_the_source_beside_a_graph(tmp_path, where, comment, line):
    findings = checked(tmp_path, **{where: comment})
    assert (findings.verdict, [each.source.line for each in findings.stated]) == ("passed", [line])
    assert list(map(str, stated_kernel(tilescope.load(tmp_path / "graph.json"))[0].facts)) == ["n % 16 == 0"]


@pytest.mark.parametrize(
    ("comment", "said"),
    [
        ("# tilescope: requires hieght % 16 == 0", "Did you mean height?"),
        ("# tilescope: require height % 16 == 0", "Did you mean requires?"),
        ("# tilescope: requires height % 16", "is a number, and no condition"),
        ("# tilescope: requires height % 16 = 0", "cannot read"),
        ("# tilescope: requires", "states nothing"),
        ("# tilescope: requires width == 4", "is never true"),
        ("# tilescope: requires i > 0", "is never true"),
        ("# tilescope: requires height < 8", "contradicts height > 8 at kernel.py:3"),
        ("height = height // 2  # tilescope: requires height > 1", "the value of height is not known"),
    ],
)
def test_a_wrong_comment_is_an_error_at_its_line(tmp_path, comment, said):
    findings = checked(
        tmp_path, "# tilescope: requires " + ("x.shape[0] > 8" if "//" in comment else "height > 8"), comment
    )
    assert [(each.code, each.source.line) for each in findings] == [("bad-precondition", 6)]
    assert said in f"{findings[0].message} {findings[0].fix}"
    assert (findings.verdict, len(findings.stated)) == ("failed", 1)


def test_a_comment_outside_all_functions_is_not_passed_over(tmp_path):
    (finding,) = checked(tmp_path, "# tilescope: requires x.shape[0] > 1\nOTHER = 1")
    assert str(finding.message) == "the comment belongs to no function"


def test_a_stated_precondition_settles_a_fault():
    run = kernel(load("16"), store("v"))
    assert (alarms(run) != [], alarms(run, assume=["len(x) % 16 == 0"])) == (True, [])


@pytest.mark.parametrize(
    ("stated", "counts", "values"),
    [
        ("all(starts <= 40)", (2, 0, 1), None),
        ("starts.shape[0] == 3", (3, 0, 0), None),
        ("all(starts % 8 == 0)", (1, 1, 1), "test.py:2 breaks the precondition all(starts % 8 == 0): starts[1] = 30"),
        ("starts[k] <= starts[k + 1]", (1, 1, 1), ": starts[1] = 30, starts[2] = 20"),
        ("starts[s + 1] - starts[s] - 16*p >= 16", (1, 1, 1), ": s = 0, p = 1, starts[1] = 30, starts[0] = 0"),
        ("all(table < 7)", (0, 3, 0), "test.py:1 breaks the precondition all(table < 7): table[1, 1] = 7"),
        ("starts[-1] >= 20 or starts[7] > 0", (2, 0, 1), None),
        ("starts[0] == 0 or 8 % starts[0] == 0", (2, 0, 1), None),
    ],
)
def test_recorded_calls_are_compared_as_far_as_they_were_recorded(stated, counts, values):
    findings = tilescope.check(packed((0, 16, 32), (0, 30, 20), 3), assume=[stated])
    broken = [
        str(each.message) for each in findings if each.code == "broken-precondition" and stated in str(each.message)
    ]
    assert findings.stated == ((stated, None, *counts),)
    assert [message.endswith(values) for message in broken] == [True] * bool(values)


def test_both_kinds_are_printed_as_one_list(cli, tmp_path):
    graph = graph_with_source(tmp_path, SOURCE.format(above="# tilescope: requires height >= 16", inside=""))
    described = json.loads(graph.read_text())
    described["tensors"]["y"] = tile(["m", 8])
    graph.write_text(json.dumps(described))
    asked = ("check", graph, "--assume", "n < 999")
    title, commented, assumed, inferred, end = cli(*asked)[1].splitlines()[:5]
    assert (title, end) == ("preconditions:", "")
    assert re.fullmatch(r"  requires height >= 16 +\(stated at kernel.py:3\)", commented)
    assert re.fullmatch(r"  requires n < 999 +\(assumed\)", assumed)
    assert re.fullmatch(r"  needs m >= .* \(inferred from kernel.py:8\)", inferred)
    assert cli(*asked, "--format", "github")[1].count("::notice") == 2
    stated = json.loads(cli(*asked, "--format", "json")[1])["stated"]
    assert stated == json.loads(cli(*asked, "--format", "sarif")[1])["runs"][0]["properties"]["stated"]
    assert stated[1] == {"text": "n < 999", "source": None, "calls": {"met": 0, "broken": 0, "unchecked": 0}}


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-8", "\r")], ids=["BOM", "CRLF", "CR"]
)
def test_a_source_is_read_as_people_save_it(tmp_path, encoding, newline):
    text = SOURCE.format(above="# tilescope：requires height ≥ 16　# 至少一块", inside="")
    graph = graph_with_source(tmp_path, text)
    (tmp_path / "kernel.py").write_text(text, encoding, newline=newline)
    assert list(map(str, stated_kernel(tilescope.load(graph))[0].facts)) == ["n >= 16"]
