"""The catalogues for text that is data: the lessons and the glossary."""

from functools import cache
from gettext import NullTranslations
from pathlib import Path

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.streams import read_file, reading
from tilescope.formats.io.text import as_text
from tilescope.language import ENGLISH, compile_catalogue
from tilescope.lessons.schema import MAX_BYTES

BUILT_IN = Path(__file__).parent / "course"


@cache
def built_in(language: str) -> NullTranslations:
    return NullTranslations() if language == ENGLISH else _read(BUILT_IN / f"{language}.po")


def for_folder(folder: Path, language: str) -> NullTranslations:
    """The folder's own catalogue and then ours, so that a copied lesson keeps what was not changed."""
    path = folder / f"{language}.po"
    if folder == BUILT_IN or not path.is_file():
        return built_in(language)
    catalogue = _read(path)
    catalogue.add_fallback(built_in(language))
    return catalogue


def _read(path: Path) -> NullTranslations:
    from babel.messages.pofile import PoFileError

    try:
        with reading(path.name):
            return compile_catalogue(as_text(read_file(path, MAX_BYTES)))
    except (ValueError, PoFileError) as error:
        raise InputError(Place(path.name), Message("the catalogue cannot be read: {cause}", cause=error)) from None
