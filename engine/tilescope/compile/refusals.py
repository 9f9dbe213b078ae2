"""Why the compiler refused a kernel, or why a file did not reach its end, at the user's own line."""

import re
import signal
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tilescope.compile import events
from tilescope.compile.source import Source
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.documents import read_document
from tilescope.graph.model import SourceLine
from tilescope.graph.record import Line, Record
from tilescope.kernel.source_lines import nearest_lines

_MAX_REASON = 500
_NO_REASON = "Run pass failed"
_LOGGED_ERROR = re.compile(r"(?m)^\[ERROR\] PYPTO.*?\]:(?:\[[\w.]+\]:)?\s*(.*)")
_FRAME = re.compile(r'File "(.+)", line (\d+)')
_NOT_THE_USERS = re.compile(r"^<|-packages/|/lib/python3[.\d]*/|/compile/child/")

_EXPLANATIONS = {
    r"exceeds MEM_\w+ size": Message("One tile is larger than the memory that must hold it. Set smaller tile shapes."),
    r"32 ?Byte align": Message(
        "The tile's last axis must be a multiple of 32 bytes: 8 elements of FP32, or 16 of FP16 or BF16."
    ),
    r"tile shape not set": Message(
        "Call pypto.set_vec_tile_shapes, or pypto.set_cube_tile_shapes for a matmul, before this operation."
    ),
    r"Tile shape size \d+ is not matched": Message(
        "Give pypto.set_vec_tile_shapes one size for each axis of the tensors that follow it."
    ),
    r"must be aligned to 16": Message("Make the sizes in pypto.set_cube_tile_shapes multiples of 16."),
    r"shape not support binary": Message("On each axis the two operands must have the same size, or one must have 1."),
}


class Problem(NamedTuple):
    at: SourceLine | None
    message: Message
    hint: Message | None = None

    def as_error(self, file: str = "") -> InputError:
        return InputError(Place(f"{self.at.file}:{self.at.line}" if self.at else file), self.message, self.hint)

    def __str__(self) -> str:
        return str(self.as_error())


def refusal(event: events.Compiled, record: Record, work: Path, run: Path) -> Problem | None:
    """`work` holds the compiler's log and stack, and `run` the dumps that it left."""
    if event.status:
        message = Message("the compiler crashed on {kernel}: {how}", kernel=record.kernel, how=_ending(event.status))
        return Problem(_innermost_line(work / "stack.txt") or _at(record.at), message)
    if event.refusal is None:
        return None
    reason, line = _reason(event.refusal), _at(event.refusal.at)
    if reason.startswith(_NO_REASON):
        errors = _LOGGED_ERROR.findall(_read(work / "compiler.log"))
        failed = re.search(r"Run pass \[(\w+)\] failed", "\n".join(errors))
        reason = f"{failed[1]}: {errors[0]}" if failed else errors[0] if errors else reason
        line = _line_of_operation(errors, run)
    hint = next((hint for pattern, hint in _EXPLANATIONS.items() if re.search(pattern, reason)), None)
    message = Message("the compiler refused {kernel}: {reason}", kernel=record.kernel, reason=_short(reason))
    return Problem(line or _at(record.at), message, hint)


def exited(status: object, line: Line | None, output: Path) -> Problem:
    """A check hides the file's output, whose last line usually says why it exited."""
    last = _read(output).strip().rpartition("\n")[2]
    hint = Message("Its last line of output was: {text}", text=_short(last)) if last else None
    return Problem(_at(line), Message("the file exited with {status}", status=status), hint)


def stopped(event: events.Stopped, output: Path) -> Problem:
    if event.kind == "SystemExit":
        return exited(_short(event.text), event.at, output)
    reason = f"{event.kind}: {event.text}" if event.text.strip() else event.kind
    return Problem(_at(event.at), Message("the file stopped with {reason}", reason=_short(reason)))


def killed(status: int, stack: Path) -> Problem:
    hint = Message("The machine may have run out of memory.") if status == -signal.SIGKILL else None
    return Problem(_innermost_line(stack), Message("the file's process ended: {how}", how=_ending(status)), hint)


def timed_out(seconds: float, compiling: events.Compiling | None, stack: Path) -> Problem:
    hint = Message("Allow more time with --timeout SECONDS.")
    if compiling:
        message = Message(
            "{kernel} was still being compiled after {seconds:g} s", kernel=compiling.name, seconds=seconds
        )
        return Problem(_at(compiling.at), message, hint)
    return Problem(
        _innermost_line(stack), Message("the file was still running after {seconds:g} s", seconds=seconds), hint
    )


def unavailable(event: events.Unavailable) -> Problem:
    message = Message("cannot run: {name} needs an NPU, and Tilescope does not provide it", name=event.name)
    return Problem(_at(event.at), message, Message("Compute this value with plain torch."))


def no_calls(source: Source) -> Problem:
    if not source.test and (tests := source.tests()):
        hint = Message("Name a test, as in {example}, or run pytest --tilescope.", example=f"{source.file}::{tests[0]}")
    else:
        hint = Message(
            "Only a call gives a kernel's sizes and arguments. Call it with tensors, in the file or in a test."
        )
    return Problem(None, Message("it called no kernel"), hint)


def _reason(raised: events.Raised) -> str:
    """The compiler's own errors are a code, the reason, a place in its source, and a native stack."""
    if found := re.search(r"Errcode: \w+!\s*(.*?),? func \S+, file ", raised.text, re.DOTALL):
        return found[1]
    return raised.text if raised.kind.endswith("ParserError") else f"{raised.kind}: {raised.text}"


def _short(text: str) -> str:
    words = " ".join(text.split()).rstrip(".!")
    return words if len(words) <= _MAX_REASON else f"{words[:_MAX_REASON]}…"


def _ending(status: int) -> object:
    return signal.strsignal(-status) if status < 0 else Message("exit status {status}", status=status)


def _line_of_operation(errors: list[str], run: Path) -> SourceLine | None:
    """A pass names an operation as `EXP[10003]`. The graph that was dumped last is that of its function."""
    dumps = list(run.glob("**/Pass_*/*.json"))
    with suppress(InputError, ValueError):
        document = read_document(max(dumps, key=lambda dump: dump.stat().st_mtime_ns).read_bytes())
        function = document.function(document.headers[0])
        lines = nearest_lines(function, function.operations)
        for opcode, number in re.findall(r"(\w+) ?\[(\d+)\]", "\n".join(errors)):
            operation = function.operation_by_id.get(int(number))
            if operation and operation.opcode == opcode:
                return lines.get(operation.id)
    return None


def _innermost_line(stack: Path) -> SourceLine | None:
    """From what `faulthandler` wrote, which escapes letters that are not ASCII."""
    for file, line in _FRAME.findall(_read(stack)):
        if not _NOT_THE_USERS.search(file):
            return SourceLine(file.encode().decode("unicode_escape", errors="replace"), int(line))
    return None


def _read(file: Path) -> str:
    return file.read_text(errors="replace") if file.exists() else ""


def _at(line: Line | None) -> SourceLine | None:
    return line.source if line else None
