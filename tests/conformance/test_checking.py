"""The verdict on `tilescope check`, with a faulty and a correct sample."""

from types import SimpleNamespace

import pytest

import tilescope
from conformance.checking import Tally
from graphs import SAMPLES

FAULTY, CORRECT = "lost_tail.tar.xz", "three_tiles.tar.xz"


def tally_of(sample, fault=None, lines=()):
    tally = Tally()
    tally.add(SimpleNamespace(fault=fault, fault_lines=lines), SimpleNamespace(output=SAMPLES / sample, source=sample))
    return tally


@pytest.mark.parametrize(("line", "at_line"), [(77, 1), (1, 0)])
def test_a_planted_fault_counts_at_its_line_alone(line, at_line):
    tally = tally_of(FAULTY, "reshape_loses_tail", [line])
    assert (tally.shown, tally.found, tally.at_line) == (1, 1, at_line)
    assert not list(tally.failures())


def test_an_alarm_that_the_replay_shows_is_a_real_fault():
    tally = tally_of(FAULTY)
    assert (len(tally.proven), tally.false_alarms) == (1, [])


def test_a_silent_checker_fails(monkeypatch):
    monkeypatch.setattr(tilescope, "check", lambda run, **_: [])
    assert list(tally_of(FAULTY).failures()) == ["check misses a fault that the replay shows"]


def test_an_alarm_on_a_correct_kernel_fails(monkeypatch):
    assert not list(tally_of(CORRECT).failures())
    alarms = tilescope.check(tilescope.load(SAMPLES / FAULTY))
    monkeypatch.setattr(tilescope, "check", lambda run, **_: alarms)
    assert list(tally_of(CORRECT).failures()) == ["check raises a false alarm"]
