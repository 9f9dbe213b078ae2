"""The kernel's source text, as the app may read it: uploaded, beside a sample, or under the server's root."""

from pathlib import Path

from tilescope.diagnostics import InputError
from tilescope.formats import samples
from tilescope.formats.io import kernel_source
from tilescope.ui.server import root
from tilescope.ui.state.session import Source


def on_disk(source: Source, file: str) -> tuple[Path, list[str]] | None:
    """Raises InputError for a file that is no source text."""
    if source.sample:
        return kernel_source.find_source([samples.FOLDER / kernel_source.file_name(file)], Path)
    opened = Path(source.start.path).absolute() if source.start else source.path
    return kernel_source.find_source(kernel_source.places_to_look(file, Path(opened) if opened else None), root.resolve)


def lines_of(source: Source, file: str) -> list[str] | None:
    source = source.original or source
    try:
        return source.kernels.get(file) or (found[1] if (found := on_disk(source, file)) else None)
    except InputError:  # The Source panel says what is wrong.
        return None
