"""The lessons. The address says which lesson and step is shown, so each can be linked to."""

from functools import partial

import streamlit as st

from tilescope.language import _
from tilescope.lessons import folder
from tilescope.lessons.folder import Offered
from tilescope.lessons.reading import Lesson
from tilescope.ui import stepper
from tilescope.ui.explorer import welcome
from tilescope.ui.lesson import contents, progress, slide, uploaded
from tilescope.ui.state import page_switch, reader, session
from tilescope.ui.state.session import Source
from tilescope.ui.widgets import safe


def show() -> None:
    offered = folder.offered(uploaded.lessons().values())
    if st.session_state.pop(welcome.FIRST_LESSON_WANTED, False):
        _go(offered[0].name)
    name = session.view().lesson
    names = [file.name for file in offered]
    with st.container(key="lessons", gap="xsmall"):
        if name in names:
            _lesson(offered, names.index(name))
        else:
            if name:
                safe.notice("warning", _("There is no lesson {name}.").format(name=name[:80]))
            contents.show(offered, _go)


def _go(name: str = "", position: int = 0) -> None:
    session.change(lesson=name, lesson_step=position + 1 if name else None)


def _position(lesson: Lesson) -> int:
    asked = session.view().lesson_step
    if asked is not None and 1 <= asked <= len(lesson.slides):
        return asked - 1
    if asked is not None:
        safe.notice("warning", _("This lesson has no step {step}.").format(step=asked))
    return 0


def _lesson(offered: list[Offered], number: int) -> None:
    file, following = offered[number], offered[number + 1].name if number + 1 < len(offered) else ""
    lesson, translate = file.open(), file.translator()
    position = _position(lesson)
    attempt = progress.attempt(file.name, lesson, position)

    def go(wanted: int) -> None:
        _go(*((file.name, wanted) if wanted < len(lesson.slides) else (following,)))

    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="lesson_bar"):
        st.button(_("All lessons"), key="all_lessons", type="tertiary", on_click=_go)
        title = translate(lesson.title)
        st.html(f'<div class="ts-lesson"><i>{number + 1}</i><b>{safe.html_text(title)}</b></div>')
        if not reader.is_presenting():
            step_through = partial(_step_through, attempt, f"{title}: {attempt.slide.example.function.name}")
            st.button(_("See the graph"), key="step_through", type="tertiary", on_click=step_through)
        with st.container(width="content", key="lesson_stepper"):
            onward = _("Next lesson") if following else _("Finish")
            stepper.show(f"lesson:{file.name}", position, len(lesson.slides) - 1, go, onward=onward)
    contents.show_warnings(lesson)
    slide.show(attempt, f"{file.name}:{position}", translate)


def _step_through(attempt: progress.Attempt, title: str) -> None:
    example, state = attempt.slide.example, session.current()
    runs = {example.run.name: example.run}
    source = next((known for known in state.sources if known.title == title), None)
    if source is not None and source.open() != runs:  # The teacher has changed the lesson.
        state.close(source)
        state.show(state.sources[0])
        source = None
    if source is None:
        state.add(source := Source(title, lambda: runs))
    state.show(source)
    source.values.update(example.long_names(attempt.values))
    page_switch.open_page("Steps")
