"""A run's timeline, its control flow and a tensor's history as HTML. Each button names an action and a position."""

from collections.abc import Iterator, Sequence

from tilescope.compare.history import Moment
from tilescope.compare.timeline import Appearance, Pass, Timeline
from tilescope.diagnostics import Message, Plural, Severity, labelled, sentences
from tilescope.graph.program import Repeat, Step
from tilescope.graph.run import PROGRAM, Run, Stage
from tilescope.graph.scope import Loop, Scope
from tilescope.language import N_, _
from tilescope.miscompiles.progression import Progression, Result
from tilescope.render import wording
from tilescope.render.function_names import function_title
from tilescope.render.markup import block, button, details, span
from tilescope.render.wording import counted
from tilescope.symbolic import Printer, Simplifier

_WAITING = span("…", "muted")
_COLUMNS = (N_("pass"), N_("result"), N_("operations"), "", N_("tensors"), N_("findings"), "")


def stage_title(name: str) -> str:
    match name.split("_"):
        case [side, number, title]:
            return _("{name}, before" if side == "Before" else "{name}, after").format(name=f"{int(number):02} {title}")
        case [side, graph]:
            template = "{kind} graph, at its start" if side == "Begin" else "{kind} graph, at its end"
            return _(template).format(kind=graph.removesuffix("Graph"))
    return _("Whole program")


def refusal(run: Run, passes: Sequence[Pass]) -> str:
    """Where a run broke off. Empty for a finished one: the compiler writes `program.json` last."""
    if run.is_single_file or run.find_stage(PROGRAM) or not passes:
        return ""
    last = passes[-1]
    name = f"{last.number:02} {last.name}"
    return sentences(
        _("The compiler refused this kernel, or was stopped: the run has no program.json."),
        _("Its last pass, {name}, finished." if last.after else "Pass {name} did not finish.").format(name=name),
        _("The compiler's own message gives the reason."),
    )


def timeline_html(passes: Sequence[Pass], current: Stage, progression: Progression, *, changed_only: bool) -> str:
    """Actions: `pass:N`, `diff:N` and `culprit:N`."""
    most = max((found.counts.operations for found in passes if found.counts), default=0) or 1
    rows, opens = [], _("Open the graph after this pass")
    for number, found in enumerate(passes):
        is_idle = found.changed_files == 0
        if is_idle and changed_only:
            continue
        name = button(f"{found.number:02} {found.name}", f"pass:{number}", title=labelled(found.name, opens))
        cells = [
            name,
            _result_cell(found, number, progression),
            *_size_cells(found, most),
            _findings_cell(found),
            _diff_cell(found, number),
        ]
        look = "idle" * is_idle + " current" * (current in found.stages)
        look += " culprit" * bool(found.after and found.after.name == progression.first_wrong)
        rows.append(f'<tr class="{look}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>')
        if found.problem:
            rows.append(f'<tr><td colspan="{len(_COLUMNS)}" class="problem">{span(found.problem, "error")}</td></tr>')
    head = "".join(f"<th>{_(title)}</th>" for title in _COLUMNS)
    return f'<table class="timeline"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'


def _result_cell(found: Pass, number: int, progression: Progression) -> str:
    """Whether the outputs still agree with those of the tensor graph."""
    if found.after is None or not found.can_be_checked or progression.obstacle:
        return ""
    stage = found.after.name
    if stage == progression.first_wrong:
        return button(
            _("✗ first"), f"culprit:{number}", "boxed wrong", _("Show this pass's Before and After on numbers")
        )
    match progression.results.get(stage):
        case Result.AGREES:
            return span("✓", "right", _("The results agree with those of the tensor graph"))
        case Result.WRONG if progression.is_repaired(stage):
            return span("(✗)", "warning", _("The results are wrong here, but a later pass repairs them"))
        case Result.WRONG:
            return span("✗", "error", _("The results are wrong"))
        case Result.UNKNOWN:
            return span("?", "muted", _("It cannot be run: {cause}").format(cause=progression.causes[stage]))
    return "" if progression.is_done else _WAITING


def results_text(progression: Progression) -> object:
    """What the timeline's column of results rests on."""
    if progression.obstacle:
        return Message("No results: {cause}.", cause=progression.obstacle)
    if progression.finding:
        return Message("Results are compared with the tensor graph's, at the counterexample.")
    count = len(progression.bounds)
    return count and Plural(
        "Results are compared with the tensor graph's, at {n:,} size.",
        "Results are compared with the tensor graph's, at {n:,} sizes.", count,
    )  # fmt: skip


def _size_cells(found: Pass, most: int) -> list[str]:
    if found.counts is None:
        return ["" if found.problem else _WAITING, "", ""]
    growth = span(f"{found.growth:+,}", "muted") if found.growth else ""
    share = 100 * found.counts.operations // most
    bar = f'<div class="bar" style="--share: {share}%">{found.counts.operations:,}</div>'
    return [bar, growth, f"{found.counts.tensors:,}"]


