"""Input past a limit is refused, on every way in, by a process that has little memory and time."""

import bz2
import gzip
import io
import json
import lzma
import struct
import subprocess
import sys
import tarfile
import zipfile

import pytest

import tilescope
from graphs import op, operations_of, run_of, run_of_dump, sample_dump
from tilescope import InputError
from tilescope.cann.case_file import read_cases
from tilescope.cann.notation import read_tensor
from tilescope.formats.io import limits, streams
from tilescope.formats.runs import open_bytes, open_files, open_path
from tilescope.rules.families import Refusal
from tilescope.symbolic import ExpressionError, parse, simplify
from tilescope.what_if.typed import read_attribute, read_sizes

CAPPED_READER = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import tilescope
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        tilescope.load(path).function
    except tilescope.InputError as error:
        print(path.name, error.diagnostic.message)
"""
PAST_NODES = limits.MAX_NODES + 1
CHAIN = 100_000
EMPTY_DUMP = (
    b'{"version": "2.0", "functions": '
    b'[{"funcmagic": 1, "func_magicname": "f", "tensors": [], "rawtensors": [], "operations": []}]}'
)


def gzipped(start, piece, count, end=b""):
    """gzip streams can be joined, so a large one is made from few."""
    thousands, rest = divmod(count, 1000)
    return gzip.compress(start) + gzip.compress(piece * 1000) * thousands + gzip.compress(piece * rest + end)


def tar_header(name, size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def zip_stating(size, count=1, content=b"{}", method=zipfile.ZIP_DEFLATED):
    """Its index lists one file `count` times, with this size."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.json", content)
        archive.getinfo("a.json").file_size = size
    data = buffer.getvalue()
    start = data.rindex(b"PK\1\2")
    index = data[start : data.rindex(b"PK\5\6")] * count
    return data[:start] + index + struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, len(index), start, 0)


def oversized_files():
    file_size, archive_size, nodes = (
        "more than the limit of 2 GiB",
        "limit of 8 GiB",
        "2,000,000 operations and tensors",
    )
    graph_length = bytes([0x80 | (2 * PAST_NODES >> shift) & 0x7F for shift in (0, 7, 14, 21)]) + b"\0"
    return {
        "blanks.json.gz": (gzipped(b"{", b" " * 2**14, 2**17), file_size),
        "member.tar.xz": (lzma.compress(tar_header("a.json", limits.MAX_FILE_BYTES + 1)), file_size),
        "whole.tar.gz": (gzip.compress(tar_header("log.txt", limits.MAX_ARCHIVE_BYTES + 1)), archive_size),
        "header.tar.gz": (gzipped(tar_header("pax", 2**31, tarfile.XHDTYPE), bytes(2**14), 2**17), "header"),
        "member.zip": (zip_stating(limits.MAX_FILE_BYTES + 1), file_size),
        "whole.zip": (zip_stating(2**30, count=9), archive_size),
        "many.zip": (zip_stating(2, count=limits.MAX_FILES + 1), "200,000 files"),
        "ours.json.gz": (gzipped(b'{"tilescope": 1, "operations": [', b'{"op": "A"},', PAST_NODES, b"{}]}"), nodes),
        "dump.json.gz": (gzipped(b"[", b'{"ioperands": [1], "ooperands": [2]},', PAST_NODES, b"{}]"), nodes),
        "model.onnx": (b"\x08\x0a\x3a" + graph_length + b"\x0a\0" * PAST_NODES, nodes),
        "junk.json.gz": (gzipped(EMPTY_DUMP[:-4], b"0," * 20, 10**6, b"0]}]}"), "expected `object`, got `int`"),
        "nested.json.gz": (gzipped(b'{"version": ', b"[", 10**7), "nested more than 32 deep"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.slow
def test_refusals_under_a_cap_on_memory_and_time(tmp_path):
    expected = {"sparse.json": "larger than the limit of 2 GiB"}
    with (tmp_path / "sparse.json").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    for name, (data, message) in oversized_files().items():
        (tmp_path / name).write_bytes(data)
        expected[name] = message
    child = subprocess.run([sys.executable, "-c", CAPPED_READER, tmp_path], capture_output=True, text=True)
    assert (child.returncode, child.stderr) == (0, "")
    said = dict(line.split(" ", 1) for line in child.stdout.splitlines())
    assert {name: said.get(name) for name in expected if expected[name] not in said.get(name, "")} == {}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, bz2.compress])
