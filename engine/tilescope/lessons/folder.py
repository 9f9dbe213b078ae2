"""The lessons that a server offers: a teacher's, and then ours."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tilescope import language
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.streams import read_file, reading
from tilescope.lessons import translation
from tilescope.lessons.reading import Lesson, read_lesson
from tilescope.lessons.schema import MAX_BYTES

_NUMBER = re.compile(r"^(\d+)[-_ .]+(?=.)")
_teachers: Path | None = None


class LessonFile(NamedTuple):
    name: str
    """As in its URL: the file's name, without its number."""
    path: Path

    def open(self) -> Lesson:
        """Raises InputError. A file that was saved since is read again."""
        with reading(self.path.name):
            return _read(read_file(self.path, MAX_BYTES), self.path, _stamp(self.path.parent))

    def translator(self) -> Callable[[str], str]:
        return translation.for_folder(self.path.parent, language.current()).gettext


@lru_cache(maxsize=64)
def _read(data: bytes, path: Path, stamp: object) -> Lesson:
    return read_lesson(data, path.name, path.parent)


def _stamp(folder: Path) -> tuple[int, ...]:
    """Changes when a graph file beside a lesson does."""
    return tuple(path.stat().st_mtime_ns for path in sorted(folder.iterdir()) if path.is_file())


class UploadedLesson(NamedTuple):
    """A lesson that one browser has sent."""

    name: str
    path: Path
    """Only its file's name."""
    lesson: Lesson
    catalogue: bytes

    def open(self) -> Lesson:
        return self.lesson

    def translator(self) -> Callable[[str], str]:
        if language.current() == language.ENGLISH:
            return str
        return translation.in_front_of_ours(self.catalogue, language.current()).gettext


Offered: TypeAlias = LessonFile | UploadedLesson


def read_upload(files: Mapping[str, bytes]) -> list[UploadedLesson]:
    """The lessons among the files. The others are their graphs and their catalogue. Raises InputError."""
    catalogue = next((data for name, data in files.items() if name.lower().endswith(".po")), b"")
    for reader in set(language.LANGUAGES) - {language.ENGLISH}:
        translation.in_front_of_ours(catalogue, reader)
    if not (found := _in_order(map(Path, files))):
        raise InputError(Place(", ".join(files)), Message("it holds no lesson: a lesson's file name ends in .toml"))
    lessons = [read_lesson(files[str(file.path)], file.path.name, files) for file in found]
    return [UploadedLesson(*file, lesson, catalogue) for file, lesson in zip(found, lessons, strict=True)]


def lessons_in(folder: Path) -> list[LessonFile]:
    return _in_order(folder.iterdir())


def _in_order(files: Iterable[Path]) -> list[LessonFile]:
    def order(path: Path) -> tuple[int, str]:
        return int(found[1]) if (found := _NUMBER.match(path.stem)) else 10**9, path.name

    paths = [path for path in files if path.suffix.lower() == ".toml" and not path.name.startswith(".")]
    return [LessonFile(_NUMBER.sub("", path.stem), path) for path in sorted(paths, key=order)]


def serve_from(folder: Path | None) -> None:
    """Raises InputError for the first mistake in the folder."""
    global _teachers
    if folder is not None:
        if not folder.is_dir():
            raise InputError(Place(str(folder)), Message("there is no such folder"))
        if not (found := lessons_in(folder)):
            raise InputError(Place(str(folder)), Message("it holds no lesson: a lesson's file name ends in .toml"))
        for lesson in found:
            lesson.open()
            if (first := next(other for other in found if other.name == lesson.name)) != lesson:
                raise InputError(Place(lesson.path.name), Message("{other} has the same URL", other=first.path.name))
        for reader in language.LANGUAGES:
            translation.for_folder(folder, reader)
    _teachers = folder and folder.resolve()


def offered(uploaded: Iterable[UploadedLesson] = ()) -> list[Offered]:
    """A teacher's lesson with the name of one of ours takes its place in the course. Other lessons come first."""
    served = lessons_in(_teachers) if _teachers and _teachers.is_dir() else []
    theirs: dict[str, Offered] = {file.name: file for file in served} | {file.name: file for file in uploaded}
    course = [theirs.pop(ours.name, ours) for ours in lessons_in(translation.BUILT_IN)]
    return [*theirs.values(), *course]
