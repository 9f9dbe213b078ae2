"""A view reads outside its tensor."""

from collections.abc import Iterator

from tilescope.checks.findings import Code
from tilescope.checks.overruns import overruns
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.solving.conditions import is_not_empty, less
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Expr, Shape, all_of, any_of


def _suspicions(site: Site) -> Iterator[Suspicion]:
    # A view that only feeds narrower views loads nothing, so it overruns only where one of those does.
    loaded: dict[int, list[Expr]] = {}
    outside: dict[tuple[Shape, ...], list[Expr]] = {}
    for tensor, move in reversed(site.windows.items()):
        axes = range(len(move.size))
        if site.is_loaded(tensor):
            if (region := _region(site, move)) not in outside:
                outside[region] = [_outside(site, move, axis) for axis in axes]
            loaded[move.operation.id] = outside[region]
        else:
            inner = [loaded[reader.id] for reader in site.readers(tensor) if reader.id in loaded]
            loaded[move.operation.id] = [site.result.simplify(any_of(*(each[axis] for each in inner))) for axis in axes]
    for move in site.windows.values():
        for axis, condition in enumerate(loaded[move.operation.id]):
            yield from overruns(site, move, axis, Code.READ_OUTSIDE, condition)


def _region(site: Site, move: Move) -> tuple[Shape, ...]:
    return move.offset, move.size, site.limit(move.tensor)


def _outside(site: Site, move: Move, axis: int) -> Expr:
    simplify, start, limit = site.result.simplify, move.offset[axis], site.limit(move.tensor)[axis]
    beyond = any_of(less(start, 0), 0 if site.clamps_itself(move, axis) else less(limit, move.end[axis]))
    return simplify(all_of(is_not_empty(move), beyond))


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
-    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"], "valid_shape": ["min(n, 16)"]}}]}
+    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"], "valid_shape": ["min(n - 16*i, 16)"]}}]}
"""

CHECK = Check(
    Code.READ_OUTSIDE,
    Severity.ERROR,
    Message(
        "A view reads outside its tensor. The compiler never limits an explicit valid_shape to the tensor. In the "
        "example, at n = 17, the second block reads 16 rows where one is left."
    ),
    _EXAMPLE,
    suspect=in_each_site(_suspicions),
    shows_as=Happening.READ_OUTSIDE,
)
