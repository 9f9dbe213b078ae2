import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.explain.why import Trace
from tilescope.formats.samples import samples
from tilescope.inference.registry import rule, temporary_rules
from tilescope.render.why import step_text
from tilescope.symbolic import Evaluator, substitute


def explained(run, tensor, axis, **values):
    trace = Trace(tilescope.infer(run))
    return [step_text(trace.result, step, {}, Evaluator(values)) for step in trace.chain(tensor, axis)]


def equations(steps):
    return [" = ".join([step.subject, *step.equals]) for step in steps]


def test_the_chain_runs_from_the_input_with_formulas_and_numbers():
    steps = explained(tilescope.load(SAMPLES / "tail_tile.json"), "sums", 0, n=38, i=2)
    assert [step.title for step in steps] == ["input", "VIEW 0", "EXP 1", "ROWSUM_SINGLE 2"]
    assert equations(steps)[0] == "x.valid[0] = n = 38"
    assert steps[1].equals[0] == "clamp(x.valid[0] - 16*i, 0, 16)"
    assert steps[1].equals[-2:] == ["clamp(38 - 16*2, 0, 16)", "6"]
    assert equations(steps)[3] == "sums.valid[0] = powers.valid[0] = min(n - 16*i, 16) = 6"


def test_a_reduced_axis_depends_on_nothing():
    steps = explained(tilescope.load(SAMPLES / "tail_tile.json"), "sums", 1)
    assert (equations(steps), steps[0].remark) == (["sums.valid[1] = 1"], "it follows no input's valid shape")


def test_only_the_operand_that_decides_is_followed():
    run = run_of({"a": tile([16, 8]), "b": tile([16, 8], "n; 8")}, [op("ADD", "a b", "c")])
    assert equations(explained(run, "c", 0, n=3)) == ["b.valid[0] = n = 3", "c.valid[0] = b.valid[0] = n = 3"]


def test_a_users_own_rules_are_explained():
    with temporary_rules():
        rule("PAIRS")(lambda op: (op.valid(0)[1] * op.valid(1)[0] + 1,))
        rule("SQUARE")(lambda op: (op.valid(0)[0].constant ** 2,))
        tensors = {"a": tile([4, 8], "4; n"), "b": tile([8], "3"), "c": tile([99]), "d": tile([99])}
        run = run_of(tensors, [op("PAIRS", "a b", "c"), op("SQUARE", "b", "d")])
        *inputs, product = explained(run, "c", 0, n=5)
        assert (equations(inputs), product.equals[-1]) == (["a.valid[1] = n = 5", "b.valid[0] = 3"], "16")
        assert product.equals[0] in ("a.valid[1]*b.valid[0] + 1", "b.valid[0]*a.valid[1] + 1")
        source, square = explained(run, "d", 0)
        assert (source.subject, square.equals, square.remark) == (
            "b.valid[0]",
            ["9"],
            "the rule also works on b.valid[0]",
        )


def test_a_missing_rule_and_a_cycle_end_the_chain_with_the_reason():
    run = run_of({"a": tile([4], "n"), "b": tile([4])}, [op("MYSTERY", "a", "b"), op("EXP", "b", "c")])
    assert [step.remark for step in explained(run, "c", 0)] == ["the opcode has no rule", ""]
    cycle = run_of({"a": tile([4]), "b": tile([4])}, [op("EXP", "a", "b"), op("EXP", "b", "a")])
    assert sorted(step.title for step in explained(cycle, "b", 0)) == ["EXP 0", "EXP 1"]


def test_long_chains_and_many_writers():
    count = 1500
    chain = run_of({"t0": tile([4], "n")}, [op("EXP", f"t{k}", f"t{k + 1}") for k in range(count)])
    assert len(Trace(tilescope.infer(chain)).chain(f"t{count}", 0)) == count + 1
    writes = [op("ASSEMBLE", "a", "b", offset=[4 * k]) for k in range(count)]
    trace = Trace(tilescope.infer(run_of({"a": tile([4], "3"), "b": tile([4 * count])}, writes)))
    steps = trace.chain("b", 0)
    assert [step.operation.id for step in steps[1:]] == list(range(count))
    last = step_text(trace.result, steps[-1], {}, Evaluator({}))
    assert "b.valid[0] so far" in last.equals[0] and last.equals[-1] == str(4 * count - 1)


@pytest.mark.parametrize("sample", [s for s in samples() if "wide" not in s.file], ids=lambda sample: sample.file)
def test_every_formula_of_a_sample_gives_the_derived_size(sample):
    trace = Trace(tilescope.infer(tilescope.load(sample.path)))
    same = trace.result.simplify.same
    for tensor, found in trace.result.shapes.items():
        for axis, size in enumerate(found.valid or ()):
            assert size.has_unknown or same(trace.chain(tensor, axis)[-1].size, size)
    steps = [step for operation in trace.result.order for step in trace.steps_of(operation)]
    assert steps
    for step in steps:
        assert same(substitute(step.term, {marker.name: n for marker, (_, n) in step.operands.items()}), step.size)