def test_the_size_of_an_upload(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    data = pack(b" " * (2**20 + 1))
    for read in (lambda: open_bytes(data, "a"), lambda: open_files({"a.json": data}, "folder")["a.json"].function):
        with pytest.raises(InputError, match="than the limit of 1 MiB"):
            read()


def test_a_packed_file_that_is_measured_first_is_read_whole(monkeypatch):
    monkeypatch.setattr(streams, "KEPT_BYTES", streams.CHUNK)
    data = b"".join(bytes([byte]) * 700_001 for byte in range(5))
    assert streams.unpacked(gzip.compress(data)) == data


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_zip_that_understates_a_size_is_read_no_further(method):
    data = zip_stating(9, content=b'{"tilescope": 1, "tensors": {}, "operations": []}', method=method)
    with pytest.raises(InputError, match="cut off"):
        open_bytes(data, "a.zip")["a.json"].entry.load()


def test_the_number_of_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 2)
    for name in "abc":
        (tmp_path / name).mkdir()
    tar, upload = tar_header("a", 0) * 3, dict.fromkeys("abc", b"")
    for read in (lambda: open_path(tmp_path), lambda: open_bytes(tar, "a.tar"), lambda: open_files(upload, "folder")):
        with pytest.raises(InputError, match="more than the limit of 2 files"):
            read()


def test_rank_and_nesting_in_a_dump():
    wide, deep = sample_dump(), sample_dump()
    wide["functions"][0]["tensors"][0]["shape"] = [1] * 33
    operations_of(deep, "RELU")[0]["op_attr"] = {"deep": json.loads("[" * 40 + "]" * 40)}
    for dump, message in ((wide, r"tensor \d+: its rank is above the limit of 32"), (deep, "nested more than 32 deep")):
        with pytest.raises(InputError, match=rf"^dump\.json: .*{message}"):
            run_of_dump(dump).entry.load()


def test_a_count_in_a_dump_is_not_trusted():
    dump = sample_dump()
    operations_of(dump, "RELU")[0] |= {"opcode": "CALL", "attr": [7, 2**63, 0]}
    dump["functions"][0]["tensors"][0]["shape"] = [10**200]
    assert "tensors[0].shape[0]" in str(tilescope.infer(run_of_dump(dump)).errors[0])


def test_typed_text():
    result, axes, deep = tilescope.infer(run_of({}, [])), str([1] * 33), "[" * 33 + "]" * 33
    for read, message in [
        (lambda: parse("n+" * 10_000 + "1"), "the limit is 20,000"),
        (lambda: parse("-" * 201 + "n"), "nested more than 200 deep"),
        (lambda: parse("9" * 200), "more than 512 bits"),
        (lambda: read_sizes(result, axes, {}), "rank is above the limit of 32"),
        (lambda: read_attribute(result, "axis", deep, {}), "nested more than 32 deep"),
        (lambda: read_tensor(axes, "x"), "a rank of at most 32"),
        (lambda: read_tensor("1," * 10_001, "x"), "at most 20,000 characters"),
        (lambda: run_of({}, [op("A", "", "", deep=json.loads(deep))]), "nested more than 32 deep"),
    ]:
        with pytest.raises((InputError, ExpressionError, Refusal), match=message):
            read()
    (case,) = read_cases(f'{{"op": "Relu", "inputs": [{{"shape": {axes}}}]}}'.encode())
    assert "rank is above the limit of 32" in str(case)
    assert simplify(parse("+".join("n" * 1500))) is simplify(parse("1500*n"))


@pytest.mark.slow
def test_a_long_chain_loads():
    ours = run_of({"0": {"shape": ["n"]}}, [op("EXP", str(k), str(k + 1)) for k in range(CHAIN)])
    function = {
        "funcmagic": 1,
        "func_magicname": "chain",
        "rawtensors": [{"rawmagic": 0, "datatype": 7, "rawshape": [16]}],
        "tensors": [{"magic": k, "rawtensor": 0, "shape": [16]} for k in range(CHAIN + 1)],
        "operations": [{"opmagic": k, "opcode": "EXP", "ioperands": [k], "ooperands": [k + 1]} for k in range(CHAIN)],
    }
    for run in (ours, run_of_dump({"version": "2.0", "functions": [function]})):
        assert (len(run.function.operations), len(run.function.tensors), run.function.problems) == (
            CHAIN,
            CHAIN + 1,
            (),
        )
