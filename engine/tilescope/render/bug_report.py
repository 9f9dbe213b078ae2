"""One archive with which a compiler developer can replay a miscompile."""

import io
import json
import shlex
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import PurePosixPath

import msgspec

from tilescope import language
from tilescope.caching import Cache
from tilescope.execute.executable import Executable
from tilescope.formats.io.kernel_source import file_name
from tilescope.formats.io.npz import npz_bytes
from tilescope.formats.pypto.layout import position_of
from tilescope.graph.document import Document
from tilescope.graph.record import RECORD_FILE
from tilescope.graph.run import PROGRAM, Entry, Run, Stage
from tilescope.miscompiles.differences import TOLERANCE, afterwards
from tilescope.miscompiles.finding import Miscompiled
from tilescope.miscompiles.trials import Tester
from tilescope.render import findings as rendering

VERSION = 1
_RUN, _INPUTS, _EXPECTED = "run", "inputs.npz", "expected.npz"
_TEXT = """\
PyPTO {compiler}: {culprit} changes what a correct kernel computes

{finding}

To replay it on a CPU, unpack this archive, install Tilescope, and run these commands in the folder.
The first one exits with 0, and the second with 1. The third gives the pass's whole diff.

{commands}

run/          The dumps before and after the pass, and the others that running those needs
inputs.npz    An array for each parameter
expected.npz  The outputs before the pass, in float64. They agree with those of the tensor graph
report.json   The same finding, for a script
{source}
Tilescope {tilescope} computed this from the dumps. Nothing was run on an NPU.
"""


def bug_report(run: Run, finding: Miscompiled) -> bytes:
    """A zip file. Its text is in English. Raises InputError."""
    tester = Tester(run, finding.facts)
    inputs = tester.inputs(finding.bound)
    before, after = (tester.execute(tester.run.choose(name).stage, inputs) for name in finding.stages)
    expected = {name: afterwards(before, name) for name in {**before.outputs, **after.outputs}}
    files = {_INPUTS: npz_bytes(inputs.arrays), _EXPECTED: npz_bytes(expected)}
    files |= {f"{_RUN}/{path}": data for stage in _needed(tester.run, finding) for path, data in _dumps(stage)}
    if run.record:
        files[f"{_RUN}/{RECORD_FILE}"] = msgspec.json.encode(run.record)
    lines = (run.source_lines(finding.source.file) if finding.source else None) or []
    if finding.source and lines:
        files[file_name(finding.source.file)] = "".join(f"{line}\n" for line in lines).encode(errors="replace")
    graphs, commands = tester.source.graphs, _commands(finding, inputs.values)
    compiler = str(graphs.earliest(graphs.headers[0]).version)
    with language.speaking(language.ENGLISH):
        files["README.txt"] = _text(finding, compiler, commands, lines).encode(errors="replace")
        facts = {"pypto": compiler, "commands": commands, "finding": rendering.as_json(finding)}
    files["report.json"] = json.dumps({"tilescope_bug_report": VERSION, **facts}, indent=1).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for path in sorted(files):
            packed.writestr(path, files[path], zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _text(finding: Miscompiled, compiler: str, commands: list[list[str]], lines: Sequence[str]) -> str:
    return _TEXT.format(
        compiler=compiler,
        culprit=finding.pass_name if finding.is_one_pass else f"a pass in {finding.pass_name}",
        finding=rendering.as_text(finding, lambda at: "".join(lines[at.line - 1 : at.line])),
        commands="\n".join(f"    {shlex.join(command)}" for command in commands),
        source=f"{file_name(finding.source.file):13} The kernel's source\n" if finding.source and lines else "",
        tilescope=version("tilescope"),
    )


def _commands(finding: Miscompiled, symbols: dict[str, int]) -> list[list[str]]:
    """In float64, no rounding hides a difference or makes one."""
    options = ["--inputs", _INPUTS, "--expect", _EXPECTED, "--exact", "--rtol", f"{TOLERANCE:g}"]
    options += [word for name, value in symbols.items() for word in ("--bind", f"{name}={value}")]
    runs = [["tilescope", "run", _RUN, "--pass", stage, *options] for stage in finding.stages]
    return [*runs, ["tilescope", "diff", _RUN, "--pass-a", finding.stages[0], "--pass-b", finding.stages[1]]]


def _needed(run: Run, finding: Miscompiled) -> list[Stage]:
    """Running a stage can read others, for what its dumps have lost. So both are prepared on a run that tells."""
    used = {*finding.stages, PROGRAM}

    def read(stage: Stage, entry: Entry) -> Document:
        used.add(stage.name)
        return entry.read()

    def listing(stage: Stage, entry: Entry) -> bytes | None:
        used.add(stage.name)
        return entry.listing()

    def telling(stage: Stage) -> list[Entry]:
        return [e._replace(read=partial(read, stage, e), listing=partial(listing, stage, e)) for e in stage.entries]

    watched = replace(run, stages=[Stage(s.name, partial(telling, s)) for s in run.stages], memo=Cache())
    for name in (None, *finding.stages):
        Executable(watched.choose(name))
    return [stage for stage in run.stages if stage.name in used]


def _dumps(stage: Stage) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Each at its path inside the run."""
    for entry in stage.entries[:1] if stage.name == PROGRAM else stage.entries:
        document = entry.read()
        path = PurePosixPath(document.file.removesuffix(".gz"))
        position = position_of(path)
        assert position is not None
        yield (inside := path.relative_to(position.run)), document.content
        if text := entry.listing():
            yield inside.with_suffix(".tifwkgr"), text
