"""Draws a random program. Values are used again and again, since fan-out is what many passes get wrong."""

import math
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from conformance.generator.builder import InapplicableError, require
from conformance.hunt import steps
from conformance.hunt.program import TAIL, Program
from conformance.hunt.steps import F16, F32, FORMULAS, Axis, Step, Type

MAX_TILES = 4
UNARY = [formula for formula in FORMULAS if formula.count("{}") == 1]
BINARY = [formula for formula in FORMULAS if formula.count("{}") == 2]


def draw(seed: int) -> Program:
    """A correct kernel. Consecutive seeds take turns to feature each kind of step."""
    rng = random.Random(f"hunt {seed}")
    while True:
        with suppress(InapplicableError):
            return _Draft(rng).finish(_KINDS[seed % len(_KINDS)])


class _Draft:
    """Its methods add steps, and give the place of the last one."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.steps: list[Step] = []
        self.types: list[Type] = []
        self.is_dynamic = rng.random() < 0.55
        self.splits = rng.choice((0.0, 0.3, 0.6))

    def finish(self, featured: "Callable[[_Draft, int], int]") -> Program:
        rng = self.rng
        rows = TAIL if self.is_dynamic and self.chance(0.6) else Axis(rng.choice((8, 16, 16, 24, 32)))
        middle = [Axis(rng.choice((2, 3, 4)))] * self.chance(0.25)
        axes = (rows, *middle, Axis(rng.choice((16, 20, 32, 32, 48, 64))))
        value = self.load(Type(axes, F16 if self.chance(0.15) else F32))
        value = self.compute(value) if self.chance(0.5) else value
        kinds = [featured, *rng.choices(_KINDS, k=rng.randint(1, 4))]
        rng.shuffle(kinds)
        for kind in kinds:
            value = kind(self, value if self.chance(0.8) else rng.randrange(len(self.steps)))
            value = self.compute(value) if self.chance(0.3) else value
        read = {each for step in self.steps for each in step.inputs}
        ends = [at for at in range(len(self.steps)) if at not in read]
        outputs = [self.compute(at) if self.chance(0.6) else at for at in ends]
        outputs += [rng.randrange(len(self.steps))] * self.chance(0.2)
        program = Program(tuple(self.steps), tuple(outputs), self.chance(0.06))
        require(program.calls)
        return program

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def add(self, step: Step, *inputs: int) -> int:
        result = step.type(*(self.types[each] for each in inputs))
        tiled = self.types[inputs[0]] if inputs and not isinstance(step, steps.Join) else result
        self.steps.append(replace(step, inputs=inputs, tile=self.tile(tiled)))
        self.types.append(result)
        return len(self.steps) - 1

    def tile(self, of: Type) -> tuple[int, ...]:
        if not self.chance(self.splits):
            return ()
        shape = [-(-size // self.rng.choice((1, 2, 2, 3))) for size in of.sizes]
        shape[-1] = -(-shape[-1] // 16) * 16
        pieces = math.prod(-(-size // side) for size, side in zip(of.sizes, shape, strict=True))
        return tuple(shape) if pieces <= MAX_TILES else ()

    def place(self, value: int) -> int:
        return self.rng.randrange(len(self.types[value].axes))

    def load(self, of: Type) -> int:
        start = tuple(self.rng.choice((0, 8)) for _ in of.axes) if self.chance(0.25) else ()
        moves = self.is_dynamic and self.chance(0.7 if of.axes[0] == TAIL else 0.3)
        return self.add(steps.Load(of, start, self.rng.choice((0, 0, 16)), moves))

    def compute(self, value: int) -> int:
        return self.add(steps.Elementwise(self.rng.choice(UNARY)), value)

    def obtain(self, of: Type) -> int:
        """A value of this type: an earlier one, a window on an earlier one, a fill or a new input."""
        earlier = [at for at, each in enumerate(self.types) if each == of]
        windows = [
            (at, place)
            for at, each in enumerate(self.types)
            for place, (axis, wanted) in enumerate(zip(each.axes, of.axes, strict=False))
            if each.with_axis(place, wanted) == of and not axis.scale and not wanted.scale and axis.size > wanted.size
        ]
        if earlier and self.chance(0.35):
            value = self.rng.choice(earlier)
        elif windows and self.chance(0.6):
            at, place = self.rng.choice(windows)
            start = self.rng.choice((0, self.types[at].sizes[place] - of.sizes[place]))
            value = self.add(steps.Window(place, start, of.sizes[place]), at)
        elif self.chance(0.3):
            return self.add(steps.Fill(of, self.rng.choice((0.0, 3.0, 3.0))))
        else:
            value = self.load(of)
        return self.compute(value) if self.chance(0.4) else value

    def window(self, value: int, place: int | None = None) -> int:
        place = self.place(value) if place is None else place
        whole = self.types[value].sizes[place]
        require(whole > 1)
        size = self.rng.choice((whole // 2, whole // 2, max(whole // 4, 1), self.rng.randint(1, whole - 1)))
        start = self.rng.choice((0, whole - size, whole - size, self.rng.randint(0, whole - size)))
        alternates = self.is_dynamic and start > 0 and self.chance(0.1)
        return self.add(steps.Window(place, start, size, self.chance(0.5), alternates), value)

    def narrow(self, value: int) -> int:
        require(self.is_dynamic)
        return self.add(steps.Narrow(self.place(value)), value)

    def reshape(self, value: int) -> int:
        return self.add(steps.Reshape(self.place(value), self.rng.choice((0, 0, 0, 1, 2, 2, 4))), value)

    def transpose(self, value: int) -> int:
        return self.add(steps.Transpose(self.place(value)), value)

    def join(self, value: int, is_concat: bool = False) -> int:
        place, of = self.place(value), self.types[value]
        sizes = self.rng.choices((of.sizes[place], of.sizes[place], 4, 8, 16), k=self.rng.choice((1, 1, 2)))
        pieces = [self.obtain(of.with_axis(place, Axis(size))) for size in sizes]
        pieces.insert(len(pieces) if of.axes[place].scale else self.rng.randint(0, len(pieces)), value)
        return self.add(steps.Join(place, is_concat), *pieces)

    def concat(self, value: int) -> int:
        return self.join(value, is_concat=True)

    def rearrange(self, value: int) -> int:
        """Cuts a value in pieces, changes or exchanges some, and joins them again, as a rotary embedding does."""
        place, of = self.place(value), self.types[value]
        count = self.rng.choice((2, 2, 4))
        size = of.sizes[place] // count
        require(size and not of.axes[place].scale)
        pieces = []
        for number in range(count):
            if self.chance(0.2):
                pieces.append(self.obtain(of.with_axis(place, Axis(size))))
            else:
                piece = self.add(steps.Window(place, number * size, size), value)
                pieces.append(self.compute(piece) if self.chance(0.3) else piece)
        if self.chance(0.5):
            self.rng.shuffle(pieces)
        return self.add(steps.Join(place, self.chance(0.5)), *pieces)

    def fan_out(self, value: int) -> int:
        place = self.place(value)
        return [self.compute(self.window(value, place)) for _ in range(self.rng.choice((2, 2, 3)))][-1]

    def combine(self, value: int) -> int:
        of = self.types[value]
        other = self.obtain(of.with_axis(self.place(value), Axis(1)) if self.chance(0.3) else of)
        return self.add(steps.Elementwise(self.rng.choice(BINARY)), value, other)

    def reduce(self, value: int) -> int:
        reduced = self.add(steps.Reduce(self.place(value), self.rng.choice(("sum", "sum", "amax"))), value)
        return self.add(steps.Elementwise("{} - {}"), value, reduced) if self.chance(0.4) else reduced

    def cast(self, value: int) -> int:
        return self.add(steps.Cast(), value)

    def product(self, value: int, splits_k: bool = False) -> int:
        rng = self.rng
        value = self.cast(value) if self.types[value].dtype == F32 and self.chance(0.6) else value
        of, free = self.types[value], Axis(rng.choice((16, 24, 32)))
        require(len(of.axes) >= 2 and max(of.sizes) <= 64 and min(of.sizes[-2:]) > 1)
        *batch, rows, columns = of.axes
        cube = (rng.choice((16, 32, 64)), 16 if splits_k else rng.choice((32, 64)), rng.choice((16, 32, 64)))
        require(not splits_k or columns.size > 16)
        dtype = of.dtype if self.chance(0.3) else F32
        if not splits_k and self.chance(0.25):
            return self.add(steps.Product(cube, dtype=dtype), self.obtain(Type((*batch, free, rows), of.dtype)), value)
        b_trans = self.chance(0.4)
        other = self.obtain(Type((*batch, *((free, columns) if b_trans else (columns, free))), of.dtype))
        return self.add(steps.Product(cube, b_trans, splits_k, dtype), value, other)

    def split_k(self, value: int) -> int:
        return self.product(value, splits_k=True)

    def batched_product(self, value: int) -> int:
        if len(self.types[value].axes) == 2:
            value = self.add(steps.Reshape(0, 1 if self.types[value].axes[0].scale else 2), value)
        return self.product(value)


_KINDS: "tuple[Callable[[_Draft, int], int], ...]" = (
    *(_Draft.window, _Draft.window, _Draft.narrow, _Draft.reshape, _Draft.reshape, _Draft.transpose),
    *(_Draft.join, _Draft.concat, _Draft.rearrange, _Draft.fan_out, _Draft.combine, _Draft.reduce),
    *(_Draft.product, _Draft.split_k, _Draft.batched_product),
)
