"""Feeds a parser damaged inputs. FUZZ_COUNT sets how many, and FUZZ_SEED chooses others."""

import os
import random
import signal
import traceback
from collections import Counter
from contextlib import contextmanager

import tilescope
from tilescope import InputError
from tilescope.render.table import TensorTable
from tilescope.shapes.inspection import Inspection

COUNT = int(os.environ.get("FUZZ_COUNT", 40))
SEED = os.environ.get("FUZZ_SEED", "0")
HANG_SECONDS = 30
"""Of processor time for one input, which takes milliseconds."""


class Hang(BaseException):
    """No `except Exception` in the engine may swallow it."""


@contextmanager
def _watchdog():
    def stop(*_):
        raise Hang

    if not hasattr(signal, "setitimer"):
        yield
        return
    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def assert_clear(message):
    """It can be printed, and is no exception that a rule let through."""
    assert str(message).encode().strip()
    assert "its rule raised" not in str(message), str(message)


def _outcome(read, damaged, refusals):
    try:
        read(damaged)
    except refusals as error:
        assert_clear(error)
        return "refused"
    return "read"


def fuzz(make, read, refusals=InputError):
    """`read(make(rng))` must return, or raise one of `refusals`. Fails with one input for each place that broke."""
    outcomes, failures = Counter(), {}
    for number in range(COUNT):
        damaged = make(random.Random(f"{SEED}:{number}"))
        try:
            with _watchdog():
                outcomes[_outcome(read, damaged, refusals)] += 1
        except (Exception, Hang) as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
            report = f"input {number}: {damaged!a:.1500}\n{''.join(traceback.format_list(frames[-4:]))}{error!a:.300}"
            failures.setdefault((type(error), *((frame.filename, frame.lineno) for frame in frames[-1:])), report)
    print(dict(outcomes))
    assert not failures, "\n\n".join(failures.values())
    assert outcomes["read"], "no input got past the parser"
    assert outcomes["refused"] or not refusals, "no input was refused"


def shown(run, policies=("keep", "derive")):
    """Everything that the page works out before it draws."""
    for policy in policies:
        result = tilescope.infer(run, policy)
        show_table(result)


def show_table(result, values=None):
    inspection = Inspection(result)
    rows = list(TensorTable(inspection, inspection.defaults | (values or {})).rows())
    assert len(rows) == len(result.shapes)
    assert "".join(str(cell) for row in rows for cell in row).encode() or not rows
    for found in result.diagnostics:
        assert_clear(found)
