"""A loop over the blocks of a length that is read from a tensor does not read that many positions.

The loop is run at lengths around the ends of its first blocks, so each finding is an observed one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel, is_size
from tilescope.symbolic import Evaluator, Expr, ExpressionError, Kind, name_of, runtime, symbol, variables

_SIZES = (1, 2, 2**16)
"""The first of these at which the outer loops run is given to every size."""
_MOST_TURNS = 256
_ROUND_UP = Message("Round the loop's count up, as in (length + tile - 1) // tile.")
_TAIL = Message("Give the view a valid size of min(length - offset, tile), where offset is that of this block.")


class _Block(NamedTuple):
    """A read with the valid size `min(rest, tile)` on one axis, in the loop at `depth`."""

    site: Site
    move: Move
    axis: int
    rest: Expr
    tile: int
    depth: int
    length: Expr

    @property
    def loop(self) -> Loop:
        return self.site.result.scope.loops[self.depth]


class _Trial(NamedTuple):
    values: Mapping[str, int]
    wanted: int
    """The most that is left for any block, which is what the first one has before it."""
    read: int
    blocks: int


def _findings(subject: Subject) -> Iterator[Finding]:
    kernel = subject.kernel
    by_line: dict[object, list[_Block]] = {}
    for block in (block for site in kernel.sites for block in _blocks(kernel, site)) if kernel.is_complete else ():
        # The branches and unrolled bodies of one loop repeat a line of the kernel.
        site, operation = block.site, block.move.operation
        line = operation.source if site.result.function.is_dump else operation.id
        key = line, site.variable(block.move.tensor), block.axis, block.tile, site.result.scope.loops[: block.depth]
        if line is not None:
            by_line.setdefault(key, []).append(block)
    for blocks in by_line.values():
        yield from _mismatch(kernel, blocks)


def _blocks(kernel: Kernel, site: Site) -> Iterator[_Block]:
    loops = site.result.scope.loops
    counted = [(d, term) for d, loop in enumerate(loops) for term in variables([loop.end]) if term in kernel.lengths]
    for move in site.windows.values() if counted else ():
        target = move.operation.outputs[0]
        for axis, (size, tile) in enumerate(
            zip(site.result.shapes[target].raw or (), site.static(target), strict=True)
        ):
            if (rest := _rest(size, tile)) is None or site.variable(move.tensor) is None:
                continue
            found = [(d, length) for d, length in counted if length in variables([rest])]
            # A view that stays in its place, such as the queries of an attention, does not walk along the length.
            # Its offset is taken as written, since the branch of the first iteration simplifies the index away.
            offset = (*move.offset, *(move.operation.expressions("offset") or ()))
            if found and symbol(loops[found[-1][0]].index) in variables(_with_indices(offset)):
                yield _Block(site, move, axis, rest, tile, *found[-1])


def _with_indices(terms: Sequence[Expr]) -> list[Expr]:
    """The terms, and the indices of the elements that they read."""
    return [*terms, *(index for term in variables(terms) if runtime.indexed_tensor(term) for index in term.args[1:])]


def _rest(size: Expr, tile: int) -> Expr | None:
    """The `rest` of `min(rest, tile)`, which may also be kept from falling below zero."""
    for kind, bound in ((Kind.MAX, 0), (Kind.MIN, tile), (Kind.MAX, 0)):
        others = [arg for arg in size.args if arg.constant != bound]
        if size.kind is kind and len(size.args) == 2 and len(others) == 1:
            size = others[0]
        elif kind is Kind.MIN:
            return None
    return size


def _mismatch(kernel: Kernel, blocks: Sequence[_Block]) -> Iterator[Finding]:
    first, tile = blocks[0], blocks[0].tile
    ends = range(0, (2 * max(block.loop.unroll for block in blocks) + 2) * tile, tile)
    trials = [trial for end in ends for n in (end + 1, end + tile) if (trial := _try(kernel, blocks, n))]
    # Only a loop that cuts the length into whole tiles is judged. Any other may overlap or skip on purpose.
    whole = [trial for trial in trials if trial.wanted % tile == 0]
    if len(whole) < 2 or any(trial.blocks * tile != trial.wanted for trial in whole):
        return
    for trial in trials:
        is_short = trial.blocks * tile < trial.wanted
        if trial.read != trial.wanted and not (is_short and _has_other_reads(kernel, blocks)):
            cause = Message(
                "the loop over {index} reads {read} positions on axis {axis} of {name}, but the length is {wanted}",
                index=first.loop.index, read=trial.read, axis=first.axis, wanted=trial.wanted,
                name=first.site.name(first.move.tensor),
            )  # fmt: skip
            fix = _ROUND_UP if is_short else _TAIL
            finding = finding_at(first.site, first.move.operation, first.move.tensor, Code.LENGTH_MISMATCH, cause, fix)
            yield replace(finding, witness=_witness(first, trial.values))
            return


def _try(kernel: Kernel, blocks: Sequence[_Block], length: int) -> _Trial | None:
    """None where the user's assumptions rule the length out, or nothing is read."""
    first = blocks[0]
    for size in _SIZES:
        values = {name_of(term): size if is_size(term) else 0 for term in kernel.variables}
        values[name_of(first.length)] = length
        try:
            if (outer := _first_turn(first.site.result.scope.loops[: first.depth], values)) is not None:
                rests = [rest for block in blocks for rest in _rests(block, outer)]
                if rests and all(map(Evaluator({**outer, first.loop.index: 0}).attempt, kernel.facts)):
                    return _Trial(outer, max(rests), sum(min(max(n, 0), first.tile) for n in rests), len(rests))
        except ExpressionError:
            continue
    return None


