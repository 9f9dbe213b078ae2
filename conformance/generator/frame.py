"""The frame of a kernel: its loops, the read of its main input, and the writes of its outputs."""

import math
import random

from conformance.generator.builder import Builder, require
from conformance.generator.model import Axes, Axis, DType, Fault, Loop, Value, block_of, offsets, sizes, with_axis

OUTER_SIZES = {1: (), 2: (5, 8, 12, 16, 24, 32, 48), 3: (2, 3, 4, 6, 8, 16), 4: (2, 2, 3, 4, 5)}
LAST_SIZES = (16, 20, 24, 32, 32, 40, 48, 64, 64, 72, 96)
MAX_BLOCK_ELEMENTS = 3072
MAIN_INPUT, MAIN_OUTPUT = "x", "y"

OUTPUT_FAULTS = (Fault.WRITE_PAST_END, Fault.DROPPED_TAIL, Fault.STUCK_OFFSET)
SHORT_LOOP_FAULTS = (Fault.DROPPED_TAIL, Fault.UNREAD_TAIL)
VIEW_FAULTS = (Fault.READ_PAST_END, Fault.WRITE_PAST_END, Fault.UNREAD_TAIL, Fault.LARGER_THAN_TILE)


def draw_block(rng: random.Random) -> list[int]:
    """The static sizes of the block that one iteration reads."""
    rank = rng.choices((1, 2, 3, 4), (1, 5, 2, 2))[0]
    block = [*(rng.choice(OUTER_SIZES[rank]) for _ in range(rank - 1)), rng.choice(LAST_SIZES)]
    require(math.prod(block) <= MAX_BLOCK_ELEMENTS)
    return block


