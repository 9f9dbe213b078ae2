"""`tilescope diff`"""

from argparse import Namespace
from dataclasses import replace

from tilescope import api
from tilescope.cli.output import write_json, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import load_rules, open_runs
from tilescope.compare.diff import diff_runs
from tilescope.compare.timeline import pass_around
from tilescope.graph.run import Run
from tilescope.inference.result import Policy
from tilescope.render.diff import changes as rendering

_LISTED = 200


def run_diff(options: Namespace) -> int:
    load_rules(options.rules)
    policy = Policy(options.policy) if options.policy else None
    with progress("Comparing") as report:
        first, second = _sides(options)
        diff = diff_runs(first, second, policy, lambda share: report(round(100 * share), 100))
    if options.format == "json":
        write_json(rendering.as_json(diff, first, second))
    else:
        write_text(rendering.as_text(diff, first, second, None if options.all else _LISTED))
    return int(bool(diff.graphs))


def _sides(options: Namespace) -> list[Run]:
    paths = [options.a, options.b or options.a]
    passes = [options.pass_a or options.pass_name, options.pass_b or options.pass_name]
    folders = dict(zip(paths, ("a", "b"), strict=True)) if paths[0] != paths[1] else {paths[0]: ""}
    opened = {path: open_runs(path, options, passes, side=folder) for path, folder in folders.items()}
    sides = []
    for side, path in zip("ab", paths, strict=True):
        own = {name: getattr(options, f"{name}_{side}") for name in ("run", "pass", "function")}
        run = opened[path][api.chosen_run_name(opened[path], own["run"] or options.run, str(path))]
        # A single file has no passes, so a pass for both sides means the other's.
        is_exempt = run.is_single_file and paths[0] != paths[1]
        pass_name = own["pass"] or (None if is_exempt else options.pass_name)
        sides.append(run.choose(pass_name, own["function"] or options.function))
    is_one_graph = sides[0].stage is sides[1].stage and sides[0].chosen_function == sides[1].chosen_function
    if options.b is None and is_one_graph:
        return [replace(sides[0], chosen_pass=stage.name) for stage in pass_around(sides[0])]
    return sides