def _findings_cell(found: Pass) -> str:
    if found.findings is None:
        return "" if found.problem or not found.can_be_checked else _WAITING
    counts = {level: sum(finding.severity is level for finding in found.findings) for level in Severity}
    return " ".join(span(counted(n, level), f"tag {level}") for level, n in counts.items() if n) or span(0, "muted")


def _diff_cell(found: Pass, number: int) -> str:
    if len(found.stages) < 2:
        return span(_("did not finish" if found.before else "no Before"), "warning")
    if found.changed_files == 0:
        return span(_("no change"), "muted")
    return button(_("Diff"), f"diff:{number}", "boxed", _("Compare this pass's Before and After"))


def appearances_html(run: Run, timeline: Timeline, found: Sequence[Appearance], *, is_done: bool) -> str:
    """Action: `finding:N`."""
    if not found:
        so_far = "No pass's graphs have an error or a warning." if is_done else "No error or warning so far."
        text = "No graph could be checked." if is_done and not timeline.last_checked else so_far
        return block("muted", span(_(text)))
    cards = []
    for number, seen in enumerate(found):
        finding = seen.finding
        origin = _("Already in the earliest graphs: {stage}." if seen.is_from_start else "First appears at {stage}.")
        if seen.last is not timeline.last_checked:
            origin = sentences(origin, Message("Last seen at {stage}.", stage=stage_title(seen.last.name)))
        before, _field, after = origin.partition("{stage}")
        cards.append(
            block(
                "card",
                block("", span(finding.code, f"tag {finding.severity}"), span(finding.source or "", "code")),
                block("", span(finding.message)),
                block("muted", span(function_title(run, finding.place.function))),
                block("", span(before) + button(stage_title(seen.first.name), f"finding:{number}") + span(after)),
            )
        )
    return "".join(cards)


def control_flow_html(run: Run, steps: Sequence[Step]) -> str:
    """Action: `function:MAGIC`."""
    return block("flow code", *_steps(run, steps, ()))


def _steps(run: Run, steps: Sequence[Step], loops: tuple[Loop, ...]) -> Iterator[str]:
    for step in steps:
        if not isinstance(step, Repeat):
            yield block("call", button(function_title(run, step.name), f"function:{step.magic}", "boxed", step.name))
        elif step.loop.runs_once and not loops and len(steps) == 1 and step.loop.index.startswith("loop_idx"):
            yield from _branches(run, step, (step.loop,))  # The compiler's own, around the whole kernel.
        else:
            simplify = Simplifier(Scope(loops).assumptions)
            limits = ", ".join(map(Printer(), simplify.shape(step.loop.limits))).removesuffix(", 1")
            unrolled = span(Message("unrolled × {n}", n=step.loop.unroll), "tag") if step.loop.unroll > 1 else ""
            head = block(
                "head",
                span("for", "word"),
                span(step.loop.index),
                span("in", "word"),
                span(f"range({limits})"),
                unrolled,
            )
            yield head + block("body loop", *_branches(run, step, (*loops, step.loop)))


def _branches(run: Run, step: Repeat, loops: tuple[Loop, ...]) -> Iterator[str]:
    """Conditions that the loops' ranges settle are left out."""
    simplify = Simplifier(Scope(loops).assumptions)
    for branch in step.branches:
        tests = [test for test in dict.fromkeys(simplify.shape(branch.conditions)) if not test.constant]
        lines = [
            block(
                "head", span("and" if k else "if", "word"), span(_("never") if test.constant == 0 else Printer()(test))
            )
            for k, test in enumerate(tests)
        ]
        inner = "".join(_steps(run, branch.steps, loops))
        yield "".join(lines) + block("body branch", inner) if lines else inner


def history_html(moments: Sequence[Moment]) -> str:
    """Action: `moment:N`."""
    cards = []
    for number, moment in enumerate(moments):
        title = stage_title(moment.stage.name)
        if moment.problem:
            skipped = span(_("This pass is left out, since a file cannot be read."), "warning")
            cards.append(block("card", span(title), block("detail", skipped), block("muted", span(moment.problem))))
            continue
        if not moment.tensors:
            cards.append(block("card", span(title), block("detail", span(_("The pass removes it."), "warning"))))
            continue
        first = moment.tensors[0]
        start = _("{tensor}: static {static}, valid {valid}").format(
            tensor=wording.short_title(first), static=wording.static_text(first.shape), valid=moment.valid
        )
        body = (
            details(moment.details)
            if moment.details
            else block("detail", span(_("first seen as"), "muted"), span(start, "code"))
        )
        cards.append(block("card", button(title, f"moment:{number}"), body))
    return "".join(cards)
