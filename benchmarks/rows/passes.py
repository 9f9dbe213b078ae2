"""The default `check` of a correct run against the compiler, and the executions that it takes to name a pass."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial
from math import ceil, log2
from random import Random

import tilescope
from benchmarks.comparison import AtMost, Comparison, Faster
from benchmarks.inputs import Inputs
from benchmarks.processes import TILESCOPE, cost_of
from benchmarks.sampling import Sampler
from conformance.damage.kinds import KINDS
from conformance.damage.planting import plant
from tilescope.formats.samples import FOLDER
from tilescope.miscompiles.chain import chain_of
from tilescope.miscompiles.finding import Miscompiled

_CASES = 4


def with_last_graph(name: str, inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    run, command = inputs.run(name), [*TILESCOPE, "check"]
    report = json.loads(subprocess.run([*command, run.output, "--format", "json"], capture_output=True).stdout)
    if report["verdict"] != "passed" or not (compared := report["checked"]["compared"]):
        raise RuntimeError("the run did not pass with its last graph compared, so the time would mean nothing")
    work = f"`check`, the run `{name}`, with its last graph at {compared['sizes']} sizes"
    ours = sampler.seconds(sampler.repeat(partial(cost_of, [*command, run.output])))
    yield Comparison(work, ours, "PyPTO making it", sampler.seconds([run.cost]), Faster(3))


def naming(_inputs: Inputs, _sampler: Sampler) -> Iterator[Comparison]:
    """A bisection, as many probes for a later repair, and both again if other sizes show an earlier pass."""
    run = tilescope.load(FOLDER / "three_tiles.tar.xz")
    planted = filter(None, (plant(run, kind, Random(case)) for kind in KINDS for case in range(_CASES)))
    found = (finding for each in planted for finding in tilescope.check(each.run))
    counts = [float(finding.executions) for finding in found if isinstance(finding, Miscompiled)]
    passes = len(chain_of(run)) - 1
    work = f"Naming one of {passes} passes, the most in {len(counts)} cases"
    yield Comparison(work, [max(counts)], f"log₂ {passes}, rounded up", [ceil(log2(passes))], AtMost(4), "executions")