class Frame:
    """Draws a loop nest around a block. The faults that lie in loop bounds, reads and writes are planted here."""

    def __init__(self, builder: Builder, block: list[int], fault: Fault | None) -> None:
        self.builder, self.fault = builder, fault
        self.axes: Axes = tuple(map(Axis, block))
        self.loops: list[Loop] = []
        count = min(len(block), builder.rng.choices((0, 1, 2), (0 if fault else 1, 13, 5))[0])
        faulty = builder.rng.randrange(count) if fault else None
        for number, place in enumerate(builder.rng.sample(range(len(block)), count)):
            self._add_loop("ij"[number], place, number == faulty)
        self.faulty_loop = None if faulty is None else self.loops[faulty]

    def _add_loop(self, index: str, place: int, faulty: bool) -> None:
        builder, block = self.builder, self.axes[place].size
        if not faulty and place < len(self.axes) - 1 and builder.chance(0.08):
            block = 1
        total = builder.rng.randint(block + 1, 3 * block) if not faulty and builder.chance(0.12) else None
        loop = Loop(index, block, total, strided=block > 1 and builder.chance(0.2))
        loop.bound_by_output = self.fault in OUTPUT_FAULTS if faulty else total is None and builder.chance(0.2)
        loop.pinned = faulty or loop.bound_by_output
        loop.ignores_tail = faulty and self.fault == Fault.WRITE_PAST_END
        has_tail = block > 1 and not loop.ignores_tail
        self.axes = with_axis(self.axes, place, Axis(block, loop, loop.filled if has_tail else None))
        self.loops.append(loop)

    def open(self, dtype: DType, may_unroll: bool) -> Value:
        """Write the loop headers, and read this iteration's block of the main input."""
        builder = self.builder
        self._define_lengths(MAIN_INPUT, self.axes, of_output=False)
        for loop in self.loops:
            self._open_loop(loop, may_unroll and loop is self.loops[-1] and builder.chance(0.15))
        if self.loops and not self.fault and builder.chance(0.15):
            self._read_length()
        elif self.loops and not any(loop.pinned for loop in self.loops) and builder.chance(0.25):
            # With no valid shape, a view clamps itself to its tensor.
            builder.parameter(self.axes, dtype, MAIN_INPUT)
            call = f"pypto.view({MAIN_INPUT}, {sizes(self.axes)}, {offsets(self.axes)})"
            return builder.assign(call, self.axes, dtype, block_of(MAIN_INPUT, self.axes))
        value = builder.load(self.axes, dtype, MAIN_INPUT)
        if self.fault in VIEW_FAULTS:
            builder.blame()
        return value

    def _define_lengths(self, tensor: str, axes: Axes, of_output: bool) -> None:
        for place, axis in enumerate(axes):
            if axis.loop and axis.loop.bound_by_output == of_output:
                self.builder.preamble.append(f"{axis.loop.length} = {tensor}.shape[{place}]")

    def _open_loop(self, loop: Loop, unrolled: bool) -> None:
        builder = self.builder
        fault = self.fault if loop is self.faulty_loop else None
        bounds = whole = f"0, {loop.length}, {loop.block}" if loop.strided else loop.count
        if fault in SHORT_LOOP_FAULTS:
            count = f"{loop.length} // {loop.block}"
            bounds = f"0, {count} * {loop.block}, {loop.block}" if loop.strided else count
        unrolling = ", unroll_list=[2, 1]" if unrolled and not loop.strided else ""
        names = f'name="loop_{loop.index}", idx_name="{loop.index}"'
        builder.emit(
            f"for {loop.index} in pypto.loop({bounds}, {names}{unrolling}):", f"for {loop.index} in range({whole}):"
        )
        if fault in SHORT_LOOP_FAULTS:
            builder.blame()
        builder.depth += 1
        if loop.block == 1 or fault == Fault.WRITE_PAST_END:
            return
        left = loop.length if fault == Fault.READ_PAST_END else f"{loop.length} - {loop.offset(loop.block)}"
        builder.emit(
            f"{loop.filled} = " + (left if fault == Fault.LARGER_THAN_TILE else f"pypto.min({left}, {loop.block})")
        )
        if fault in (Fault.READ_PAST_END, Fault.LARGER_THAN_TILE):
            builder.blame()

    def _read_length(self) -> None:
        """Give one free axis a valid size that is read from a tensor."""
        builder, loop = self.builder, self.loops[0]
        place = builder.pick_axis(Value(MAIN_INPUT, self.axes, DType.I32), lambda axis: axis.plain)
        size = self.axes[place].size
        length = f"{builder.parameter((Axis(1, loop),), DType.I32, 'lengths', below=size + 2)}[{loop.offset(1)}]"
        builder.emit(f"stored = {length}.max(1).min({size})", f"stored = min(max({length}, 1), {size})")
        self.axes = with_axis(self.axes, place, Axis(size, partial="stored"))

    def condition(self) -> tuple[str, str]:
        """Something for a branch to test, in PyPTO and in plain Python."""
        loop = self.builder.rng.choice(self.loops)
        is_early = f"{loop.index} < {loop.block if loop.strided else 2}"
        tests = (
            (f"pypto.is_loop_begin({loop.index})", f"{loop.index} == 0"),
            (f"pypto.is_loop_end({loop.index})", f"{loop.offset(loop.block)} + {loop.block} >= {loop.length}"),
            (is_early, is_early),
        )
        return self.builder.rng.choice(tests)

    def declare_output(self, value: Value) -> None:
        self.builder.parameter(value.axes, value.dtype, MAIN_OUTPUT)
        self._define_lengths(MAIN_OUTPUT, value.axes, of_output=True)

    def write(self, value: Value) -> None:
        """Write this iteration's block of the main output."""
        stuck = self.faulty_loop if self.fault == Fault.STUCK_OFFSET else None
        axes = tuple(Axis(axis.size) if axis.loop is stuck else axis for axis in value.axes)
        write_block(self.builder, MAIN_OUTPUT, value, axes)
        if self.fault in (*OUTPUT_FAULTS, *SHORT_LOOP_FAULTS):
            self.builder.blame()


def write_block(builder: Builder, output: str, value: Value, axes: Axes) -> None:
    if len(builder.tile_shape) != value.rank:
        builder.tile(value.axes, value.dtype)
    builder.emit(f"{output}.assemble({value}, {offsets(axes)})", f"{block_of(output, value.axes)} = {value}")
