"""A kernel in our own format that copies x to y in blocks of 16 rows, and the parts to vary it with."""

import tilescope
from graphs import op, run_of, tile

TAIL = "min(n - 16*i, 16)"
BLOCKS = [{"index": "i", "end": "(n + 15) / 16"}]
BLOCK = tile([16, 8], dtype="FP32")


def load(valid=TAIL, source="x", target="v", offset="16*i"):
    return op("VIEW", source, target, offset=[offset, 0], valid_shape=[valid, 8])


def store(source, offset="16*i"):
    return op("ASSEMBLE", source, "y", offset=[offset, 0])


def kernel(*operations, loops=BLOCKS, y="n", **tensors):
    given = {"x": tile(["n", 8]), "y": tile([y, 8]), "v": BLOCK}
    return run_of(given | tensors, list(operations), loops=loops, outputs=["y"])


def alarms(run, **options):
    return [(f.code, dict(f.witness)) for f in tilescope.check(run, **options) if f.severity != "note"]


def notes(run, **options):
    return [str(f.message) for f in tilescope.check(run, **options) if f.severity == "note"]
