import random
from contextlib import suppress

import pytest

from tilescope.execute.scalars import Scalars
from tilescope.symbolic import (
    Assumptions,
    Evaluator,
    ExpressionError,
    Kind,
    Simplifier,
    apply,
    call,
    clamp,
    evaluate,
    integer,
    maximum,
    minimum,
    parse,
    raw,
    readable,
    simplify,
    symbol,
)
from tilescope.symbolic.evaluate import RangeEvaluator
from tilescope.symbolic.intervals import Interval
from tilescope.symbolic.printing import MAX_TEXT
from tilescope.symbolic.runtime import view_dimension
from tilescope.symbolic.sharing import SharingSimplifier
from tilescope.symbolic.terms import COMPARISONS, node

TAIL = "min(RUNTIME_GetInputShapeDim(ARG_x, 0) - i*32, 32)"
VIEW = "RUNTIME_GetViewValidShapeDim"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{VIEW}({VIEW}({VIEW}({TAIL}, 0, 16), 0, 16), 0, 16)", "clamp(x.shape[0] - 32*i, 0, 16)"),
        (f"{VIEW}({VIEW}({TAIL}, 16, 16), 0, 16)", "clamp(x.shape[0] - 32*i - 16, 0, 16)"),
        (f"{VIEW}({TAIL}, 32, 16)", "0"),
        (f"{VIEW}({VIEW}(min(n - i, m - i), 0, 32), 16, 16)", "clamp(min(m - i, n - i) - 16, 0, 16)"),
        ("max(clamp(n, 0, 16), (clamp(n - 16, 0, 16) + 16) * (clamp(n - 16, 0, 16) != 0))", "min(n, 32)"),
        ("max(m, 0, clamp(n - i, 0, 8), clamp(n - i, 0, 4))", "max(m, min(n - i, 8))"),
        ("clamp(n - 16, 0, 16) != 0", "n >= 17"),
        ("(n + 32 - 1) / 32", "(n + 31) / 32"),
        ("(16*i + 3) % 16", "3"),
        ("(16*i - 3) % 16", "(16*i - 3) % 16"),
        ("(32*i + n) / 16", "2*i + n / 16"),
        ("(n - 32*i) / 16", "(n - 32*i) / 16"),
        ("n / 4 / 8", "n / 32"),
        ("((n + 1) / 2 + 1) / 2", "(n + 3) / 4"),
        ("((n - 5) / 2 + 1) / 2", "((n - 5) / 2 + 1) / 2"),
        ("6*a*(b + c + 1)*(b + 2) / (2*b + 2*c + 2)", "6*a + 3*a*b"),
        ("(a*b + a + 1) / (b + 1)", "(a + a*b + 1) / (b + 1)"),
        ("a*b / b", "a*b / b"),
        ("2*n / 8", "n / 4"),
        ("-7 / 2", "-3"),
        ("-7 % 2", "-1"),
        ("(a + b) * (a - b) + b*b", "a*a"),
        ("max(n, 0)", "n"),
        ("max(lengths[i], 0)", "max(lengths[i], 0)"),
        ("RUNTIME_TernaryOP(RUNTIME_IsLoopBegin(i, 0), 4, n)", "select(i == 0, 4, n)"),
        ("!RUNTIME_IsLoopEnd(i, n - 1)", "i <= n - 2"),
        ("RUNTIME_COA_GET_PARAM_VALID_SHAPE(2, 10, 1)", "args[18]"),
        ("RUNTIME_Mystery(n + 1 - 1)", "RUNTIME_Mystery(n)"),
        ("n / 0", "n / 0"),
    ],
)
def test_prints_as_a_person_would(text, expected):
    assert readable(simplify(parse(text))) == expected


@pytest.mark.parametrize(
    ("facts", "text", "expected"),
    [
        (["i < (n + 31) / 32"], "clamp(n - 32*i, 0, 16)", "min(n - 32*i, 16)"),
        (["i < n / 32"], "clamp(n - 32*i, 0, 32)", "32"),
        (["i < min(n, 4)"], "min(i, 3)", "i"),
        (["i != 0"], "max(i, 1)", "i"),
        (["i == 0"], "i > 0", "0"),
        (["p < (lengths[s] + 31) / 32 / 2 * 2"], "clamp(lengths[s] - 32*p, 0, 16)", "min(lengths[s] - 32*p, 16)"),
    ],
)
def test_uses_assumptions(facts, text, expected):
    assert readable(simplify(parse(text), Assumptions(tuple(map(parse, facts))))) == expected


def test_a_signed_symbol_may_be_negative():
    assert readable(simplify(parse("max(i, 0)"), Assumptions(signed=frozenset({symbol("i")})))) == "max(i, 0)"


LEAVES = [parse(text) for text in ("n", "m", "i", "n - 4*i", "n - 4*i", "data[0]")]
BINARY = [Kind.ADD, Kind.SUB, Kind.MUL, Kind.DIV, Kind.MOD, Kind.AND, Kind.OR, *[Kind.MIN, Kind.MAX] * 3]


