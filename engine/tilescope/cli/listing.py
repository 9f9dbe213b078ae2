"""`tilescope list`"""

from argparse import Namespace

from tilescope import api
from tilescope.formats.runs import open_path
from tilescope.render.text import aligned


def run_listing(options: Namespace) -> int:
    runs = open_path(options.path)
    if len(runs) > 1 and not options.run:
        print(aligned(("run", "passes"), [(name, len(run.stages)) for name, run in runs.items()]))
        return 0
    run = runs[api.chosen_run_name(runs, options.run, str(options.path))].choose(options.pass_name, options.function)
    if not run.is_single_file and not options.pass_name:
        print(aligned(("pass", ""), [(stage.name, "default" if stage is run.stage else "") for stage in run.stages]))
        print()
    heading = "function" if run.is_single_file else f"function in {run.stage.name}"
    rows = [(entry.name, entry.kind, "default" if entry is run.entry else "") for entry in run.entries]
    print(aligned((heading, "kind", ""), rows))
    return 0
