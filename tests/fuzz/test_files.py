"""Damaged graph files and archives, carried through inference and the table where they load."""

import gzip
import io
import json
import lzma
import tarfile
import zipfile
import zlib
from functools import cache

import pytest

import tilescope
from formats.old_layout import old_dump
from graphs import SAMPLES, sample_dump
from onnx_models.building import ATTENTION, constants, model_of
from tests.fuzz.damage import damaged_bytes, damaged_message, damaged_text, damaged_tree
from tests.fuzz.harness import fuzz, shown
from tilescope.formats.native.writer import write_native
from tilescope.formats.runs import open_bytes, open_files

UNREAD_FIELDS = {"tile", "sync_queue", "latency", "backtrace", "kind", "static", "life_range", "ori_rawshape"}
PACKINGS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
MODELS = [
    ATTENTION,
    model_of(
        "float[n, 3, h, 32] x, float[8, 3, 3, 3] w",
        constants(start=[1], end=[-1], axis=[2], pads=[0, 0, 1, 1, 0, 0, 1, 1], scales=[1.0, 1.0, 2.0, 0.5])
        + """a = Conv<strides = [2, 1], pads = [1, 1, 1, 1], group = 1>(x, w)  b = MaxPool<kernel_shape = [2, 2]>(a)
        c = Slice(b, start, end, axis)  d = Pad(c, pads)  e = Resize(d, , scales)  f, g = Split<num_outputs = 2>(e)
        y = ReduceSum<keepdims = 0>(f, axis)""",
    ),
    model_of(
        "bool c, float[n, 4] x",
        """s = Constant<value = int64[2] {2, 3}>()  t = Tile(x, s)  u = Einsum<equation = "ij,kj->ik">(t, t)
        y = If<then_branch = a () => (float[n, 4] p) { p = Relu(x) },
               else_branch = b () => (float[n, 4] q) { q = custom.Own(x) }>(c)""",
        outputs="float[n, 4] y",
    ),
]


def without_unread(text):
    """Most of a dump is never read, and damage there would test nothing."""
    return json.loads(text, object_hook=lambda found: {k: v for k, v in found.items() if k not in UNREAD_FIELDS})


@cache
def run_files(name):
    with tarfile.open(SAMPLES / name) as archive:
        return {info.name: archive.extractfile(info).read() for info in archive if info.name.endswith(".json")}


def damaged_json(tree, rng):
    if rng.random() < 0.7:
        return json.dumps(damaged_tree(tree, rng)).encode()
    return damaged_bytes(json.dumps(tree, ensure_ascii=False).encode(rng.choice(["utf-8"] * 3 + ["utf-16"])), rng)


def show_file(data):
    for run in open_bytes(data, "damaged").values():
        for entry in run.entries:
            shown(run.choose(function=entry.name))


def test_dumps():
    wanted = ("Begin_TensorGraph.json", "End_TileGraph.json", "End_BlockGraph_0.json")
    seeds = [without_unread(data) for name, data in run_files("lost_tail.tar.xz").items() if name.endswith(wanted)]
    seeds += [without_unread(json.dumps(sample_dump())), old_dump()]
    fuzz(lambda rng: damaged_json(rng.choice(seeds), rng), show_file)


def test_program_json():
    files = run_files("three_tiles.tar.xz")
    path = next(name for name in files if name.endswith("/program.json"))
    tiles = {name: data for name, data in files.items() if "/After_026" in name}
    branches = next(data for name, data in run_files("ragged_sums.tar.xz").items() if name.endswith("/program.json"))
    seeds = [without_unread(files[path]), without_unread(branches)]
    # Of the larger one, only the loops and branches.
    seeds[1]["functions"] = [function for function in seeds[1]["functions"] if function["graphtype"] in (0, 5)]

    def read(data):
        (run,) = open_files({**tiles, path: data}, "damaged").values()
        shown(run, policies=["keep"])
        entries = run.choose("program").entries
        for entry in entries:
            entry.load()
        shown(run.choose("program", entries[zlib.crc32(data) % len(entries)].name), policies=["derive"])

    fuzz(lambda rng: damaged_json(rng.choice(seeds), rng), read)


def test_our_format():
    seeds = [
        json.loads((SAMPLES / f"{name}.json").read_bytes()) for name in ("tail_tile", "stale_shape", "cann_operators")
    ]
    for name in ("rms_norm.json", "dense_relu.json", "lost_tail.tar.xz"):
        result = tilescope.infer(tilescope.load(SAMPLES / name))
        seeds.append(json.loads(write_native(result.function, result.scope)))
    fuzz(lambda rng: damaged_json(rng.choice(seeds), rng), show_file)


def test_onnx():
    def make(rng):
        model = rng.choice(MODELS)
        if rng.random() < 0.7:
            return damaged_message(model, rng).SerializeToString()
        return damaged_bytes(model.SerializeToString(), rng)

    fuzz(make, show_file)


def packed_zip(files, rng):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name or "_"), data, rng.choice(PACKINGS))
    return damaged_bytes(buffer.getvalue(), rng) if rng.random() < 0.8 else buffer.getvalue()


def packed_tar(files, rng):
    """A header's checksum is mended after the damage, which would else get no further."""
    data = bytearray()
    for name, content in files.items():
        info = tarfile.TarInfo(name)
        info.size, info.linkname = len(content), rng.choice(list(files))
        info.type = rng.choice([tarfile.REGTYPE] * 20 + [bytes([kind]) for kind in b"1235KLSgx"])
        header = info.tobuf(rng.choice([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]))
        header = bytearray(
            damaged_bytes(header, rng).ljust(len(header), b"\0")[: len(header)] if rng.random() < 0.4 else header
        )
        header[148:156] = b"%06o\0 " % sum(header[:148] + b" " * 8 + header[156:512])
        data += header + content + b"\0" * (-len(content) % 512)
    pack = rng.choice([bytes, lambda data: gzip.compress(data, mtime=0), lambda data: lzma.compress(data, preset=0)])
    return damaged_bytes(pack(data), rng) if rng.random() < 0.3 else pack(data)


@pytest.mark.parametrize("packed", [packed_zip, packed_tar])
def test_archives(packed):
    graph = (SAMPLES / "tail_tile.json").read_bytes()
    files = {
        "运行/Pass_26_InferDynShape/After_026_InferDynShape_main.json": graph,
        "运行/main/End_TileGraph.json.gz": gzip.compress(graph, mtime=0),
        "运行/program.json": graph,
    }

    def read(data):
        for run in open_bytes(data, "damaged").values():
            for stage in run.stages:
                shown(run.choose(stage.name), policies=["keep"])

    fuzz(
        lambda rng: packed(
            {damaged_text(name, rng) if rng.random() < 0.3 else name: data for name, data in files.items()}, rng
        ),
        read,
    )
