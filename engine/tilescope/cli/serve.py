"""`tilescope serve`"""

import errno
import socket
from argparse import Namespace
from pathlib import Path

import msgspec

from tilescope import api
from tilescope.cli.output import say, tell_all, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import source_of
from tilescope.compile.source import Source
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.runs import enclosing_run, open_path
from tilescope.graph.run import Run
from tilescope.ui.server import watched
from tilescope.ui.server.settings import SETTINGS, Start, is_loopback

_FIRST_PORT = 8501
_EVERY_INTERFACE = ("0.0.0.0", "::")


def run_serve(options: Namespace) -> int:
    source = source_of(options.path, options) if options.path else None
    with progress("Compiling" if source else "Reading"):
        start = _start(options, _watched_runs(source, options) if source else None) if options.path else None
        arguments = [msgspec.json.encode(start).decode()] if start else []
        if options.lessons:
            from tilescope.lessons.folder import offered, serve_from

            serve_from(options.lessons)
            tell_all(warning for lesson in offered() for warning in lesson.open().warnings)
    folder, port = _root(options), _free_port(options.host, options.port)
    settings = SETTINGS | {
        "server.address": options.host,
        "server.port": port,
        # Streamlit's own greeting ignores NO_COLOR.
        "logger.hideWelcomeMessage": True,
        # Tilescope opens the browser itself. Unless it is headless, Streamlit also updates files in the home folder.
        "server.headless": True,
    }
    if not is_loopback(options.host):
        settings["server.allowedHosts"] = []
        reads = f", and read the graphs and kernels under {folder.resolve()}" if folder else ""
        say(f"note: anyone who can reach {options.host} can use the app{reads}.")

    from tilescope.ui.server import listening, root, warm_up

    root.confine_to(folder)
    warm_up.warm_up()
    page = "lessons" * bool(options.lessons)
    write_text(f"Tilescope is at {_address(options.host, port)}/{page}  (Ctrl+C stops it)")
    own_host = "localhost" if options.host in _EVERY_INTERFACE else options.host
    listening.listen(settings, arguments, None if options.no_browser else f"{_address(own_host, port)}/{page}")
    return 0


def _watched_runs(source: Source, options: Namespace) -> dict[str, Run]:
    """From here on `options.path` is the file alone, without the name of its test."""
    from tilescope.cli.watching import watch_source

    watch = watched.current = watch_source(source, options)
    options.path = source.file
    return watch.latest.runs


def _limit(options: Namespace) -> Path | None:
    """The given root, if the path is inside it: the run around a pass's folder must then be inside it too."""
    folder: Path | None = options.root and options.root.resolve()
    return folder if folder and options.path.resolve().is_relative_to(folder) else None


def _opened(options: Namespace) -> Path:
    path: Path = options.path
    return enclosing_run(path, _limit(options)) or path


def _address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _root(options: Namespace) -> Path | None:
    path = _opened(options) if options.path else None
    folder: Path | None = options.root
    if folder and not folder.is_dir():
        raise InputError(Place(str(folder)), Message("there is no such folder"))
    if folder or path is None or path.is_dir():
        return folder or path
    # Showing one file to others must not show them its neighbours.
    return path.parent if is_loopback(options.host) else None


def _start(options: Namespace, compiled: dict[str, Run] | None) -> Start:
    """Refuse a bad path here, where the person is looking, and not in the browser."""
    runs = compiled or open_path(options.path, within=_limit(options))
    default = next(iter(compiled)) if compiled else max(runs) if len(runs) > 1 else None
    name = api.chosen_run_name(runs, options.run or default, str(options.path))
    run = runs[name].choose(options.pass_name, options.function)
    return Start(str(_opened(options)), name, run.stage.name, run.entry.name)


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
