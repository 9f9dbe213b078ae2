"""One step of a lesson: its text and question, beside its picture and sliders."""

import re
from collections.abc import Callable

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.language import _
from tilescope.lessons import pictures, prose
from tilescope.lessons.answers import Exercise, Mark
from tilescope.symbolic import ExpressionError
from tilescope.ui.lesson import sliders
from tilescope.ui.lesson.progress import Attempt
from tilescope.ui.widgets import safe

_TONES = {Mark.RIGHT: "right", Mark.WRONG: "error", Mark.UNREAD: "warning", Mark.SHOWN: "note"}


def show(attempt: Attempt, key: str, translate: Callable[[str], str]) -> None:
    slide = attempt.slide
    step, example = slide.step, slide.example
    values = attempt.values = example.settled(attempt.values)

    def text(source: str) -> str:
        try:
            return prose.as_html(source, translate, example, values)
        except (InputError, ExpressionError) as error:
            return f'<div class="ts-notice ts-warning">{safe.html_text(error)}</div>'

    left, right = st.columns([9, 11], gap="medium")
    with left.container(key="lesson_text", gap="xsmall"):
        code = f"<pre>{safe.html_text(step.code.strip())}</pre>" if step.code else ""
        st.html(f'<div class="ts-prose"><h2>{safe.html_text(translate(step.title))}</h2>{text(step.text)}{code}</div>')
        if slide.exercise:
            _question(attempt, slide.exercise, key, text)
    with right.container(key="lesson_picture", gap="xsmall"):
        sliders.show(attempt, key, translate)  # Above the picture, whose height can change under a drag.
        try:
            if not example.runs_at(values):
                safe.notice("warning", _("At these sizes the graph does not run."))
            else:
                st.html(pictures.draw(step, example, values, translate, attempt.cover))
        except (InputError, ExpressionError) as error:
            safe.notice("warning", error)


def _question(attempt: Attempt, exercise: Exercise, key: str, text: Callable[[str], str]) -> None:
    answer_key = f"answer:{key}:typed"

    def check() -> None:
        attempt.check(st.session_state[answer_key] or "")

    if (before := attempt.answer.text) and (not exercise.choices or before in exercise.choices):
        st.session_state.setdefault(answer_key, before)  # After a reload.

    with st.form(f"question:{key}", border=False):
        st.html(f'<div class="ts-prose ts-ask">{text(exercise.question.ask)}</div>')
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="lesson_answer"):
            if exercise.choices:
                st.segmented_control(
                    _("Your answer"), exercise.choices, format_func=_ if exercise.has_words else safe.code,
                    key=answer_key, label_visibility="collapsed", persist_state="session",
                )  # fmt: skip
            else:
                st.text_input(
                    _("Your answer"), key=answer_key, placeholder=_("Your answer"), label_visibility="collapsed",
                    max_chars=200, autocomplete="off", persist_state="session",
                )  # fmt: skip
            st.form_submit_button(_("Check"), type="primary", on_click=check, key="check")
            st.form_submit_button(
                _("Reveal"), type="tertiary", on_click=lambda: attempt.record(exercise.reveal()), key="reveal"
            )
    if verdict := attempt.verdict:
        why = text(exercise.question.explain) if verdict.mark in (Mark.RIGHT, Mark.SHOWN) else ""
        unbroken = re.sub(" ([×=]) ", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", str(verdict.message))
        said = f"<p><b>{safe.html_text(unbroken)}</b></p>"
        st.html(f'<div class="ts-prose ts-verdict ts-{_TONES[verdict.mark]}" role="status">{said}{why}</div>')
