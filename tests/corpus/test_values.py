"""The corpus's kernels on numbers, against its NumPy references and at the witnesses of its faults."""

import inspect
import runpy

import numpy as np
import pytest

import tilescope

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("folder", "passes"), [("runs", ["tensor", "4", "19", "26", "36"]), ("pypto_9.1/runs", ["tensor", "5", "27", "38"])]
)
def test_each_run_agrees_with_its_reference(shared, folder, passes):
    references = runpy.run_path(str(shared / "corpus" / "references.py"))
    archives = {path.name.removesuffix(".tar.xz"): path for path in (shared / "corpus" / folder).glob("*.tar.xz")}
    assert len(archives) > 10
    random = np.random.default_rng(0)
    for name, path in archives.items():
        assert inspect.isfunction(references[name])
        run, (inputs, outputs) = (
            tilescope.load(path),
            references[name](lambda *s: random.integers(-256, 257, s) / 256, 37),
        )
        for pass_name in passes:
            execution = tilescope.run(
                run, {k: np.zeros_like(v) for k, v in outputs.items()} | inputs, pass_name=pass_name
            )
            assert execution.problems == [], (name, pass_name)
            assert not any(found.count for found in execution.compare(outputs)), (name, pass_name)


@pytest.mark.parametrize("folder", ["faults", "pypto_9.1/faults"])
def test_each_fault_shows_at_its_witness_and_no_fixed_twin_has_one(shared, folder):
    archives = sorted((shared / "corpus" / folder).glob("*_faulty.tar.xz"))
    assert archives
    for path in archives:
        faulty, fixed = tilescope.load(path), tilescope.load(str(path).replace("_faulty", "_fixed"))
        witness = next(finding.witness for finding in tilescope.check(faulty) if finding.severity == "error")
        assert tilescope.run(faulty, bind=witness).problems, path.name
        assert tilescope.run(fixed, bind=witness).problems == [], path.name