def random_term(rng, depth, leaves):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(leaves) if rng.random() < 0.55 else integer(rng.choice([-4, -1, 0, 0, 1, 2, 3, 4, 8]))
    a, b, c = (random_term(rng, depth - 1 - k, leaves) if depth > k else integer(rng.randint(-1, 6)) for k in range(3))
    roll = rng.random()
    if roll < 0.65:
        return node(rng.choice(BINARY), rng.sample([a, b], 2))
    if roll < 0.75:
        return node(rng.choice(sorted(COMPARISONS)), [a, b])
    if roll < 0.8:
        return node(rng.choice([Kind.NEG, Kind.NOT]), [a])
    return call(VIEW, a, b, c) if roll < 0.95 else node(Kind.SELECT, [c, a, b])


def random_values(rng):
    return {"n": rng.randint(0, 20), "m": rng.randint(0, 9), "i": rng.randint(0, 4), "data[0]": rng.randint(-12, 12)}


@pytest.mark.parametrize("seed", range(8))
def test_simplifying_and_printing_never_change_a_value(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(150):
        leaves = rng.sample(LEAVES, rng.choice([1, 1, 2, 6]))
        facts = tuple(node(rng.choice(sorted(COMPARISONS)), [random_term(rng, 2, leaves), rng.choice(LEAVES)])
                      for _ in range(rng.choice([0, 0, 1, 2])))  # fmt: skip
        term = random_term(rng, rng.randint(1, 5), leaves)
        simplifier = Simplifier(Assumptions(facts))
        forms = [simplifier(term), parse(readable(simplifier(term))), parse(readable(term)), parse(raw(term))]
        for _ in range(20):
            values = random_values(rng)
            try:
                expected = evaluate(term, values)
                if not all(evaluate(fact, values) for fact in facts):
                    continue
            except ExpressionError:  # A division by zero has no value to keep.
                continue
            assert [evaluate(form, values) for form in forms] == [expected] * 4, (raw(term), facts, values)
            assert simplifier.bounds(term).low <= expected <= simplifier.bounds(term).high
            over = RangeEvaluator(values, {"i": Interval(0, 4)})(term)
            assert over.low <= expected <= over.high
            compared += 1
    assert compared > 1000


def test_a_thousand_tiles_in_any_order_join_to_one_clamp():
    rows, extent = parse("n - 16000*i"), integer(0)
    for offset in random.Random(0).sample(range(0, 16000, 16), 1000):
        tile = clamp(rows - offset, 0, 16)
        extent = maximum(extent, (tile + offset) * apply(Kind.NE, tile, 0))
    assert readable(simplify(extent)) == "clamp(n - 16000*i, 0, 16000)"


def test_a_deep_term_needs_no_recursion():
    term = parse("n - 32*i")
    for _ in range(5000):
        term = call(VIEW, term, 0, 16)
    assert readable(simplify(term)) == "clamp(n - 32*i, 0, 16)"
    assert evaluate(term, {"n": 70, "i": 2}) == 6


def test_a_term_that_doubles_at_each_step_stays_cheap():
    term = parse("n")
    for k in range(200):
        term = (term // 3 + symbol("m")) % (term + (k + 2))
    assert len(readable(simplify(term))) == MAX_TEXT
    assert evaluate(simplify(term), {"n": 9, "m": 5}) == evaluate(term, {"n": 9, "m": 5})


def test_windows_and_assembled_tiles_keep_their_values():
    """These two forms are simplified on curves, apart from the general rewrites."""
    rng, n = random.Random(0), symbol("n")

    def window():
        source = rng.choice([n, n, minimum(n - 3, 12), n * 2, minimum(n, symbol("m"))])
        return view_dimension(source, rng.randint(-1, 8), rng.randint(0, 5))

    for _ in range(300):
        term = rng.choice([integer(0), integer(3), window()])
        for size in (window() for _ in range(rng.randint(1, 3))):
            term = maximum(term, (size + rng.randint(0, 8)) * apply(rng.choice([Kind.NE, Kind.GT]), size, 0))
        simple = simplify(term)
        for values in ({"n": value, "m": 6} for value in range(20)):
            assert evaluate(simple, values) == evaluate(term, values), (term, values)


def test_simplifiers_that_share_their_work_give_what_each_gives_alone():
    rng, pool, narrowed = random.Random(0), {}, 0
    terms = [random_term(rng, 3, LEAVES) for _ in range(40)]
    for _ in range(40):
        limits = [(rng.choice(LEAVES), integer(rng.randrange(9))) for _ in range(rng.randrange(3))]
        assumptions = Assumptions(tuple(node(rng.choice([Kind.LE, Kind.GE]), pair) for pair in limits))
        alone, sharing = Simplifier(assumptions), SharingSimplifier(assumptions, pool)
        for term in terms:
            with suppress(ExpressionError):
                assert (sharing(term), sharing.bounds(term)) == (alone(term), alone.bounds(term))
                narrowed += alone(term) is not simplify(term)
    assert narrowed > 40


def test_a_run_gives_each_term_the_value_that_the_evaluator_does():
    rng, compared, large = random.Random(0), 0, 0
    for _ in range(300):
        term, evaluator = random_term(rng, rng.choice([4, 4, 7]), LEAVES), Evaluator(random_values(rng))
        if (expected := evaluator.attempt(term)) is not None:
            large += term.size > 48
            assert Scalars(lambda variable, _, evaluator=evaluator: evaluator(variable))(term) == expected
            compared += 1
    assert compared > 150
    assert large > 10
