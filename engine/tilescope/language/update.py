"""`make messages`: brings every catalogue in line with the source, and says what is left to translate."""

import ast
import json
import re
import sys
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po

from tilescope.language import ENGLISH, LANGUAGES
from tilescope.language.extraction import Extraction, Template

_PACKAGE = Path(__file__).parents[1]
_SAMPLES = "sample_graphs/index.json"
_ALWAYS_ENGLISH = ("cli", "language")

WORDS = re.compile(r"[a-z]{2} [a-z]{2}|\b(if|of|with|for|as|and|or|the|where)\b")
CATALOGUES = [_PACKAGE / "language" / f"{language}.po" for language in LANGUAGES if language != ENGLISH]


def extract() -> Extraction:
    """From a checkout's source, its rules' formulas and its index of samples."""
    names = [path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("*.py")]
    shown = [name for name in names if name.parts[0] not in _ALWAYS_ENGLISH]
    sources = {name.as_posix(): (_PACKAGE / name).read_text("utf-8") for name in shown}
    extraction = Extraction(sources)
    for name, source in sources.items():
        if name.startswith("rules/"):
            extraction.files |= {Template(formula): {name} for formula in _worded_formulas(source)}
    for sample in json.loads((_PACKAGE.parents[1] / _SAMPLES).read_bytes()):
        extraction.files |= {Template(sample[field]): {_SAMPLES} for field in ("title", "teaches")}
    return extraction


def _worded_formulas(source: str) -> Iterator[str]:
    """A rule's formula is the first paragraph of its docstring. One that is notation alone needs no translation."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and node.decorator_list:
            formula = " ".join((ast.get_docstring(node) or "").partition("\n\n")[0].split())
            if WORDS.search(formula) and not formula.endswith("."):
                yield formula


def read(path: Path) -> Catalog:
    return read_po(BytesIO(path.read_bytes()), abort_invalid=True)


def updated(old: Catalog, extraction: Extraction) -> Catalog:
    """Its translations of the messages that the source still has, and an empty one for each that is new."""
    new = Catalog(old.locale)
    for (text, plural, context), files in extraction.files.items():
        message = new.add((text, plural) if plural else text, locations=[(file, 0) for file in files], context=context)
        if known := old.get(text, context):
            message.string, message.user_comments = known.string, known.user_comments
            message.flags |= known.flags & {"fuzzy"}
    return new


def write(path: Path, catalogue: Catalog) -> None:
    """The file keeps its header, since Babel's holds dates. With no line numbers, only new text changes it."""
    header, body = path.read_bytes().partition(b"\n\n")[0].rstrip(), BytesIO()
    for message in catalogue:
        message.locations = sorted(set(message.locations))[:1]
        message.flags.discard("python-format")  # Babel takes "100% of" for a field.
    write_po(body, catalogue, width=0, omit_header=True, sort_output=True, include_lineno=False)
    path.write_bytes(header + b"\n\n" + body.getvalue().rstrip() + b"\n")


def untranslated(catalogue: Catalog) -> list[str]:
    return [
        str(message.id)
        for message in catalogue
        if message.id and (message.fuzzy or not all(forms(message.string or "")))
    ]


def forms(text: str | tuple[str, ...] | list[str]) -> list[str]:
    return [text] if isinstance(text, str) else list(text)


def main() -> int:
    extraction = extract()
    for place in sorted(extraction.unseen):
        print(f"{place}: a template must be a literal. Give its values as fields.", file=sys.stderr)
    for path in CATALOGUES:
        write(path, catalogue := updated(read(path), extraction))
        print(f"{path.name}: {len(catalogue)} messages, {len(untranslated(catalogue))} to translate")
    return int(bool(extraction.unseen))


if __name__ == "__main__":
    sys.exit(main())
