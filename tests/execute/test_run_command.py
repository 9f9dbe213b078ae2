import json
import zipfile

import ml_dtypes
import numpy as np
import pytest

import tilescope
from graphs import SAMPLES

X = np.random.default_rng(0).standard_normal((100, 64))


@pytest.fixture
def npz(tmp_path):
    def save(name, /, **arrays):
        np.savez(tmp_path / name, **arrays)
        return tmp_path / name

    return save


def test_it_saves_the_outputs_and_agrees_with_the_expected_ones(cli, kernels, npz, tmp_path):
    given, wanted = npz("in.npz", x=X, y=X, unused=X), npz("want.npz", y=np.exp(X / 2))
    status, out, err = cli(
        "run", kernels / "three_tiles", "--inputs", given, "--expect", wanted, "--save", tmp_path / "o"
    )
    assert (status, err) == (0, f"warning: {given}: the kernel does not use unused\n")
    assert "y agrees in all 6,400 elements (rtol 0.0001" in out
    with np.load(tmp_path / "o") as saved:
        assert list(saved) == ["y"]
        np.testing.assert_allclose(saved["y"], np.exp(X / 2), rtol=1e-6)


@pytest.mark.parametrize(
    ("wrong", "where"),
    [
        (np.s_[96:], "256 of 6,400 elements of y differ: rows 96 to 99: only the last block, i = 2"),
        (np.s_[3, 5], "1 of 6,400 elements of y differs: row 3, column 5: only the first block, i = 0"),
        (np.s_[50:52, :2], "4 of 6,400 elements of y differ: rows 50 to 51, columns 0 to 1: only where i = 1"),
        (np.s_[:], "6,400 of 6,400 elements of y differ: all of it\n"),
    ],
)
def test_a_difference_is_told_in_the_kernels_terms(cli, kernels, npz, wrong, where):
    want = np.exp(X / 2)
    want[wrong] += 0.5
    arguments = "run", kernels / "three_tiles", "--inputs", npz("in.npz", x=X), "--expect", npz("want.npz", y=want)
    status, out, _err = cli(*arguments)
    assert status == 1
    assert where in out
    assert "written at: kernels.py:16, operation" in out
    assert cli(*arguments, "--atol", 0.6)[0] == 0


def test_the_tolerance_suits_the_narrowest_dtype(kernel):
    execution = tilescope.run(kernel("two_products"))
    a, b, c = (execution.inputs[name].astype(float) for name in "abc")
    assert execution.compare({"y": a @ b.T @ c})[0].count == 0
    assert execution.compare({"y": a @ b.T @ c}, rtol=1e-6)[0].count > 0
    assert tilescope.run(kernel("two_products"), exact=True).compare({"y": a @ b.T @ c})[0].count == 0


def test_seeded_inputs_are_saved_and_give_the_same_result_again(cli, kernels, tmp_path):
    saved = tmp_path / "all.npz"
    assert cli("run", kernels / "two_loops", "--bind", "x.shape[0]=9", "--seed", 3, "--save", saved)[0] == 0
    with np.load(saved) as arrays:
        assert (arrays["x"].shape, arrays["y"].dtype) == ((9, 32), np.float32)
    assert cli("run", kernels / "two_loops", "--pass", "last", "--inputs", saved, "--expect", saved)[0] == 0


def test_bf16_as_numpy_saves_it(cli, kernels, npz):
    x = np.ones((2, 32), ml_dtypes.bfloat16)
    status, out, _err = cli(
        "run", kernels / "two_loops", "--inputs", npz("i.npz", x=x), "--expect", npz("w.npz", y=4 * x)
    )
    assert (status, "y agrees" in out) == (0, True)


def test_json_names_the_cause_and_the_writer(cli, kernels):
    status, out, _err = cli("run", kernels / "lost_tail", "--bind", "x.shape[0]=9", "--format", "json")
    (problem,) = json.loads(out)["problems"]
    assert (status, problem["code"], problem["element"]) == (1, "poisoned-output", [1, 0])
    assert (problem["cause"]["location"]["line"], problem["location"]["line"]) == (77, 79)
    assert problem["location"]["iteration"] == {"i": 1}


