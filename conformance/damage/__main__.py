"""`python -m conformance.damage`"""

import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import tilescope
from conformance.compiler import TIMEOUT_SECONDS, compile_file
from conformance.damage.scoring import TARGET, Score
from conformance.generator import generate
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.source import ALL_PASSES
from tilescope.graph.run import Run


def generated_runs(seeds: range) -> Iterator[tuple[Run, object]]:
    """With every pass dumped, a run is too large to keep. Each lasts until the next is asked for."""
    with Interpreter() as interpreter:
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, f"seed_{seed}.py")
                file.write_text(generate(seed).source)
                session = compile_file(interpreter, file, Path(folder), ALL_PASSES, TIMEOUT_SECONDS)
                if not session.problems:
                    yield replace(session.kernels[0].run, name=f"seed {seed}"), seed


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser("python -m conformance.damage", description=sys.modules["conformance.damage"].__doc__)
    parser.add_argument("runs", nargs="*", type=Path, metavar="RUN", help="whole runs, in place of random kernels")
    parser.add_argument("--kernels", type=int, default=40, metavar="N", help="random kernels (default: 40)")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="the first kernel's seed; the others follow")
    parser.add_argument("--cases", type=int, default=3, metavar="N", help="of each kind in each run (default: 3)")
    arguments, score = parser.parse_args(argv), Score()
    given = ((tilescope.load(path), f"{arguments.seed} {path.name}") for path in arguments.runs)
    try:
        for run, seed in (
            given if arguments.runs else generated_runs(range(arguments.seed, arguments.seed + arguments.kernels))
        ):
            score.add(run, arguments.cases, seed)
    except tilescope.InputError as error:
        print(error, file=sys.stderr)
        return 2
    print(*score.lines(), sep="\n")
    return int(score.share < TARGET)


if __name__ == "__main__":
    sys.exit(main())
