"""A CANN operator's definition, and its answer to a case, in words."""

import shlex
from collections.abc import Sequence

from tilescope.cann.answer import Answer
from tilescope.cann.axes import Axis, Link
from tilescope.cann.draft import Draft
from tilescope.cann.notation import attribute_text
from tilescope.cann.ranges import range_text
from tilescope.cann.tilings import Split, Tiling
from tilescope.diagnostics import phrases
from tilescope.language import N_, _
from tilescope.rules.cann.core.context import PLAIN_FORMAT
from tilescope.rules.cann.core.definition import Attribute, Definition, Port, Presence
from tilescope.rules.families import shape_text

OUTPUT_COLUMNS = (N_("output"), N_("shape"), N_("range"), N_("dtype"), N_("format"))


def port_note(port: Port) -> str:
    presence = {Presence.OPTIONAL: _("optional"), Presence.DYNAMIC: _("dynamic")}.get(port.presence)
    return phrases(presence, port.needs_values and _("values are read"))


def attribute_note(attribute: Attribute) -> str:
    return _("required") if attribute.default is None else attribute_text(attribute, attribute.default)


def signature(definition: Definition) -> str:
    def ports(declared: Sequence[Port]) -> str:
        marks = {Presence.OPTIONAL: "?", Presence.DYNAMIC: "…"}
        return ", ".join(port.name + marks.get(port.presence, "") for port in declared)

    attributes = ", ".join(
        a.name + (f"={attribute_note(a)}" * (a.default is not None)) for a in definition.attributes.values()
    )
    return (
        f"{definition.name}({ports(definition.inputs)}{attributes and f'; {attributes}'}) → {ports(definition.outputs)}"
    )


def output_rows(answer: Answer) -> list[tuple[str, ...]]:
    """In the order of OUTPUT_COLUMNS."""
    return [
        (
            output.name,
            shape_text(output.shape),
            _("any") if output.range is None else f"[{', '.join(map(range_text, output.range))}]",
            output.dtype or _("unknown"),
            "" if output.format == PLAIN_FORMAT else output.format,
        )
        for output in answer.outputs
    ]


def link_lines(answer: Answer, links: Sequence[Link]) -> list[str]:
    inputs, by_target = answer.call.input_instances.labels(), dict[Axis, list[Link]]()
    for link in links:
        by_target.setdefault(link.target, []).append(link)
    return [
        f"{answer.outputs[k].name}.shape[{axis}] {'is' if all(link.is_copy for link in found) else 'is computed from'} "
        + " and ".join(f"{inputs[link.source[0]]}.shape[{link.source[1]}]" for link in found)
        for (k, axis), found in sorted(by_target.items())
    ]


def command_line(name: str, draft: Draft) -> str:
    flags = [("-i", f"{port}={text}") for port, texts in draft.inputs.items() for text in texts]
    flags += [("-a", f"{attribute}={text}") for attribute, text in draft.attributes.items()]
    flags += [("--declared-output", text) for text in draft.declared_outputs]
    flags += [
        pair for pair in (("--output-instances", draft.output_instances), ("--platform", draft.platform)) if pair[1]
    ]
    return shlex.join(["tilescope", "op", name, *(word.replace(", ", ",") for pair in flags for word in pair)])


def split_text(split: Split, core_count: int) -> str:
    items = _(split.items)
    if not split.total:
        return _("There are no {items}.").format(items=items)
    whole = split.total // split.piece
    parts = [f"{whole} × {split.piece:,}"] * bool(whole)
    parts += [_("a tail of {n:,}").format(n=split.tail)] * (whole < split.count)
    return _("{total:,} {items} = {parts}, on {busy} of {cores} cores.").format(
        total=split.total, items=items, parts=" + ".join(parts), busy=split.count, cores=core_count
    )


def tiling_fields(tiling: Tiling) -> dict[str, object]:
    data = ", ".join(f"{name}={value}" for name, value in tiling.data.items())
    sizes = list(tiling.workspace_sizes)
    return {
        _("block count"): tiling.block_count,
        _("tiling key"): tiling.key,
        _("workspace sizes"): sizes,
        _("tiling data"): data,
    }
