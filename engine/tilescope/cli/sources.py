"""Compiles the Python file that a command was given."""

import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from tilescope.api import chosen_run_name
from tilescope.checks.verdict import Findings
from tilescope.cli.output import say, unwritable
from tilescope.cli.selection import load_rules
from tilescope.compile.checking import Check, Outcome, check_session, run_to_the_end
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.refusals import no_calls
from tilescope.compile.session import CPU_NOTE, Compute, Job, Session, run_source
from tilescope.compile.source import ALL_PASSES, TENSOR_GRAPHS, TO_CHECK, Dumps, Source, dumps_for
from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.record import RECORD_FILE
from tilescope.graph.run import Run
from tilescope.miscompiles.finding import lacks_its_pass


def interpreter(options: Namespace) -> Interpreter:
    """One for the whole command."""
    if "interpreter" not in options:
        options.interpreter = options.resources.enter_context(Interpreter(options.python))
    started: Interpreter = options.interpreter
    return started


def scratch_folder(options: Namespace) -> Path:
    return Path(
        options.resources.enter_context(tempfile.TemporaryDirectory(prefix="tilescope-", ignore_cleanup_errors=True))
    )


def execute(job: Job, options: Namespace, compute: Compute | None = None) -> Session:
    job.source.lines()
    if options.keep:
        make_keep_folder(options.keep)
    return run_source(interpreter(options), job, scratch_folder(options), compute)


def compile_all(job: Job, options: Namespace, pass_names: list[str | None], inside: str = "") -> Session:
    """Compiles every kernel that the file calls, with the named passes, and keeps the runs if that was asked for."""
    session = run_to_the_end(job, lambda job, compute: execute(job, options, compute))
    if job.dumps != ALL_PASSES and lacks_a_pass(session, pass_names):
        return compile_all(job._replace(dumps=ALL_PASSES), options, pass_names, inside)
    keep(session, options, inside)
    return session


def wanted_dumps(options: Namespace, pass_names: list[str | None], default: Dumps) -> Dumps:
    """A run that is kept has every pass, unless a pass is named."""
    if any(pass_names):
        return dumps_for([name or "InferDynShape" for name in pass_names])
    return ALL_PASSES if options.keep else default


def compiled_runs(
    source: Source, options: Namespace, dumps: Dumps, pass_names: list[str | None], inside: str = ""
) -> dict[str, Run]:
    """The runs of the kernels that compiled. It warns of the others."""
    session = compile_all(Job(source, dumps, options.timeout), options, pass_names, inside)
    runs = {kernel.name: kernel.run for kernel in session.kernels if not kernel.refusal}
    problems = session.problems
    if not runs:
        raise (problems[0] if problems else no_calls(source)).as_error(str(source))
    for problem in problems:
        say(f"warning: {problem.as_error(str(source))}")
    return runs


def check_source(source: Source, options: Namespace, check: Check) -> Outcome:
    load_rules(options.rules)
    dumps = wanted_dumps(options, [options.pass_name], TENSOR_GRAPHS if options.tensor_only else TO_CHECK)
    job = Job(source, dumps, options.timeout)
    session = compile_all(job, options, [options.pass_name])
    kernels = {kernel.name: kernel for kernel in session.kernels}
    if options.run and kernels:
        name = chosen_run_name(kernels, options.run, str(source))
        kernels = {name: kernels[name]}
    if kernels:
        say(CPU_NOTE)
    outcome = check_session(session, job, check, kernels.values())
    if dumps == ALL_PASSES or not lacks_its_pass(outcome.findings):
        return outcome
    say("note: the last graph differs from the tensor graph, so the file is compiled again with every pass dumped.")
    again = {each.label: each for each in compile_all(job._replace(dumps=ALL_PASSES), options, []).kernels}
    known = {kernel.label: outcome.by_kernel[name] for name, kernel in kernels.items()}

    def check_again(run: Run) -> Findings:
        twin = again.get(run.name)
        return check(twin.run) if twin and not twin.refusal and lacks_its_pass(known[run.name]) else known[run.name]

    return check_session(session, job, check_again, kernels.values())


def lacks_a_pass(session: Session, pass_names: Iterable[str | None]) -> bool:
    """The compiler knows a pass only by its exact name."""
    runs = [kernel.run for kernel in session.kernels if not kernel.refusal]
    return any(name and not run.find_stage(name) for name in pass_names for run in runs)


def make_keep_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(str(folder), error) from None


def keep(session: Session, options: Namespace, inside: str = "") -> None:
    """Each kernel's run becomes a folder of its name. It replaces only a run that was kept in this way."""
    if not options.keep or not session.kernels:
        return
    folder: Path = options.keep / inside
    for kernel in session.kernels:
        target = folder / kernel.name
        if os.path.lexists(target) and not (target / RECORD_FILE).is_file():
            cause = Message("it exists, and is not a run that Tilescope kept")
            raise InputError(Place(str(target)), cause, Message("Give --keep another folder."))
        try:
            if target.exists():
                shutil.rmtree(target)
            shutil.copytree(kernel.folder, target)
        except OSError as error:
            raise unwritable(str(target), error) from None
    say(f"note: kept in {folder}: {', '.join(kernel.name for kernel in session.kernels)}")
