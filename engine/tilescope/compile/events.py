"""What the process that runs the user's file reports."""

from typing import TypeAlias

from msgspec import Struct

from tilescope.graph.record import Assemble, DroppedValidShape, Line, Loop, Parameter, Use, Variable, WhereConstants


class _Event(Struct, tag=True):
    pass


class Unusable(_Event):
    """The compiler cannot be imported."""

    missing: tuple[str, ...] = ()
    reason: str = ""


class Started(_Event):
    pid: int


class Compiling(_Event):
    number: int
    name: str
    at: Line | None
    parameters: tuple[Parameter, ...]
    constants: dict[str, str]


class Raised(Struct, frozen=True):
    """A Python exception."""

    kind: str
    text: str
    at: Line | None


class Compiled(_Event):
    number: int
    refusal: Raised | None = None
    status: int = 0
    """Not 0 if the compiler crashed. A negative one is a signal."""
    loops: tuple[Loop, ...] = ()
    assembles: tuple[Assemble, ...] = ()
    slots: tuple[int, ...] = ()
    uses: tuple[Use, ...] = ()
    variables: tuple[Variable, ...] = ()
    where_constants: tuple[WhereConstants, ...] = ()
    dropped_valid_shapes: tuple[DroppedValidShape, ...] = ()


class Passed(Struct, frozen=True):
    """One tensor of a call."""

    shape: tuple[int, ...]
    dtype: str
    values: tuple[int, ...] | None
    address: int


class Called(_Event):
    number: int
    at: Line | None
    arguments: tuple[Passed, ...]
    files: tuple[str, ...]
    """The bytes of each argument, where the kernel is to be computed."""


class Unavailable(_Event):
    """The file called something of torch_npu that has no stand-in."""

    name: str
    at: Line | None


class Finished(_Event):
    imported: tuple[str, ...]
    """The files of the user's own modules that were loaded."""
    lacks_results: bool
    """Whether a kernel or a large product was left uncomputed."""


class NoSuchTest(_Event):
    pass


class Stopped(_Event):
    """The file ended with an exception."""

    kind: str
    text: str
    at: Line | None


class Ended(_Event):
    status: int


JobEvent: TypeAlias = Compiling | Compiled | Called | Unavailable | Finished | NoSuchTest | Stopped


class Reply(Struct, frozen=True):
    error: str | None = None
    """Raised in the user's code."""
    cannot_run: str | None = None
    """Stops the user's code, with no verdict."""
    written: tuple[int, ...] = ()
    """The arguments whose files hold new contents."""
