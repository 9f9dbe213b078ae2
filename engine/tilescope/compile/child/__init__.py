"""The code that runs beside the user's file.

It imports nothing from the rest of Tilescope and runs on Python 3.9, because the environment that holds the compiler
may hold no Tilescope. It reports in plain dictionaries, which `tilescope.compile.events` describes.
"""

import importlib.util
import os
from typing import Any, Callable

Event = dict[str, Any]
Ask = Callable[[Event], Event]
"""Reports an event to Tilescope, and returns the reply."""


def missing_packages() -> list[str]:
    return [name for name in ("pypto", "torch", "numpy") if importlib.util.find_spec(name) is None]


def import_compiler(home: str) -> None:
    # Importing it writes there, and deletes the oldest of what is there.
    os.environ["PYPTO_HOME"] = home
    # Where torch_npu is installed with no CANN, loading it would stop the import of torch.
    os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    # The reason why a pass failed is only in the compiler's log, which would otherwise go to the user's home.
    os.environ["ASCEND_SLOG_PRINT_TO_STDOUT"] = "1"
    importlib.import_module("pypto")