@pytest.mark.parametrize(
    ("name", "arrays", "cause"),
    [
        ("three_tiles", {"X": X}, "there is no array for x. The kernel's parameters are: x, y"),
        ("three_tiles", {"x": X[:, :3]}, "x has the shape [100, 3], and must have the shape [100, 64]"),
        ("three_tiles", {"x": X[0]}, "x has the shape [64], and must have the shape [x.shape[0], 64]"),
        ("three_tiles", {"x": X * 1j}, "x is not an array of numbers"),
        ("three_tiles", {"x": np.array([["a"] * 64])}, "x is not an array of numbers"),
        ("three_tiles", {"x": np.array([{}])}, "x holds Python objects, which are never loaded"),
        ("three_tiles", {"x": np.full((1, 64), 1e40)}, "x[0, 0] is 1e+40, which does not fit in FP32"),
        ("computed_index", {"x": X[:64, :32], "ids": [1, 2.5]}, "ids[1] is 2.5, which does not fit in INT32"),
        ("computed_index", {"x": X[:64, :32], "ids": [2**31]}, "ids[0] is 2147483648, which does not fit in INT32"),
    ],
)
def test_an_array_that_does_not_fit_is_refused_by_name(cli, kernels, npz, name, arrays, cause):
    status, out, err = cli("run", kernels / name, "--inputs", given := npz("in.npz", **arrays))
    assert (status, out) == (2, "")
    assert err.startswith(f"error: {given}: {cause}")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [({"z": X}, "the kernel has no output z"), ({"x": X}, "no array for an output"), ({"y": X[1:]}, "y has the shape")],
)
def test_an_expected_result_that_compares_nothing_is_refused(cli, kernels, npz, arrays, cause):
    status, _out, err = cli(
        "run", kernels / "three_tiles", "--inputs", npz("i.npz", x=X), "--expect", npz("w.npz", **arrays)
    )
    assert (status, cause in err) == (2, True)


@pytest.mark.parametrize("content", [b"", b"x = 1", b"PK\x03\x04 cut short"])
def test_a_file_that_is_no_npz(cli, kernels, tmp_path, content):
    (tmp_path / "in.npz").write_bytes(content)
    status, _out, err = cli("run", kernels / "three_tiles", "--inputs", tmp_path / "in.npz")
    assert (status, "in.npz: it is not a readable .npz file" in err) == (2, True)


def test_too_much_memory_is_refused_before_it_is_taken(cli, kernels, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.npz", "w") as archive, archive.open("x.npy", "w") as stream:
        np.lib.format.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": (2**30, 64)})
    status, _out, err = cli("run", kernels / "three_tiles", "--inputs", tmp_path / "in.npz")
    assert (status, "256.0 GiB, and the limit is 8.0 GiB" in err) == (2, True)
    status, _out, err = cli("run", kernels / "three_tiles", "--bind", "x.shape[0]=40000000")
    assert (status, "the limit is 8 GiB" in err) == (2, True)


def test_what_cannot_be_run_is_named_with_status_3(cli):
    status, _out, err = cli("run", SAMPLES / "no_rule.json")
    assert (status, "no numeric function for FUSED_SWISH" in err) == (3, True)


def test_a_single_dump_needs_its_loop_index(cli):
    status, _out, err = cli("run", SAMPLES / "rms_norm.json")
    assert (status, "i has no value. Give it with --bind" in err) == (3, True)
    status, out, _err = cli("run", SAMPLES / "rms_norm.json", "--bind", "i=0", "--bind", "x.shape[0]=5")
    assert (status, "[5, 96]" in out) == (0, True)


def test_a_misspelt_binding_is_refused(cli, kernels):
    status, _out, err = cli("run", kernels / "three_tiles", "--bind", "z.shape[0]=4")
    assert (status, "has no size or index z.shape[0]" in err) == (2, True)


def test_an_expected_output_that_the_kernel_never_writes_differs(cli, kernels, npz):
    given, wanted = npz("in.npz", x=X, z=np.zeros(3)), npz("want.npz", x=X, y=np.exp(X / 2), z=np.ones(3))
    status, out, _err = cli("run", kernels / "three_tiles", "--inputs", given, "--expect", wanted)
    assert (status, out.count("error[differs]")) == (1, 1)
    assert "3 of 3 elements of z differ" in out
    assert "3 of them were never written" in out


def test_a_misspelt_attribute_of_our_own_graph_is_named(cli, tmp_path):
    graph = (SAMPLES / "tail_tile.json").read_text().replace('"axis": 1', '"axis": 1, "axes": 0')
    (tmp_path / "graph.json").write_text(graph)
    status, _out, err = cli("run", tmp_path / "graph.json")
    assert (status, "has no attribute axes" in err) == (0, True)
