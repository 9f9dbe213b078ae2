"""Every use of a part of Streamlit that is not public.

A new Streamlit can rename or remove any of these parts. The function that used the part then logs one line, which says
what is lost, and the app keeps working. So each function imports what it needs by itself.
"""

import logging
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeAlias, TypeVar

import streamlit as st

if TYPE_CHECKING:
    from streamlit.delta_generator import DeltaGenerator

Container: TypeAlias = "DeltaGenerator"
"""What `st.container` returns. It has no public name."""

P = ParamSpec("P")
T = TypeVar("T")

_log = logging.getLogger(__name__)
_reported: set[str] = set()


def _degrades(loss: str) -> Callable[[Callable[P, T]], Callable[P, T | None]]:
    """The function returns None if it fails. Its first failure is logged."""

    def guard(use: Callable[P, T]) -> Callable[P, T | None]:
        @wraps(use)
        def guarded(*arguments: P.args, **options: P.kwargs) -> T | None:
            try:
                return use(*arguments, **options)
            except Exception as error:
                if loss not in _reported:
                    _reported.add(loss)
                    _log.warning("Streamlit %s is not as Tilescope expects, so %s (%r).", st.__version__, loss, error)
                return None

        return guarded

    return guard


@_degrades("it may ask a public service for this machine's address")
def stay_offline() -> None:
    """Streamlit asks for that address when it meets a foreign origin."""
    from streamlit import net_util

    _replace(net_util, "get_external_ip", lambda: None)
    _replace(net_util, "get_internal_ip", lambda: None)


@_degrades("two large downloads that are nearly equal may share one address")
def keep_downloads_apart() -> None:
    """Streamlit knows a large download by its length and three samples, and could give one browser another's."""
    from streamlit.runtime import memory_media_file_storage

    _replace(memory_media_file_storage, "_PARTIAL_HASH_THRESHOLD", sys.maxsize)


def _replace(module: object, name: str, value: object) -> None:
    getattr(module, name)  # Setting a name that Streamlit no longer has would succeed, and change nothing.
    setattr(module, name, value)


@_degrades("background work may log warnings about a missing context")
def is_outside_a_page() -> bool:
    """Whether this thread serves no browser. There, reading `st.session_state` logs a warning."""
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    return get_script_run_ctx(suppress_warning=True) is None


@_degrades("Back and Forward change the address, and the page follows only at a reload")
def is_back_or_forward() -> bool:
    """Whether one of them started this run. An address that merely lags behind the clicks looks just the same."""
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation


@_degrades("a click that opens another page while this one polls can leave that page blank")
def stop_polling() -> None:
    """A poll that is on its way would run this page's fragment on the next page, and wipe that page."""
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    if context := get_script_run_ctx():
        context.fragment_storage.clear()


@_degrades("uploaded files stay in memory until their tab closes")
def forget_uploads(file_ids: Iterable[str]) -> None:
    """Streamlit keeps the files of an upload widget that has left the page."""
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    if context := get_script_run_ctx():
        for file_id in file_ids:
            context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[attr-defined]


@_degrades("closed graphs stay in memory until their tab closes")
def forget_old_widgets() -> None:
    """Call it after the page. Streamlit keeps the callbacks of every widget that it has shown, and so their graphs."""
    from streamlit.runtime.scriptrunner import get_script_run_ctx

    if context := get_script_run_ctx():
        shown = context.shared.widget_ids_this_run.snapshot()
        with context.session_state._lock:
            state = context.session_state._state
            widgets = state._new_widget_state
            for gone in widgets.widget_metadata.keys() - shown - widgets.states.keys() - state._old_state.keys():
                del widgets.widget_metadata[gone]


@_degrades("the memory of a closed tab is freed later")
def drop_expired_sessions() -> set[str]:
    """Gives the IDs of those that stay. Streamlit drops an expired session only when another browser leaves."""
    from streamlit import runtime

    if not runtime.exists():
        return set()
    manager: Any = runtime.get_instance()._session_mgr
    with manager._storage_lock:
        manager._session_storage._cache.expire()
        return {info.session.id for info in manager.list_sessions()}


@_degrades("the downloads of a closed tab are freed later")
def drop_orphaned_downloads() -> None:
    from streamlit import runtime

    if runtime.exists():
        runtime.get_instance().media_file_mgr.remove_orphaned_files()


@_degrades("a saved file is shown up to two seconds later")
def rerun_browsers() -> None:
    """Runs each open page again, from any thread. The public way is to poll, which keeps a processor busy."""
    from streamlit import runtime

    manager: Any = runtime.get_instance()._session_mgr if runtime.exists() else None
    for info in manager.list_active_sessions() if manager else ():
        info.session._event_loop.call_soon_threadsafe(info.session.request_rerun, info.session._client_state)
