"""`tilescope run FILE.py`"""

from argparse import Namespace
from time import monotonic

from tilescope.cli import sources
from tilescope.cli.output import say
from tilescope.compile.computing import Computer
from tilescope.compile.session import CPU_NOTE, Job
from tilescope.compile.source import ALL_PASSES, TO_COMPUTE, Source
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.execute.problems import Problem

UNDECIDED = 3
_KILLED = 128
_FOR_RUNS_ONLY = ("inputs", "save", "expect", "rtol", "atol", "bind", "seed", "run")
_MAX_SHOWN = 10


def run_source(source: Source, options: Namespace) -> int:
    """The output and the exit status are the file's, unless a comparison could not run."""
    for name in [name for name in _FOR_RUNS_ONLY if getattr(options, name)] + ["format"] * (options.format != "text"):
        cause = Message("this option is for a saved run. A Python file makes its own inputs, comparison and output")
        raise InputError(Place(within=f"--{name}"), cause, Message("Save the run with --keep DIR, and run that."))
    problems: dict[object, Problem] = {}

    def note(problem: Problem) -> None:
        problems.setdefault((problem.code, problem.location and problem.location.source, problem.tensor), problem)

    dumps = sources.wanted_dumps(options, [options.pass_name], TO_COMPUTE)
    if options.pass_name and not dumps.stops_early:
        dumps = ALL_PASSES  # To ask for more passes later would run the file, and print its output, a second time.
    computer = Computer(options.pass_name, monotonic() + options.timeout, note, exact=options.exact)
    session = sources.execute(Job(source, dumps, options.timeout, shows_output=True), options, computer)
    sources.keep(session, options)
    # A kernel can be meant to fill only a part of its output, so that is said only if the file failed.
    for problem in [p for p in problems.values() if p.severity is Severity.ERROR or session.status][:_MAX_SHOWN]:
        say(f"warning[{problem.code}]: {problem}")
    if session.called:
        say(CPU_NOTE)
    if doubt := session.doubt(source):
        say(f"undecided: {doubt.as_error(str(source))}")
        return UNDECIDED
    if not session.called and not session.status:
        say(f"note: {source} called no kernel, so nothing was computed.")
    if session.status < 0:
        say(f"error: {session.obstacles[0].as_error(str(source))}")
        return _KILLED - session.status
    return session.status
