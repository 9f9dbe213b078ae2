"""Test Tilescope's valid shapes, checks and executor on seeded random kernels that the PyPTO compiler compiles."""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from conformance.checking import Tally
from conformance.compiler import DEFAULT_CACHE, Compiled, CompilerMissingError, compile_kernels
from conformance.generator import generate_suite
from conformance.hunt.command import run_hunt
from conformance.lengths.design import draw_suite
from conformance.lengths.tally import LengthTally
from conformance.lengths.writing import source_of
from conformance.report import examine
from conformance.slips.stages import STAGES, Options, run_slips
from conformance.suite import run_suite
from conformance.values import ValueTally

DEFAULT_KERNELS = 360
KERNELS_FOR_ONE_WITH_LENGTHS = 12
PROGRESS_EVERY = 20
EVIDENCE = Path(__file__).resolve().parents[1] / "engine/tilescope/rules/tile/evidence.json"


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m conformance", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--kernels", type=positive, default=DEFAULT_KERNELS, metavar="N", help="correct kernels")
    text = "correct kernels with lengths; each ten add one of every other variant (default: one for 12 of --kernels)"
    parser.add_argument("--lengths", type=positive, default=argparse.SUPPRESS, metavar="N", help=text)
    parser.add_argument("--lengths-only", action="store_true", help="leave out the other kernels")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="the first kernel's seed; the others follow")
    parser.add_argument("--jobs", type=positive, default=1, metavar="J", help="compilations at a time")
    parser.add_argument("--cache", type=Path, default=DEFAULT_CACHE, metavar="DIR", help="where compiled runs are kept")
    parser.add_argument("--write-evidence", action="store_true", help="record the compared opcodes, if the run passes")
    parser.add_argument("--hunt", type=positive, metavar="N", help="hunt for miscompiles in N kernels, and stop")
    suite = parser.add_argument_group("a folder of tests, in place of the random kernels")
    suite.add_argument("--suite", type=Path, metavar="DIR", help="run each test function as `tilescope run` does")
    text = "check each one, and do not run it; `tensor` stops the compiler before tiling"
    suite.add_argument("--check", nargs="?", const="whole", choices=["whole", "tensor"], help=text)
    suite.add_argument("--spoil", action="store_true", help="run each passed test again, with a wrong numeric function")
    suite.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="the tests whose FILE::NAME has it")
    suite.add_argument("--timeout", type=positive, default=900, metavar="SECONDS", help="for each test")
    slips = parser.add_argument_group("slips in a folder's kernels; --only, --timeout and --seed apply too")
    slips.add_argument("--mutate", type=Path, metavar="DIR", help="make slips, and count those that `check` reports")
    slips.add_argument("--per-kind", type=positive, default=4, metavar="N", help="slips of each kind in each kernel")
    slips.add_argument("--keep", type=Path, metavar="DIR", help="keep each stage's results there, and use them again")
    slips.add_argument("--stage", choices=STAGES, action="append", help="run only this stage; needs --keep")
    slips.add_argument("--mutants", type=re.compile, default="", metavar="REGEX", help="those whose name has it")
    arguments = parser.parse_args(argv)
    for folder in (arguments.suite, arguments.mutate):
        if folder and not folder.exists():
            parser.error(f"there is no folder {folder}")
    if arguments.stage and not arguments.keep:
        parser.error("--stage needs --keep")
    if arguments.write_evidence and arguments.kernels < DEFAULT_KERNELS:
        parser.error(f"--write-evidence needs at least {DEFAULT_KERNELS} kernels")
    return arguments


def with_progress(runs: Iterable[Compiled], total: int) -> Iterator[Compiled]:
    for number, run in enumerate(runs, 1):
        yield run
        if number % PROGRESS_EVERY == 0:
            print(f"{number} of {total} kernels", file=sys.stderr)


def mutate(arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        kept, stages = arguments.keep or Path(scratch), arguments.stage or STAGES
        chosen = arguments.only, arguments.mutants, arguments.per_kind, arguments.seed
        return run_slips(arguments.mutate, Options(kept, stages, *chosen, arguments.timeout))


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    if arguments.mutate:
        return mutate(arguments)
    if arguments.suite:
        return run_suite(
            arguments.suite, arguments.timeout, arguments.only, checks=arguments.check, spoils=arguments.spoil
        )
    try:
        if arguments.hunt:
            return run_hunt(arguments.hunt, arguments.seed, arguments.cache)
        status = with_lengths(arguments)
        return status if arguments.lengths_only else with_steps(arguments) or status
    except CompilerMissingError as error:
        print(f"{error}. Install conformance/requirements.txt, or run `make conformance`.", file=sys.stderr)
        return 2


def with_lengths(arguments: argparse.Namespace) -> int:
    count = getattr(arguments, "lengths", arguments.kernels // KERNELS_FOR_ONE_WITH_LENGTHS)
    designs, tally = list(draw_suite(count, arguments.seed)), LengthTally()
    runs = compile_kernels(map(source_of, designs), arguments.cache, arguments.jobs)
    for design, run in zip(designs, with_progress(runs, len(designs)), strict=True):
        tally.add(design, run)
    failures = [f"FAILED: {failure}" for failure in tally.failures()]
    if designs:
        print(*tally.lines(), *failures, sep="\n", flush=True)
    return 1 if failures else 0


def with_steps(arguments: argparse.Namespace) -> int:
    kernels = generate_suite(arguments.kernels, arguments.seed)
    sources = [kernel.source for kernel in kernels]
    report = examine(with_progress(compile_kernels(sources, arguments.cache, arguments.jobs), len(sources)))
    tally, values = Tally(), ValueTally()
    for kernel, run in zip(
        kernels, with_progress(compile_kernels(sources, arguments.cache), len(sources)), strict=True
    ):
        if not run.refusal:
            tally.add(kernel, run)
            values.add(kernel, run.output)
    full_size = arguments.kernels >= DEFAULT_KERNELS
    failures = [*report.failures(full_size), *tally.failures(), *values.failures(full_size)]
    print(*report.lines(), *tally.lines(), *values.lines(), *(f"FAILED: {failure}" for failure in failures), sep="\n")
    if arguments.write_evidence and not failures:
        EVIDENCE.write_text(report.evidence())
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
