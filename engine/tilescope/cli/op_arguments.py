"""The grammar of `tilescope op`."""

from argparse import ArgumentParser
from pathlib import Path

_NOTATION = """a tensor is written dtype[shape]@format{values}, and any part may be left out:
  [2,-1,n]    -1 is an unknown size, and n a named one
  [-2]        an unknown rank
  [1..8,4..]  ranges of sizes; the second has no upper limit, and n:1..8 would have a name
  {0,2}       a constant
"""


def add_op_arguments(parser: ArgumentParser) -> None:
    parser.epilog = f"{_NOTATION}\n{parser.epilog}"
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("operator", nargs="?", metavar="NAME", help="the operator, such as MatMulV3")
    text = "answer each line of this file with a line of JSON; - reads standard input"
    what.add_argument("--cases", type=Path, metavar="FILE.jsonl", help=text)
    what.add_argument("--list", action="store_true", help="print every operator's definition")
    text = "an input, by name or in declared order; repeat a dynamic input's name for each of its tensors"
    parser.add_argument("-i", "--input", action="append", default=[], metavar="[NAME=]TENSOR", help=text)
    parser.add_argument("-a", "--attr", action="append", default=[], metavar="NAME=VALUE", help="an attribute")
    text = "the dtype and format that an output already has, as in float16@NCHW"
    parser.add_argument("--declared-output", action="append", default=[], metavar="TENSOR", help=text)
    for side in ("input", "output"):
        text = f"how many tensors each declared {side} has"
        parser.add_argument(f"--{side}-instances", default="", metavar="N,N,…", help=text)
    parser.add_argument("--platform", default="", metavar="CHIP", help="such as Ascend910B")
    text = "json is the answer that --cases gives, case the question as a line for it, and graph one of our graphs"
    parser.add_argument(
        "--format", type=str.lower, choices=["text", "json", "case", "graph"], default="text", help=text
    )
    tiling = parser.add_argument_group("tiling")
    tiling.add_argument("--tiling", action="store_true", help="also run the operator's tiling function")
    tiling.add_argument("--cores", type=int, default=64, metavar="N", help="(default: %(default)s)")
    tiling.add_argument("--ub-size", type=int, default=262144, metavar="BYTES", help="(default: %(default)s)")
    tiling.add_argument("--compile-info", default="{}", metavar="JSON", help="what its parse function is given")
