"""Streamlit's own words are English and have no setting. A style sheet puts ours in the place of the common ones."""

import json

import streamlit as st

from tilescope import language
from tilescope.language import _

_DROPZONE = '[data-testid="stFileUploaderDropzone"]'
_HINT = '[data-testid="InputInstructions"]:not(:empty)'
_MORE_PAGES = '[data-testid="stTopNavSection"]'
"""The button "3 more", for the pages that do not fit in the bar. It holds all of them until the bar is measured."""


def translate() -> None:
    """The page's language is set too: it chooses the forms of Chinese characters, and a screen reader's voice."""
    tag = language.current().replace("_", "-")
    script = f"<script>document.documentElement.lang = {json.dumps(tag)}</script>"
    with st.container(key="streamlit_words"):
        style = "" if language.current() == language.ENGLISH else _style()
        hidden = ":has(> .st-key-streamlit_words) { display: none; }"
        st.html(f"<div hidden></div><style>{hidden}{style}</style>{script}", unsafe_allow_javascript=True)


def _style() -> str:
    limit = _("At most {size:,} MB").format(size=st.get_option("server.maxUploadSize"))
    words = {
        f'{_DROPZONE} button [data-testid="stMarkdownContainer"]': _("Upload"),
        '[data-testid="stFileUploaderDropzoneInstructions"]': limit,
        _MORE_PAGES: _("More pages"),
        _HINT: _("Press Enter to apply"),
        f'[data-testid="stTextArea"] {_HINT}': _("Press Ctrl+Enter to apply"),
    }
    replaced = "".join(
        f"{holder} > * {{ display: none; }}"
        f"{holder}::after {{ content: {json.dumps(text, ensure_ascii=False)}; font-size: 0.875rem; }}"
        for holder, text in words.items()
    )
    return f"{replaced}{_MORE_PAGES}::after {{ white-space: nowrap; }}"
