"""The command line's grammar. Each command's code is imported only when it runs."""

import re
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from tilescope.cli.examples import examples_of, first_examples
from tilescope.cli.op_arguments import add_op_arguments
from tilescope.cli.output import BAD_INPUT, say, write_text
from tilescope.cli.run_arguments import add_run_arguments
from tilescope.cli.source_arguments import add_source_arguments
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import Version
from tilescope.inference.result import Policy

_GRAPH = "FILE.py[::test], a dump, one of our graphs, or an output folder or its zip or tar; - reads standard input"


class _Parser(ArgumentParser):
    """Prints as the commands do, so that an argument's escapes and a closed pipe do no harm."""

    def print_help(self, file: object = None) -> None:
        write_text(_plain(self.format_help()))

    def error(self, message: str) -> NoReturn:
        say(f"{_plain(self.format_usage())}\nerror: {message}")
        self.exit(BAD_INPUT)


def _plain(text: str) -> str:
    """From Python 3.14 on, argparse colours its text."""
    return re.sub(r"\x1b\[[0-9;]*m", "", text).rstrip()


class _Version(Action):
    """Looks the version up only when asked, since that takes longer than a small command."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        write_text(f"tilescope {version('tilescope')}")
        parser.exit()


def _command(name: str) -> Callable[[Namespace], int]:
    def run(options: Namespace) -> int:
        status: int = getattr(import_module(f"tilescope.cli.{name}"), f"run_{name}")(options)
        return status

    return run


def _effort(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 1000:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1000")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _add_choice_of_graph(parser: ArgumentParser) -> None:
    parser.add_argument("--run", metavar="NAME", help="which run, where the path holds several")
    parser.add_argument(
        "--pass",
        dest="pass_name",
        metavar="PASS",
        help="a pass's name or number, such as 26 or before:InferDynShape, or tensor, tile, block, execute or program"
        " (default: after InferDynShape)",
    )
    parser.add_argument("--function", metavar="NAME", help="a function's name, or a part that only it has")
    add_source_arguments(parser)


def _add_rules(parser: ArgumentParser) -> None:
    text = "run this Python file first, for the rules that it registers"
    parser.add_argument("--rules", type=Path, action="append", default=[], metavar="FILE.py", help=text)


def _add_graph(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="GRAPH", help=_GRAPH)
    _add_reading(parser)


def _add_reading(parser: ArgumentParser) -> None:
    _add_choice_of_graph(parser)
    _add_rules(parser)
    text = "use this version's formulas (default: the one that the file's fields imply)"
    parser.add_argument("--pypto-version", type=str.lower, choices=[v.value for v in Version], help=text)


def _add_policy(parser: ArgumentParser) -> None:
    text = "when a rule's result replaces the declared valid shape (default: keep)"
    parser.add_argument("--policy", type=str.lower, choices=[p.value for p in Policy], default="keep", help=text)


def _add_inference(parser: ArgumentParser) -> None:
    _add_graph(parser)
    _add_policy(parser)
    parser.add_argument("--call", type=int, metavar="N", help="which call of a leaf, from 1")
    text = "give a size, index or element a value, as in 'x.shape[0]=70'"
    parser.add_argument("--bind", action="append", default=[], metavar="SYM=INT", help=text)
    text = "give a size a short name, as in 'n=x.shape[0]'"
    parser.add_argument("--name", action="append", default=[], metavar="NAME=SYM", help=text)


def _chip(text: str) -> str:
    return next((chip for chip in CAPACITY if chip.casefold().endswith(text.casefold())), text)


def _add_chip_and_settings(parser: ArgumentParser) -> None:
    text = f"whose memory sizes apply (default: {DEFAULT_CHIP})"
    parser.add_argument("--chip", type=_chip, choices=list(CAPACITY), help=text)
    parser.add_argument("--no-settings", action="store_true", help="do not read [tool.tilescope] in pyproject.toml")


def _add_diff(parser: ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="a graph, or a compiler output folder or its zip or tar")
    text = "another (default: A again, to compare the Before and After of its --pass)"
    parser.add_argument("b", type=Path, nargs="?", metavar="B", help=text)
    _add_choice_of_graph(parser)
    for name, metavar in (("run", "NAME"), ("pass", "PASS"), ("function", "NAME")):
        for side in "ab":
            parser.add_argument(f"--{name}-{side}", metavar=metavar, help=f"--{name} for {side.upper()} alone")
    _add_rules(parser)
    text = "compare the valid shapes that this policy infers (default: those that two dumps declare)"
    parser.add_argument("--policy", type=str.lower, choices=[p.value for p in Policy], help=text)
    parser.add_argument("--all", action="store_true", help="list every change of a long diff")
    parser.add_argument("--format", type=str.lower, choices=["text", "json"], default="text")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="tilescope",
        description="Infer, check and draw the valid shapes of tiled operator graphs.",
        epilog=f"{first_examples()}\nEach command has its own --help.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, summary: str, module: str | None = None) -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, epilog=examples_of(name))
        command.formatter_class = RawDescriptionHelpFormatter
        command.set_defaults(command=_command(module or name))
        return command

    serve = add("serve", "open the app in a browser")
    serve.add_argument("path", type=Path, nargs="?", metavar="PATH", help="a graph, run or archive to open first")
    _add_choice_of_graph(serve)
    text = "open paths only under this folder (default: PATH's folder; else the working one, or none beyond loopback)"
    serve.add_argument("--root", type=Path, metavar="DIR", help=text)
    text = "teach the lesson files in this folder too"
    serve.add_argument("--lessons", type=Path, metavar="DIR", help=text)
    serve.add_argument("--port", type=_port, metavar="N", help="(default: the first free one from 8501)")
    serve.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="(default: %(default)s)")
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")

    infer = add("infer", "print each tensor's valid shape")
    _add_inference(infer)
    text = "dump prints the input again with the resulting valid shapes (default: table)"
    infer.add_argument("--format", type=str.lower, choices=["table", "json", "csv", "dump"], default="table", help=text)

    render = add("render", "draw a graph as SVG, PNG, DOT or one HTML file that works offline")
    _add_inference(render)
    render.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="or - for standard output")
    text = "(default: the one that FILE's suffix names)"
    render.add_argument("--format", type=str.lower, choices=["svg", "png", "dot", "html"], help=text)
    text = "overview folds subgraphs of the same structure (default: whole, unless the graph is large)"
    render.add_argument("--view", choices=["whole", "overview"], help=text)
    render.add_argument("--subgraph", type=int, metavar="ID", help="draw only this subgraph")
    render.add_argument("--operations-only", action="store_true", help="leave out the tensor nodes")
    render.add_argument("--top-down", action="store_true", help="instead of left to right")
    colourings = ["subgraph", "label", "memory", "share", "finding"]
    render.add_argument("--colour", choices=colourings, default="subgraph", help="what the colours stand for")

    check = add("check", "find valid-shape bugs, each with its source line and the smallest sizes that trigger it")
    what = check.add_mutually_exclusive_group(required=True)
    what.add_argument("path", type=Path, nargs="?", metavar="GRAPH", help=_GRAPH)
    what.add_argument("--explain", metavar="CODE", help="say what a finding's code means, with an example")
    _add_reading(check)
    text = "exit with 0 only if the verdict is passed: with 1 if it is failed, and with 3 if it is undecided"
    check.add_argument("--strict", action=BooleanOptionalAction, help=text)
    _add_chip_and_settings(check)
    text = "a precondition, such as 'x.shape[0] %% 32 == 0'"
    check.add_argument("--assume", action="append", default=[], metavar="EXPR", help=text)
    check.add_argument("--select", action="append", default=[], metavar="CODES", help="report only these codes")
    check.add_argument("--ignore", action="append", default=[], metavar="CODES", help="leave these codes out")
    text = "check only the tensor graphs, which is faster, and do not compare the compiler's last graph with them"
    check.add_argument("--tensor-only", action="store_true", help=text)
    text = "allow N times the usual work for comparing the last graph with the tensor graph (default: 1)"
    check.add_argument("--effort", type=_effort, default=1, metavar="N", help=text)
    text = "if a pass miscompiles the kernel, save an archive with which a compiler developer can replay it"
    check.add_argument("--bug-report", type=Path, metavar="FILE.zip", help=text)
    baseline = check.add_mutually_exclusive_group()
    baseline.add_argument("--baseline", type=Path, metavar="FILE", help="report only the findings that it lacks")
    baseline.add_argument("--write-baseline", type=Path, metavar="FILE", help="save the findings as a baseline")
    check.add_argument("--format", type=str.lower, choices=["text", "json", "sarif", "github"], default="text")

    run = add("run", "compute a kernel on numbers, with no NPU, as any one pass left it")
    add_run_arguments(run)
    add_source_arguments(run)
    _add_rules(run)

    report = add("report", "summarise a graph's operations, memory use and padding")
    _add_inference(report)
    _add_chip_and_settings(report)
    text = "say whether these tensors, such as 12,15, lie side by side in their raw tensor"
    report.add_argument("--contiguous", action="append", default=[], metavar="TENSORS", help=text)
    text = "the size over which padding is plotted, as in 'x.shape[0]=1..256' (default: one that bounds a loop)"
    report.add_argument("--sweep", metavar="SYM=FIRST..LAST", help=text)
    report.add_argument("--format", type=str.lower, choices=["text", "json"], default="text")

    _add_diff(add("diff", "say how two graphs differ; exit with 1 if they do"))

    listing = add("list", "list the runs, passes and functions at a path", "listing")
    listing.add_argument("path", type=Path, metavar="PATH")
    _add_choice_of_graph(listing)

    rules = add("rules", "list each opcode's formula and the evidence for it")
    rules.add_argument("opcodes", nargs="*", metavar="OPCODE", help="only those whose names contain this")
    _add_rules(rules)
    rules.add_argument("--format", type=str.lower, choices=["table", "json", "csv"], default="table")

    op = add("op", "infer one CANN operator's output shapes, ranges and dtypes")
    add_op_arguments(op)
    _add_rules(op)
    return parser
