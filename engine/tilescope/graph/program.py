"""A kernel's control flow, from `program.json`: which graph runs inside which loops and branches."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.document import Document, Header
from tilescope.graph.model import GraphKind, Operation
from tilescope.graph.scope import Loop, Scope
from tilescope.symbolic import Expr, all_of, any_of

MAX_NESTING = 64
MAX_SITES = 100_000


class Branch(NamedTuple):
    conditions: tuple[Expr, ...]
    steps: list["Step"]


class Repeat(NamedTuple):
    loop: Loop
    branches: list[Branch]


Step: TypeAlias = Repeat | Header
"""A loop, or a function that computes."""


class Program:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._by_hash: dict[str, list[Header]] = {}
        for header in document.headers:
            if header.kind is not GraphKind.ROOT:
                self._by_hash.setdefault(header.hash, []).append(header)
        self._reached: list[tuple[Header, Scope]] = []
        entries = [h for h in document.headers if h.kind is GraphKind.CONTROL and h.parent not in document.by_magic]
        self.steps = [step for entry in entries for step in self._visit(entry, Scope(has_ranges=True), ())]

    def scopes(self, magic: int) -> list[Scope]:
        """Where a function runs: once for each nest of loops that calls it."""
        return self._scopes.get(self._tile_graph_of.get(magic, magic), [])

    def sites(self) -> Iterator[tuple[Header, Scope]]:
        """Each function that computes, with each scope in which it does, in the order of the source."""
        for magic, scopes in self._scopes.items():
            if (header := self.document.by_magic[magic]).kind is not GraphKind.CONTROL:
                yield from ((header, scope) for scope in scopes)

    @cached_property
    def _tile_graph_of(self) -> dict[int, int]:
        return {header.root: header.magic for header in self.document.headers if header.root is not None}

    @cached_property
    def _scopes(self) -> dict[int, list[Scope]]:
        nests: dict[int, dict[tuple[Loop, ...], list[tuple[Expr, ...]]]] = {}
        for header, scope in self._reached:
            nests.setdefault(header.magic, {}).setdefault(scope.loops, []).append(scope.conditions)
        return {
            magic: [Scope(loops, _either(branches), has_ranges=True) for loops, branches in by_loops.items()]
            for magic, by_loops in nests.items()
        }

    def _visit(self, header: Header, scope: Scope, callers: tuple[int, ...]) -> list[Step]:
        if header.magic in callers:
            return []
        place = Place(self.document.file, header.name)
        if len(callers) > MAX_NESTING:
            raise InputError(place, Message("calls are nested more than {limit} deep", limit=MAX_NESTING))
        if len(self._reached) >= MAX_SITES:
            raise InputError(place, Message("the kernel makes more than the limit of {limit:,} calls", limit=MAX_SITES))
        self._reached.append((header, scope))
        if header.kind is not GraphKind.CONTROL:
            return [header]
        loops = (*scope.loops, header.loop) if header.loop else scope.loops
        branches = []
        for operation, callee in self._calls(header):
            conditions = header.branches.get(operation.id, ())
            inner = Scope(loops, (*scope.conditions, *conditions), has_ranges=True)
            branches.append(Branch(conditions, self._visit(callee, inner, (*callers, header.magic))))
        return [Repeat(header.loop, branches)] if header.loop else [step for b in branches for step in b.steps]

    def _calls(self, caller: Header) -> Iterator[tuple[Operation, Header]]:
        """Functions can share a hash, so a caller's own children come first, each for one call."""
        used: Counter[str] = Counter()
        for operation in self.document.function(caller).operations:
            wanted = str(operation.attributes.get("callee"))
            candidates = self._by_hash.get(wanted, [])
            if candidates := [header for header in candidates if header.parent == caller.magic] or candidates:
                yield operation, candidates[min(used[wanted], len(candidates) - 1)]
                used[wanted] += 1


def _either(branches: list[tuple[Expr, ...]]) -> tuple[Expr, ...]:
    distinct = list(dict.fromkeys(branches))
    return distinct[0] if len(distinct) == 1 else (any_of(*(all_of(*branch) for branch in distinct)),)
