"""One CANN operator at a time: edit a case, and see its outputs."""

from dataclasses import dataclass
from importlib.resources import files
from typing import cast

import streamlit as st

from tilescope.cann import Answer, Case, RefusedError, infer_case
from tilescope.cann.answer import refusals_of
from tilescope.cann.as_graph import graph_text
from tilescope.cann.binding import find_operator
from tilescope.cann.case_file import read_case
from tilescope.cann.draft import Draft, draft_of, example_case
from tilescope.cann.tilings import TILINGS
from tilescope.diagnostics import InputError, Message, Place
from tilescope.language import _
from tilescope.render.operator import text as operator_text
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.rules.families import Refusal
from tilescope.ui.playground import results
from tilescope.ui.playground.form import MAX_FIELDS, Form
from tilescope.ui.state import session
from tilescope.ui.widgets import safe

_FIRST_OPERATOR = "ReduceSum"
_STYLE = (files("tilescope.ui.playground") / "playground.css").read_text("utf-8")


@dataclass
class _State:
    name: str
    start: Draft
    """What the fields were filled with."""
    typed: Draft
    generation: int = 0
    problem: str = ""
    line: str | None = None
    """The case that the view was last given. Any other case in the view came from the address."""

    def fill(self, name: str, draft: Draft) -> None:
        self.name, self.start, self.typed, self.problem = name, draft, draft, ""
        self.generation += 1

    def fill_example(self, name: str) -> None:
        operator = find_operator(name)
        with refusals_of(name):
            self.fill(operator.definition.name, draft_of(operator, example_case(operator)))

    def fill_line(self, line: str, source: Message) -> None:
        try:
            case = read_case(line, Place(within=source))
            operator = find_operator(case.op)
            with refusals_of(operator.definition.name):
                draft = draft_of(operator, case)
                if (most := max(map(len, draft.inputs.values()), default=0)) > MAX_FIELDS:
                    raise Refusal("a dynamic input", Message("at most {n} tensors on this page", n=MAX_FIELDS), most)
            self.fill(operator.definition.name, draft)
        except (InputError, RefusedError) as error:
            self.problem = _("The case in {source} was not opened. {cause}").format(source=source, cause=error)


def show() -> None:
    st.html(f"<style>{_STYLE}</style>")
    state = _current()
    operator = OPERATORS[state.name]
    left, right = st.columns([5, 6], gap="large")
    with left.container(key="fields"):
        _choose(state)
        state.typed = Form(operator.definition, state.start, f"case_{state.generation}").show()
    with right.container(gap="xsmall"):
        if state.problem:
            safe.notice("warning", state.problem)
            state.problem = ""
        safe.heading(state.name, operator_text.signature(operator.definition).removeprefix(state.name))
        safe.formulas([_(operator.formula)])
        try:
            with refusals_of(state.name):
                case = state.typed.case(operator.definition)
        except RefusedError as error:
            safe.notice("error", Message("{sentence}.", sentence=error))
            return
        state.line = case.line()
        session.change(case=state.line)
        _downloads(case, _answer(case))


def _current() -> _State:
    state = cast("_State", st.session_state.setdefault("playground", _State("", Draft(), Draft())))
    view = session.view()
    if view.operator or view.case != state.line:
        state.fill_example(_FIRST_OPERATOR)
        try:
            if view.operator:
                state.fill_example(view.operator)
            elif view.case:
                state.fill_line(view.case, Message("the URL"))
        except InputError as error:
            state.problem = str(error)
        state.line = view.case
        session.change(operator="")
    elif f"operator_{state.generation}" not in st.session_state:
        # Streamlit forgets the fields while another page is shown.
        state.fill(state.name, state.typed)
    return state


def _choose(state: _State) -> None:
    names, key = sorted(OPERATORS, key=str.casefold), f"operator_{state.generation}"
    label = _("Operator :gray[{n} to choose from; type to search]").format(n=len(names))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            label, names, names.index(state.name), key=key,
            on_change=lambda: state.fill_example(st.session_state[key]),
        )  # fmt: skip
        st.button(
            _("Reset"), on_click=state.fill_example, args=(state.name,), help=_("Go back to the operator's example")
        )
        with st.popover(_("Paste")):
            pasted = f"pasted_{state.generation}"
            st.text_input(
                _("A line of a case file"), key=pasted, width=420,
                on_change=lambda: state.fill_line(st.session_state[pasted], Message("the pasted line")),
            )  # fmt: skip


def _answer(case: Case) -> Answer | None:
    try:
        answer = infer_case(case)
        results.outputs(answer)
        if case.op in TILINGS:
            axes, tiling = st.tabs([_("Axes"), _("Tiling")])
            with axes:
                results.axes(answer)
            with tiling:
                results.tiling(case)
        else:
            results.axes(answer)
    except RefusedError as error:
        safe.notice("error", Message("{sentence}.", sentence=error))
        return None
    return answer


def _downloads(case: Case, answer: Answer | None) -> None:
    try:
        graph, why_not = (graph_text(case, answer.call), None) if answer else ("", _("The operator refuses this case."))
    except Refusal:
        graph, why_not = "", _("A graph cannot hold values that are names.")
    with st.container(horizontal=True):
        st.download_button(_("Download case line"), f"{case.line()}\n", f"{case.op}.jsonl", on_click="ignore")
        st.download_button(
            _("Download graph"), graph, f"{case.op}.json", help=why_not, on_click="ignore", disabled=not graph
        )
