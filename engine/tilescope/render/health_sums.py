"""The health report's sums in words and tables: what they cover, bytes moved, and padding."""

from collections.abc import Mapping

from tilescope.analysis.health.coverage import Extent
from tilescope.analysis.health.report import Health
from tilescope.analysis.health.sweep import Sweep
from tilescope.analysis.health.work import UNSTATED, Measure
from tilescope.render import wording
from tilescope.render.health import NO_MEMORIES, Section, bytes_text, counted

MEASURE_TITLES = {Measure.CUBE: "cube compute", Measure.VECTOR: "vector compute", Measure.MEMORY: "local memory"}
_UNITS = {Measure.CUBE: "multiply-adds", Measure.VECTOR: "elements"}


def coverage_section(health: Health, names: Mapping[str, str]) -> Section:
    coverage, sizes, totals = health.coverage, health.sizes, health.totals
    held = wording.values_text(sizes.held, names)
    if not coverage.has_ranges:
        notes = [f"One run of this graph{held and f', at {held}'}: the file has no loop ranges."]
    else:
        what = {
            Extent.KERNEL: f"the whole kernel ({counted(len(coverage.functions), 'function')})",
            Extent.FUNCTION: "this function",
            Extent.CALL: "this call of the function" if health.inspection.result.scope.call else "this function",
        }[coverage.extent]
        runs = f": {counted(totals.runs, 'run')} of a graph" * bool(totals.runs)
        notes = [f"The iterations with {held} of {what}{runs}." if held else f"All iterations of {what}{runs}."]
    if at := wording.values_text({name: n for name, n in sizes.values.items() if name not in sizes.held}, names):
        notes[0] += f" At {at}."
    for leader in sizes.leaders:
        if short := [names.get(n, n) for n in sizes.companions(leader) if sizes.values[n] < sizes.values[leader]]:
            notes.append(
                f"The loop over {names.get(leader, leader)} also walks through {', '.join(short)}. "
                "Tiles past the end of the smaller size count as padding."
            )
    if coverage.unreached:
        notes.append(f"Left out, since no loop of the kernel calls them: {', '.join(coverage.unreached)}.")
    return Section("What the sums cover", notes)


def _why_no_sum(health: Health) -> list[str]:
    if health.totals.problem:
        return [f"The valid shapes cannot be summed: {health.totals.problem}. Try smaller sizes, or one iteration."]
    return [] if health.totals.runs else ["At these sizes nothing runs: the loop is empty or the branch not taken."]


def _left_out(health: Health, measure: Measure, noun: str) -> list[str]:
    count = health.left_out[measure]
    return [f"Left out, for an unknown dtype or shape: {counted(count, noun)}."] if count else []


def traffic_section(health: Health) -> Section:
    title = "Bytes moved"
    if notes := [NO_MEMORIES] * (not health.has_memories) or _why_no_sum(health):
        return Section(title, notes)
    paths = {a.memories: amount for a, amount in health.totals.amounts.items() if a.measure is Measure.MOVED}
    rows = [
        (" → ".join(path), bytes_text(amount.static), bytes_text(amount.valid), amount.padding)
        for path, amount in sorted(paths.items(), key=lambda item: -item[1].static)
    ]
    notes = _left_out(health, Measure.MOVED, "move")
    if any(UNSTATED in path for path in paths):
        notes.append(f"{UNSTATED} is a tensor whose memory the graph does not name.")
    if not rows and not notes:
        notes.append("No operation here moves data from one memory to another.")
    return Section(title, notes, ("path", "static", "valid", "padding"), rows)


def padding_section(health: Health) -> Section:
    title = "Padding"
    if notes := _why_no_sum(health):
        return Section(title, notes)
    rows = []
    for measure, name in MEASURE_TITLES.items():
        amount, unit = health.totals.of(measure), _UNITS.get(measure)
        if amount.static:
            static, valid = (f"{count:,}" if unit else bytes_text(count) for count in amount)
            rows.append((f"{name}, {unit}" if unit else name, static, valid, amount.padding))
        notes += _left_out(health, measure, f"{measure} operation" if unit else "buffer")
    if not rows and not notes:
        notes.append("This graph has no tiled PyPTO operation that computes, so there is no padding to measure.")
    elif not health.has_memories:
        notes.append(NO_MEMORIES)
    return Section(title, notes, ("", "static", "valid", "padding"), rows)


def sweep_section(health: Health, sweep: Sweep | None, names: Mapping[str, str]) -> Section:
    if sweep is None:
        return Section("Padding by size", ["This graph has no size to vary."])
    name, first, last = sweep.range
    notes = []
    if sweep.companions:
        notes.append(f"Taking the same values: {', '.join(names.get(n, n) for n in sweep.companions)}.")
    if sweep.step > 1:
        notes.append(f"Sampled at steps of {sweep.step:,}.")
    if sweep.shares and not health.coverage.has_ranges and health.sizes.held:
        notes.append("The iteration is held, also at sizes too small for its loop to reach it.")
    if sweep.unsummed:
        notes.append(f"At {counted(sweep.unsummed, 'size')} the valid shapes cannot be summed.")
    if not sweep.shares:
        notes = ["There is nothing to plot: no tile is measured in this range."]
    return Section(f"Padding as {names.get(name, name)} runs from {first:,} to {last:,}", notes)
