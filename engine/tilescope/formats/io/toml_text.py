"""TOML as it is typed on a Chinese keyboard."""

import re

from tilescope.symbolic.parsing import half_width

_KEPT = "|".join(
    [
        r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}',
        r"'''(?:[^']++|'(?!''))*+'{0,5}",
        r'"(?:[^"\\\n]++|\\.)*+"?',
        r"'[^'\n]*+'?",
        r"#[^\n]*",
    ]
)
"""The four kinds of string, and a comment."""
_TOKEN = re.compile(rf'(?P<kept>{_KEPT})|[“”](?P<curly>[^"“”\n]*+)[“”"]|[\w-]++|[^\x00-\x7f]', re.DOTALL)


def with_plain_punctuation(text: str) -> str:
    """Outside strings and comments, punctuation becomes ASCII and a bare name such as 行数 gets its quotes."""

    def plain(found: re.Match[str]) -> str:
        if found["kept"]:
            return found[0]
        if found["curly"] is not None:
            return f'"{found["curly"]}"'
        word = half_width(found[0])
        return word if word.isascii() else f'"{word}"'

    return text if text.isascii() else _TOKEN.sub(plain, text)
