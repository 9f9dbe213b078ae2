"""The app's frame: its look and its pages."""

import gc
from importlib.resources import files

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.ui import page_switch, reader, safe
from tilescope.ui.pages import diff, explorer, health, playground, rules, run
from tilescope.ui.settings import stay_offline

_ASSETS = files("tilescope.ui")


def main() -> None:
    stay_offline()
    if "lang" in st.query_params:
        st.session_state["lang"] = st.query_params["lang"]
    reader.apply_language()
    gc.set_threshold(200_000)  # As on the command line.
    icon = (_ASSETS / "icon.svg").read_text("utf-8")
    st.set_page_config("Tilescope", icon, layout="wide", initial_sidebar_state=270)
    st.logo((_ASSETS / "logo.svg").read_text("utf-8"), icon_image=icon)
    styles = "".join((_ASSETS / name).read_text("utf-8") for name in ("app.css", "run.css"))
    st.html(f"<style>{styles}</style>")
    pages = [
        st.Page(explorer.show, title="Graph", default=True),
        st.Page(run.show, title="Run", url_path="run"),
        st.Page(diff.show, title="Diff", url_path="diff"),
        st.Page(health.show, title="Health", url_path="health"),
        st.Page(playground.show, title="Playground", url_path="playground"),
        st.Page(rules.show, title="Rules", url_path="rules"),
    ]
    page = st.navigation(pages, position="top")
    page_switch.follow(pages)
    try:
        page.run()
    except InputError as error:
        safe.diagnostic(error.diagnostic)
