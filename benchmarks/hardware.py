"""The machine and the versions that the figures come from."""

import os
import platform
import re
from importlib.metadata import distributions
from pathlib import Path

from benchmarks.browser.chromium import executable
from benchmarks.processes import run

_PACKAGES = {"ai-edge-model-explorer", "netron", "onnx-shape-inference", "onnxruntime", "pandas", "pypto", "streamlit"}


def description() -> str:
    cpus = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else []
    processor = models[0] if models else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    machine = f"{processor}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB, {platform.system()}"
    chromium = executable()
    versions = [f"Python {platform.python_version()}"]
    versions += [run([chromium, "--version"]).partition(" built")[0].strip()] if chromium else []
    versions += sorted({f"{found.name} {found.version}" for found in distributions() if found.name in _PACKAGES})
    return f"{machine}.\n{', '.join(versions)}."
