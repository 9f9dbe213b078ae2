"""`tilescope list`"""

from argparse import Namespace
from collections.abc import Iterable

from tilescope import api
from tilescope.cli.output import write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import open_runs
from tilescope.compile.source import ALL_PASSES
from tilescope.diagnostics import InputError
from tilescope.graph.run import Run
from tilescope.render.function_names import function_title
from tilescope.render.text import aligned


def run_listing(options: Namespace) -> int:
    with progress("Reading"):
        tables = _tables(options)
    write_text("\n\n".join(tables))
    return 0


def _tables(options: Namespace) -> list[str]:
    runs = open_runs(options.path, options, [options.pass_name], ALL_PASSES)
    if len(runs) > 1 and not options.run:
        table = aligned(("run", "passes"), [(name, len(run.stages)) for name, run in runs.items()])
        return [table, *_unopened(runs.values())]
    run = runs[api.chosen_run_name(runs, options.run, str(options.path))].choose(options.pass_name, options.function)
    heading = "function" if run.is_single_file else f"function in {run.stage.name}"
    titles = {entry.name: function_title(run, entry.name) for entry in run.entries}
    rows = [(entry.name, entry.kind, titles[entry.name], "default" * (entry is run.entry)) for entry in run.entries]
    if any(title not in name for name, title in titles.items()):
        functions = aligned((heading, "kind", "in the kernel", ""), rows)
    else:
        functions = aligned((heading, "kind", ""), [(name, kind, mark) for name, kind, _title, mark in rows])
    if run.is_single_file or options.pass_name:
        return [functions, *_unopened([run])]
    passes = [(stage.name, "default" if stage is run.stage else "") for stage in run.stages]
    return [aligned(("pass", ""), passes), functions, *_version(run), *_unopened([run])]


def _version(run: Run) -> list[str]:
    """Every file of a run tells it, so the smallest is read. A damaged one is no reason to list nothing."""
    try:
        return [f"written by PyPTO {min(run.stage.entries, key=lambda entry: entry.weight).load().version}"]
    except InputError:
        return []


def _unopened(runs: Iterable[Run]) -> list[str]:
    names = sorted({name for run in runs for name in run.unopened})
    return [aligned(("archive that was not opened", ""), [(name, "open it by itself") for name in names])] * bool(names)
