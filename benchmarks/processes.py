"""Time and peak memory of work that runs in a process of its own."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Container, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Command = Sequence[str | Path]

ROOT = Path(__file__).resolve().parents[1]
TILESCOPE = (sys.executable, "-m", "tilescope")
_TIMEOUT_SECONDS = 1800
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    elapsed: float
    processor: float
    """Seconds, summed over every process that takes part."""
    megabytes: float = 0


def in_fresh_process(work: Callable[..., T], *arguments: object) -> T:
    """A program's peak memory starts at that of its parent, so the work is forked from a server that stays small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def cost_of_call(work: Callable[[], object], who: int = resource.RUSAGE_SELF) -> Cost:
    """Its memory is how far it raises the peak."""
    before, start = resource.getrusage(who), time.perf_counter()
    result = work()
    elapsed, after = time.perf_counter() - start, resource.getrusage(who)
    del result  # Freeing it is not part of the work.
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(elapsed, processor, (after.ru_maxrss - before.ru_maxrss) * _BYTES_PER_RSS_UNIT / 1e6)


def cost_of(command: Command, statuses: Container[int] = (0,)) -> Cost:
    """From start to exit. Raises unless the command ends with one of `statuses`, since failing is quick."""
    work = partial(run, command, statuses, subprocess.DEVNULL)
    return in_fresh_process(cost_of_call, work, resource.RUSAGE_CHILDREN)


def run(command: Command, statuses: Container[int] = (0,), output: int = subprocess.PIPE) -> str:
    """What the command prints."""
    done = subprocess.run(
        command, cwd=ROOT, stdout=output, stderr=subprocess.PIPE, text=True, errors="replace", timeout=_TIMEOUT_SECONDS
    )
    if done.returncode not in statuses or "Traceback (most recent call last)" in done.stderr:
        raise RuntimeError(f"`{' '.join(map(str, command))}` exited with {done.returncode}: {done.stderr[-500:]}")
    return done.stdout or ""
