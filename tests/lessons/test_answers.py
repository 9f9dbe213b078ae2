"""The engine's answers, and its judgement of a learner's."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teaching import ANSWERS, course
from tilescope import language
from tilescope.lessons.answers import Mark


def exercise(lesson, step):
    return course()[lesson].slides[step - 1].exercise


@pytest.mark.parametrize("name", ANSWERS)
def test_every_question_has_a_right_and_a_wrong_answer(name):
    asked = {step: slide.exercise for step, slide in enumerate(course()[name].slides, 1) if slide.exercise}
    assert asked.keys() == ANSWERS[name].keys()
    for step, (wrong, right) in ANSWERS[name].items():
        verdict = asked[step].judge(wrong)
        assert verdict.mark is Mark.WRONG
        assert verdict.values and " = " in str(verdict.message)
        assert asked[step].judge(right).mark is Mark.RIGHT
        assert asked[step].judge(asked[step].answer).mark is Mark.RIGHT


@pytest.mark.parametrize(
    "typed",
    [
        "min(n - 8*i, 8)",
        "MIN（8，n－8×i）",
        "min(n, 8*i + 8) - 8*i",
        "8 if n >= 8*(i + 1) else n - 8*i",
        "select(i < n / 8, 8, n % 8)",
        "8 - max(0, 8*i + 8 - n)",
    ],
)
def test_any_equal_expression_is_right(typed):
    assert exercise("tail-tile", 3).judge(typed).mark is Mark.RIGHT


@pytest.mark.parametrize(
    "typed", ["5 4", "5x4", "5 X 4", "5×4", "【５，４】", "(5, 4)", "n - 24, 4", "(n - 8*i) x (2*2)", "29 % 8, 4"]
)
def test_ways_to_write_a_shape(typed):
    assert exercise("tail-tile", 2).judge(typed).mark is Mark.RIGHT


@given(st.integers(0, 9), st.integers(0, 12), st.integers(-2, 2))
def test_a_wrong_formula_fails_at_the_size_that_is_named(stride, room, shift):
    verdict = exercise("tail-tile", 3).judge(f"min(n - {stride}*i + {shift}, {room})")
    assert (verdict.mark is Mark.RIGHT) == ((stride, room, shift) == (8, 8, 0))
    if verdict.mark is Mark.WRONG:
        n, i = verdict.values["n"], verdict.values["i"]
        assert 0 <= 8 * i < n
        assert min(n - stride * i + shift, room) != min(n - 8 * i, 8)


def test_a_formula_that_is_right_wherever_the_sliders_reach_is_still_caught():
    verdict = exercise("tail-tile", 3).judge("min(n - 8*i, 8) + (n == 1003)")
    assert (verdict.mark, verdict.values["n"]) == (Mark.WRONG, 1003)


def test_a_formula_that_divides_by_zero_fails_there():
    verdict = exercise("valid-shapes", 5).judge("min(n, 8) * (n - 3) / (n - 3)")
    assert (verdict.mark, verdict.values) == (Mark.WRONG, {"n": 3})


@pytest.mark.parametrize(
    ("lesson", "step", "typed", "said"),
    [
        ("tail-tile", 2, " ", "Give an answer first"),
        ("tail-tile", 2, "5", "one size for each axis"),
        ("tail-tile", 3, "min(k, 8)", "k has no meaning here"),
        ("tail-tile", 3, "min(n, ", "A bracket is not closed. Type one size."),
        ("tail-tile", 3, "min n, 8)", "was not opened"),
        ("tail-tile", 3, "min n 8", "min needs brackets"),
        ("tail-tile", 3, "min(n - 8j, 8)", "j has no meaning here. Type one size. A size can use whole numbers, n, i"),
        ("tail-tile", 3, "mni(n, 8)", "mni has no meaning here"),
        ("tail-tile", 3, "n - * 8", "is missing, or is in the wrong place"),
        ("tail-tile", 3, "2²", "has no meaning here"),
        ("tail-tile", 2, "5.5, 4", "5.5 is not a whole number"),
        ("tail-tile", 2, "n - 8*i", "one size for each axis"),
        ("reductions", 2, "0", "from 1 to"),
        ("reductions", 2, "n + 1", "whole number"),
        ("subgraphs", 3, "z", "Choose one of"),
        ("unknowns", 2, "[n, 2]", "with -1 for a size"),
    ],
)
def test_what_cannot_be_judged_reveals_nothing(lesson, step, typed, said):
    verdict = exercise(lesson, step).judge(typed)
    assert (verdict.mark, verdict.values) == (Mark.UNREAD, {})
    assert said in str(verdict.message)


def test_a_failing_size_is_any_that_leaves_a_tail():
    marks = {n: exercise("reductions", 2).judge(f"n = {n}").mark for n in [*range(1, 14), 1000, 1001]}
    assert marks == {n: Mark.RIGHT if n % 4 else Mark.WRONG for n in marks}


@pytest.mark.parametrize(
    ("step", "typed", "said"),
    [(2, "[-2]", "more than that is known"), (2, "-1, -1", "more than that is known"), (4, "[-1]", "its rank is 2")],
)
def test_an_unknown_must_be_no_more_and_no_less_than_is_known(step, typed, said):
    verdict = exercise("unknowns", step).judge(typed)
    assert verdict.mark is Mark.WRONG
    assert said in str(verdict.message)


@pytest.mark.parametrize(
    ("lesson", "step", "spellings"),
    [
        ("tail-tile", 3, ["min(n - 8i, 8)", "min(n-8 i,8)。", "min(n, 8(i + 1)) - 8i", "min(n - 8xi, 8) rows"]),
        ("tail-tile", 3, ["[min(n - 8i, 8)]", "min(n - 8i, 8) × 4", "(n - 8*i).min(8)", "pypto.min(n - i*8, 8)"]),
        ("tail-tile", 2, ["5行4列", "4列5行", "5 行，4 列", "5 rows and 4 columns", "5乘4", "t = [5, 4]", "{5; 04}"]),
        ("matmul", 3, ["MxN", "M*N", "mxn", "M×N", "M by N", "[M,N,]", "M行N列"]),
        ("subgraphs", 2, ["nx3", "n*3", "N X 3"]),
        ("valid-shapes", 4, ["8 by 2", "8*2", "[8 2]"]),
        ("valid-shapes", 5, ["[min(n, 8), min(m, 6)]", "min(n,8)xmin(m,6)", "min(n, 8)行"]),
        ("real-bug", 3, ["[min(n - 8i, 8), 64]", "min(x.shape[0] - 8*i, 8)"]),
        ("unknowns", 2, ["-1*2", "-1x2", "-1 2", "−1×2", "-1行2列"]),
        ("compiler", 4, ["p = 12", "pass 12", "第12个", "removeredundantop", "12 RemoveRedundantOp"]),
        ("reductions", 2, ["9 rows", "9行", "n=９", "3*3"]),
    ],
)
def test_a_right_answer_as_learners_type_it(lesson, step, spellings):
    assert [typed for typed in spellings if exercise(lesson, step).judge(typed).mark is not Mark.RIGHT] == []


@pytest.mark.parametrize(
    ("lesson", "step", "typed"),
    [("tail-tile", 2, "5列4行"), ("matmul", 3, "NxM"), ("unknowns", 4, "-1*2"), ("tail-tile", 3, "[n - 8i, 4]")],
)
def test_a_loose_spelling_does_not_make_a_wrong_answer_right(lesson, step, typed):
    assert exercise(lesson, step).judge(typed).mark is Mark.WRONG


def test_of_a_whole_shape_only_the_axis_that_was_asked_is_marked():
    verdict = exercise("valid-shapes", 5).judge("[min(n, 8), 64]")
    assert verdict.mark is Mark.RIGHT
    assert "other sizes were not marked" in str(verdict.message)


@pytest.mark.parametrize(
    ("lesson", "step", "typed", "secret"),
    [
        ("tail-tile", 2, "8, 4", "5"),
        ("valid-shapes", 4, "11 x 2", "8"),
        ("reductions", 2, "12", "claims 4"),
        ("subgraphs", 3, "c", "b claims"),
        ("real-bug", 2, "negated", "rows"),
        ("unknowns", 3, "-1, 3", "1 × 3"),
        ("unknowns", 3, "4, 3", "1 × 3"),
    ],
)
def test_a_wrong_answer_is_not_told_the_right_one(lesson, step, typed, secret):
    verdict = exercise(lesson, step).judge(typed)
    assert verdict.mark is Mark.WRONG
    assert secret not in str(verdict.message)
    assert verdict.keeps_cover == (lesson != "reductions")


@given(st.lists(st.sampled_from([*"018ni x*-+/,()[].=<行列%!", "min", "if", "else", "max("]), max_size=9).map("".join))
def test_whatever_is_typed_gets_a_message_in_the_readers_language(typed):
    for lesson, step in (("tail-tile", 2), ("tail-tile", 3), ("reductions", 2), ("unknowns", 2)):
        with language.speaking("zh_CN"):
            said = str(exercise(lesson, step).judge(typed).message)
        assert not re.search("[a-z]{3,} [a-z]{3,}", said.replace(typed, ""))
