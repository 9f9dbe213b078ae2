"""Prepares this process for a file that was written for an NPU."""

from __future__ import annotations

from pathlib import Path

from . import Ask, Event
from .device import stand_in_if_absent
from .kernels import Kernels
from .lines import as_event
from .unavailable import CannotRun, Placeholder


def intercept(ask: Ask, scratch: Path, dumps: Event, computes: bool) -> Kernels:
    """From now on each kernel is compiled into `scratch`, and each call is reported through `ask`."""
    kernels = Kernels(ask, scratch, dumps, computes)

    def missing(name: str) -> Placeholder:
        __tracebackhide__ = True
        ask({"type": "Unavailable", "name": name, "at": as_event(kernels.tracer.line())})
        if computes:
            raise CannotRun(name)
        return Placeholder(name)

    stand_in_if_absent(missing)
    kernels.install()
    return kernels
