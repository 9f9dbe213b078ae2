"""Makes a run in which one pass, and every later one, leaves the same damage."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

from conformance.damage.kinds import Edit, Kind
from tilescope.caching import Cache
from tilescope.graph.document import Document, Header
from tilescope.graph.model import Function, GraphKind
from tilescope.graph.run import Entry, Run, Stage
from tilescope.miscompiles.chain import Link, chain_of, has_leaves

_ATTEMPTS = 20


class Damage(NamedTuple):
    body: str
    """The function of the kernel."""
    operation: int
    edit: Edit

    def applied(self, name: str, function: Function) -> Function | None:
        operation = function.operation_by_id.get(self.operation)
        is_there = (
            operation
            and not operation.is_bookkeeping
            and name.partition("_LEAF")[0] == self.body
            and function.kind is not GraphKind.ROOT
        )
        return self.edit(function, operation) if operation and is_there else None


class Planted(NamedTuple):
    run: Run
    pass_name: str
    about: str


class _DamagedDocument(Document):
    """Gives a function with the damage, and is otherwise the file as it was read."""

    def __init__(self, whole: Document, damaged: Function) -> None:
        vars(self).update(vars(whole), content=whole.content + b" ", _damaged=damaged)

    def function(self, header: Header) -> Function:
        damaged: Function = vars(self)["_damaged"]
        return damaged


def plant(run: Run, kind: Kind, random: Random) -> Planted | None:
    """None where the run has no operation for this kind. The pass is any from which the operation lasts."""
    chain = chain_of(run)
    leaves = [(entry.name, entry.load()) for entry in chain[-1].stage.entries if entry.kind is GraphKind.LEAF]
    choices = [
        (Damage(name.partition("_LEAF")[0], operation.id, edit), operation.opcode)
        for name, leaf in leaves
        for operation in leaf.operations
        for edit in kind.edits(leaf, operation, random)
    ]
    for damage, opcode in random.sample(choices, min(len(choices), _ATTEMPTS)):
        if links := list(_lasting(chain, damage)):
            link = random.choice(links)
            return Planted(damaged(run, link.stage, damage), link.pass_name, f"{opcode} {damage.operation}")
    return None


def damaged(run: Run, first: Stage, damage: Damage) -> Run:
    """Of the graphs outside the passes' folders, only the tensor graphs and `program.json` are kept."""
    start = run.stages.index(first)
    later = [stage for stage in run.stages[start:] if stage.name.startswith(("Before", "After"))]
    kept = [stage for stage in run.stages if stage.name in ("Begin_TensorGraph", "program")]
    stages = [Stage(stage.name, partial(_damaged_entries, stage, damage)) for stage in later]
    return replace(run, stages=[*run.stages[:start], *stages, *kept], memo=Cache())


def _damaged_entries(stage: Stage, damage: Damage) -> list[Entry]:
    def read(entry: Entry) -> Document:
        function = damage.applied(entry.name, entry.load())
        return _DamagedDocument(entry.read(), function) if function else entry.read()

    return [entry._replace(read=partial(read, entry)) for entry in stage.entries]


def _lasting(chain: list[Link], damage: Damage) -> Iterator[Link]:
    for link in reversed(chain[1:]):
        entries = [entry for entry in link.stage.entries if entry.kind is GraphKind.LEAF or not has_leaves(link.stage)]
        if not any(
            entry.name.startswith(damage.body) and damage.applied(entry.name, entry.load()) for entry in entries
        ):
            return
        yield link
