"""A finding's effect, in its card."""

import streamlit as st

from tilescope.checks.findings import Finding
from tilescope.diagnostics import InputError
from tilescope.explain.effects.measuring import effect_of
from tilescope.language import _
from tilescope.render.values.effect import effect_html
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.values import workbench
from tilescope.ui.widgets import safe


def show(chosen: Chosen, finding: Finding) -> None:
    key = chosen.run, finding.code, finding.place, finding.pass_name, *finding.witness.items()
    try:
        effect = workbench.once(workbench.memory().effects, key, lambda report: effect_of(chosen.run, finding, report))
    except InputError as error:
        safe.notice("warning", _("There are no numbers to show. {cause}").format(cause=error.diagnostic))
        return
    st.html(effect_html(effect, chosen.source.names))
