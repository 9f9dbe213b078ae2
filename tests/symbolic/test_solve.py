import pytest

from tilescope.symbolic import Kind, apply, evaluate, parse
from tilescope.symbolic.assumptions import Assumptions
from tilescope.symbolic.solve import Translation, Verdict, find
from tilescope.symbolic.terms import unknown


@pytest.mark.parametrize("least_size", [0, 1])
@pytest.mark.parametrize(
    ("name", "least"), [("n", None), ("x.shape[0]", None), ("i", 0), ("s", -9), ("lengths[0]", -9)]
)
def test_the_least_size_holds_for_sizes_alone(least_size, name, least):
    translation = Translation(
        frozenset([parse("s")]), least_size=least_size, counts_from_zero={parse("i")}.__contains__
    )
    formulas = {n: translation.formula([parse(f"{name} == {n}")]) for n in (-9, -1, 0, 1)}
    possible = [n for n, formula in formulas.items() if translation.solve(formula, 10_000) is not None]
    assert min(possible) == (least_size if least is None else least)


def test_an_unknown_size_is_never_negative():
    verdicts = [find(apply(Kind.LT, unknown("u"), n), Assumptions()).verdict for n in (0, 1)]
    assert verdicts == [Verdict.IMPOSSIBLE, Verdict.POSSIBLE]


@pytest.mark.parametrize("divisor", ["1", "4", "-4", "d"])
def test_the_solver_divides_as_c_does(divisor):
    translation = Translation(frozenset([parse("s")]), least_size=1)
    terms = [parse(f"s / {divisor}"), parse(f"s % {divisor}")]
    for dividend in range(-9, 10):
        model = translation.solve(translation.formula([parse(f"s == {dividend} && d == 4")]), 10_000)
        expected = {term: evaluate(term, {"s": dividend, "d": 4}) for term in terms}
        assert translation.values(model, terms) == expected


def test_the_steps_of_each_query_are_counted():
    translation, counts = Translation(least_size=1), []
    for n in range(3):
        translation.solve(translation.formula([parse(f"7*a + 11*b == {100 + n}")]), 100_000)
        counts.append(translation.steps)
    assert 0 < counts[0] < counts[1] < counts[2]
