"""One page of the app, without its frame."""

from dataclasses import replace

from streamlit.testing.v1 import AppTest


def _script():
    from importlib import import_module

    import streamlit as st

    from tilescope.ui.state import address, session
    from tilescope.ui.state.view import Page

    state = session.current()
    arriving = st.session_state.pop("arriving", None)
    if arriving:
        state.keep(arriving)
        st.query_params["upload" if arriving.upload else "path"] = arriving.upload or arriving.path
    address.read(Page(st.session_state.page))
    import_module(f"tilescope.ui.pages.{st.session_state.page}").show()
    address.write()


def page_on(source, page="explorer", **query):
    """The page, opened at an address that names the source."""
    app = AppTest.from_function(_script, default_timeout=120)
    app.session_state["arriving"], app.session_state["page"] = source, page
    app.query_params.update(query)
    assert not app.run().exception
    return app


def change(app, **fields):
    """Set fields of the view, as a widget would, and run the page."""
    state = app.session_state["session"]
    state.view = replace(state.view, **fields)
    assert not app.run().exception
