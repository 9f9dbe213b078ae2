"""A function in the kernel's terms: `TENSOR_pages_Unroll2_PATH1_hiddenfunc0_13` is `pages × 2, last iteration`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from tilescope import language
from tilescope.diagnostics import InputError, Message, Words, labelled, phrases, with_and
from tilescope.graph.model import GraphKind
from tilescope.graph.program import Program
from tilescope.graph.run import PROGRAM, Entry, Run
from tilescope.graph.scope import Scope
from tilescope.language import _
from tilescope.render import wording
from tilescope.symbolic import Expr, Kind, Printer, Simplifier, name_of, variables

_BODY = re.compile(
    r"(?P<stem>TENSOR_(?P<loop>.*?)(?:_LoopUnroll(?P<block>\d+))?_Unroll(?P<unroll>\d+)_PATH(?P<path>\d+)_hiddenfunc\d+)"
    r"(?:_(?P<magic>\d{1,18}))?"
)
_LEAF_FILE = re.compile(r"_LEAF(?:_program_id)?_(\d{1,9})(?:_(\d+))?")
_LOWERED = re.compile(r"_(root|leaf\d+)_(\d{1,18})")
"""How a root and a leaf are named inside their files."""
_MADE_UP = re.compile(r"(loop_(idx_)?\d+)?")
_WHOLE_KERNEL = "default_loop_"
_BEGIN, _END = "RUNTIME_IsLoopBegin", "RUNTIME_IsLoopEnd"
_CONDITION_LENGTH = 48


def function_title(run: Run, name: str) -> str:
    """For the name of an entry or of a function. One that the compiler did not make up stays as it is."""
    body, is_root, leaf = _titles(run).split(name)
    if leaf is not None:
        return _("leaf {number} of {function}").format(number=leaf, function=body)
    return _("root of {function}").format(function=body) if is_root else body


def entry_title(run: Run, entry: Entry) -> str:
    """In a file of several functions, a title that does not tell the kind is given it."""
    title, kind = function_title(run, entry.name), entry.kind if entry.header else None
    is_told = kind in (None, GraphKind.OTHER, GraphKind.MODEL) or _BODY.match(entry.name)
    return title if is_told else labelled(_(str(kind)), title)


def graph_caption(graph: Run, scope: Scope, call: int, about: Words = "") -> str:
    """Under a page's heading: the title in the sidebar, the call, and the name that `--function` and the files use."""
    name, function = graph.entry.name, graph.function
    if scope.entrance:
        return _("{function}, called by {call}").format(function=name, call=wording.entrance_text(scope))
    if (about and len(graph.stage.entries) == 1 and not scope.call) or not _BODY.match(name):
        return str(about or function.about or function.name)
    called = call_title(graph, name, scope, call) if scope.call else ""
    last = str(about) if about and not called else re.sub(r"(_LEAF_program_id_\d+)_\d+$", r"\1", name)  # No hash.
    return " · ".join(filter(None, (function_title(graph, name), called, last)))


def call_title(run: Run, name: str, scope: Scope, call: int) -> str:
    """Of the function with that name. `call` counts from 0, and the title from 1, as `--call` does."""
    if scope.entrance:
        where = wording.entrance_text(scope)
    elif scope.call:
        own, caller = (_titles(run).split(each)[0] for each in (name, scope.call.caller))
        template = _("subgraph {id}") if caller == own else _("subgraph {id} of {function}")
        where = template.format(id=scope.call.subgraph, function=caller)
    else:
        indices = ", ".join(loop.index for loop in scope.loops if not loop.runs_once)
        where = _("in the loops over {indices}").format(indices=indices)
    return _("call {n:,}: {where}").format(n=call + 1, where=where)


def _titles(run: Run) -> "_Titles":
    return run.memo.get((_Titles, language.current()), lambda: _Titles(run))


