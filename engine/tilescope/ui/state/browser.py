"""What outlives a reload. A browser's tabs share it, and find it by a secret cookie that no address holds."""

import re
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from weakref import WeakValueDictionary

import streamlit as st

from tilescope.caching import Cache
from tilescope.ui.state.source import Source
from tilescope.ui.state.view import View

COOKIE = "tilescope"
MAX_REMEMBERED = 500
"""Browsers whose `lasting` values are kept after they have left."""
_FIRST_OWN_NUMBER = 1000
"""The samples have the numbers below it."""


@dataclass(eq=False)
class Browser:
    token: str
    lasting: Cache
    """For small things that hold no graph, such as a student's answers. They stay after the last tab has gone."""
    kept: Cache = field(default_factory=Cache)
    """For anything else that belongs to no source. Whoever keeps something here must bound it."""
    sources: dict[int, Source] = field(default_factory=dict)
    """Uploads, edits and opened paths, by number."""
    numbers: Iterator[int] = field(default_factory=lambda: count(_FIRST_OWN_NUMBER))
    last_view: View = field(default_factory=View)
    """A new tab takes from it what its own page's address does not hold."""


_present: WeakValueDictionary[str, Browser] = WeakValueDictionary()
"""Only tabs hold a browser. Streamlit keeps a closed tab for two minutes, which is ample for a reload."""
_lasting = Cache(MAX_REMEMBERED)
_lock = threading.Lock()


def of_this_tab() -> Browser:
    token = str(st.context.cookies.get(COOKIE, ""))
    if not re.fullmatch(r"[0-9a-f]{64}", token):
        token = secrets.token_hex(32)
    with _lock:
        return _present.setdefault(token, Browser(token, _lasting.get(token, Cache)))
