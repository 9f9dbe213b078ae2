"""`tilescope run FILE.py`, and the stand-ins for the device."""

import subprocess
import sys

import pytest

from conformance.suite import NO_KERNEL, NOTICED, PASSED, SEVERAL_DEVICES, Suite, find_tests
from sources import DOUBLE, LOSES_TAIL, write_source
from tilescope.compile.computing import Computer
from tilescope.compile.source import TO_COMPUTE

BEHAVIOURS = {
    "a move copies": """
        host = torch.ones(4, 2)
        there = host.t().npu()
        back = there.cpu()
        there += 1
        assert there.is_contiguous() and (host == 1).all() and (back == 1).all() and (there == 2).all()
    """,
    "a tensor knows its device": """
        for device in ("npu", "npu:0", 0, torch.device("npu:0"), torch.device("npu", 0)):
            x = torch.ones(2, device=device)
            assert (x + 1)[:1].device.type == "npu" and x.is_npu and torch.ones(2).to(device).is_npu
        assert torch.zeros(2, device=x.device).is_npu and x.cpu().device.type == "cpu" and not torch.ones(1).is_npu
        assert torch.nn.Linear(2, 2).npu().weight.is_npu and torch.rand(3, dtype=torch.int8, device="npu").shape == (3,)
    """,
    "a format is kept by views": """
        w = torch_npu.npu_format_cast(torch.ones(16, 16).npu(), torch_npu.Format.FRACTAL_NZ)
        assert [torch_npu.get_npu_format(t) for t in (w, w.view(-1), w + 1)] == [29, 29, 2]
    """,
    "a captured graph acts when it is replayed": """
        x, y, graph = torch.ones(16, 64).npu(), torch.zeros(16, 64).npu(), torch.npu.NPUGraph()
        with torch.npu.graph(graph):
            x.add_(1)
            double(x * 5, y)
            z = y + 1
        assert (y == 0).all() and (x == 1).all()
        graph.replay()
        graph.replay()
        assert (z == 31).all()
    """,
    "a chain of BF16 operations rounds once": """
        @pypto.frontend.jit
        def chain(x: T([8, 32], pypto.DT_BF16), y: T([8, 32], pypto.DT_BF16)):
            pypto.set_vec_tile_shapes(8, 32)
            y[:] = (x + 512.0) - 512.0
        x, y = torch.ones(8, 32).bfloat16(), torch.zeros(8, 32).bfloat16()
        chain(x, y)
        assert (y == 1).all()
    """,
    "the constants of where can be any Python values": """
        @pypto.frontend.jit
        def mask(x: T([8, 32], F32), y: T([8, 32], F32), limits):
            pypto.set_vec_tile_shapes(8, 32)
            y[:] = pypto.where(pypto.gt(x, 0.0), limits[0], limits[1])
        x, y = torch.randn(8, 32), torch.zeros(8, 32)
        mask(x, y, (1e-7, float("-inf")))
        assert torch.equal(y, torch.where(x > 0, 1e-7, -torch.inf))
    """,
    "torch's product equals the kernel's": """
        BF16 = pypto.DT_BF16
        @pypto.frontend.jit
        def product(a: T([64, 1024], BF16), b: T([1024, 256], BF16), y: T([64, 256], BF16)):
            pypto.set_cube_tile_shapes([64, 64], [64, 64], [64, 64])
            y[:] = a @ b
        torch.manual_seed(0)
        a, b, y = (torch.randn(shape).bfloat16().npu() for shape in ((64, 1024), (1024, 256), (64, 256)))
        product(a, b, y)
        assert (a @ b).is_npu and torch.equal(y, a @ b)
    """,
    "one tensor can be input and output": """
        x = torch.ones(19, 64)
        double(x, x)
        assert (x == 2).all()
    """,
    "a parameter that is renamed or updated keeps its argument": """
        @pypto.frontend.jit
        def put(x: T([4, 8], F32), at: T([4, 8], pypto.DT_INT64), y: T([4, 8], F32)):
            pypto.set_vec_tile_shapes(4, 8)
            y[:] = pypto.scatter(x, 0, at, 5.0)
        x, at, y = torch.ones(4, 8), torch.zeros(4, 8, dtype=torch.int64), torch.zeros(4, 8)
        put(x, at, y)
        assert torch.equal(y, torch.ones(4, 8).scatter(0, at, 5.0))
    """,
    "the older front end takes flat data and unnamed tensors": """
        pypto.runtime._device_init()
        a, b, y = (pypto.tensor([8, 32], pypto.DT_BF16) for _ in range(3))
        with pypto.function("older", a, b, y):
            for _ in pypto.loop(1):
                pypto.set_vec_tile_shapes(8, 32)
                y[:] = a - b
        data = [torch.full([256], n, dtype=torch.bfloat16) for n in (5, 2, 0)]
        pypto.runtime._device_run_once_data_from_host(*map(pypto.from_torch, data))
        assert (data[2] == 3).all()
    """,
    "operators": """
        assert torch.topk((torch.arange(99) % 3).npu(), 33, sorted=False).indices.tolist() == list(range(2, 99, 3))
        x = torch.tensor([[1.0, -2.0, 0.5, 4.0]])
        quantised, scale = torch_npu.npu_dynamic_quant(x * 127)
        assert quantised.tolist() == [[32, -64, 16, 127]] and scale.tolist() == [4]
        assert torch_npu.npu_quantize(x, torch.tensor([50.0]), torch.ones(1), torch.qint8, -1, False).tolist() == [
            [51, -99, 26, 127]
        ]
        product = torch_npu.npu_quant_matmul(
            quantised, torch.ones(4, 1, dtype=torch.int8), torch.tensor([0.5]), pertoken_scale=scale,
            bias=torch.tensor([9], dtype=torch.int32), output_dtype=torch.float16,
        )
        assert product.tolist() == [[240]]
        assert torch.allclose(torch_npu.npu_swiglu(x), torch.tensor([[0.365529, -0.953623]]))
        assert torch.allclose(torch_npu.npu_rms_norm(x, torch.ones(4))[0], x / 5.3125**0.5)
        assert torch_npu.npu_rotary_mul(x, torch.ones(4), torch.ones(4)).tolist() == [[0.5, -6, 1.5, 2]]
    """,
}


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_the_device_is_stood_in_for(compiled, behaviour):
    session = compiled(DOUBLE, BEHAVIOURS[behaviour], dumps=TO_COMPUTE, compute=Computer())
    assert (session.problems, session.status) == ([], 0)


