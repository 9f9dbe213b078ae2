"""The three classes: what varies freely, what any caller expects, and what the author must state."""

import itertools

import pytest

import tilescope
from blocks import BLOCK, BLOCKS, TAIL, alarms, kernel, load, notes, store
from graphs import op, run_of, tile
from tilescope.checks.expectations import vetting
from tilescope.checks.solving import questions
from tilescope.checks.solving.products import Products
from tilescope.graph.model import SourceLine
from tilescope.kernel.site import Site
from tilescope.symbolic import Evaluator, Simplifier, name_of, parse, simplify
from tilescope.symbolic.solve import UndecidedError

ROW = tile([1, 8], dtype="FP32")


def by_sequence(row="b*(n / lengths.shape[0]) + t", written=None):
    """Each of the sequences has the same number of rows."""
    loops = [{"index": "b", "end": "lengths.shape[0]"}, {"index": "t", "end": "n / lengths.shape[0]"}]
    return kernel(load(1, offset=row), store("v", written or row), loops=loops, y="m", v=ROW)


def test_a_size_that_must_divide_another_is_a_warning_with_the_line_to_add():
    (warning,) = [each for each in tilescope.check(by_sequence()) if each.severity != "note"]
    assert warning.code == "unstated-precondition"
    assert str(warning.fix).endswith("# tilescope: requires n % lengths.shape[0] == 0")
    assert warning.witness == {"n": 3, "lengths.shape[0]": 2}


def test_products_of_sizes_are_decided():
    found = tilescope.check(by_sequence(), assume=["n % lengths.shape[0] == 0"])
    assert (found.verdict, [str(each.message) for each in found]) == ("passed", ["needs m >= n"])


def test_a_fault_is_not_hidden_behind_a_precondition_that_is_not_stated():
    found = dict(alarms(by_sequence(written="2*b*(n / lengths.shape[0]) + t")))
    assert found["output-gap"] == {"n": 2, "lengths.shape[0]": 2}
    assert "unstated-precondition" in found


def test_a_count_that_is_rounded_down_does_not_hide_a_stuck_offset():
    run = kernel(load(), store("v", 0), loops=[{"index": "i", "end": "n / 16"}])
    assert [witness for code, witness in alarms(run) if code == "output-gap"] == [{"n": 1}, {"n": 32}]


def test_two_tensors_that_one_line_overruns_are_two_findings(monkeypatch):
    views = [load(16), load(16, source="z", target="w")]
    monkeypatch.setattr(Site, "line", lambda *_: (SourceLine("kernel.py", 7), True))
    found = tilescope.check(
        run_of({"x": tile(["n", 8]), "z": tile(["n", 8]), "v": BLOCK, "w": BLOCK}, views, loops=BLOCKS)
    )
    assert sorted(each.message.arguments["name"] for each in found if each.code == "read-outside") == ["x", "z"]


def test_two_inputs_that_clamp_themselves_are_expected_to_be_as_large():
    views = [op("VIEW", name, f"{name}_block", offset=["16*i", 0]) for name in ("x", "z")]
    run = kernel(*views, op("ADD", "x_block z_block", "r"), store("r"), z=tile(["k", 8]), x_block=BLOCK, z_block=BLOCK)
    assert (alarms(run), notes(run)) == ([], ["needs k == n"])


def test_a_static_output_limits_a_size():
    run = kernel(load(), store("v"), y=64)
    assert (alarms(run), notes(run)) == ([], ["needs n <= 64"])


def test_a_precondition_that_lets_a_loop_run_only_once_is_none():
    assert ("write-outside", {"n": 17, "i": 1}) in alarms(kernel(load(), store("v"), y=16))


@pytest.mark.parametrize("rows", [16, 32, 64])
def test_an_example_admits_only_the_preconditions_that_the_solver_would(monkeypatch, rows):
    def outcome():
        run = kernel(load(TAIL, source="cache", offset="16*table[i]"), store("v"), cache=tile(["rows", 8]), y=rows)
        return alarms(run), notes(run)

    by_solver = outcome()
    monkeypatch.setattr(vetting, "_MANY_INSTANCES", 0)
    assert outcome() == by_solver
    assert (f"needs n <= {rows}" in by_solver[1]) is (rows > 16)


def test_an_index_from_a_table_lies_in_its_tensor():
    run = kernel(load(TAIL, source="cache", offset="16*table[i]"), store("v"), cache=tile(["rows", 8]))
    assert alarms(run) == []
    assert set(notes(run)) == {
        "needs table.shape[0] >= (n + 15) // 16", "needs rows >= 16*table[i] + 16", "needs table[i] >= 0",
    }  # fmt: skip


