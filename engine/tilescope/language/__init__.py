"""The reader's language, and the gettext catalogue that puts our text into it.

Two browsers on one server can each have their own: the app says whose turn it is, and `speaking` overrides that.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO, StringIO

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "zh_CN": "简体中文"}

_current = ContextVar("language", default="")
_ask: Callable[[], str] | None = None


def current() -> str:
    return _current.get() or (_ask() if _ask else ENGLISH)


def ask_with(ask: Callable[[], str]) -> None:
    global _ask
    _ask = ask


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def _(text: str) -> str:
    """`text` must be a literal, or have been marked by `N_`. Fill in its fields afterwards."""
    return text and _catalogue(current()).gettext(text)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalogue(current()).ngettext(singular, plural, count)


def pgettext(context: str, text: str) -> str:
    """For a word with several meanings."""
    return _catalogue(current()).pgettext(context, text)


def N_(text: str) -> str:
    """Marks text that is kept in English, and given to `_` when it is shown."""
    return text


def compile_catalogue(po_text: str) -> GNUTranslations:
    """Compiled when it is read, so that no binary file can fall behind its source."""
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    mofile.write_mo(compiled, pofile.read_po(StringIO(po_text), abort_invalid=True))
    return GNUTranslations(BytesIO(compiled.getvalue()))


@cache
def _catalogue(language: str) -> NullTranslations:
    if language == ENGLISH:
        return NullTranslations()
    from importlib.resources import files

    return compile_catalogue((files(__name__) / f"{language}.po").read_text("utf-8"))
