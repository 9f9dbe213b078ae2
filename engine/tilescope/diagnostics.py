"""What went wrong, where and why. The parts stay apart, so that each front end can present or translate them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tilescope.language import _


class Message:
    """A template and its arguments. It is translated when it becomes a string."""

    __slots__ = ("arguments", "template")

    def __init__(self, template: str, /, **arguments: object) -> None:
        self.template = template
        self.arguments: Mapping[str, object] = arguments

    def __str__(self) -> str:
        return _(self.template).format_map(self.arguments)

    def __repr__(self) -> str:
        return f"Message({str(self)!r})"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Place(NamedTuple):
    file: str = ""
    function: str = ""
    operation: int | None = None
    opcode: str = ""
    tensor: int | str | None = None
    within: str = ""
    """A place in the text, such as a line or the path of a field."""

    def __str__(self) -> str:
        parts = [
            self.function and f"function {self.function}",
            self.operation is not None and f"operation {self.operation} ({self.opcode})",
            self.tensor is not None and f"tensor {self.tensor}",
            self.within,
        ]
        return ": ".join(filter(None, (self.file, ", ".join(part for part in parts if isinstance(part, str) and part))))


@dataclass(frozen=True)
class Diagnostic:
    code: str
    severity: Severity
    place: Place
    message: Message
    hint: Message | None = None

    def __str__(self) -> str:
        text = ": ".join(filter(None, (str(self.place), f"{self.message}.")))
        return f"{text} {self.hint}" if self.hint else text


class InputError(Exception):
    """Input that cannot be used at all. Anything less is a `Diagnostic` beside the result."""

    def __init__(self, place: Place, cause: Message, hint: Message | None = None) -> None:
        self.diagnostic = Diagnostic("bad-input", Severity.ERROR, place, cause, hint)
        super().__init__(str(self.diagnostic))

    def in_file(self, file: str) -> "InputError":
        """The same error, for a reader that was given only bytes."""
        found = self.diagnostic
        return InputError(found.place._replace(file=file), found.message, found.hint)
