"""Work on another core gives what it would give here, and never outlives its command."""

import json
import multiprocessing
import os
import signal
import sys
import tarfile
from contextlib import suppress

import pytest

from graphs import SAMPLES
from tilescope.cli import check
from tilescope.cli.forking import forked
from tilescope.diagnostics import InputError, Message, Place
from tilescope.miscompiles import checking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the command forks only on Linux")


def unheard(_done, _total):
    pass


def test_the_result_and_the_progress_come_from_another_process():
    def work(progress):
        progress(1, 2)
        return os.getpid()

    counts = []
    with forked(work, lambda *count: counts.append(count)) as result:
        assert result() != os.getpid()
    assert counts == [(1, 2)]


def test_bad_input_is_reported_without_doing_the_work_again():
    def work(_progress):
        raise InputError(Place("run"), Message("in process {n}", n=os.getpid()))

    with forked(work, unheard) as result, pytest.raises(InputError, match="run: in process") as caught:
        result()
    assert str(os.getpid()) not in str(caught.value).split()


@pytest.mark.parametrize(
    "fail",
    [lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: os.kill(os.getpid(), signal.SIGINT), lambda: 1 / 0,
     lambda: lambda: "This cannot be pickled."],
    ids=["killed", "interrupted", "raises", "cannot-be-sent"],
)  # fmt: skip
def test_work_that_fails_in_the_fork_is_done_here_with_no_traceback(fail, capfd):
    here = os.getpid()
    with forked(lambda _progress: "here" if os.getpid() == here else fail(), unheard) as result:
        assert result() == "here"
    assert capfd.readouterr() == ("", "")


def test_work_is_done_here_if_the_system_refuses_a_process(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    with forked(lambda _progress: os.getpid(), unheard) as result:
        assert result() == os.getpid()


def test_a_fork_that_is_not_needed_ends_with_the_block():
    before = set(multiprocessing.active_children())
    with suppress(KeyboardInterrupt), forked(lambda _progress: signal.pause(), unheard):
        (child,) = set(multiprocessing.active_children()) - before
        raise KeyboardInterrupt
    assert child.exitcode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("name", "codes", "comparisons"),
    [("ragged_sums", set(), 1), ("lost_zeros", {"miscompiled"}, 1), ("lost_tail", {"padding-leak"}, 0)],
)
def test_a_check_says_the_same_with_a_fork_as_without(cli, monkeypatch, tmp_path, name, codes, comparisons):
    with tarfile.open(SAMPLES / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    compared_here, compare = [], checking._comparison
    monkeypatch.setattr(checking, "_comparison", lambda *given: compared_here.append(1) or compare(*given))
    monkeypatch.setattr(check, "can_fork", lambda: True)
    with_fork = cli("check", tmp_path, "--format", "json")
    assert not compared_here
    monkeypatch.setattr(check, "can_fork", lambda: False)
    assert cli("check", tmp_path, "--format", "json") == with_fork
    assert len(compared_here) == comparisons
    assert {each["code"] for each in json.loads(with_fork[1])["findings"] if each["severity"] == "error"} == codes


def test_an_archive_is_read_by_one_process(cli, monkeypatch):
    monkeypatch.setattr(check, "can_fork", lambda: True)
    monkeypatch.setattr(check, "forked", None)
    status, output, _ = cli("check", SAMPLES / "ragged_sums.tar.xz")
    assert status == 0
    assert "Ran the last graph" in output
