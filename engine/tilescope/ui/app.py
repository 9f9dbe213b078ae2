"""The app's frame: its look and its pages."""

import gc
from importlib.resources import files

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.ui import safe
from tilescope.ui.pages import explorer, health, playground, rules
from tilescope.ui.settings import stay_offline

_ASSETS = files("tilescope.ui")


def main() -> None:
    stay_offline()
    gc.set_threshold(200_000)  # As on the command line.
    icon = (_ASSETS / "icon.svg").read_text("utf-8")
    st.set_page_config("Tilescope", icon, layout="wide", initial_sidebar_state=270)
    st.logo((_ASSETS / "logo.svg").read_text("utf-8"), icon_image=icon)
    st.html(f"<style>{(_ASSETS / 'app.css').read_text('utf-8')}</style>")
    pages = [
        st.Page(explorer.show, title="Graph", default=True),
        st.Page(health.show, title="Health", url_path="health"),
        st.Page(playground.show, title="Playground", url_path="playground"),
        st.Page(rules.show, title="Rules", url_path="rules"),
    ]
    try:
        st.navigation(pages, position="top").run()
    except InputError as error:
        safe.diagnostic(error.diagnostic)
