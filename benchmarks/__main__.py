"""Measure Tilescope beside its peers. Exits with 1 if a target is missed, and with 2 if a row could not be measured."""

import compileall
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import tilescope
from benchmarks import hardware, report
from benchmarks.comparison import Comparison
from benchmarks.inputs import DUMP_KERNELS, RUN_KERNELS, Inputs
from benchmarks.processes import ROOT
from benchmarks.rows import commands, execution, interaction, loading, models, passes, pictures, source, transformer
from benchmarks.running import names_of, run_rows
from benchmarks.sampling import Sampler

ROWS: dict[str, Callable[[Inputs, Sampler], Iterator[Comparison]]] = {
    "picture-500": pictures.small,
    "picture-5000": pictures.medium,
    "picture-whole": pictures.whole,
    "picture-50000": pictures.large,
    "onnx": transformer.transformer,
    **{f"load-{size}": partial(loading.loading, size) for size in DUMP_KERNELS},
    **{f"scale-{name}": partial(commands.scaling, name) for name in ("infer", "check", "diff", "report")},
    "interaction": interaction.interaction,
    **{f"run-{name}": partial(commands.whole_run, name) for name in RUN_KERNELS},
    "models": partial(models.against_compiler, models.OWN_MODELS, re.compile("")),
    **{f"passes-{name}": partial(passes.with_last_graph, name) for name in RUN_KERNELS},
    "passes-naming": passes.naming,
    "execute": execution.attention,
    "source-check": source.cold_check,
    "source-save": source.saved_change,
    "start": commands.start_up,
}


def _options() -> Namespace:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"a name, or its part before the dash (default: all): {', '.join(ROWS)}")
    add("--repeats", type=int, default=5, metavar="N", help="of each measurement (default: %(default)s)")
    text = "start no further repeat of a measurement after this long (default: %(default)s)"
    add("--patience", type=float, default=25, metavar="SECONDS", help=text)
    add("--markdown", action="store_true", help="print the table as docs/measurements.md has it")
    add("--no-peers", action="store_true", help="leave out Netron, Model Explorer, json.load and pandas")
    add("--cpu", action="store_true", help="count processor time and not elapsed time, as on a busy machine")
    add("--recompile", action="store_true", help="compile the whole runs again, to time the compiler now")
    add("--cache", type=Path, default=ROOT / "build" / "bench", metavar="DIR", help="(default: build/bench)")
    text = f"use this dump for a size: {', '.join(DUMP_KERNELS)}"
    add("--dump", nargs=2, action="append", default=[], metavar=("SIZE", "FILE"), help=text)
    text = f"compile this file's function `kernel` for a run: {', '.join(RUN_KERNELS)}"
    add("--kernel", nargs=2, action="append", default=[], metavar=("RUN", "FILE"), help=text)
    text = "measure the row `models` on the kernels that this folder's tests call; it is then the default row"
    add("--models", type=Path, metavar="DIR", help=text)
    add("--only", type=re.compile, default="", metavar="REGEX", help="with --models: the tests whose FILE::NAME has it")
    add("--since", metavar="COMMIT", help="let the row `models` compare with this commit, and not with the compiler")
    options = parser.parse_intermixed_args()
    if options.models and not options.models.exists():
        parser.error(f"there is no folder {options.models}")
    for kind, given, known in (
        ("row", options.rows, {name for row in ROWS for name in names_of(row)}),
        ("size", dict(options.dump), DUMP_KERNELS),
        ("run", dict(options.kernel), RUN_KERNELS),
    ):
        if unknown := set(given) - set(known):
            parser.error(f"there is no {kind} {min(unknown)}; choose from {', '.join(sorted(known))}")
    for _, file in options.dump + options.kernel:
        if not Path(file).is_file():
            parser.error(f"there is no file {file}")
    return options


def main() -> int:
    options = _options()
    options.cache.mkdir(parents=True, exist_ok=True)
    # As pip did for the peers. Where Python may not write bytecode, every process would compile a checkout anew.
    compileall.compile_dir(Path(tilescope.__file__).parent, quiet=1)
    dumps, kernels = ({name: Path(file) for name, file in given} for given in (options.dump, options.kernel))
    inputs = Inputs(options.cache.resolve(), dumps, kernels, options.recompile)
    sampler = Sampler(options.repeats, options.patience, not options.no_peers, options.cpu)
    against = partial(models.against_commit, options.since) if options.since else models.against_compiler
    is_asked_for = options.models or options.since
    given = {"models": partial(against, options.models or models.OWN_MODELS, options.only)} if is_asked_for else {}
    rows = {name: partial(row, inputs, sampler) for name, row in (ROWS | given).items()}
    outcome = run_rows(rows, options.rows or list(given))
    print((report.as_markdown if options.markdown else report.as_text)(outcome.comparisons), end="\n\n")
    print(f"Medians of {'processor' if options.cpu else 'elapsed'} time, with the number of repeats in brackets.")
    print(hardware.description())
    if outcome.failed:
        print(f"Could not be measured: {', '.join(outcome.failed)}.")
    return outcome.status


if __name__ == "__main__":
    sys.exit(main())
