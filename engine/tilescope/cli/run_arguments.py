"""The options of `tilescope run`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _tolerance(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < float("inf"):
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number from 0 up")


def add_run_arguments(parser: ArgumentParser) -> None:
    text = "FILE.py[::test], a compiler output folder or its zip or tar, a dump, or one of our graphs"
    parser.add_argument("path", type=Path, metavar="RUN", help=text)
    parser.set_defaults(function=None)
    parser.add_argument("--run", metavar="NAME", help="which run, where the path holds several")
    text = "the graphs as this pass left them: its name or number, or tensor, tile or last (default: tensor)"
    parser.add_argument("--pass", dest="pass_name", metavar="PASS", help=text)
    text = "an array for each parameter, by name (default: seeded ones)"
    parser.add_argument("--inputs", type=Path, metavar="IN.npz", help=text)
    text = "save the outputs, and the inputs too if they were seeded"
    parser.add_argument("--save", type=Path, metavar="OUT.npz", help=text)
    text = "compare the outputs with these arrays; exit with 1 if they differ"
    parser.add_argument("--expect", type=Path, metavar="WANT.npz", help=text)
    text = "the relative tolerance of --expect (default: one that suits the kernel's narrowest dtype)"
    parser.add_argument("--rtol", type=_tolerance, metavar="X", help=text)
    text = "its absolute tolerance (default: --rtol times the mean magnitude of the expected array)"
    parser.add_argument("--atol", type=_tolerance, metavar="X", help=text)
    text = "give a size or an element of the seeded inputs, as in 'x.shape[0]=70'"
    parser.add_argument("--bind", action="append", default=[], metavar="SYM=INT", help=text)
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="of the seeded inputs (default: 0)")
    text = "compute in float64, to tell rounding from a real fault"
    parser.add_argument("--exact", action="store_true", help=text)
    parser.add_argument("--format", type=str.lower, choices=["text", "json"], default="text")
