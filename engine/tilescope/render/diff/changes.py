"""A diff in words, as text and as JSON."""

from collections import Counter

from tilescope.compare.diff import Change, Diff, GraphDiff, Noun, Verb
from tilescope.compare.values import Detail
from tilescope.diagnostics import Message, Plural, clauses, phrases
from tilescope.graph.model import Operation, Tensor
from tilescope.graph.run import Run
from tilescope.language import N_, _
from tilescope.render import wording
from tilescope.render.json_parts import source_json
from tilescope.render.text import printable
from tilescope.render.wording import counted

JSON_VERSION = 1
_DONE = {
    Verb.ADDED: "{things} added",
    Verb.REMOVED: "{things} removed",
    Verb.REWIRED: "{things} rewired",
    Verb.CHANGED: "{things} changed",
}
SIGNS = {Verb.ADDED: "+", Verb.REMOVED: "-", Verb.REWIRED: ">", Verb.CHANGED: "~"}
UNDECIDED = N_("undecided: they are spelled differently, and may be equal")


def summary(diff: Diff) -> str:
    changes, compared = diff.changes, diff.compared
    if not changes:
        return str(Plural("No differences in {n:,} function.", "No differences in {n:,} functions.", compared))
    counts = Counter((change.noun, change.verb) for change in changes)
    parts = [
        Message(_DONE[verb], things=counted(n, noun)) for noun in Noun for verb in Verb if (n := counts[noun, verb])
    ]
    text: object = phrases(*parts)
    if compared > 1:
        text = Message("{changes} in {some:,} of {n:,} functions", changes=text, some=len(diff.graphs), n=compared)
    undecided = sum(not detail.is_decided for change in changes for detail in change.details)
    doubt = undecided and Plural("{n:,} comparison undecided", "{n:,} comparisons undecided", undecided)
    return _("{sentence}.").format(sentence=clauses(text, doubt))


def side_title(run: Run) -> str:
    return run.name if run.is_single_file else phrases(run.name, run.stage.name)


def graph_title(graph: GraphDiff) -> str:
    return " → ".join(dict.fromkeys(filter(None, graph.names)))


def node_title(node: Operation | Tensor | str) -> str:
    if isinstance(node, Operation):
        return f"{node.opcode} {node.id}"
    return node if isinstance(node, str) else wording.short_title(node)


def change_title(change: Change) -> str:
    titles = dict.fromkeys(node_title(node) for node in (change.before, change.after) if node)
    return f"{_(change.noun)} {' → '.join(titles)}".strip()


def change_place(change: Change) -> str:
    """An operation's source lines, or the static shape of a tensor that only one side has."""
    nodes = (change.before, change.after)
    lines = dict.fromkeys(str(node.source) for node in nodes if isinstance(node, Operation) and node.source)
    shapes = [wording.static_text(node.shape) for node in nodes if isinstance(node, Tensor) and node.shape]
    return " → ".join(lines or shapes * (None in nodes))


def evidence(detail: Detail) -> str:
    """`at n = 33, i = 1: [1, 64] → [32, 64]`"""
    call = Message("in call {n:,}", n=detail.call + 1) if detail.call else ""
    return phrases(call, _values_at_witness(detail))


def _values_at_witness(detail: Detail) -> str:
    if not detail.values:
        return "" if detail.is_decided else _(UNDECIDED)
    texts = [", ".join("?" if n is None else str(n) for n in side) for side in detail.values]
    sides = [f"[{text}]" if str(detail.before).startswith("[") else text for text in texts]
    return _("at {sizes}: {values}").format(sizes=wording.values_text(detail.witness, {}), values=" → ".join(sides))


def change_lines(change: Change) -> list[str]:
    lines = [f"{SIGNS[change.verb]} {change.verb} {change_title(change)}  {change_place(change)}".rstrip()]
    for detail in change.details:
        lines.append(f"    {detail.name}: {detail.before} → {detail.after}")
        lines += [f"      {text}" for text in [evidence(detail)] if text]
    return lines


def as_text(diff: Diff, first: Run, second: Run, limit: int | None = None) -> str:
    """`limit` is the number of changes listed for each function."""
    lines = [f"--- {side_title(first)}", f"+++ {side_title(second)}"]
    for graph in diff.graphs:
        lines += ["", graph_title(graph)]
        for change in graph.changes[:limit]:
            lines += change_lines(change)
        if limit is not None and len(graph.changes) > limit:
            lines.append(f"… and {len(graph.changes) - limit:,} more. --all lists them.")
    return "\n".join(map(printable, [*lines, "", *map(str, diff.notes), summary(diff)]))


def as_json(diff: Diff, first: Run, second: Run) -> dict[str, object]:
    sides = [{"path": run.name, "pass": None if run.is_single_file else run.stage.name} for run in (first, second)]
    functions = [
        {"a": graph.names[0] or None, "b": graph.names[1] or None, "changes": list(map(change_json, graph.changes))}
        for graph in diff.graphs
    ]
    return {
        "version": JSON_VERSION, "a": sides[0], "b": sides[1], "differ": bool(functions), "compared": diff.compared,
        "notes": list(map(str, diff.notes)), "functions": functions,
    }  # fmt: skip


def change_json(change: Change) -> dict[str, object]:
    details = [
        {
            "name": str(d.name),
            "a": str(d.before),
            "b": str(d.after),
            "decided": d.is_decided,
            "witness": d.witness,
            "values": d.values,
        }
        for d in change.details
    ]
    nodes = {"a": _node_json(change.before), "b": _node_json(change.after)}
    return {"change": change.verb, "what": change.noun, **nodes, "details": details}


def _node_json(node: Operation | Tensor | str | None) -> dict[str, object] | None:
    if isinstance(node, Operation):
        return {"id": node.id, "opcode": node.opcode, "source": source_json(node.source)}
    if isinstance(node, Tensor):
        return {"id": node.id, "name": node.name}
    return None if node is None else {"name": node}
