"""The sample graphs, which lie at the top of a checkout and inside the package in a wheel."""

from pathlib import Path

import msgspec

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "sample_graphs"
FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1] / "sample_graphs"


class Sample(msgspec.Struct, frozen=True):
    file: str
    title: str
    teaches: str

    @property
    def path(self) -> Path:
        return FOLDER / self.file


def samples() -> list[Sample]:
    return msgspec.json.decode((FOLDER / "index.json").read_bytes(), type=list[Sample])
