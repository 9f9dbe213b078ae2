"""From the options that the commands share to inferred graphs."""

import runpy
import traceback
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from tilescope import api
from tilescope.compile.source import MAIN_PASSES, Dumps, Source, source_named
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.runs import open_path
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, Version
from tilescope.graph.parameters import variable_aliases
from tilescope.graph.run import Run
from tilescope.graph.scope import Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy
from tilescope.shapes.bindings import read_names, read_values
from tilescope.shapes.inspection import Inspection


def load_rules(files: Sequence[Path]) -> None:
    for file in files:
        if not file.is_file():
            raise InputError(Place(str(file)), Message("there is no such file"))
        try:
            runpy.run_path(str(file))
        except Exception as error:  # The file is the user's own program, and can raise anything.
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
            line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
            text = error.msg if isinstance(error, SyntaxError) else error
            cause = Message("the rules cannot be loaded: {kind}: {text}", kind=type(error).__name__, text=text)
            raise InputError(Place(str(file), within=f"line {line}" if line else ""), cause) from None


def open_run(options: Namespace) -> Run:
    load_rules(options.rules)
    runs = open_runs(options.path, options, [options.pass_name])
    return runs[api.chosen_run_name(runs, options.run, str(options.path))].choose(options.pass_name, options.function)


def source_of(path: Path, options: Namespace) -> Source | None:
    return source_named(path, options.file_arguments)


def open_runs(
    path: Path, options: Namespace, pass_names: list[str | None], default: Dumps = MAIN_PASSES, side: str = ""
) -> dict[str, Run]:
    """The runs at a path. A Python file is run, and gives one for each kernel that it calls."""
    if (source := source_of(path, options)) is None:
        return open_path(path)
    from tilescope.cli.sources import compiled_runs, wanted_dumps

    return compiled_runs(source, options, wanted_dumps(options, pass_names, default), pass_names, side)


def inspect(function: Function, scope: Scope, options: Namespace) -> Inspection:
    version = Version(options.pypto_version) if options.pypto_version else None
    return Inspection(infer_function(function, scope, Policy(options.policy), version))


def chosen_scopes(run: Run, function: Function, options: Namespace) -> list[Scope]:
    scopes = scopes_of(run, function)
    return scopes if options.call is None else [api.chosen_call(scopes, options.call, function.place())]


def values_and_names(inspections: Sequence[Inspection], options: Namespace) -> tuple[dict[str, int], dict[str, str]]:
    if not options.bind and not options.name:
        return {}, {}
    known = {variable.name: variable for inspection in inspections for variable in inspection.variables}
    try:
        names = read_names(options.name, known)
        aliases = {alias: name for each in inspections for alias, name in variable_aliases(each.function).items()}
        return read_values(options.bind, known, names, aliases), names
    except InputError as error:
        raise error.in_file(str(options.path)) from None
