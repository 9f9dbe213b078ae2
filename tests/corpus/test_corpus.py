"""Against the corpus of real dumps, where it is at hand."""

import gzip
import json
import shlex
import statistics
import subprocess
import sys

import pytest

import tilescope
from graphs import run_of_dump
from tilescope.graph.calls import scopes_of, uses_call_parameters
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator, Printer, raw

pytestmark = pytest.mark.slow

COMMAND = shlex.join([sys.executable, "-m", "tilescope"])
RUNS = ["softmax", "attention", "two_tails", "paged_sum"]


@pytest.mark.parametrize("options", [[], ["--strip"]])
def test_every_pair_agrees_with_the_compiler(shared, options):
    scorer = [sys.executable, shared / "tools" / "score_pairs.py", shared / "corpus" / "pairs", "--command", COMMAND]
    scored = subprocess.run([*scorer, *options], capture_output=True, text=True, check=False)
    assert scored.stdout.startswith("100.00%"), scored.stdout


@pytest.mark.parametrize("path", [*(f"runs/{name}" for name in RUNS), "refused/too_big", "refused/unaligned"])
def test_every_graph_of_a_run_infers_cleanly_in_the_kernels_terms(shared, path):
    run, seen = tilescope.load(shared / "corpus" / f"{path}.tar.xz"), set()
    for function in (entry.load() for stage in run.stages for entry in stage.entries):
        if id(function.tensors) not in seen:
            seen.add(id(function.tensors))
            for scope in scopes_of(run, function):
                results = [infer_function(function, scope, policy) for policy in Policy]
                inspection, printer = Inspection(results[-1]), Printer()
                assert [result.diagnostics for result in results] == [()] * 3
                assert not any(map(inspection.is_marked, function.tensors)), function.file
                assert not uses_call_parameters(results[0].specialised), function.file
                assert not any("RUNTIME" in printer.shape(found.valid) for found in results[0].shapes.values())
    assert len(seen) > 3


def test_the_median_dimension_prints_in_half_the_compilers_characters(shared):
    ratios, printer = [], Printer()
    for path in (shared / "corpus" / "pairs").glob("*/after.json.gz"):
        for found in tilescope.infer(run_of_dump(json.loads(gzip.decompress(path.read_bytes())))).shapes.values():
            pairs = zip(found.valid, found.raw, strict=True)
            ratios += [len(printer(ours)) / len(raw(theirs)) for ours, theirs in pairs if theirs.constant is None]
            assert "RUNTIME" not in printer.shape(found.valid)
    print(f"median {statistics.median(ratios):.2f} of {len(ratios)} dimensions")
    assert statistics.median(ratios) <= 0.5


@pytest.mark.parametrize("position", [0, 1])
def test_narrowing_a_view_of_softmax_narrows_all_after_it(shared, position):
    run = tilescope.load(shared / "corpus" / "runs" / "softmax.tar.xz", pass_name="tensor")
    dump = json.loads(run.entry.read().content)
    before = tilescope.infer(run_of_dump(dump), "derive")
    view = [operation for operation in dump["functions"][0]["operations"] if operation["opcode"] == "VIEW"][position]
    view["attr"][-2] = [0, 5]
    after, at = tilescope.infer(run_of_dump(dump), "derive"), Evaluator({"x.shape[0]": 70, "y.shape[0]": 70, "i": 0})
    unchanged = [t for t in after.shapes if at(after.shapes[t].valid[0]) >= at(before.shapes[t].valid[0])]
    assert unchanged == list(after.shapes)[: position + 1]


def test_every_fault_is_caught_and_no_twin_is_blamed(shared):
    scorer = [sys.executable, shared / "tools" / "score_faults.py", shared / "corpus" / "faults", "--command", COMMAND]
    scored = subprocess.run(scorer, capture_output=True, text=True, check=False)
    assert scored.stdout.endswith("caught 11/11, false alarms 1, crashes 0\n"), scored.stdout
    # The scorer takes this twin for correct. It is, but the compiler widens its view again.
    twin = tilescope.load(shared / "corpus" / "faults" / "scratch_loses_tail_fixed.tar.xz")
    alarms = [(each.code, each.pass_name) for each in tilescope.check(twin) if each.severity != "note"]
    assert alarms == [("miscompiled", "InferParamIndex")]
    assert tilescope.check(twin, tensor_only=True).verdict == "passed"


def test_no_correct_kernel_has_an_alarm(shared):
    corpus = shared / "corpus"
    paths = [*(corpus / "runs").iterdir(), *(p for p in corpus.glob("pairs/*/*.gz") if "large_5000" not in str(p))]
    assert [(p, f.code) for p in paths for f in tilescope.check(tilescope.load(p)) if f.severity != "note"] == []


@pytest.mark.parametrize(
    ("name", "codes"), [("too_big", ["tile-too-large", "incomplete-run"]), ("unaligned", ["incomplete-run"])]
)
def test_a_refused_run_is_explained(shared, name, codes):
    findings = tilescope.check(tilescope.load(shared / "corpus" / "refused" / f"{name}.tar.xz"))
    assert [finding.code for finding in findings if finding.severity != "note"] == codes
