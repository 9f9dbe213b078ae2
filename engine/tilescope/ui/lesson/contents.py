"""The list of lessons, and the glossary."""

from collections.abc import Callable, Sequence

import streamlit as st

from tilescope import language
from tilescope.diagnostics import InputError
from tilescope.language import _
from tilescope.lessons import glossary
from tilescope.lessons.folder import Offered
from tilescope.lessons.reading import Lesson
from tilescope.ui.lesson import progress, uploaded
from tilescope.ui.widgets import safe

_WARNINGS = 3


def show(offered: Sequence[Offered], start: Callable[[str], None]) -> None:
    about = _("Each takes a few minutes, and builds on those before it. You need to know nothing about compilers.")
    st.html(f'<div class="ts-prose"><h2>{safe.html_text(_("Lessons"))}</h2><p>{safe.html_text(about)}</p></div>')
    for number, file in enumerate(offered, 1):
        try:
            _row(number, file, start)
        except InputError as error:
            safe.diagnostic(error.diagnostic)
    with st.expander(_("Glossary"), key="glossary"):
        rows = [
            f"<dt>{safe.html_text(glossary.title(term))}</dt><dd>{safe.html_text(glossary.meaning(term))}</dd>"
            for term in glossary.english_terms()
        ]
        st.html(f'<dl class="ts-glossary">{"".join(rows)}</dl>')
    uploaded.show_box()
    if language.current() != language.ENGLISH:
        safe.caption(_("The translation is model-made."))


def _row(number: int, file: Offered, start: Callable[[str], None]) -> None:
    lesson, translate = file.open(), file.translator()
    solved, asked = progress.score(file.name, lesson)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"lesson_row_{number}"):
        title, summary = (safe.html_text(text and translate(text)) for text in (lesson.title, lesson.summary))
        st.html(f'<div class="ts-lesson"><i>{number}</i><b>{title}</b> <span>{summary}</span></div>')
        if solved:
            tally = _("✓ {solved} of {asked}").format(solved=solved, asked=asked)
            st.html(f'<span class="ts-score">{safe.html_text(tally)}</span>', width="content")
        st.button(_("Start"), key=f"start_{number}", on_click=start, args=(file.name,))
        st.download_button(
            _("File"), lesson.text, file.path.name, "application/toml", key=f"file_{number}", on_click="ignore",
            type="tertiary", help=_("For teachers: this lesson's file, to change and serve with --lessons"),
        )  # fmt: skip
    show_warnings(lesson)


def show_warnings(lesson: Lesson) -> None:
    for warning in lesson.warnings[:_WARNINGS]:
        safe.diagnostic(warning)