def test_rows_that_a_short_length_leaves_unwritten_are_no_gap_but_a_hole_in_one_sequence_is():
    def padded(offset):
        loops = [{"index": "s", "end": "lengths.shape[0]"}, {"index": "p", "end": "(lengths[s] + 15) / 16"}]
        read = load("min(lengths[s] - 16*p, 16)", offset="16*table[s, p]")
        return kernel(read, store("v", offset), loops=loops, y="m", x=tile(["rows", 8]))

    assert alarms(padded("starts[s] + 16*p")) == []
    assert [(code, witness["lengths[s]"]) for code, witness in alarms(padded("starts[s] + 32*p"))] == [
        ("output-gap", 17)
    ]


def giving_up(monkeypatch, unless_fixed):
    """The solver has no answer while a size is free or, without `unless_fixed`, at all."""
    example, fixed = questions.Question.example, []
    at = questions.Question.at

    def remembered(self, values):
        fixed.append(at(self, values))
        return fixed[-1]

    def attempt(self, given, **options):
        if unless_fixed and self in fixed:
            return example(self, given, **options)
        raise UndecidedError

    monkeypatch.setattr(questions.Question, "at", remembered)
    monkeypatch.setattr(questions.Question, "example", attempt)
    monkeypatch.setattr(questions.Question, "may_hold", lambda *_: True)


@pytest.mark.parametrize("unless_fixed", [True, False], ids=["asked again", "executed"])
def test_where_the_solver_gives_up_a_fault_is_found_at_boundary_sizes(monkeypatch, unless_fixed):
    giving_up(monkeypatch, unless_fixed)
    assert ("read-outside", {"n": 33, "i": 2}) in alarms(kernel(load("min(n, 16)"), store("v")))


@pytest.mark.parametrize("unless_fixed", [True, False], ids=["asked again", "executed"])
def test_a_correct_kernel_then_stays_undecided_and_names_the_sizes(monkeypatch, unless_fixed):
    giving_up(monkeypatch, unless_fixed)
    found = tilescope.check(kernel(load(), store("v")))
    assert found.verdict == "undecided"
    assert any("These sizes have no fault: n = 1; n = 2; n = 3; n = 32; n = 33" in str(each.message) for each in found)


@pytest.mark.parametrize("text", ["a*b + (a + 1)*b", "a / b * b + a % b", "(a / 4)*b + a*b", "c / (2*b) * b + c / b"])
def test_the_lemmas_about_products_are_true(text):
    products, term = Products(Simplifier()), parse(text)
    (linear, *lemmas), names = products.with_lemmas([term])
    assert names
    for a, b, c in itertools.product(range(9), range(1, 7), (0, 5, 24)):
        values = {"a": a, "b": b, "c": c}
        for name, (kind, left, right) in products._meanings.items():
            x, y = Evaluator(values)(left), Evaluator(values)(right)
            values[name_of(name)] = x * y if kind == "*" else x // y
        value = Evaluator(values)
        assert value(linear) == value(term) and all(map(value, lemmas))


@pytest.mark.parametrize("n", range(-20, 21, 3))
def test_what_an_unrolled_loop_leaves_is_simplified(n):
    end = parse("8*(k[0] / 8) + 4*((k[0] - 8*(k[0] / 8)) / 4)")
    assert str(simplify(end)) == "4*(k[0] / 4)"
    assert Evaluator({"k[0]": n})(simplify(end)) == Evaluator({"k[0]": n})(end)


def test_a_kernel_whose_writes_are_all_in_an_empty_loop_does_not_pass():
    run = kernel(load(), store("v"), loops=[*BLOCKS, {"index": "head", "end": "1 - 1"}], y="m")
    assert ("no-output", {}) in alarms(run)


@pytest.mark.parametrize(("indices", "found"), [(TAIL, []), (16, [("operands-disagree", {"n": 1, "i": 0})])])
def test_a_scatter_of_rows_has_a_row_for_each_valid_index(indices, found):
    tensors = {"x": tile(["n", 8]), "v": BLOCK, "at": tile([16, 1]), "cache": tile([64, 8])}
    steps = [load(), op("VEC_DUP", "", "at", valid_shape=[indices, 1]), op("INDEX_OUTCAST", "v at cache", "out")]
    assert alarms(run_of(tensors, steps, loops=BLOCKS)) == found
