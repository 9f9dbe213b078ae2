"""Streamlit as a later release might be: Tilescope can import its top level, and nothing below that.

Streamlit's own imports still work, since it needs its internals to run. `python -m` runs `tilescope` in this state.
"""

import builtins
import sys

real_import = builtins.__import__


def import_without_internals(name, globals=None, locals=None, fromlist=(), level=0):
    is_ours = (globals or {}).get("__name__", "").startswith("tilescope")
    if is_ours and (name.startswith("streamlit.") or (name == "streamlit" and fromlist)):
        raise ModuleNotFoundError(f"No module named {name!r}")
    return real_import(name, globals, locals, fromlist, level)


if __name__ == "__main__":
    builtins.__import__ = import_without_internals
    from tilescope import cli

    sys.exit(cli.main())
