"""What a kernel with lengths is made of, and the faults that it can have."""

import random
from collections.abc import Iterator
from enum import StrEnum
from itertools import count
from typing import NamedTuple

BLOCKS_PER_SEQUENCE = 6
"""The most that a page table or a padded batch has room for."""


class Layout(StrEnum):
    PADDED = "padded"
    """Each sequence has the same number of rows, of which `lengths` says how many hold data."""
    PAGED = "paged"
    PACKED = "packed"
    """Sequence s is the rows from `starts[s]` to `starts[s + 1]`."""


class Use(StrEnum):
    """All but the last are accumulators, which give one result for each sequence."""

    SUM = "sum"
    MAXIMUM = "maximum"
    SOFTMAX = "softmax"
    """A running maximum, and a running sum that is scaled whenever the maximum grows."""
    PRODUCT = "product"
    """The rows are the K of a matrix product."""
    MAP = "map"
    """Each block is written where it was read."""


class Walk(StrEnum):
    COUNTED = "counted"
    STRIDED = "strided"
    UNROLLED = "unrolled"
    BACKWARDS = "backwards"


class Variant(StrEnum):
    CORRECT = "correct"
    """It needs only what any caller expects, such as lengths that fit the table."""
    WHOLE_BLOCKS = "whole_blocks"
    """It handles no tail anywhere, and does not say so."""
    WHOLE_BLOCKS_STATED = "whole_blocks_stated"
    ROUNDED_DOWN = "rounded_down"
    VALID_SHAPE_DROPPED = "valid_shape_dropped"
    TAIL_WITHOUT_OFFSET = "tail_without_offset"
    TAIL_TOO_LONG = "tail_too_long"
    TAIL_TOO_SHORT = "tail_too_short"
    STRIDE_HALVED = "stride_halved"
    BLOCK_STUCK = "block_stuck"
    SEQUENCE_TOO_MANY = "sequence_too_many"
    LENGTH_IS_THE_END = "length_is_the_end"
    TOTAL_OVERWRITTEN = "total_overwritten"
    TOTAL_NOT_STARTED = "total_not_started"
    RESULT_STUCK = "result_stuck"

    @property
    def has_whole_blocks(self) -> bool:
        return self in (Variant.WHOLE_BLOCKS, Variant.WHOLE_BLOCKS_STATED)

    @property
    def is_faulty(self) -> bool:
        return self is not Variant.CORRECT and not self.has_whole_blocks

    @property
    def expected(self) -> tuple[str, ...]:
        """What the worst severity among its findings can be.

        To overwrite a result can be meant. So can whole blocks, in a kernel that has lost its only valid shape.
        """
        if self in (Variant.TOTAL_OVERWRITTEN, Variant.RESULT_STUCK, Variant.VALID_SHAPE_DROPPED):
            return "error", "warning"
        return ("error" if self.is_faulty else "warning" if self is Variant.WHOLE_BLOCKS else "none",)


class Design(NamedTuple):
    seed: int
    variant: Variant
    layout: Layout
    use: Use
    walk: Walk
    block: int
    width: int
    starts_before_loop: bool
    """Whether the accumulator is filled before the loop, and not set in its first iteration."""
    splits_block: bool
    """Whether a block is two tiles high."""

    @property
    def room(self) -> int:
        return BLOCKS_PER_SEQUENCE * self.block

    @property
    def is_possible(self) -> bool:
        if self.use is Use.MAP and self.layout is not Layout.PACKED:  # Its output would have gaps.
            return False
        if self.walk is Walk.BACKWARDS and self.variant.has_whole_blocks:
            return False
        match self.variant:
            case Variant.SEQUENCE_TOO_MANY | Variant.LENGTH_IS_THE_END:
                return self.layout is Layout.PACKED
            case Variant.TOTAL_OVERWRITTEN | Variant.TOTAL_NOT_STARTED | Variant.RESULT_STUCK:
                return self.use is not Use.MAP
        return True

    def __str__(self) -> str:
        return f"seed {self.seed}, {self.variant}: {self.layout}, {self.use}, {self.walk}"


def draw(seed: int, variant: Variant = Variant.CORRECT) -> Design:
    """Consecutive seeds take turns at the layouts, and correct kernels also at the uses."""
    rng = random.Random(f"lengths {seed} {variant}")
    for attempt in count():
        layout = list(Layout)[(seed + attempt // 20) % len(Layout)]
        use, walk = rng.choice(list(Use)), rng.choice(list(Walk))
        if variant is Variant.CORRECT and not attempt:
            use = list(Use)[seed % len(Use)]
        sizes = rng.choice((16, 32, 64)), rng.choice((32, 64))
        if (
            design := Design(seed, variant, layout, use, walk, *sizes, rng.random() < 0.4, rng.random() < 0.3)
        ).is_possible:
            break
    return design


def draw_suite(correct: int, seed: int = 0) -> Iterator[Design]:
    """So many correct kernels, and one of every other variant for each ten of them."""
    yield from (draw(seed + number) for number in range(correct))
    others = [variant for variant in Variant if variant is not Variant.CORRECT]
    yield from (draw(seed + number, variant) for number in range(correct // 10) for variant in others)
