"""One file's functions. Their headers are cheap; their bodies are built when they are first asked for."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from tilescope.diagnostics import InputError
from tilescope.graph.collector import collector_paused
from tilescope.graph.model import Function, GraphKind, SourceLine
from tilescope.graph.parameters import Parameters, boundary_parameters
from tilescope.graph.scope import Loop, Scope
from tilescope.symbolic import Expr


class Header(NamedTuple):
    name: str
    kind: GraphKind
    magic: int = 0
    hash: str = ""
    parent: int | None = None
    root: int | None = None
    """The execute graph that a tile graph became."""
    loop: Loop | None = None
    branches: Mapping[int, tuple[Expr, ...]] = {}
    """In a loop, the conditions under which each of its calls runs."""
    weight: int = 0
    """Grows with the number of operations."""
    source: SourceLine | None = None


def _of_first_function(document: "Document") -> Parameters:
    return boundary_parameters(document.function(document.headers[0]))


@dataclass(frozen=True, eq=False)
class Document:
    headers: Sequence[Header]
    build: Callable[[Header], Function]
    content: bytes
    """The file, unpacked, as UTF-8."""
    read_parameters: Callable[["Document"], Parameters | None] = _of_first_function
    file: str = ""
    scope: Scope | None = None
    """The loops and assumptions that one of our own graphs states."""
    omits_loops: bool = False
    """Whether it is a whole program from master's new front end, which dumps the bodies of its loops and no loop."""
    _built: dict[tuple[int, str], Function] = field(default_factory=dict)
    _building: threading.RLock = field(default_factory=threading.RLock)
    """Threads that want one function wait for one build."""

    @property
    def parameters(self) -> Parameters | None:
        """Those of the kernel. None where the file holds only a part of it."""
        return self.read_parameters(self)

    @cached_property
    def by_magic(self) -> Mapping[int, Header]:
        return {header.magic: header for header in self.headers}

    def function(self, header: Header) -> Function:
        """Files with equal bytes share what has been built, and differ only in the name that messages give."""
        with self._building:
            if (header.magic, self.file) not in self._built:
                self._built[header.magic, self.file] = self._named(header)
            return self._built[header.magic, self.file]

    def _named(self, header: Header) -> Function:
        twin = next((built for (magic, _), built in self._built.items() if magic == header.magic), None)
        try:
            with collector_paused():
                function = twin or self.build(header)
        except InputError as error:
            raise error.in_file(self.file) from None
        problems = tuple(replace(found, place=found.place._replace(file=self.file)) for found in function.problems)
        return replace(function, file=self.file, problems=problems)
