"""Streamlit's own words are English and have no setting. A style sheet puts ours in the place of the common ones."""

import json

import streamlit as st

from tilescope import language
from tilescope.language import _

_DROPZONE = '[data-testid="stFileUploaderDropzone"]'
_HINT = '[data-testid="InputInstructions"]:not(:empty)'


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
        # "3 more" holds the pages that do not fit in the bar. It says "8 more" until the bar has been measured.
        '[data-testid="stTopNavSection"]': _("More pages"),
        _HINT: _("Press Enter to apply"),
        f'[data-testid="stTextArea"] {_HINT}': _("Press Ctrl+Enter to apply"),
    }
    return "".join(
        f"{holder} > * {{ display: none; }}"
        f"{holder}::after {{ content: {json.dumps(text, ensure_ascii=False)}; font-size: 0.875rem; }}"
        for holder, text in words.items()
    )
