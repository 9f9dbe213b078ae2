"""Stands in for `torch.npu.NPUGraph`. As on the device, captured work takes effect only when it is replayed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable, ClassVar

import torch
from torch.utils._pytree import tree_flatten


class NPUGraph:
    capturing: ClassVar[NPUGraph | None] = None

    def __init__(self) -> None:
        self.steps: list[Callable[[], object]] = []

    def capture_begin(self, *_: object, **__: object) -> None:
        NPUGraph.capturing = self

    def capture_end(self) -> None:
        NPUGraph.capturing = None

    def replay(self) -> None:
        for step in self.steps:
            step()

    def reset(self) -> None:
        self.steps.clear()


@contextmanager
def graph(target: NPUGraph, *_: object, **__: object) -> Iterator[None]:
    target.capture_begin()
    try:
        yield
    finally:
        target.capture_end()


def run_or_defer(launch: Callable[[], None]) -> None:
    __tracebackhide__ = True
    if NPUGraph.capturing:
        NPUGraph.capturing.steps.append(launch)
    else:
        launch()


def record(target: NPUGraph, name: str, first: Any, operation: Callable[[], Any]) -> Any:
    """Adds a torch operation to the graph. One that makes new tensors also runs now, so that they exist."""
    if name == "__setitem__" or (name.endswith("_") and not name.endswith("__")):
        target.steps.append(operation)
        return first
    result = operation()
    outputs = tree_flatten(result)[0]

    def again() -> None:
        for old, new in zip(outputs, tree_flatten(operation())[0]):
            if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                old.detach().copy_(new)

    if any(isinstance(output, torch.Tensor) for output in outputs):
        target.steps.append(again)
    return result