def _first_turn(loops: Sequence[Loop], values: Mapping[str, int]) -> Mapping[str, int] | None:
    for loop in loops:
        if not (turns := _turns(loop, values)):
            return None
        values = {**values, loop.index: turns[0]}
    return values


def _turns(loop: Loop, values: Mapping[str, int]) -> range:
    begin, end, step = map(Evaluator(values), loop.limits)
    return range(begin, end, step or 1)


def _rests(block: _Block, outer: Mapping[str, int]) -> Iterator[int]:
    scope = block.site.result.scope
    for index in _turns(block.loop, outer)[:_MOST_TURNS]:
        values = _first_turn(scope.loops[block.depth + 1 :], {**outer, block.loop.index: index})
        if values is not None and all(map(value := Evaluator(values), scope.conditions)):
            yield value(block.rest)


def _has_other_reads(kernel: Kernel, blocks: Sequence[_Block]) -> bool:
    """Whether code after the loop may read the last, partial block."""
    first, inside = blocks[0], {block.site for block in blocks}
    variable = first.site.variable(first.move.tensor)
    others = [(site, move) for site, move in kernel.reads.get(variable, []) if site not in inside] if variable else []
    limits = ([n for loop in site.result.scope.loops for n in loop.limits] for site, _ in others)
    terms = [
        *(n for each in limits for n in each),
        *(n for _, m in others for n in (*_with_indices(m.offset), *m.size)),
    ]
    return first.length in variables(terms)


def _witness(block: _Block, values: Mapping[str, int]) -> dict[str, int]:
    outer = [loop for loop in block.site.result.scope.loops[: block.depth] if not loop.runs_once]
    terms = variables([*(n for loop in (*outer, block.loop) for n in loop.limits), block.rest])
    names = [*map(name_of, terms), *(loop.index for loop in outer)]
    return {name: values[name] for name in names if name in values}


_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "p", "end": "lengths[0] / 16"}],
+  "loops": [{"index": "p", "end": "(lengths[0] + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"],
      "attrs": {"offset": ["16*p"], "valid_shape": ["min(lengths[0] - 16*p, 16)"]}}]}
"""

CHECK = Check(
    Code.LENGTH_MISMATCH,
    Severity.ERROR,
    Message(
        "A loop walks over a length that is read from a tensor, block by block, but its blocks do not add up to that "
        "length. Either the last block is lost, or a tail is too long and runs into the next sequence."
    ),
    _EXAMPLE,
    find=_findings,
)
