"""`tilescope serve`"""

import errno
import socket
from argparse import Namespace
from importlib.resources import files

import msgspec

from tilescope import api
from tilescope.cli.output import say
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.runs import open_path
from tilescope.ui.settings import LOOPBACK, SETTINGS, Start, stay_offline

_FIRST_PORT = 8501


def run_serve(options: Namespace) -> int:
    arguments = [msgspec.json.encode(_start(options)).decode()] if options.path else []
    settings = SETTINGS | {
        "server.address": options.host,
        "server.port": _free_port(options.host, options.port),
        "server.headless": options.no_browser,
    }
    if options.host not in (LOOPBACK, "localhost", "::1"):
        settings["server.allowedHosts"] = []
        say(f"note: anyone who can reach {options.host} can use the app, and see the graph that it was started with.")

    from streamlit import config
    from streamlit.web import bootstrap

    stay_offline()
    config.get_config_options(force_reparse=True, options_from_flags=settings)
    bootstrap.run(str(files("tilescope.ui.launch") / "script.py"), False, arguments, settings)
    return 0


def _start(options: Namespace) -> Start:
    """Refuse a bad path here, where the person is looking, and not in the browser."""
    runs = open_path(options.path)
    name = api.chosen_run_name(runs, options.run or (max(runs) if len(runs) > 1 else None), str(options.path))
    run = runs[name].choose(options.pass_name, options.function)
    return Start(str(options.path), name, run.stage.name, run.entry.name)


def _free_port(host: str, wanted: int | None) -> int:
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + 100):
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            reason = error
            if error.errno != errno.EADDRINUSE:
                break
        else:
            return port
    raise InputError(Place(within=f"{host}:{port}"), Message("cannot listen there: {reason}", reason=reason.strerror))
