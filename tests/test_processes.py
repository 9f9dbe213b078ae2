"""Work in a child process ends on time, and the next call is answered."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphs import run_of, tile
from tilescope.graph.search import search
from tilescope.processes import ChildError, Children


@pytest.fixture
def children():
    pool = Children("import os, time\ndef answer(code): return eval(code)")
    yield pool
    pool.end()


def test_a_child_is_used_again_even_after_an_error(children):
    first = children.call("os.getpid()", seconds=30)
    with pytest.raises(ChildError, match="division by zero"):
        children.call("1 / 0", seconds=30)
    assert children.call("os.getpid()", seconds=30) == first


@pytest.mark.parametrize(
    ("code", "seconds", "error"), [("time.sleep(99)", 0.1, TimeoutError), ("os._exit(3)", 30, ChildError)]
)
def test_a_child_that_overruns_or_dies_is_replaced(children, code, seconds, error):
    first = children.call("os.getpid()", seconds=30)
    with pytest.raises(error):
        children.call(code, seconds=seconds)
    assert children.call("os.getpid()", seconds=30) != first


def is_running(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.skipif(os.name != "posix", reason="signal 0 asks whether a process runs only on POSIX")
def test_each_thread_gets_its_own_answer_and_few_children_stay(children):
    with ThreadPoolExecutor(6) as threads:
        answers = list(
            threads.map(lambda n: children.call(f"time.sleep(0.2) or ({n}, os.getpid())", seconds=30), range(12))
        )
    assert [n for n, _ in answers] == list(range(12))
    started = {process for _, process in answers}
    assert len(started) > sum(map(is_running, started)) == 2


def test_a_pattern_that_takes_re2_minutes_is_stopped():
    entries = [run_of({"ab中" * 40_000: tile([4])}, []).entry]
    assert search(entries, f"/{'(.?){1000}' * 19}x/", seconds=1) == ([], 1)
    assert len(search(entries, "/中a/", seconds=30).hits) == 1
