"""A wrong name for a policy or a version is bad input, and still the ValueError that released callers catch."""

import pickle

import pytest

import tilescope
from graphs import op, run_of, tile

NO_VERSION = "there are no rules for PyPTO version 0.0. Choose one of: 0.2.0, "


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda run: tilescope.infer(run, "kep"), "there is no policy kep. Choose one of: keep, overwrite, derive"),
        (lambda run: tilescope.infer(run, None), "there is no policy None"),
        (lambda run: tilescope.infer(run, ["keep"]), "there is no policy ['keep']"),
        (lambda run: tilescope.infer(run, version="0.0"), NO_VERSION),
        (lambda run: tilescope.check(run, version="0.0"), NO_VERSION),
        (lambda run: tilescope.rule("EXP", version="0.0"), NO_VERSION),
    ],
)
def test_a_bad_policy_or_version_is_refused_with_the_choices(call, said):
    with pytest.raises(tilescope.InputError) as caught:
        call(run_of({"x": tile([8])}, [op("EXP", "x", "y")]))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, ValueError)
        assert str(error).startswith(said)
