"""Operators that NumPy has too, on seeded random shapes. Each must refuse what NumPy refuses."""

import random

import numpy as np
import pytest

from tilescope.cann.answer import answer_json
from tilescope.cann.case import Case, CaseTensor

ROUNDS = 80


def tensor(array):
    return CaseTensor(shape=list(array.shape), dtype="float32")


def constant(*values):
    return CaseTensor(shape=[len(values)], dtype="int64", value=list(values))


def some_array(rng, least_rank=1):
    return np.zeros([rng.randint(1, 4) for _ in range(rng.randint(least_rank, 4))])


def some_axis(rng, x):
    """Now and then out of range."""
    return rng.randint(-x.ndim - 1, x.ndim)


def gather(rng, x):
    indices, axis = some_array(rng, 0).astype(int), some_axis(rng, x)
    return [tensor(x), tensor(indices), constant(axis)], {}, lambda: [np.take(x, indices, axis)]


def sort(rng, x):
    axis = some_axis(rng, x)
    return [tensor(x)], {"axis": axis}, lambda: [np.sort(x, axis), np.argsort(x, axis)]


def top_k(rng, x):
    k, axis = rng.randint(1, 4), some_axis(rng, x)
    return [tensor(x), constant(k)], {"dim": axis}, lambda: [np.take(np.sort(x, axis), range(k), axis)] * 2


def reshape(rng, x):
    target = [rng.choice((-1, 1, 2, 3, 4, *x.shape)) for _ in range(rng.randint(1, 3))]
    return [tensor(x), constant(*target)], {}, lambda: [x.reshape(target)]


def concat(rng, x):
    axis, sizes = some_axis(rng, x), list(x.shape)
    sizes[rng.randrange(x.ndim)] = rng.randint(0, 4)
    other = np.zeros(sizes)
    return [constant(axis), tensor(x), tensor(other)], {}, lambda: [np.concatenate([x, other], axis)]


def pack(rng, x):
    axis = rng.randint(-x.ndim - 2, x.ndim + 1)
    return [tensor(x)] * 3, {"axis": axis}, lambda: [np.stack([x] * 3, axis)]


def split(rng, x):
    axis, count = some_axis(rng, x), rng.randint(1, 3)
    return [constant(axis), tensor(x)], {"num_split": count}, lambda: np.split(x, count, axis)


def transpose(rng, x):
    perm = rng.sample(range(-1, x.ndim), x.ndim)
    return [tensor(x), constant(*perm)], {}, lambda: [x.transpose(perm)]


def tile(rng, x):
    multiples = [rng.randint(0, 3) for _ in range(rng.randint(1, 4))]
    return [tensor(x), constant(*multiples)], {}, lambda: [np.tile(x, multiples)]


def pad(rng, x):
    amounts = [rng.randint(0, 3) for _ in range(2 * x.ndim)]
    return [tensor(x), constant(*amounts)], {}, lambda: [np.pad(x, np.reshape(amounts, (-1, 2)))]


def broadcast_to(rng, x):
    target = [rng.randint(1, 3) for _ in range(rng.randint(0, 1))] + [rng.choice((n, n, 3)) for n in x.shape]
    return [tensor(x), constant(*target)], {}, lambda: [np.broadcast_to(x, target)]


def diag(rng, x):
    k = rng.randint(-5, 5)
    return [tensor(x)], {"diagonal": k}, lambda: [np.diag(x, k)]


def layer_norm(rng, x):
    axis = rng.randrange(-x.ndim, x.ndim)
    weights, axes = tensor(np.zeros(x.shape[axis:])), tuple(range(x.ndim)[axis:])
    attributes = {"begin_norm_axis": axis, "begin_params_axis": axis}
    return (
        [tensor(x), weights, weights],
        attributes,
        lambda: [x, x.mean(axes, keepdims=True), x.var(axes, keepdims=True)],
    )


def add_rms_norm(rng, x):
    axes = tuple(range(rng.randrange(x.ndim), x.ndim))
    gamma = np.zeros(x.shape[axes[0] :])
    return [tensor(x), tensor(x), tensor(gamma)], {}, lambda: [x * gamma, (x**2).mean(axes, keepdims=True), x + x]


QUESTIONS = {
    "GatherV2": gather, "Sort": sort, "TopKV2": top_k, "Reshape": reshape, "Concat": concat, "Pack": pack,
    "Split": split, "Transpose": transpose, "Tile": tile, "PadV3": pad, "BroadcastTo": broadcast_to, "DiagV2": diag,
    "LayerNorm": layer_norm, "AddRmsNorm": add_rms_norm,
}  # fmt: skip


@pytest.mark.parametrize("name", QUESTIONS)
def test_agrees_with_numpy(name):
    rng, accepted = random.Random(name), 0
    for _ in range(ROUNDS):
        inputs, attributes, compute = QUESTIONS[name](rng, some_array(rng))
        case = Case(name, "shape", inputs, attrs=attributes)
        try:
            expected = [list(array.shape) for array in compute()]
        except (ValueError, IndexError):
            expected = []
        answer = answer_json(case)
        assert [output["shape"] for output in answer.get("outputs", [])] == expected, (case, answer)
        accepted += bool(expected)
    assert accepted >= ROUNDS // 8