def test_a_real_device_is_left_alone(compiled, tmp_path, compiler_python, cli, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "torch_npu.py").write_text("class npu:\n    is_available = lambda: True\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    test = "assert torch_npu.__file__ and not hasattr(torch, 'npu'); double(torch.ones(8, 64), torch.ones(8, 64))"
    assert cli("run", write_source(tmp_path, DOUBLE, test), "--python", compiler_python)[0] == 0


def test_output_and_exit_status_are_the_files(compiler_python, tmp_path):
    test = "import sys; run_double(37); run_double(5); print('it said', sys.argv[1:]); sys.exit(7)"
    command = [sys.executable, "-m", "tilescope", "run", write_source(tmp_path, DOUBLE, test)]
    done = subprocess.run([*command, "--python", compiler_python, "--", "-x"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("from the CPU")) == (7, "it said ['-x']\n", 1)


@pytest.mark.parametrize("options", [[], ["--pass", "last"], ["--exact"]])
def test_the_files_own_comparison_passes_or_fails(warm_cli, tmp_path, options):
    assert warm_cli("run", write_source(tmp_path, LOSES_TAIL, "run_double(32)"), *options)[0] == 0
    status, _, errors = warm_cli("run", write_source(tmp_path, LOSES_TAIL, "run_double(17)"), *options)
    assert (status, "64 elements of y are never written" in errors) == (1, True)


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("", "called no kernel"),
        ("run_double()\ntry:\n    torch_npu.npu_unheard_of()\nexcept BaseException:\n    pass", "npu_unheard_of"),
        ("run_double(); torch_npu.npu_swiglu(torch.ones(2), unheard_of=1)", "cannot run: torch_npu.npu_swiglu"),
        ("run_double(); torch.npu.unheard.of()", "torch_npu.npu.unheard.of"),
    ],
)
def test_what_cannot_run_never_passes(warm_cli, tmp_path, test, cause):
    status, _, errors = warm_cli("run", write_source(tmp_path, DOUBLE, test))
    assert (status, cause in errors) == (3, True)


def test_options_for_saved_runs_are_refused(cli, tmp_path):
    status, _, errors = cli("run", write_source(tmp_path, DOUBLE), "--expect", "want.npz")
    assert (status, "--expect" in errors) == (2, True)


def test_a_suite_counts_each_test_and_shows_that_it_compares(interpreter, tmp_path):
    tests = """
    import pytest
    def test_right():
        run_double(32)
    def test_wrong():
        run_double(17)
    def test_idle():
        pass
    @pytest.mark.world_size(2)
    def test_cluster():
        run_double()
    """
    write_source(tmp_path, LOSES_TAIL, tests)
    suite = Suite(interpreter, 120)
    found = [each.outcome for test in find_tests(tmp_path) for each in suite.results(test, checks=False, spoils=True)]
    assert found == [PASSED, NOTICED, "failed", NO_KERNEL, SEVERAL_DEVICES]
    assert next(suite.results(next(find_tests(tmp_path)), checks=True, spoils=False)).cause == "1 unread-tail"
