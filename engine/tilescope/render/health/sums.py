"""The health report's sums in words and tables: what they cover, bytes moved, and padding."""

from collections.abc import Mapping

from tilescope.diagnostics import Message, Plural, labelled, listed, phrases, sentences
from tilescope.health.coverage import Extent
from tilescope.health.report import Health
from tilescope.health.sweep import Sweep
from tilescope.health.work import UNSTATED, Measure
from tilescope.language import N_, _
from tilescope.render import wording
from tilescope.render.health.sections import NO_MEMORIES, Section, bytes_text, left_out_text

MEASURE_TITLES = {
    Measure.CUBE: N_("cube compute"),
    Measure.VECTOR: N_("vector compute"),
    Measure.MEMORY: N_("local memory"),
}
_UNITS = {Measure.CUBE: N_("multiply-adds"), Measure.VECTOR: N_("elements")}


def coverage_section(health: Health, names: Mapping[str, str]) -> Section:
    coverage, sizes, totals = health.coverage, health.sizes, health.totals
    held = wording.values_text(sizes.held, names)
    if not coverage.has_ranges:
        text = (
            "One run of this graph, at {held}: the file has no loop ranges."
            if held
            else "One run of this graph: the file has no loop ranges."
        )
        notes = [_(text).format(held=held)]
    else:
        what = {
            Extent.KERNEL: Plural(
                "the whole kernel ({n:,} function)", "the whole kernel ({n:,} functions)", len(coverage.functions)
            ),
            Extent.FUNCTION: Message("this function"),
            Extent.CALL: Message(
                "this call of the function" if health.inspection.result.scope.call else "this function"
            ),
        }[coverage.extent]
        covered = Message(
            "The iterations with {held} of {what}" if held else "All iterations of {what}", held=held, what=what
        )
        runs = totals.runs and Plural("{n:,} run of a graph", "{n:,} runs of a graph", totals.runs)
        notes = [_("{sentence}.").format(sentence=labelled(covered, runs))]
    if at := wording.values_text(sizes.that_matter, names):
        notes[0] = sentences(notes[0], Message("At {sizes}.", sizes=at))
    for leader in sizes.leaders:
        if short := [names.get(n, n) for n in sizes.companions(leader) if sizes.values[n] < sizes.values[leader]]:
            notes.append(
                _(
                    "The loop over {size} also walks through {others}. "
                    "Tiles past the end of the smaller size count as padding."
                ).format(size=names.get(leader, leader), others=listed(short))
            )
    if coverage.unreached:
        text = "Left out, since no loop of the kernel calls them: {names}."
        notes.append(_(text).format(names=listed(coverage.unreached)))
    return Section(_("What the sums cover"), notes)


def _why_no_sum(health: Health) -> list[str]:
    if health.totals.problem:
        text = _("The valid shapes cannot be summed: {cause}. Try smaller sizes, or one iteration.")
        return [text.format(cause=health.totals.problem)]
    return [] if health.totals.runs else [_("At these sizes nothing runs: the loop is empty or the branch not taken.")]


def _left_out(health: Health, measure: Measure) -> list[str]:
    count = health.left_out[measure]
    things = {
        Measure.CUBE: Plural("{n:,} cube operation", "{n:,} cube operations", count),
        Measure.VECTOR: Plural("{n:,} vector operation", "{n:,} vector operations", count),
        Measure.MEMORY: Plural("{n:,} buffer", "{n:,} buffers", count),
        Measure.MOVED: Plural("{n:,} move", "{n:,} moves", count),
    }
    return [left_out_text(things[measure])] if count else []


def traffic_section(health: Health) -> Section:
    title = _("Bytes moved")
    if notes := [str(NO_MEMORIES)] * (not health.has_memories) or _why_no_sum(health):
        return Section(title, notes)
    paths = {a.memories: amount for a, amount in health.totals.amounts.items() if a.measure is Measure.MOVED}
    rows = [
        (" → ".join(path), bytes_text(amount.static), bytes_text(amount.valid), amount.padding)
        for path, amount in sorted(paths.items(), key=lambda item: -item[1].static)
    ]
    notes = _left_out(health, Measure.MOVED)
    if any(UNSTATED in path for path in paths):
        notes.append(_("{mark} is a tensor whose memory the graph does not name.").format(mark=UNSTATED))
    if not rows and not notes:
        notes.append(_("No operation here moves data from one memory to another."))
    return Section(title, notes, (_("path"), _("static"), _("valid"), _("padding")), rows)


def padding_section(health: Health) -> Section:
    title = _("Padding")
    if notes := _why_no_sum(health):
        return Section(title, notes)
    rows = []
    for measure, name in MEASURE_TITLES.items():
        amount, unit = health.totals.of(measure), _UNITS.get(measure)
        if amount.static:
            static, valid = (f"{count:,}" if unit else bytes_text(count) for count in amount)
            rows.append((phrases(_(name), unit and _(unit)), static, valid, amount.padding))
        notes += _left_out(health, measure)
    if not rows and not notes:
        notes.append(_("This graph has no tiled PyPTO operation that computes, so there is no padding to measure."))
    elif not health.has_memories:
        notes.append(str(NO_MEMORIES))
    return Section(title, notes, ("", _("static"), _("valid"), _("padding")), rows)


def sweep_section(health: Health, sweep: Sweep | None, names: Mapping[str, str]) -> Section:
    if sweep is None:
        return Section(_("Padding by size"), [_("This graph has no size to vary.")])
    name, first, last = sweep.range
    notes = []
    if sweep.companions:
        notes.append(
            _("Taking the same values: {names}.").format(names=listed(names.get(n, n) for n in sweep.companions))
        )
    if sweep.step > 1:
        notes.append(_("Sampled at steps of {n:,}.").format(n=sweep.step))
    if sweep.shares and not health.coverage.has_ranges and health.sizes.held:
        notes.append(_("The iteration is held, also at sizes too small for its loop to reach it."))
    if sweep.unsummed:
        notes.append(
            str(
                Plural(
                    "At {n:,} size the valid shapes cannot be summed.",
                    "At {n:,} sizes the valid shapes cannot be summed.",
                    sweep.unsummed,
                )
            )
        )
    if not sweep.shares:
        notes = [_("There is nothing to plot: no tile is measured in this range.")]
    title = _("Padding as {size} runs from {first:,} to {last:,}")
    return Section(title.format(size=names.get(name, name), first=first, last=last), notes)
