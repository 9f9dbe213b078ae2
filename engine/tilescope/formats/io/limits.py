"""The limits past which input is refused. All are far above what the compiler has been seen to write."""

from collections.abc import Iterable

from tilescope.diagnostics import InputError, Message, Place

MAX_FILE_BYTES = 2 * 2**30
"""One file, unpacked."""
MAX_TYPED_BYTES = 256 * 2**20
"""One of our own graphs or a file of cases. Byte for byte, they take far more memory than a dump."""
MAX_ARCHIVE_BYTES = 8 * 2**30
"""All of a zip or tar, unpacked."""
MAX_FILES = 200_000
MAX_NODES = 2_000_000
"""The operations and tensors of one file, together."""
MAX_BAD_RECORDS = 1000
"""Of one function of a dump. Up to here each is reported, and the rest is kept."""
MAX_RANK = 32
MAX_NESTING = 32
"""Lists and objects inside each other, in typed JSON or in the attributes of an operation."""
MAX_WRITTEN_NODES = 1_000_000
"""One expression, as it is written out in a dump."""

OUT_OF_MEMORY = Message("there is not enough memory to read it")
TOO_MANY_AXES = Message("its rank is above the limit of {n}", n=MAX_RANK)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(Place(), Message("it is larger than the limit of {limit}", limit=_amount(limit)))


def check_unpacked_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(Place(), Message("it unpacks to more than the limit of {limit}", limit=_amount(limit)))


def check_files(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(Place(), Message("it holds more than the limit of {limit:,} files", limit=MAX_FILES))


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        cause = Message("it holds more than the limit of {limit:,} operations and tensors", limit=MAX_NODES)
        raise InputError(Place(), cause)


def too_deep(place: Place) -> InputError:
    return InputError(place, Message("lists or objects are nested more than {limit} deep", limit=MAX_NESTING))


def is_too_deep(value: object) -> bool:
    """Whether decoded JSON passes MAX_NESTING. What prints or compares it later is recursive."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        parents: list[Iterable[object]] = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, (dict, list))
        ]
        if not parents:
            return False
        level = [child for parent in parents for child in parent]
    return True


def _amount(size: int) -> str:
    return f"{size // 2**30} GiB" if size >= 2**30 else f"{size / 2**20:g} MiB"
