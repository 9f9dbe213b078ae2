"""Reads the text of a field for a number. It needs no Streamlit, and refuses by InputError."""

import re
import unicodedata

from tilescope.diagnostics import InputError, Message, Place
from tilescope.symbolic.parsing import half_width

_QUOTED = 40
_MOST_DIGITS = 30


def read_whole(text: str, allowed: range) -> int:
    plain = _plain(text)
    if not re.fullmatch(r"[-+]?[0-9]+", plain):
        raise InputError(Place(), Message("“{text}” is not a whole number", text=text.strip()[:_QUOTED]))
    sign, digits = -1 if plain[0] == "-" else 1, plain.lstrip("+-0") or "0"
    number = sign * int(digits[:_MOST_DIGITS])
    if number < allowed[0]:
        raise _too_small(plain, allowed[0])
    if number > allowed[-1]:
        cause = Message("{text} is too large: the most is {most:,}", text=plain[:_QUOTED], most=allowed[-1])
        raise InputError(Place(), cause)
    return number


def read_real(text: str, least: float | None = None) -> float:
    """Without a least value, `inf` and `nan` are numbers too."""
    plain = _plain(text)
    try:
        number = float(plain)
    except ValueError:
        number = None
    if number is None or (least is not None and not number < float("inf")):
        cause = Message("“{text}” is not a number, such as 0.5 or 1e-3", text=text.strip()[:_QUOTED])
        raise InputError(Place(), cause)
    if least is not None and number < least:
        raise _too_small(plain, least)
    return number


def _plain(text: str) -> str:
    """A Chinese keyboard gives full-width signs, and pasted text can hold a minus sign or invisible marks."""
    plain = half_width(text).replace("\N{MINUS SIGN}", "-").strip()
    if not (plain := "".join(char for char in plain if unicodedata.category(char) != "Cf")):
        raise InputError(Place(), Message("this field needs a number"))
    return plain


def _too_small(text: str, least: float) -> InputError:
    return InputError(Place(), Message("{text} is too small: the least is {least:,}", text=text[:_QUOTED], least=least))
