"""`tilescope run`"""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from tilescope.checks.default_sizes import DefaultSizes
from tilescope.cli.output import say, tell, tell_all, write_json, write_text
from tilescope.cli.progress import progress
from tilescope.cli.saving import save
from tilescope.cli.selection import load_rules, open_run, source_of
from tilescope.diagnostics import CannotRunError, Message, Place, listed
from tilescope.execute.arrays import sizes_of
from tilescope.execute.comparison import compare
from tilescope.execute.executable import Executable
from tilescope.execute.machine import MAX_BYTES
from tilescope.execute.meeting import broken_by
from tilescope.execute.running import read_bindings, run_kernel
from tilescope.execute.seeding import stated_kernel_of
from tilescope.formats.io.npz import npz_bytes, read_npz
from tilescope.kernel.preconditions.stated import may_have_comments
from tilescope.render import execution as rendering
from tilescope.rules.tile.numeric.interface import Array

CANNOT_RUN = 3


def run_run(options: Namespace) -> int:
    if source := source_of(options.path, options):
        from tilescope.cli.run_source import run_source

        load_rules(options.rules)
        return run_source(source, options)
    inputs, expected = _read(options.inputs), _read(options.expect)
    try:
        with progress("Running") as report:
            executable = Executable(open_run(options), exact=options.exact)
            bound = read_bindings(executable, options.bind)
            place = Place(str(options.inputs)) if options.inputs else None
            inferred = DefaultSizes(executable.graphs.run).on_sizes() if inputs is None else []
            execution = run_kernel(executable, inputs, bound, options.seed, report, place, inferred)
    except CannotRunError as error:
        tell(error.diagnostic)
        return CANNOT_RUN
    tell_all(executable.warnings)
    if may_have_comments(executable.graphs.run):
        _warn_of_preconditions(executable, execution.inputs, bound)
    if unused := execution.unused:
        say(f"warning: {options.inputs}: {Message('the kernel does not use {names}', names=listed(unused))}")
    if options.save:
        # Seeded inputs are saved too, so that the same result can be computed elsewhere.
        save(options.save, npz_bytes(execution.outputs if options.inputs else execution.inputs | execution.outputs))
    comparisons = []
    if expected is not None:
        comparisons = compare(execution, expected, options.rtol, options.atol, Place(str(options.expect)))
    seed = None if options.inputs else options.seed
    if options.format == "json":
        write_json(rendering.as_json(execution, comparisons, seed))
    else:
        (say if str(options.save) == "-" else write_text)(rendering.as_text(execution, comparisons, seed))
    return int(not execution.ok or any(comparison.count for comparison in comparisons))


def _warn_of_preconditions(executable: Executable, inputs: Mapping[str, Array], bound: Mapping[str, int]) -> None:
    parameters = executable.parameters
    sizes = sizes_of({name: inputs[name] for name in inputs if name in parameters}, parameters, bound, executable.place)
    for stated in broken_by(stated_kernel_of(executable), inputs, sizes):
        cause = Message("the inputs break the precondition {text}", text=stated.text)
        say(f"warning: {stated.source}: {cause}")


def _read(path: Path | None) -> Mapping[str, Array] | None:
    return None if path is None else read_npz(path, str(path), MAX_BYTES)