class _Titles:
    def __init__(self, run: Run) -> None:
        self._program: Program | None = None
        with suppress(InputError):  # A name is no reason to fail. Whatever needs the loops reports the file.
            self._program = run.program
        names = [entry.name for stage in run.stages if stage.name != PROGRAM for entry in stage.entries]
        names += [header.name for header in self._program.document.headers] if self._program else []
        self._names = [(found, name[found.end() :]) for name in dict.fromkeys(names) if (found := _BODY.match(name))]

    def split(self, name: str) -> tuple[str, bool, int | str | None]:
        """The body of a loop, whether the name means its root, and which of its leaves the name means."""
        if (found := _BODY.match(name)) is None:
            return name.removeprefix("TENSOR_"), False, None
        rest = name[found.end() :]
        if lowered := _LOWERED.fullmatch(rest):
            body, is_root = self._body_of(found["stem"], int(lowered[2])), lowered[1] == "root"
            leaf = None if is_root else self._leaf_number(int(lowered[2]))
        else:
            body, is_root = found[0], rest == "_ROOT"
            leaf = int(in_file[1]) if (in_file := _LEAF_FILE.fullmatch(rest)) else None
        return self._bodies.get(body) or self._body(found), is_root, leaf

    @cached_property
    def _bodies(self) -> dict[str, str]:
        """By name. A loop's body is cut into parts by the loops inside it, and two loops can have one name."""
        by_title: dict[str, list[str]] = {}
        bodies = {found[0]: found for found, _rest in self._names if found["magic"]}
        for found in sorted(bodies.values(), key=lambda found: int(found["magic"])):
            by_title.setdefault(self._body(found), []).append(found[0])
        return {
            name: phrases(title, len(names) > 1 and Message("part {n}", n=number))
            for title, names in by_title.items()
            for number, name in enumerate(names, 1)
        }

    def _body(self, found: re.Match[str]) -> str:
        scopes = self._program.scopes(int(found["magic"])) if self._program and found["magic"] else []
        count = int(found["block"] or 1) * int(found["unroll"])
        is_unrolled = count > 1 or found["loop"] in self._unrolled
        loop = self._loop(found["loop"], scopes[0] if scopes else Scope()) + f" × {count}" * is_unrolled
        if scopes:
            return phrases(loop, *_branch(scopes[0]))
        has_paths = found["path"] != "0" or found["loop"] in self._branching
        return phrases(loop, has_paths and Message("path {n}", n=found["path"]))

    @cached_property
    def _unrolled(self) -> set[str]:
        return {found["loop"] for found, _rest in self._names if {found["block"] or "1", found["unroll"]} != {"1"}}

    @cached_property
    def _branching(self) -> set[str]:
        return {found["loop"] for found, _rest in self._names if found["path"] != "0"}

    def _loop(self, name: str, scope: Scope) -> str:
        if name.startswith(_WHOLE_KERNEL):
            return _("top-level code")
        if not _MADE_UP.fullmatch(name):
            return name
        if scope.loops and not _MADE_UP.fullmatch(scope.loops[-1].index):
            return _("loop over {index}").format(index=scope.loops[-1].index)
        return name or _("unnamed loop")

    def _body_of(self, stem: str, magic: int) -> str:
        """The name of the tile graph that a root or a leaf came from."""
        if self._program and (own := self._program.document.by_magic.get(magic)):
            root = own.parent if own.kind is GraphKind.LEAF else magic
            for header in self._program.document.headers:
                if header.root == root:
                    return header.name
        return next((name for name in self._bodies if name.rpartition("_")[0] == stem), "")

    def _leaf_number(self, magic: int) -> int | str:
        """The number in its file's name, which every pass shows. Inside, a leaf goes by its first call's subgraph."""
        header = self._program.document.by_magic.get(magic) if self._program else None
        return self._leaf_numbers.get(header.hash if header else "", f"#{magic}")

    @cached_property
    def _leaf_numbers(self) -> dict[str, int]:
        leaves = filter(None, (_LEAF_FILE.fullmatch(rest) for _found, rest in self._names))
        return {leaf[2]: int(leaf[1]) for leaf in leaves if leaf[2]}


def _branch(scope: Scope) -> Iterator[object]:
    """An unrolled body tests `is_loop_begin` and `is_loop_end` for each iteration in it. One word says them all."""
    ends: dict[str, dict[str, bool]] = {}
    others: list[Expr] = []
    indices = [loop.index for loop in scope.loops]
    for condition in scope.conditions:
        test = condition.args[0] if condition.kind is Kind.NOT else condition
        names = map(name_of, variables(test.args[:1])) if test.name in (_BEGIN, _END) else ()
        if index := next((name for name in names if name in indices), None):
            seen = ends.setdefault(index, {})
            seen[test.name] = seen.get(test.name, False) or test is condition
        else:
            others.append(condition)
    for index, seen in ends.items():
        yield _position(seen, None if index == indices[-1] else index)
    simplify = Simplifier(Scope(scope.loops).assumptions)
    if tests := [test for test in dict.fromkeys(map(simplify, others)) if not test.constant]:
        text = str(with_and(wording.condition_text(test, Printer()) for test in tests))
        cut = text if len(text) <= _CONDITION_LENGTH else text[: _CONDITION_LENGTH - 1] + "…"
        yield _("never") if any(test.constant == 0 for test in tests) else Message("if {condition}", condition=cut)


def _position(seen: dict[str, bool], outer_index: str | None) -> Message:
    """`seen` has the ends that the kernel tests, and whether this branch is at each."""
    what = outer_index or Message("iteration")
    match seen.get(_BEGIN), seen.get(_END):
        case True, True:
            return Message("first and last {iteration}", iteration=what)
        case True, _:
            return Message("first {iteration}", iteration=what)
        case _, True:
            return Message("last {iteration}", iteration=what)
        case False, False:
            return Message("middle {iteration}", iteration=what)
        case False, None:
            return Message("after the first {iteration}", iteration=what)
    return Message("before the last {iteration}", iteration=what)
