"""`tilescope report`"""

from argparse import Namespace
from functools import partial

from tilescope.cli.output import tell_all, write_json, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import chosen_scopes, inspect, open_run, values_and_names
from tilescope.cli.settings import apply_settings
from tilescope.health.coverage import Coverage, Extent
from tilescope.health.report import Health
from tilescope.health.sweep import read_range
from tilescope.render.health.data import report_json
from tilescope.render.health.text import report_text


def run_report(options: Namespace) -> int:
    apply_settings(options)
    with progress("Measuring"):
        run = open_run(options)
        function = run.function
        shown = inspect(function, chosen_scopes(run, function, options)[0], options)
        extent = Extent.CALL if options.call else Extent.FUNCTION if options.function else Extent.KERNEL
        coverage = Coverage(run, shown, extent)
        values, names = values_and_names([shown, *coverage.inspections], options)
        health = Health(coverage, values)
        contiguity = [health.contiguity(tensors) for tensors in options.contiguous]
        sweep = health.sweep(None if options.sweep is None else read_range(options.sweep, coverage, names))
        if options.format == "text":
            write = partial(write_text, report_text(health, options.chip, sweep, contiguity, names))
        else:
            write = partial(write_json, report_json(health, options.chip, sweep, contiguity))
    write()
    return tell_all(found for inspection in coverage.inspections for found in inspection.result.diagnostics)
