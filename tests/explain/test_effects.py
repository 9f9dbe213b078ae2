import numpy as np
import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope import language
from tilescope.execute.probing.experiment import Experiment
from tilescope.explain.effects import can_have_effect
from tilescope.explain.effects.measuring import effect_of
from tilescope.render.values.effect import effect_html


def effect(run, code=None):
    finding = next(found for found in tilescope.check(run) if can_have_effect(found) and code in (None, found.code))
    return effect_of(run, finding), Experiment(run, finding.witness).arrays


def test_padding_wins_the_maximum_of_the_lost_tail():
    found, arrays = effect(tilescope.load(SAMPLES / "lost_tail.tar.xz"))
    assert (found.tensor, found.element, found.wrong) == ("y", (0, 0), 9)
    assert found.right.number == -arrays["x"][0, 0, 0]
    assert found.reduction.numbers == [found.right.number, *[9] * 7]
    assert found.reduction.is_poisoned[found.reduction.winner]
    assert "Padding wins the maximum." in effect_html(found, {})
    with language.speaking("zh_CN"):
        assert "填充成了最大值" in effect_html(found, {})


def looped(operations, end="(n + 3) / 4", y=("n", 2), **tensors):
    tensors = {"x": tile(["n", 2]), "rows": tile([4, 2]), "y": tile(list(y)), **tensors}
    load = op("VIEW", "x", "rows", offset=["4*i", 0])
    return run_of(tensors, [load, *operations], loops=[{"index": "i", "end": end}])


@pytest.mark.parametrize(("opcode", "wrong"), [("ROWSUMLINE", lambda x: x + 27), ("ROWMINLINE", lambda _: -9)])
def test_a_leak_is_shown_with_a_number_that_changes_the_result(opcode, wrong):
    leak = [
        op("MULS", "rows", "t", scalar=1.0),
        op(opcode, "t", "r", axis=0),
        op("ASSEMBLE", "r", "y", offset=["i", 0]),
    ]
    found, arrays = effect(looped(leak, y=("(n + 3) / 4", 2), t=tile([4, 2], "4; 2")))
    assert (found.right.number, found.wrong) == (arrays["x"][0, 0], wrong(arrays["x"][0, 0]))


def test_a_dropped_tail_gets_its_number_from_a_size_that_fills_the_block():
    run = looped([op("EXP", "rows", "t"), op("ASSEMBLE", "t", "y", offset=["4*i", 0])], end="n / 4")
    found, arrays = effect(run, "output-gap")
    assert found.wrong == 0
    assert found.right.number == pytest.approx(np.exp(arrays["x"][found.element]))
    assert "n = 4" in str(found.right.reason)


def test_a_number_that_needs_more_input_than_the_witness_has_is_not_called_right():
    operations = [op("ROWSUMLINE", "rows", "r", axis=0), op("ASSEMBLE", "r", "y", offset=["i", 0])]
    found, _ = effect(looped(operations, end="n / 4", y=("(n + 3) / 4", 2)), "output-gap")
    assert found.right.number is None
    assert "No right number can be known" in effect_html(found, {})


def test_a_write_outside_names_the_element_that_does_not_exist():
    found, arrays = effect(looped([op("ASSEMBLE", "rows", "y", offset=["4*i + 1", 0])]), "write-outside")
    assert (found.element, found.wrong, found.right.number) == ((1, 0), arrays["x"][0, 0], None)


def test_a_collision_shows_both_numbers():
    writes = [op("ASSEMBLE", "x", "y", offset=[0]), op("ASSEMBLE", "x", "y", offset=[3])]
    found, arrays = effect(run_of({"x": tile([4]), "y": tile([7])}, writes), "write-collision")
    assert (found.element, found.wrong, found.right.number) == ((3,), arrays["x"][0], None)
    assert f"puts {arrays['x'][3]:.6g} there" in str(found.story)


def test_a_name_stays_text():
    tensors = {"x": tile([2]), "<b>y": tile([4])}
    found, _ = effect(run_of(tensors, [op("ASSEMBLE", "x", "<b>y", offset=[3])]), "write-outside")
    assert "&lt;b&gt;y[4]" in effect_html(found, {})
    assert "<b>y" not in effect_html(found, {})


@pytest.mark.parametrize(
    "name",
    ["read_past_end", "reshape_loses_tail", "view_widens", "scratch_loses_tail", "operands_disagree", "dropped_tail"],
)
def test_the_right_number_is_what_the_mended_kernel_gives(shared, name):
    found, arrays = effect(tilescope.load(shared / f"corpus/faults/{name}_faulty.tar.xz"))
    mended = Experiment(tilescope.load(shared / f"corpus/faults/{name}_fixed.tar.xz"), {}, arrays).execution()
    assert found.right.number == pytest.approx(mended.outputs[found.tensor][found.element])
    assert found.wrong != pytest.approx(found.right.number)
