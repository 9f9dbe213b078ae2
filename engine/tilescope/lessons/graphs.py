"""Opens the graph that one table of a lesson names or holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.formats.native import schema as native_schema
from tilescope.formats.runs import open_bytes, open_graph, open_path
from tilescope.formats.samples import samples
from tilescope.graph.model import attribute_name
from tilescope.graph.run import Run
from tilescope.inference.validation import BAD_OPERANDS, SHAPE_MISMATCH, UNKNOWN_ATTRIBUTE
from tilescope.lessons.example import Example
from tilescope.lessons.schema import GraphSource, Slider

Beside: TypeAlias = Path | Mapping[str, bytes] | None
"""Where a lesson's graph files are: in its folder, or among the files that were uploaded with it."""
_MAX_OPERATIONS = 1000


def open_example(name: str, table: Mapping[str, Any], sliders: Mapping[str, Slider], beside: Beside) -> Example:
    """Raises InputError, and msgspec's ValidationError."""
    is_inline = not table.keys() & {"file", "sample"}
    graph = {key: value for key, value in table.items() if is_inline and key not in GraphSource.__struct_fields__}
    source = msgspec.convert({key: value for key, value in table.items() if key not in graph}, GraphSource)
    if is_inline:
        run = open_graph(msgspec.json.encode({"tilescope": native_schema.VERSION, "name": name, **graph}), "")
    else:
        runs = _runs(source, beside)
        run = runs[max(runs)].choose(source.pass_name, source.function)
    if len(run.function.operations) > _MAX_OPERATIONS:
        raise InputError(Place(), Message("a lesson's graph can have {limit} operations", limit=_MAX_OPERATIONS))
    example = Example(run, source, sliders)
    for found in (*example.stated.diagnostics, *example.real.diagnostics):
        # A lesson that opened in an earlier release must still open, so `mistakes` only reports the newer checks.
        if found.code not in (UNKNOWN_ATTRIBUTE, SHAPE_MISMATCH, BAD_OPERANDS):
            raise InputError(found.place, found.message, found.hint)
    return example


def mistakes(example: Example) -> list[Diagnostic]:
    """What is wrong with how a typed graph is put together."""
    if example.function.is_dump:
        return []
    from tilescope.checks.checker import structural_findings

    findings = structural_findings(example.run)
    return [Diagnostic(found.code, Severity.WARNING, found.place, found.message, found.fix) for found in findings]


def respelt(table: Mapping[str, Any], example: Example) -> Mapping[str, Any]:
    """The graph's table, with each unknown attribute renamed to the known one that is spelt nearly the same."""
    if "operations" not in table:
        return table
    operations = list(table["operations"])
    for found in example.real.diagnostics:
        meant = found.hint and found.code == UNKNOWN_ATTRIBUTE and found.hint.arguments.get("name")
        number = found.place.operation
        if meant and number is not None and meant not in example.function.operations[number].attributes:
            typed, given = found.message.arguments["name"], operations[number]["attrs"]
            renamed = {meant if attribute_name(key) == typed else key: value for key, value in given.items()}
            operations[number] = {**operations[number], "attrs": renamed}
    return {**table, "operations": operations}


def _runs(source: GraphSource, beside: Beside) -> dict[str, Run]:
    if source.sample or not isinstance(beside, Mapping):
        return open_path(_path(source, beside if isinstance(beside, Path) else None), source.file or source.sample)
    if (data := beside.get(Path(source.file).name)) is None:
        raise InputError(Place(), Message("{name} was not uploaded with the lesson", name=source.file))
    return open_bytes(data, source.file)


def _path(source: GraphSource, folder: Path | None) -> Path:
    if source.sample:
        known = {sample.file: sample.path for sample in samples()}
        if source.sample not in known:
            hint = Message("It has: {names}", names=", ".join(known))
            raise InputError(Place(), Message("there is no sample {name}", name=source.sample), hint)
        return known[source.sample]
    try:
        if folder and (path := (folder / source.file).resolve()).is_relative_to(folder.resolve()):
            return path
    except (OSError, ValueError, RuntimeError):
        pass
    raise InputError(Place(), Message("{name} is not a file in the lesson's own folder", name=source.file))
