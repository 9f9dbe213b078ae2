"""The sidebar's inputs for sizes, values and loop indices, and the assumptions that limit them."""

from functools import partial

import streamlit as st

from tilescope import language
from tilescope.diagnostics import InputError, Place
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.table import TensorTable
from tilescope.shapes.bindings import Role, Variable, check_short_name
from tilescope.shapes.defaults import settle_indices
from tilescope.ui.explorer.added_lines import first_sizes
from tilescope.ui.explorer.choice import Chosen, choose_version
from tilescope.ui.state import bound, session
from tilescope.ui.state.lookup import LARGEST
from tilescope.ui.widgets import numbers, safe

_SHOWN = 8
_LISTED = 20


def choose_sizes(chosen: Chosen) -> TensorTable:
    inspection, source = chosen.inspection, chosen.source
    values = first_sizes(chosen)
    held, choices = settle_indices(inspection.iterations, values, source.values)
    values |= held
    key = ("table", inspection, language.current(), *values.items(), *source.names.items())
    table = session.current().views.get(
        key, lambda: TensorTable(inspection, values, dict(source.names), hold_indices=False)
    )
    with st.sidebar:
        for variable in inspection.variables[:_SHOWN]:
            _input(chosen, variable, values[variable.name], choices.get(variable.name))
        if len(inspection.variables) > _SHOWN:
            with st.expander(_("{count} more").format(count=len(inspection.variables) - _SHOWN)):
                for variable in inspection.variables[_SHOWN:]:
                    _input(chosen, variable, values[variable.name], choices.get(variable.name))
        if not table.runs and inspection.is_model:
            safe.notice("warning", _("At these values the graph does not run: they break what it assumes."))
        elif not table.runs:
            safe.notice(
                "warning", _("At these values the graph does not run: its loop is empty or its branch not taken.")
            )
        _preconditions(table)
        _assumptions(chosen, table)
        with st.expander(_("Short names and version")):
            for variable in [v for v in inspection.variables if v.role is not Role.INDEX][:_SHOWN]:
                _short_name(chosen, variable)
            choose_version(chosen)
    return table


def _input(chosen: Chosen, variable: Variable, value: int, allowed: range | None) -> None:
    source, key = chosen.source, chosen.name.key("value", variable.name, allowed)
    short = source.names.get(variable.name)
    label = f"{safe.code(f'{short} = {variable.name}' if short else variable.name)} :gray[{_(variable.role)}]"

    take = partial(source.values.__setitem__, variable.name)
    if allowed is None:
        numbers.whole(label, value, range(-LARGEST if variable.may_be_negative else 0, LARGEST + 1), key, take)
    elif allowed[1:]:
        low, high = sorted((allowed[0], allowed[-1]))
        st.slider(label, low, high, step=abs(allowed.step), **bound.showing(value, key, take))
    else:
        st.session_state[key] = str(value)
        st.text_input(label, key=key, disabled=True, help=_("At these sizes it has no other value."))


def _preconditions(table: TensorTable) -> None:
    if preconditions := table.inspection.preconditions:
        safe.caption(_("Preconditions. It runs only at:"))
    for found in preconditions[:_LISTED]:
        text = wording.precondition_text(found, table.printer)
        if table.runs and table.evaluate.attempt(found.claim) == 0:
            safe.notice("error", _("Not met: {condition}").format(condition=text))
        else:
            safe.formulas([text])
    if len(preconditions) > _LISTED:
        safe.caption(_("and {count:,} more").format(count=len(preconditions) - _LISTED))


def _assumptions(chosen: Chosen, table: TensorTable) -> None:
    inspection = chosen.inspection
    if lines := wording.assumptions(inspection, table.printer, table.names):
        safe.caption(_("Assumed of the sizes:") if inspection.is_model else _("Assumed, from loops and branches:"))
        safe.formulas(lines)
    if not inspection.variables:
        safe.caption(_("There is no size to set."))
    elif not inspection.result.scope.has_ranges and any(v.role is Role.INDEX for v in inspection.variables):
        safe.caption(_("Loop ranges are unknown, so an index can pass its loop's end. A whole run has them."))
    else:
        safe.caption(_("Sizes are taken not to be negative."))


def _short_name(chosen: Chosen, variable: Variable) -> None:
    names, key = chosen.source.names, chosen.name.key("name", variable.name)

    def problem() -> InputError | None:
        taken = [v.name for v in chosen.inspection.variables] + [n for k, n in names.items() if k != variable.name]
        try:
            check_short_name(st.session_state[key].strip(), taken, Place())
        except InputError as error:
            return error
        return None

    def remember() -> None:
        names.pop(variable.name, None)
        if problem() is None:
            names[variable.name] = st.session_state[key].strip()

    # Back can change the name. Text that was refused stays, beside the reason.
    if variable.name in names or key not in st.session_state or problem() is None:
        st.session_state[key] = names.get(variable.name, "")
    label = _("Name for {size}").format(size=safe.code(variable.name))
    if st.text_input(label, key=key, on_change=remember) and (error := problem()):
        safe.diagnostic(error.diagnostic)
