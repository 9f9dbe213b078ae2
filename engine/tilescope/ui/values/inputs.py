"""The menu that uploads inputs and an expected result, and sets the seed, the padding and the tolerances."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from tilescope.diagnostics import InputError, listed, sentences
from tilescope.execute.probing.experiment import MAX_BYTES, Experiment
from tilescope.formats.io.npz import read_npz
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.table import TensorTable
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.state import bound
from tilescope.ui.values.workbench import Upload, Workbench, workbench_of
from tilescope.ui.widgets import numbers, safe, uploads

_LARGEST_SEED = 2**32 - 1


def menu(chosen: Chosen, table: TensorTable) -> None:
    workbench = workbench_of(chosen)
    with st.popover(_("Inputs")), st.container(key="values_menu", gap="xsmall", width=430):
        uploads.file(_("Inputs: an .npz file with an array for each parameter"), "values_inputs",
                     partial(_take_inputs, chosen, table))  # fmt: skip
        _uploaded(workbench, "inputs")
        uploads.file(_("Expected result: an .npz file with an array for each output"), "values_expected",
                     partial(_take_expected, chosen))  # fmt: skip
        _uploaded(workbench, "expected")
        if workbench.refusal:
            safe.diagnostic(workbench.refusal)
        _settings(chosen, workbench)


def _uploaded(workbench: Workbench, kind: str) -> None:
    def remove() -> None:
        setattr(workbench, kind, None)
        workbench.refusal = None

    if upload := getattr(workbench, kind):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            safe.fields({upload.name: listed(upload.arrays)})
            st.button(_("Remove"), key=f"values_remove_{kind}", on_click=remove)


def _take_inputs(chosen: Chosen, table: TensorTable, name: str, content: bytes) -> None:
    """A file that does not fit the kernel is refused, and the one before it stays."""
    workbench = workbench_of(chosen)
    try:
        upload = Upload(name, read_npz(content, name, MAX_BYTES))
        experiment = Experiment(chosen.graph, {}, upload.arrays, workbench.settings)
    except InputError as error:
        workbench.refusal = replace(error.diagnostic, place=error.diagnostic.place._replace(file=name))
        return
    workbench.inputs, workbench.refusal = upload, None
    chosen.source.values.update(experiment.differing(table.bound))


def _take_expected(chosen: Chosen, name: str, content: bytes) -> None:
    workbench = workbench_of(chosen)
    try:
        workbench.expected, workbench.refusal = Upload(name, read_npz(content, name, MAX_BYTES)), None
    except InputError as error:
        workbench.refusal = error.diagnostic


def _settings(chosen: Chosen, workbench: Workbench) -> None:
    def key(name: str) -> str:
        return chosen.name.whole_run.key("values", name)

    def setting(name: str) -> Callable[[Any], None]:
        return lambda value: setattr(workbench, "settings", workbench.settings._replace(**{name: value}))

    settings = workbench.settings
    with st.container(horizontal=True, wrap=False):
        numbers.whole(_("Seed"), settings.seed, range(_LARGEST_SEED + 1), key("seed"), setting("seed"))
        numbers.real(_("Padding holds"), settings.padding, key("padding"), setting("padding"))
    with st.container(horizontal=True, wrap=False):
        for name, title in (("rtol", _("Relative tolerance")), ("atol", _("Absolute tolerance"))):
            take = partial(setattr, workbench, name)
            numbers.real(title, getattr(workbench, name), key(name), take, empty=_("by dtype"), least=0)
    st.toggle(_("Compute in float64"), **bound.showing(settings.exact, key("exact"), setting("exact")))


def origin(chosen: Chosen, table: TensorTable, experiment: Experiment) -> None:
    """Says where the numbers come from, and offers the arrays' sizes where the sidebar has others."""
    upload, seed = workbench_of(chosen).inputs, experiment.settings.seed
    if not upload:
        fitted = wording.values_text(experiment.differing(table.bound), chosen.source.names)
        text = _("The inputs are random numbers, from seed {seed}.").format(seed=seed)
        safe.caption(sentences(text, fitted and _("To fit the kernel, {values}.").format(values=fitted)))
        return
    text = _("The inputs are from {file}.").format(file=upload.name)
    missing = _("It has no {names}, so random numbers are used.").format(names=listed(experiment.seeded))
    if experiment.ignored:
        text = sentences(text, _("The kernel does not use {names}.").format(names=listed(experiment.ignored)))
    if experiment.seeded:
        safe.notice("warning", sentences(text, missing))
    else:
        safe.caption(text)
    if differing := experiment.differing(table.bound):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            sizes = wording.values_text(differing, chosen.source.names)
            safe.notice("warning", _("The numbers are at {values}, as the arrays say.").format(values=sizes))
            st.button(_("Use these sizes"), key="values_sizes", on_click=chosen.source.values.update, args=(differing,))
