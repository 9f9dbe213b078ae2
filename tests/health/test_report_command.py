"""`tilescope report`, with sums that are worked out by hand from the kernels."""

import json

import pytest

from graphs import SAMPLES, op, tile

THREE_TILES, RAGGED = SAMPLES / "three_tiles.tar.xz", SAMPLES / "ragged_sums.tar.xz"


@pytest.fixture
def report(cli):
    def run(*arguments):
        status, output, errors = cli("report", *arguments, "--format", "json")
        assert status == 0, errors
        return json.loads(output)

    return run


@pytest.fixture
def saved(tmp_path):
    def save(tensors, operations, **fields):
        path = tmp_path / "graph.json"
        path.write_text(json.dumps({"tilescope": 1, "tensors": tensors, "operations": operations, **fields}))
        return path

    return save


@pytest.fixture
def two_operands(saved):
    tensors = {"x": tile(["n", 8], dtype="FP32", memory="DDR"), "z": tile(["m", 8], dtype="FP32", memory="DDR")}
    tensors |= {name: tile([4, 8], dtype="FP32", memory="UB") for name in "abc"}
    views = [op("VIEW", whole, part, offset=["4*i", 0]) for whole, part in ("xa", "zb")]
    return saved(tensors, [*views, op("ADD", "a b", "c")], loops=[{"index": "i", "end": "(n + 3) / 4"}])


def moved(found):
    return {(path["from"], path["to"]): (path["static"], path["valid"]) for path in found["sums"]["moved"]}


@pytest.mark.parametrize("pass_name", ["12", "26", "block", "36", "program"])
@pytest.mark.parametrize("rows", [70, 10**12 + 1])
def test_every_level_of_a_run_gives_the_same_sums(report, pass_name, rows):
    found = report(THREE_TILES, "--pass", pass_name, "--bind", f"x.shape[0]={rows}", "--sweep", "x.shape[0]=1..1")
    static = (rows + 47) // 48 * 48
    assert moved(found) == dict.fromkeys([("DDR", "UB"), ("UB", "DDR")], (static * 64 * 4, rows * 64 * 4))
    assert (found["sums"]["vector"]["static"], found["sums"]["vector"]["valid"]) == (static * 128, rows * 128)


def test_a_bound_index_picks_one_iteration(report):
    sums = report(THREE_TILES, "--bind", "x.shape[0]=70", "--bind", "i=1")["sums"]
    assert (sums["runs"], sums["vector"]["padding"], sums["memory"]["padding"]) == (1, 26 / 48, 26 / 48)


def test_a_kernel_is_summed_over_the_functions_of_all_its_branches(report):
    sizes = ["--bind", "counts.shape[0]=5", "--bind", "counts[g]=40", "--sweep", "counts[g]=1..2"]
    whole, middle = report(RAGGED, *sizes)["sums"], report(RAGGED, *sizes, "--function", "PATH0")["sums"]
    assert (whole["extent"], len(whole["functions"]), whole["runs"]) == ("kernel", 4, 15)
    assert (middle["extent"], len(middle["functions"]), middle["runs"]) == ("function", 1, 5)


def test_a_matmul_counts_multiply_adds_and_a_single_dump_one_iteration(report):
    found = report(SAMPLES / "dense_relu.json", "--bind", "x.shape[0]=70", "--bind", "i=2")
    assert found["sums"]["has_loop_ranges"] is False
    assert (found["sums"]["cube"]["static"], found["sums"]["cube"]["valid"]) == (32 * 128 * 32, 6 * 128 * 32)
    assert moved(found)["L1", "L0A"] == (32 * 128 * 2, 6 * 128 * 2)
    assert {row["core_from"] for row in found["opcodes"]} == {"is_cube"}


def test_a_transposed_left_factor_has_k_first(report, saved):
    path = saved(
        {"a": tile([8, 2], "3; 2"), "b": tile([8, 4], "3; 4"), "c": tile([2, 4])}, [op("At_MUL_B", "a b", "c")]
    )
    assert report(path)["sums"]["cube"] == {"static": 64, "valid": 24, "padding": 5 / 8}


def test_the_sweep_is_a_sawtooth_and_a_second_operand_keeps_step(report, two_operands):
    sweep = report(two_operands, "--bind", "n=100", "--sweep", "n=0..6")["sweep"]
    assert (sweep["points"], sweep["with"]) == (list(range(7)), ["m"])
    assert sweep["padding"]["vector"] == sweep["padding"]["memory"] == [None, 3 / 4, 2 / 4, 1 / 4, 0, 3 / 8, 2 / 8]


def test_a_shorter_second_operand_is_pointed_out(cli, two_operands):
    assert "also walks through m" in cli("report", two_operands, "--bind", "n=100", "--bind", "m=10")[1]


def test_a_long_sweep_is_sampled_at_an_odd_step(report, two_operands):
    points = report(two_operands, "--sweep", "n=1..4096")["sweep"]["points"]
    assert (points[0], points[1], points[-1]) == (1, 18, 4096)


def test_shapes_that_change_in_every_iteration_are_not_guessed(cli, saved):
    tensors = {"a": tile([2], "i % 2 + 1"), "b": tile([2])}
    path = saved(tensors, [op("EXP", "a", "b")], loops=[{"index": "i", "end": 100_000}])
    assert "cannot be summed: it changes too often" in cli("report", path)[1]


