"""A miscompile is called a known bug only with that bug's signature, and each workaround works."""

import json
from itertools import islice, product
from random import Random

import pytest

import tilescope
from conformance.compiler import compile_file
from conformance.damage.kinds import KINDS
from conformance.damage.planting import Damage, damaged
from conformance.hunt.judging import difference
from conformance.hunt.trial import wrong
from conformance.hunt.written import written
from graphs import SAMPLES
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.source import ALL_PASSES
from tilescope.graph.model import GraphKind
from tilescope.miscompiles.known_bugs import KNOWN_BUGS
from tilescope.miscompiles.reporting import miscompiled

KERNELS = written("bugs.py")
BROKEN = [name for name in KERNELS if "_avoided" not in name]
AVOIDED = [name for name in KERNELS if "_avoided" in name]
BUGS = {bug.name: bug for bug in KNOWN_BUGS}


def test_the_sample_is_shown_with_its_commit_and_its_workaround(cli):
    status, text, _ = cli("check", SAMPLES / "lost_zeros.tar.xz")
    assert status == 1
    assert "= known bug: a tensor that is made of a fill" in text
    assert "commit f5d8ca0d8 fixes it" in text
    assert "= fix: Multiply each view by 1" in text
    _, text, _ = cli("check", SAMPLES / "lost_zeros.tar.xz", "--format", "json")
    (finding,) = json.loads(text)["findings"]
    assert finding["miscompile"]["known_bug"] == {"name": "fill-dropped", "commit": "f5d8ca0d8"}


def test_the_sample_with_the_workaround_is_clean():
    findings = tilescope.check(tilescope.load(SAMPLES / "kept_zeros.tar.xz"))
    assert findings.checked.compared and not list(findings)


def claims_about_damage(run, pass_name):
    """For each damage that begins at a pass and changes an output, the known bug that it is taken for."""
    random = Random(0)
    leaves = [entry for entry in run.choose("CodegenPreproc").stage.entries if entry.kind is GraphKind.LEAF]
    for entry in leaves:
        for operation, kind in product(entry.load().operations, KINDS):
            for edit in islice(kind.edits(entry.load(), operation, random), 1):
                damage = Damage(entry.name.partition("_LEAF")[0], operation.id, edit)
                tester, trial = difference(damaged(run, run.choose(pass_name).stage, damage))
                if trial and (finding := miscompiled(tester, trial)).pass_name == pass_name:
                    yield finding.known


@pytest.mark.parametrize("pass_name", ["RemoveRedundantOp", "ReplaceTensor", "InferParamIndex"])
def test_another_fault_of_the_same_pass_is_no_known_bug(pass_name):
    claims = list(claims_about_damage(tilescope.load(SAMPLES / "kept_zeros.tar.xz"), pass_name))
    assert len(claims) >= 3
    assert not any(claims)


def test_each_bug_has_a_kernel_and_each_kernel_a_workaround():
    assert {KERNELS[name].subject for name in BROKEN} == set(BUGS)
    assert {name.partition("_avoided")[0] for name in AVOIDED} == set(BROKEN)


@pytest.fixture(scope="module")
def compiled(compiler_python, tmp_path_factory):
    runs = {}

    def run_of(name):
        if name not in runs:
            folder = tmp_path_factory.mktemp("bug")
            (folder / "kernel.py").write_text(KERNELS[name].source)
            session = compile_file(interpreter, folder / "kernel.py", folder, ALL_PASSES, 300)
            assert not session.problems
            runs[name] = session.kernels[0].run
        return runs[name]

    with Interpreter(compiler_python) as interpreter:
        yield run_of


@pytest.mark.slow
@pytest.mark.parametrize("name", BROKEN)
def test_a_known_bug_is_recognised(compiled, name):
    bug = BUGS[KERNELS[name].subject]
    (finding,) = (found for found in tilescope.check(compiled(name)) if found.severity == "error")
    assert (finding.code, finding.known, finding.fix) == ("miscompiled", bug, bug.workaround)


@pytest.mark.slow
@pytest.mark.parametrize("name", AVOIDED)
def test_a_workaround_is_clean_and_computes_what_was_meant(compiled, name):
    findings = tilescope.check(compiled(name))
    assert findings.checked.compared
    assert [found.code for found in findings if found.severity != "note"] == []
    original = name.partition("_avoided")[0]
    assert wrong(compiled(name), "last", KERNELS[original].calls_for(compiled(original))) == ""
