"""Text that goes to a widget must be marked, also on paths that no browser test takes."""

import ast
import re
from pathlib import Path

import tilescope.ui

SHOWN_KEYWORDS = {"help", "placeholder", "label", "title", "text"}
NOT_TEXT = {"html", "set_page_config", "code", "image", "get", "pop", "setdefault", "get_all", "component", "form"}
WORDS = re.compile(r"^[A-Z][a-z]+$|[A-Za-z]{2} [a-z]{2}")


def literals(node):
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr() | ast.IfExp() | ast.BinOp() | ast.BoolOp() | ast.List() | ast.Tuple():
            for child in ast.iter_child_nodes(node):
                yield from literals(child)


def unmarked(source):
    for call in ast.walk(ast.parse(source)):
        match call:
            case ast.Call(ast.Attribute(ast.Name("st" | "safe"), name)) if name not in NOT_TEXT:
                shown = call.args[:2] + [pair.value for pair in call.keywords if pair.arg in SHOWN_KEYWORDS]
                yield from (text for node in shown for text in literals(node) if WORDS.search(text))


def test_unmarked_text_is_noticed():
    source = 'st.button("Undo", help=f"Go back {n}", key="a key"); safe.notice("note", _("All is well"))'
    assert list(unmarked(source)) == ["Undo", "Go back "]


def test_the_app_hands_no_plain_english_to_a_widget():
    paths = Path(tilescope.ui.__file__).parent.rglob("*.py")
    assert not [(path.name, text) for path in paths for text in unmarked(path.read_text("utf-8"))]
