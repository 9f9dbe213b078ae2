import pytest
from hypothesis import given
from hypothesis import strategies as st

from tilescope.symbolic import (
    Assumptions,
    ExpressionError,
    Printer,
    evaluate,
    name_of,
    parse,
    raw,
    readable,
    substitute,
    unknown,
    variables,
)
from tilescope.symbolic.solve import Verdict, find


def test_readable_and_raw_text_name_the_same_term():
    term = parse("min(x.shape[0] - i*32, lengths[s, 2])")
    assert raw(term) == (
        "min(RUNTIME_GetInputShapeDim(ARG_x, 0) - i*32, RUNTIME_GetInputDataInt32Dim2(ARG_lengths, s, 2))"
    )
    assert parse(raw(term)) is term
    assert readable(term) == "min(x.shape[0] - i*32, lengths[s, 2])"


@pytest.mark.parametrize("typed", ["ｍｉｎ（行数－１６＊ｉ，１６）", " MIN( 行数 − 16×i ,\n16 ) "])
def test_full_width_and_typeset_spellings(typed):
    assert parse(typed) is parse("min(行数 - 16*i, 16)")


@pytest.mark.parametrize(
    ("in_a_kernel", "ours"),
    [
        ("(x.shape[0] - 8*i).min(8)", "min(x.shape[0] - 8*i, 8)"),
        ("(lengths[b] - s + 1).max(0).min(k)", "min(max(lengths[b] - s + 1, 0), k)"),
        ("x.shape[0].min(n.max(1))", "min(x.shape[0], max(n, 1))"),
        ("pypto.min(128, n - i*128)", "min(128, n - i*128)"),
        ("pypto.ceildiv(n, 16)", "(n + 15) / 16"),
        ("ceildiv(n, m)", "(n + (m - 1)) / m"),
        ("pypto.SymbolicScalar(8).min(n)", "min(8, n)"),
        ("pypto.cond((i > 0) & (i < n) | ~(n == 1))", "i > 0 && i < n || !(n == 1)"),
        ("（ｎ－８＊ｉ）。ｍｉｎ（８）", "min(n - 8*i, 8)"),
    ],
)
def test_pyptos_spelling(in_a_kernel, ours):
    assert parse(in_a_kernel) is parse(ours)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("min(n, 16", "never closed"),
        ("n ** 2", "`n \\*\\* 2` is not part"),
        ("1.5", "`1.5` is not part"),
        ("__import__('os').getcwd()", "is not part"),
        ("clamp(n, 1)", "takes three"),
        ("n.min(1, 2)", ".min takes one argument, and has 2"),
        ("pypto.min(n)", "takes two or more"),
        ("pypto.ceildiv(n)", "takes two arguments"),
        ("pypto.exp(n)", "is not part"),
        ("n > 0 & n < 8", "join conditions in brackets"),
        ("x.shape[-1]", "count the axis of `x.shape.-1.` from 0"),
        ("min(n - 8i, 8)", r"write \* between a number and a name, as in 8\*i"),
        ("n - 1)", r"a \) is never opened"),
        ("n % 8 = 0", "write == to compare"),
        ("n + * 2", r"out of place at `\* 2`"),
        ("1 if n else", "ends too early"),
        ("(" * 300 + "n" + ")" * 300, "more than 200 deep"),
        ("n # rows", "#"),
        ("-" * 9000 + "n", "more than 200 deep"),
        ("n+" * 20000, "limit"),
        ("9" * 400, "512 bits"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse(text)


@given(st.text("nix.shape[]()+-*/%<=>!&|,0123 minax\0'", max_size=24))
def test_any_text_parses_or_is_refused(text):
    try:
        term = parse(text)
    except ExpressionError as error:
        assert "cannot read" in str(error)
    else:
        assert raw(parse(raw(term))) == raw(term)


@pytest.mark.parametrize(("text", "value"), [("-7 / 2", -3), ("7 // -2", -3), ("-7 % 3", -1), ("1 < 2 <= 2", 1)])
def test_arithmetic_is_that_of_c(text, value):
    assert evaluate(parse(text), {}) == value


def test_an_element_is_bound_for_one_index_or_for_all():
    values = {"lengths[s]": 5, "lengths[1]": 9}
    assert [evaluate(parse("lengths[s]"), values | {"s": s}) for s in (0, 1)] == [5, 9]


def test_an_unknown_call_is_bound_like_a_symbol():
    term = parse("RUNTIME_Rank(0) + RUNTIME_Min(n, 4)")
    assert [name_of(variable) for variable in variables([term])] == ["RUNTIME_Rank(0)", "n"]
    assert evaluate(term, {"RUNTIME_Rank(0)": 3, "n": 9}) == 7
    with pytest.raises(ExpressionError, match="n has no value"):
        evaluate(term, {"RUNTIME_Rank(0)": 3})


def test_substitute_takes_numbers_and_terms():
    assert readable(substitute(parse("x.shape[0] - i"), {"x.shape[0]": parse("2*m"), "i": 3})) == "2*m - 3"


def test_short_names_and_unknown_dimensions():
    assert Printer({"x.shape[0]": "n"}).shape([parse("x.shape[0] - 1"), unknown("a") + 1]) == "[n - 1, -1]"
    assert Printer().shape(None) == "[-2]"


def test_the_solver_divides_as_c_does_and_uses_assumptions():
    assert find(parse("data[0] / 4 == 0 && data[0] < -2"), Assumptions()).values == {"data[0]": -3}
    assert find(parse("n - 32*i < 1"), Assumptions((parse("i < (n + 31) / 32"),))).verdict is Verdict.IMPOSSIBLE