def test_subgraphs_are_grouped_and_measured_against_the_chip(report):
    found = report(THREE_TILES, "--chip", "Kirin9030")
    assert found["structures"]["groups"] == [
        {"subgraphs": [0, 1, 2], "opcodes": ["COPY_IN", "MULS", "EXP", "COPY_OUT"]}
    ]
    assert {(peak["bytes"], peak["capacity"]) for peak in found["memory"]["peaks"]} == {(8192, 128 * 1024)}
    assert (len(found["critical_path"]), found["width"]) == (4, 3)


def test_a_subgraph_over_capacity_is_named(cli, saved):
    tensors = {name: tile([100, 256], dtype="FP32", memory="UB") for name in "ab"}
    path = saved(tensors, [op("EXP", "a", "b") | {"subgraph": 3}])
    assert "Over capacity in 1 subgraph: 3." in cli("report", path)[1]
    assert "Over capacity" not in cli("report", path, "--chip", "950")[1]


@pytest.mark.parametrize(
    ("memory", "chip", "capacity"),
    [
        ("BT", "910B", 1024),
        ("BT", "950", 4096),
        ("FIX_QUANT_PRE", "910B", 2048),
        ("FIX_QUANT_PRE", "950", 4096),
        ("FIX", "X90", 1024),
        ("L0AMX", "950", 2048),
        ("L0BMX", "950", 2048),
    ],
)
def test_the_small_memories_have_a_capacity(cli, report, saved, memory, chip, capacity):
    for size in (capacity, capacity + 32):
        tensors = {"a": tile([1, size], dtype="INT8", memory="DDR"), "b": tile([1, size], dtype="INT8", memory=memory)}
        path = saved(tensors, [op("COPY_IN", "a", "b") | {"subgraph": 0}])
        (peak,) = report(path, "--chip", chip)["memory"]["peaks"]
        assert (peak["memory"], peak["bytes"], peak["capacity"]) == (memory, size, capacity)
        assert ("tile-too-large" in cli("check", path, "--chip", chip)[1]) is (size > capacity)


def test_a_column_of_tiles_fills_its_box_and_is_not_contiguous(cli, report, saved):
    tensors = {"x": tile([4, 8]), "a": tile([2, 4]), "b": tile([2, 4])}
    path = saved(tensors, [op("VIEW", "x", "a", offset=[0, 4]), op("VIEW", "x", "b", offset=[2, 4])])
    (found,) = report(path, "--contiguous", "a,b")["contiguity"]
    box = found["bounding_box"]
    assert (found["contiguous"], box["filled"], box["offset"], box["shape"]) == (False, True, [0, 4], [4, 4])
    text = cli("report", path, "--contiguous", "a,b")[1]
    assert "They fill their bounding box (PyPTO's IsContinuous), [4, 4] at [0, 4]" in text


def test_a_graph_without_memories_or_subgraphs_says_so(cli, report):
    found, text = report(SAMPLES / "rms_norm.json"), cli("report", SAMPLES / "rms_norm.json")[1]
    assert [found["memory"], found["structures"], found["sums"]["moved"], found["sums"]["memory"]] == [None] * 4
    assert "names no memories" in text
    assert "has no subgraph IDs" in text


def test_the_text_has_tables_a_plot_and_a_verdict(cli):
    arguments = ["--bind", "x.shape[0]=70", "--sweep", "x.shape[0]=1..48", "--contiguous", "119,122"]
    lines = [" ".join(line.split()) for line in cli("report", THREE_TILES, *arguments)[1].splitlines()]
    assert "DDR → UB 24 KiB 17.5 KiB 27.1%" in lines
    assert "vector compute and local memory: from 0% to 97.9%" in lines
    assert "100% ┤█▇▇▆▆▅▅▄▄▃▃▂▂▁▁" in lines
    assert "Contiguous in x #10, from which they are taken: they fill elements 3,072 to 5,119." in lines


def test_an_empty_loop_and_an_empty_graph_say_so(cli, saved):
    assert "nothing runs" in cli("report", THREE_TILES, "--bind", "x.shape[0]=0")[1]
    assert "has no operations" in cli("report", saved({}, []))[1]


def test_names_stay_text_in_the_terminal(cli, saved):
    path = saved({"a\x1b[2J": tile([4])}, [op("EXP", "a\x1b[2J", "b") | {"label": "\x1b[31m"}], name="\x07")
    output = cli("report", path, "--contiguous", "a\x1b[2J")[1]
    assert "\\x1b[31m" in output
    assert not {"\x1b", "\x07"} & set(output)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--sweep", "x.shape[0]", "should look like x.shape[0]=1..256"),
        ("--sweep", "x.shape[0]=9..3", "ends at 3, before it begins at 9"),
        ("--sweep", "x.shape[0]=a..3", "a is not an integer"),
        ("--sweep", "x.shape[0]=-1..3", "cannot be negative"),
        ("--sweep", "q=1..3", "has no size or index q"),
        ("--sweep", "i=1..3", "i is not a size of the whole graph"),
        ("--contiguous", "99999", "there is no tensor 99999"),
    ],
)
def test_bad_options_get_a_clear_error(cli, option, value, cause):
    status, output, errors = cli("report", THREE_TILES, option, value)
    assert (status, output) == (2, "")
    assert cause in errors
