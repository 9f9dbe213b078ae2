"""The server's settings. `.streamlit/config.toml` repeats them for `streamlit run app.py`, and a test keeps it so."""

from typing import NamedTuple

LOOPBACK = "127.0.0.1"

SETTINGS: dict[str, object] = {
    "server.address": LOOPBACK,
    # Otherwise a web page could point its own host name at this machine and talk to the app.
    "server.allowedHosts": ["localhost", LOOPBACK, "::1"],
    "server.showEmailPrompt": False,
    "server.maxUploadSize": 1024,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    # A collection after each rerun walks every cached graph, which takes a second for a large one.
    "runner.postScriptGC": False,
    "runner.magicEnabled": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "theme.baseFontSize": 14,
    "theme.light.primaryColor": "#2563c9",
    "theme.dark.primaryColor": "#6ea8fe",
}


class Start(NamedTuple):
    """The graph that the app opens on. `tilescope serve` passes it to the script as JSON."""

    path: str
    run: str
    stage: str
    function: str


def is_loopback(address: str | None) -> bool:
    return address in (LOOPBACK, "localhost", "::1")
