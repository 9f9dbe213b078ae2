"""A Streamlit that lacks an internal part costs one logged line, and the app still works."""

import builtins
import importlib

import pytest
from streamlit import net_util
from streamlit.runtime import memory_media_file_storage
from streamlit.testing.v1 import AppTest

from tilescope.ui.server import streamlit_internals
from ui.hidden_internals import import_without_internals

USES = {
    "stay_offline": (),
    "keep_downloads_apart": (),
    "is_outside_a_page": (),
    "is_back_or_forward": (),
    "stop_polling": (),
    "forget_uploads": (["file"],),
    "forget_old_widgets": (),
    "drop_expired_sessions": (),
    "drop_orphaned_downloads": (),
    "rerun_browsers": (),
}


@pytest.fixture(autouse=True)
def nothing_logged_yet():
    importlib.reload(streamlit_internals)


def logged(caplog):
    return [record.getMessage() for record in caplog.records if record.name == streamlit_internals.__name__]


def whole_app():
    from tilescope.ui import app

    app.main()


def test_every_use_is_listed_here():
    guarded = {name for name, value in vars(streamlit_internals).items() if hasattr(value, "__wrapped__")}
    assert guarded == set(USES)


@pytest.mark.parametrize("use", USES)
def test_a_removed_module_is_logged_once(use, monkeypatch, caplog):
    monkeypatch.setattr(builtins, "__import__", import_without_internals)
    assert [getattr(streamlit_internals, use)(*USES[use]) for _ in range(2)] == [None, None]
    (line,) = logged(caplog)
    assert "is not as Tilescope expects" in line


@pytest.mark.parametrize(
    ("use", "module", "name"),
    [
        ("stay_offline", net_util, "get_external_ip"),
        ("keep_downloads_apart", memory_media_file_storage, "_PARTIAL_HASH_THRESHOLD"),
    ],
)
def test_a_renamed_setting_is_not_set_in_vain(use, module, name, monkeypatch, caplog):
    monkeypatch.delattr(module, name)
    getattr(streamlit_internals, use)()
    assert (hasattr(module, name), name in logged(caplog)[0]) == (False, True)


@pytest.mark.parametrize("has_internals", [True, False])
def test_the_app_draws_a_page_in_the_chosen_language(has_internals, monkeypatch, caplog):
    if not has_internals:
        monkeypatch.setattr(builtins, "__import__", import_without_internals)
    app = AppTest.from_function(whole_app, default_timeout=120)
    app.query_params.update(lang="zh_CN", sample="tail_tile.json")
    assert not app.run().run().exception
    assert app.button(key="presenting").label == "演示"
    assert any("closed graphs stay in memory" in line for line in logged(caplog)) is not has_internals
