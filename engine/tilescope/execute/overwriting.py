"""What happens when the schedule gives one address to two buffers that are both in use."""

import numpy as np

from tilescope.execute.frame import Frame
from tilescope.execute.memory import Buffer, Tile, filled, overlap
from tilescope.execute.plan import Port
from tilescope.language import N_
from tilescope.rules.tile.numeric.interface import TAG, Array, Block, Sizes
from tilescope.rules.tile.numeric.rounding import rounded, storage_type

OVERWRITTEN = N_("it overwrites {name}, which has the same address and is still to be read")


def overwrite(frame: Frame, written: Port, victim: Port) -> None:
    """Put the bytes that were just written into the other buffer too, and poison the elements that they change."""
    new, is_new = _written_bytes(frame, written)
    buffer = frame.tile(victim).buffer
    shape, held = _raw_shape(victim), buffer.data.shape
    if len(shape) != len(held):
        return
    there, here = overlap((0,) * len(held), held, shape)
    old = filled(shape, storage_type(victim.dtype), frame.machine.padding)
    old[there] = buffer.data[here]
    old_bytes = old.reshape(-1).view(np.uint8)
    is_hit = np.zeros(old_bytes.size, bool)
    distance = (written.tensor.address or (0,))[0] - (victim.tensor.address or (0,))[0]
    into, out_of = overlap((distance,), new.shape, old_bytes.shape)
    is_hit[into] = is_new[out_of]
    old_bytes[is_hit] = new[out_of][is_new[out_of]]
    changed = np.asarray(is_hit.reshape(*shape, old.itemsize).any(-1))[there]
    if not changed.any():
        return
    before = buffer.read(here)
    tag = frame.machine.poison(OVERWRITTEN, victim.name, frame.moment)
    data = np.where(changed, old[there].astype(buffer.data.dtype), before.data)
    tags = np.where(changed, TAG(tag), TAG(0) if before.poison is None else before.poison)
    if buffer.memory:
        buffer.write(here, Block(data, tags))
    else:
        frame.tiles[victim] = Tile(Buffer(data, tags), (0,) * data.ndim)


def _raw_shape(port: Port) -> Sizes:
    return port.tensor.buffer_shape or port.limit


def _written_bytes(frame: Frame, port: Port) -> tuple[Array, Array]:
    """The bytes of its raw tensor, and which of them the operation wrote. Working space counts as written in full."""
    shape, kind = _raw_shape(port), storage_type(port.dtype)
    data, is_written = filled(shape, kind, frame.machine.padding), np.zeros(shape, bool)
    tile = frame.tile(port)
    if port.tensor.id not in frame.plan.function.readers:
        is_written[...] = True
    elif len(shape) == len(port.limit):
        block = frame.read(port, tile, frame.valid(port))
        there, here = overlap(frame.origin(port), block.data.shape, shape)
        data[there], is_written[there] = rounded(block.data, port.dtype)[here], True
    return data.reshape(-1).view(np.uint8), is_written.reshape(-1).repeat(kind.itemsize)
