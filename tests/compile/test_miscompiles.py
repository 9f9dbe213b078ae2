"""From a kernel's own file, every pass is dumped only once the last graph differs."""

import json

from sources import DOUBLE, write_source
from tilescope.cli import sources
from tilescope.compile.source import ALL_PASSES, TENSOR_GRAPHS, TO_CHECK

PREFIX = """
@pypto.frontend.jit
def prefix_sum(x: T([24, 32], F32), counts: T([DYN], I32), y: T([DYN, 32], F32)):
    pypto.set_vec_tile_shapes(24, 32)
    for g in pypto.loop(counts.shape[0], name="groups", idx_name="g"):
        prefix = pypto.view(x * x, [24, 32], [0, 0], valid_shape=[counts[g].min(24), 32])
        y.assemble(pypto.sum(prefix, 0, True), [g, 0])

prefix_sum(torch.ones(24, 32), torch.ones(2, dtype=torch.int32), torch.zeros(2, 32))
"""


def test_all_passes_are_dumped_only_after_a_difference(warm_cli, tmp_path, monkeypatch):
    asked, compile_all = [], sources.compile_all
    monkeypatch.setattr(sources, "compile_all", lambda job, *rest: asked.append(job.dumps) or compile_all(job, *rest))

    def check(source, *options):
        asked.clear()
        return json.loads(warm_cli("check", write_source(tmp_path, *source), "--format", "json", *options)[1])

    report = check([DOUBLE, "run_double()"])
    assert (asked, report["verdict"]) == ([TO_CHECK], "passed") and report["checked"]["compared"]["sizes"] > 1
    report = check([PREFIX])
    assert (asked, report["findings"][0]["pass"]) == ([TO_CHECK, ALL_PASSES], "InferParamIndex")
    report = check([PREFIX], "--tensor-only")
    assert (asked, report["checked"]["compared"]) == ([TENSOR_GRAPHS], None)
