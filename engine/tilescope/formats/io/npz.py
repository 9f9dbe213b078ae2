"""NumPy's `.npz` files of named arrays. Nothing is ever unpickled."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.streams import reading

_SUFFIX = ".npy"


def read_npz(source: Path | bytes, name: str, max_bytes: int) -> dict[str, NDArray[Any]]:
    """Refuses arrays of more than `max_bytes` together before it reads any of them."""
    with reading(name):
        try:
            with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
                members = [member for member in archive.namelist() if member.endswith(_SUFFIX)]
                total = sum(_size(archive.open(member), member) for member in members)
                if total > max_bytes:
                    cause = Message(
                        "its arrays take {size:,.1f} GiB, and the limit is {limit:,.1f} GiB",
                        size=total / 2**30, limit=max_bytes / 2**30,
                    )  # fmt: skip
                    raise InputError(Place(), cause)
                return {m.removesuffix(_SUFFIX): npy.read_array(archive.open(m), allow_pickle=False) for m in members}
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
            hint = Message('Save the arrays by name, as in np.savez("in.npz", x=x, y=y).')
            raise InputError(Place(), Message("it is not a readable .npz file: {cause}", cause=error), hint) from None


def _size(stream: IO[bytes], member: str) -> int:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _is_fortran, dtype = read_header(stream)
    if dtype.hasobject:
        name = member.removesuffix(_SUFFIX)
        raise InputError(Place(), Message("{name} holds Python objects, which are never loaded", name=name))
    return prod(shape) * dtype.itemsize


def npz_bytes(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """A dtype that NumPy itself lacks, such as BF16, is saved as float32, which holds each of its values."""
    content = io.BytesIO()
    # `np.savez` takes the names as keywords, and a kernel can have a parameter named `file`.
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            is_native = array.dtype.type.__module__ == "numpy"
            with archive.open(name + _SUFFIX, "w", force_zip64=True) as stream:
                npy.write_array(stream, array if is_native else array.astype(np.float32), allow_pickle=False)
    return content.getvalue()
