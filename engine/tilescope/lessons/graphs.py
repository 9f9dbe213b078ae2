"""Opens the graph that one table of a lesson names or holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.native import schema as native_schema
from tilescope.formats.runs import open_graph, open_path
from tilescope.formats.samples import samples
from tilescope.lessons.example import Example
from tilescope.lessons.schema import GraphSource, Slider

_MAX_OPERATIONS = 1000


def open_example(name: str, table: Mapping[str, Any], sliders: Mapping[str, Slider], folder: Path | None) -> Example:
    """Files are looked for in `folder`. Raises InputError, and msgspec's ValidationError."""
    is_inline = not table.keys() & {"file", "sample"}
    graph = {key: value for key, value in table.items() if is_inline and key not in GraphSource.__struct_fields__}
    source = msgspec.convert({key: value for key, value in table.items() if key not in graph}, GraphSource)
    if is_inline:
        run = open_graph(msgspec.json.encode({"tilescope": native_schema.VERSION, "name": name, **graph}), "")
    else:
        runs = open_path(_path(source, folder), source.file or source.sample)
        run = runs[max(runs)].choose(source.pass_name, source.function)
    if len(run.function.operations) > _MAX_OPERATIONS:
        raise InputError(Place(), Message("a lesson's graph can have {limit} operations", limit=_MAX_OPERATIONS))
    example = Example(run, source, sliders)
    for found in (*example.stated.diagnostics, *example.real.diagnostics):
        raise InputError(found.place, found.message, found.hint)
    return example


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
