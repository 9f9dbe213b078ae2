"""What to run, and what to ask of the compiler."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.kernel_source import MAX_SOURCE_BYTES, source_lines
from tilescope.formats.io.streams import reading


class Source(NamedTuple):
    """`FILE.py[::test] [-- ARGS]`. Only the command line may make one, because it is run."""

    file: Path
    test: str = ""
    arguments: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.file}::{self.test}" if self.test else str(self.file)

    def lines(self) -> list[str]:
        """Raises InputError for a file that is missing or is not text."""
        with reading(str(self.file)), self.file.open("rb") as stream:
            return source_lines(stream.read(MAX_SOURCE_BYTES + 1), str(self.file))

    def tests(self) -> list[str]:
        """The test functions that the file defines at its top level."""
        return [found[1] for line in self.lines() if (found := re.match(r"def (test\w*)", line))]


def source_named(path: Path, arguments: tuple[str, ...] = ()) -> Source | None:
    """None if the path names something other than a Python file."""
    found = re.fullmatch(r"(.+?\.py)(?:::(.*))?", str(path), re.IGNORECASE | re.DOTALL)
    if found is None or path.is_dir():
        return None
    return Source(Path(found[1]), found[2] or "", arguments)


def no_such_test(source: Source) -> InputError:
    tests = source.tests()
    hint = Message("Choose one of: {names}", names=", ".join(tests)) if tests else None
    return InputError(Place(str(source.file)), Message("there is no test {name}", name=source.test), hint)


class Dumps(NamedTuple):
    """Writing dumps takes most of the compiler's time, so each command asks only for what it reads."""

    passes: tuple[str, ...] | None
    """None stands for all."""
    stops_early: bool = False
    """Whether to stop before tiling."""


_FIRST_PASS = "RemoveRedundantReshape"
_MAIN = (_FIRST_PASS, "InferDynShape")
TENSOR_GRAPHS = Dumps((_FIRST_PASS,), stops_early=True)
MAIN_PASSES = Dumps(_MAIN)
_CHECKED = (*_MAIN, "ExpandFunction", "SubgraphToFunction", "CodegenPreproc")
"""A check runs the last graphs. It needs their listings, and two earlier graphs for what they have lost."""
TO_CHECK = Dumps(_CHECKED)
COMPUTED_PASS = "AutoCast"
"""From here on a chain of BF16 operations is in FP32, as on the device. Tests' tolerances count on that."""
TO_COMPUTE = Dumps((_FIRST_PASS, COMPUTED_PASS), stops_early=True)
TO_CHECK_AND_COMPUTE = Dumps((*_CHECKED, COMPUTED_PASS))
ALL_PASSES = Dumps(None)


def dumps_for(pass_names: Sequence[str]) -> Dumps:
    """What `--pass` needs. A pass that is given by its number, or by a nickname such as `block`, needs all."""
    names = {re.sub(r"(?i)^(before|after)[:_ ]", "", name) for name in pass_names}
    if {name.casefold() for name in names} == {"tensor"}:
        return TENSOR_GRAPHS
    if all(re.fullmatch(r"[A-Z][A-Za-z0-9]+", name) for name in names):
        # A leaf's sizes are traced back to the kernel through these two.
        return Dumps(tuple(sorted({*_MAIN, "SubgraphToFunction", *names})))
    return ALL_PASSES
