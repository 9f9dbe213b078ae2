"""What a kernel needs of the sizes and values that its caller promises."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from tilescope.checks import models
from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import at_least, equal, less
from tilescope.checks.solving.decide import Judge
from tilescope.checks.solving.quantifiers import last_index
from tilescope.checks.suspicions import MAX_CAUSES, Suspicion, finding_at, too_many
from tilescope.diagnostics import Message, Severity
from tilescope.kernel.site import Site
from tilescope.kernel.whole import is_size
from tilescope.symbolic import Evaluator, Expr, Simplifier, Substitution, variables

_SAMPLE_SIZES = (777, 1000)
_MAX_CANDIDATES = 8
_FIX = Message("Make sure that callers keep to it. --assume checks the kernel under a fact of your own.")


def _notes(subject: Subject) -> Iterator[Finding]:
    yield from models.needed(subject)
    judge, promised = subject.judge, subject.promised
    by_size: dict[Expr, list[Suspicion]] = {}
    for suspicion in promised:
        if suspicion.room and judge.is_promised(suspicion.room[0]) and is_size(suspicion.room[0]):
            by_size.setdefault(suspicion.room[0], []).append(suspicion)
    settled: set[Suspicion] = set()
    for size, overruns in by_size.items():
        if (least := _least_size(judge, overruns)) is not None:
            settled.update(overruns)
            yield _note(overruns[0], Message("needs {size} >= {least}", size=size, least=least))
    seen: set[object] = set()
    # The body that is not unrolled has the plainest offsets.
    for suspicion in sorted(promised, key=lambda found: max([1, *(p.unroll for p in found.site.result.scope.loops)])):
        line = suspicion.site.line(suspicion.operation)[0] or suspicion.operation.id
        key = (suspicion.code, line, suspicion.room and suspicion.room[0])
        if suspicion not in settled and key not in seen:
            seen.add(key)
            if len(seen) > MAX_CAUSES:
                yield too_many(judge.kernel, Code.NEEDS)
                return
            yield _note(suspicion, _requirement(judge, suspicion))


def _note(suspicion: Suspicion, message: Message) -> Finding:
    return finding_at(suspicion.site, suspicion.operation, suspicion.tensor, Code.NEEDS, message, _FIX)


def _least_size(judge: Judge, overruns: Sequence[Suspicion]) -> Expr | None:
    """A size, in the free sizes alone, that holds every access and that some access needs."""
    ends = [(found, found.room[1]) for found in overruns if found.room]
    lasts = {site: _in_last_iteration(site) for site in {found.site for found in overruns}}
    candidates = [*judge.kernel.free_sizes, *(lasts[found.site](end) for found, end in ends)]
    usable = [term for term in dict.fromkeys(candidates) if judge.kernel.free_sizes.issuperset(variables([term]))]
    for least in sorted(usable, key=lambda term: (term.size, str(term)))[:_MAX_CANDIDATES]:
        if all(judge.can_hold(found.site, found.condition, less(least, end)) is False for found, end in ends):
            samples = [[equal(term, n) for term in variables([least])] for n in _SAMPLE_SIZES]
            if all(any(judge.can_hold(found.site, at_least(end, least), *at) for found, end in ends) for at in samples):
                return least
    return None


def _in_last_iteration(site: Site) -> Callable[[Expr], Expr]:
    steps = [Substitution({loop.index: last_index(loop)}) for loop in reversed(site.result.scope.loops)]
    simplify = Simplifier()
    return lambda term: simplify(reduce(lambda so_far, step: step(so_far), steps, term))


def _requirement(judge: Judge, suspicion: Suspicion) -> Message:
    site = suspicion.within or suspicion.site
    if suspicion.needs is None:
        return Message("needs sizes and values that rule this out: {what}", what=suspicion.describe(Evaluator({})))
    if suspicion.room:
        size, end = site.result.simplify.shape(suspicion.room)
        return Message("needs {size} >= {end} in every iteration", size=size, end=end)
    terms = variables([suspicion.needs])
    sizes = [term for term in terms if is_size(term) and term not in site.indices]
    others = dict.fromkeys([*sizes, *sorted(judge.kernel.free_sizes, key=str)])
    for relation, size, other in itertools.product((at_least, equal), filter(judge.is_promised, sizes), others):
        if other is not size and judge.can_hold(site, suspicion.condition, relation(size, other)) is False:
            return Message("needs {needs}", needs=relation(size, other))
    needs = site.result.simplify(suspicion.needs)
    template = "needs {needs} in every iteration" if site.indices.intersection(terms) else "needs {needs}"
    return Message(template, needs=needs)


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]},
-    "y": {"shape": ["m"]}},
+    "y": {"shape": ["n"]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
     {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.NEEDS,
    Severity.NOTE,
    Message(
        "The kernel is right only if its caller meets this precondition. A dump does not relate the sizes of two "
        "parameters, so the check cannot tell whether the caller does. In the example, the note is: needs m >= n."
    ),
    _EXAMPLE,
    find=_notes,
    is_same_on_any_line=True,
)
