"""A CANN operator's definition, and its answer to a case, in words."""

import shlex
from collections.abc import Sequence

from tilescope.cann.answer import Answer
from tilescope.cann.axes import Axis, Link
from tilescope.cann.draft import Draft
from tilescope.cann.notation import attribute_text
from tilescope.cann.ranges import range_text
from tilescope.cann.tilings import Split, Tiling
from tilescope.rules.cann.context import PLAIN_FORMAT
from tilescope.rules.cann.definition import Attribute, Definition, Port, Presence
from tilescope.rules.families import shape_text

OUTPUT_COLUMNS = ("output", "shape", "range", "dtype", "format")


def port_note(port: Port) -> str:
    notes = [port.presence] * (port.presence is not Presence.REQUIRED) + ["values are read"] * port.needs_values
    return ", ".join(notes)


def attribute_note(attribute: Attribute) -> str:
    return "required" if attribute.default is None else attribute_text(attribute, attribute.default)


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
            "any" if output.range is None else f"[{', '.join(map(range_text, output.range))}]",
            output.dtype or "unknown",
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
    if not split.total:
        return f"There are no {split.items}."
    whole = split.total // split.piece
    parts = [f"{whole} × {split.piece:,}"] * bool(whole) + [f"a tail of {split.tail:,}"] * (whole < split.count)
    return f"{split.total:,} {split.items} = {' + '.join(parts)}, on {split.count} of {core_count} cores."


def tiling_fields(tiling: Tiling) -> dict[str, object]:
    data = ", ".join(f"{name}={value}" for name, value in tiling.data.items())
    sizes = list(tiling.workspace_sizes)
    return {"block count": tiling.block_count, "tiling key": tiling.key, "workspace sizes": sizes, "tiling data": data}
