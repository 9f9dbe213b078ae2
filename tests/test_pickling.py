"""What the library returns or raises can be sent to another process."""

import copy
import pickle
import subprocess
import sys

import pytest

import tilescope
from graphs import SAMPLES
from tilescope import cann, language
from tilescope.diagnostics import InputError, Message, Place, Plural
from tilescope.rules.families import Refusal
from tilescope.symbolic.terms import integer, minimum, symbol, unknown


def sent(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("term", [integer(0), unknown("u"), tilescope.parse("min(x.shape[0] - 8*i, lengths[i]) / -2")])
def test_a_term_comes_back_as_itself(term):
    assert sent(term) is copy.copy(term) is copy.deepcopy(term) is term


def test_a_deep_term_that_doubles_at_each_step_costs_only_its_distinct_parts():
    term = symbol("n")
    for _step in range(3 * sys.getrecursionlimit()):
        term = minimum(term, term + 1)
    assert sent(term) is term
    assert len(pickle.dumps(term)) < 200 * sys.getrecursionlimit()


def test_a_term_from_another_process_is_the_one_made_here():
    program = "import pickle, sys, tilescope; sys.stdout.buffer.write(pickle.dumps(tilescope.parse('min(n, 7) + 1')))"
    data = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert pickle.loads(data) is tilescope.parse("min(n, 7) + 1")


def test_a_message_stays_equal_and_can_still_be_translated():
    message = Message("there is no tensor {id}", id=Plural("{n} row", "{n} rows", 2, unused=[symbol("n")]))
    assert len({message, sent(message), Message("there is no tensor {id}", id=3)}) == 2
    arrived = sent(message)
    with language.speaking("zh_CN"):
        assert str(arrived) == str(message) != "there is no tensor 2 rows"


def raised(call, *arguments):
    try:
        call(*arguments)
    except Exception as error:
        return error
    pytest.fail("nothing was raised")


@pytest.mark.parametrize(
    "make",
    [
        lambda: InputError(Place("a {b}.json", tensor=3), Message("it is {n}", n=symbol("n")), Message("Mend it.")),
        lambda: tilescope.RuleError("{name} is wrong", name="{axis}"),
        lambda: Refusal("x", 2, 3),
        lambda: raised(tilescope.parse, "n +"),
        lambda: raised(tilescope.evaluate, symbol("n"), {}),
        lambda: raised(cann.infer_case, cann.Case("Add", [])),
    ],
)
def test_an_exception_keeps_its_type_text_and_fields(make):
    error = make()
    error.add_note("a note")
    arrived = sent(error)
    assert (type(arrived), str(arrived), repr(vars(arrived))) == (type(error), str(error), repr(vars(error)))


def test_findings_come_back_equal():
    findings = list(tilescope.check(tilescope.load(SAMPLES / "lost_tail.tar.xz")))
    assert findings
    assert [(f.code, f.message, f.place) for f in sent(findings)] == [(f.code, f.message, f.place) for f in findings]
