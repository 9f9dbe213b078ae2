"""The catalogues for text that is data: the lessons and the glossary."""

from functools import cache
from gettext import NullTranslations
from pathlib import Path

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits
from tilescope.formats.io.streams import read_file, reading
from tilescope.formats.io.text import as_text
from tilescope.language import ENGLISH, compile_catalogue
from tilescope.lessons.schema import MAX_BYTES

BUILT_IN = Path(__file__).parent / "course"


@cache
def built_in(language: str) -> NullTranslations:
    return NullTranslations() if language == ENGLISH else _compiled(_bytes(BUILT_IN / f"{language}.po"), language)


def for_folder(folder: Path, language: str) -> NullTranslations:
    """The folder's own catalogue and then ours, so that a copied lesson keeps what was not changed."""
    path = folder / f"{language}.po"
    if folder == BUILT_IN or not path.is_file():
        return built_in(language)
    return in_front_of_ours(_bytes(path), language)


def in_front_of_ours(data: bytes, language: str) -> NullTranslations:
    catalogue = _compiled(data, language)
    catalogue.add_fallback(built_in(language))
    return catalogue


def _bytes(path: Path) -> bytes:
    with reading(path.name):
        return read_file(path, MAX_BYTES)


def _compiled(data: bytes, language: str) -> NullTranslations:
    from babel.messages.pofile import PoFileError

    name = f"{language}.po"
    try:
        with reading(name):
            limits.check_size(len(data), MAX_BYTES)
            return compile_catalogue(as_text(data))
    except (ValueError, PoFileError) as error:
        raise InputError(Place(name), Message("the catalogue cannot be read: {cause}", cause=error)) from None
