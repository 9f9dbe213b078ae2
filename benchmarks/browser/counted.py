"""The `tilescope` command, which also logs each parse, inference and layout: `python -m … LOG ARGUMENTS`."""

import sys
from importlib import import_module
from pathlib import Path

WORK = {
    "parse": ("tilescope.formats.documents", "read_document"),
    "inference": ("tilescope.inference.driver", "infer_function"),
    "layout": ("tilescope.render.graph.layout", "_draw"),
}


def log_calls(kind: str, module: str, name: str, log: Path) -> None:
    original = getattr(import_module(module), name)

    def logged(*arguments: object, **options: object) -> object:
        with log.open("a") as stream:
            print(kind, file=stream)
        return original(*arguments, **options)

    # Some modules have already imported it by name.
    for loaded in list(sys.modules.values()):
        if getattr(loaded, "__dict__", {}).get(name) is original:
            setattr(loaded, name, logged)


if __name__ == "__main__":
    for kind, place in WORK.items():
        log_calls(kind, *place, Path(sys.argv[1]))
    sys.exit(import_module("tilescope.cli").main(sys.argv[2:]))
