"""`tilescope check --explain`, and the codes that options name."""

import textwrap
from collections.abc import Sequence
from difflib import get_close_matches

from tilescope.checks.findings import Code
from tilescope.diagnostics import InputError, Message, Place

_WIDTH = 100


def codes_named(texts: Sequence[str], option: str) -> set[Code]:
    names = [name.strip().lower().replace("_", "-") for text in texts for name in text.split(",") if name.strip()]
    for name in names:
        if name not in list(Code):
            hint = Message("The codes are: {codes}", codes=", ".join(sorted(Code)))
            if close := get_close_matches(name, list(Code), 1):
                hint = Message("Did you mean {code}? {rest}", code=close[0], rest=hint)
            raise InputError(Place(within=option), Message("there is no code {name}", name=name), hint)
    return set(map(Code, names))


def explanation(code: Code) -> str:
    check = code.check
    return "\n\n".join(
        [
            f"{check.severity}[{code}]",
            textwrap.fill(str(check.explanation), _WIDTH),
            "This example has the finding with its - lines. With its + lines, it does not.",
            check.example.rstrip(),
        ]
    )
