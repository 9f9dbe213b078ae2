"""Runs Graphviz in a child process: it holds the GIL and has no timeout of its own."""

import subprocess
import sys
from collections.abc import Sequence

from tilescope.diagnostics import InputError, Message, Place

TIMEOUT_SECONDS = 30
_MAX_PNG_INCHES = 150

_PROGRAM = """
import sys, pygraphviz
for number, dot in enumerate(sys.stdin.buffer.read().decode().split("\\0")):
    graph = pygraphviz.AGraph(string=dot)
    graph.graph_attr.update(pair.split("=") for pair in sys.argv[2:])
    sys.stdout.buffer.write(b"\\0" * bool(number) + graph.draw(format=sys.argv[1], prog="dot"))
"""


def lay_out_all(dots: Sequence[str]) -> list[str]:
    """Each as SVG, for the price of one process."""
    return lay_out("\0".join(dots), "svg").decode().split("\0")


def lay_out(dot: str, image_format: str, timeout: float = TIMEOUT_SECONDS) -> bytes:
    """The picture as "svg" or "png"."""
    settings = ["dpi=120", f"size={_MAX_PNG_INCHES}"] if image_format == "png" else []
    # -P keeps the working directory, which may hold anyone's files, off the child's import path.
    command = [sys.executable, "-P", "-c", _PROGRAM, image_format, *settings]
    try:
        child = subprocess.run(command, input=dot.encode(), capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        cause = Message("Graphviz did not finish the layout in {seconds} s", seconds=timeout)
        raise InputError(Place(), cause, Message("Draw the overview, one subgraph, or the operations only.")) from None
    if child.returncode or not child.stdout:
        reason = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(Place(), Message("Graphviz could not lay the graph out: {reason}", reason=reason))
    return child.stdout
