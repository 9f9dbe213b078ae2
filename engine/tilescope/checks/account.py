"""Counts what a check looked at, and what it left out."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Checked, LeftOut
from tilescope.diagnostics import Message, Plural
from tilescope.graph.model import GraphKind, SourceLine
from tilescope.kernel.site import Omission, Site
from tilescope.kernel.source_lines import own_lines
from tilescope.kernel.whole import Kernel


def account_of(kernel: Kernel, findings: Sequence[Finding], function: str | None) -> Checked:
    """A function that runs in several nests of loops counts once."""
    by_name = {site.result.function.name: site for site in kernel.sites}
    sites = [site for name, site in by_name.items() if function in (None, name)]
    omitted = sum(len(operations) for site in sites for operations in site.omitted.values())
    left_out = [*_operations(sites), *_graphs(kernel, len(by_name) - len(sites)), *_questions(kernel, findings)]
    return Checked(
        kernel.run.name,
        kernel.sites[0].stage if kernel.sites else "",
        sum(bool(site.live) for site in sites),
        sum(len(site.live) for site in sites) - omitted,
        tuple(found for found in left_out if found.number),
    )


def source_lines_of(kernel: Kernel) -> set[SourceLine]:
    record = kernel.run.record
    lines = {line for site in kernel.sites for line in own_lines(site.result.function.operations).values()}
    return lines | {record.at.source} if record and record.at else lines


def _operations(sites: Sequence[Site]) -> Iterator[LeftOut]:
    for omission in Omission:
        n = sum(len(site.omitted.get(omission, ())) for site in sites)
        text = Plural("{n:,} operation, because {why}", "{n:,} operations, because {why}", n, why=Message(omission))
        yield LeftOut(omission.name.lower().replace("_", "-"), n, text)
    n = sum(sum(not op.is_bookkeeping for op in site.result.order) - len(site.live) for site in sites)
    text = Plural("{n:,} operation that reaches no output", "{n:,} operations that reach no output", n)
    yield LeftOut("unused-operations", n, text)


def _graphs(kernel: Kernel, n: int) -> Iterator[LeftOut]:
    run = kernel.run
    yield LeftOut(
        "other-functions", n, Plural("{n:,} function that was not chosen", "{n:,} functions that were not chosen", n)
    )
    n = len(run.unopened)
    yield LeftOut("archives", n, Plural("{n:,} archive that was not opened", "{n:,} archives that were not opened", n))
    if any(site.result.function.kind is GraphKind.TENSOR and site.live and not site.tiled for site in kernel.sites):
        yield LeftOut("tile-graphs", 1, Message("the sizes of the tiles, because no tile graph was read"))
    if any(site.result.function.is_dump for site in kernel.sites):
        yield LeftOut("later-passes", 1, Message("what the compiler's later passes do to the kernel"))


def _questions(kernel: Kernel, findings: Sequence[Finding]) -> Iterator[LeftOut]:
    if not kernel.has_all_sites:
        yield LeftOut("loops", 1, Message("all that depends on the kernel's loops, because they are not known"))
    n = sum(finding.code is Code.UNDECIDED for finding in findings)
    text = Plural("{n:,} undecided check, whose note says why", "{n:,} undecided checks, whose notes say why", n)
    yield LeftOut("undecided", n, text)
    n = sum(finding.code is Code.NEEDS for finding in findings) + len(kernel.stated)
    text = Plural("whether callers meet {n:,} precondition", "whether callers meet {n:,} preconditions", n)
    yield LeftOut("preconditions", n, text)
