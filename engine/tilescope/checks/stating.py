"""Puts a kernel under its stated preconditions, without those that are misspelt or that contradict the others."""

from collections.abc import Sequence
from dataclasses import replace

from tilescope.checks.findings import Code, Finding
from tilescope.checks.solving.decide import Judge
from tilescope.diagnostics import InputError, Message, Place, with_and
from tilescope.graph.model import Version
from tilescope.graph.run import Run
from tilescope.kernel.preconditions.claims import Precondition, bound_in, elements_in, tensor_of
from tilescope.kernel.preconditions.in_loops import in_first_iteration
from tilescope.kernel.preconditions.stated import Mistake, place_of, read_assumptions, read_comments
from tilescope.kernel.whole import Kernel, read_kernel
from tilescope.symbolic import runtime

_MEND = Message("Correct the comment. The kernel was checked without it.")


def stated_kernel(run: Run, assume: Sequence[str] = (), version: Version | None = None) -> tuple[Kernel, list[Finding]]:
    """The findings are the errors of its comments. Raises InputError for an assumption that cannot be used."""
    kernel = read_kernel(run, version=version)
    stated, mistakes = stated_for(kernel, assume)
    if stated and not all(site.has_ranges for site in kernel.sites):
        # In a single dump, a fact about an index stands in for its loop.
        kernel = read_kernel(run, kernel.under(stated).facts, version)
    findings = [
        Finding(Code.BAD_PRECONDITION, each.cause, each.hint or _MEND, Place(run.name), source=each.source)
        for each in mistakes
    ]
    return kernel.under(stated) if stated else kernel, findings


def stated_for(kernel: Kernel, assume: Sequence[str]) -> tuple[list[Precondition], list[Mistake]]:
    commented, mistakes = read_comments(kernel)
    wanted, stated = [*commented, *read_assumptions(kernel, assume)], list[Precondition]()
    are_consistent = _can_hold(kernel, wanted)
    for each in wanted:
        if are_consistent or _can_hold(kernel, [*stated, each]):
            stated.append(each)
        elif each.source:
            mistakes.append(Mistake(each.text, each.source, _contradiction(kernel, stated, each), None))
        else:
            cause = Message("the assumptions cannot all hold: {cause}", cause=_contradiction(kernel, stated, each))
            raise InputError(place_of(kernel, each.text), cause)
    return stated, mistakes


def _can_hold(kernel: Kernel, stated: Sequence[Precondition]) -> bool:
    """Also for the first elements of a tensor that the kernel does not read."""
    if not stated:
        return True
    spoken_of = elements_in(claim for each in stated for claim in each.claims)
    firsts = [runtime.element_of(tensor_of(e), *[0] * (len(e.args) - 2), k) for e in spoken_of for k in (0, 1)]
    # An assumption may choose iterations. A comment speaks of all, so it cannot rule the first one out.
    starts = [in_first_iteration(c, kernel) for each in stated if each.source for c in each.claims if not bound_in(c)]
    under, starts = kernel.under(stated), list(map(kernel.normal, starts))
    facts = (*under.facts, *starts, *under.facts_about([*firsts, *starts]))
    return not Judge(replace(under, facts=facts)).rules_out(None, *facts)


def _contradiction(kernel: Kernel, earlier: Sequence[Precondition], new: Precondition) -> Message:
    """It names as few of the earlier ones as it can."""
    needed = list(earlier)
    for each in earlier:
        if not _can_hold(kernel, [*(rest := [other for other in needed if other is not each]), new]):
            needed = rest
    if not needed:
        return Message("{text} is never true in this kernel, where every size is at least 1", text=new.text)
    others = (Message("{text} at {line}", text=e.text, line=e.source) if e.source else e.text for e in needed)
    return Message("{text} contradicts {others}", text=new.text, others=with_and(others))
