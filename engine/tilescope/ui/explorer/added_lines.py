"""What a check in the app is given: the kernel's source as this browser sees it, and the preconditions added there."""

from dataclasses import replace
from typing import NamedTuple

from tilescope.caching import Cache, once_per_object
from tilescope.checks.default_sizes import DefaultSizes
from tilescope.diagnostics import Diagnostic, InputError
from tilescope.graph.run import Run
from tilescope.kernel.preconditions.comments import statements_in
from tilescope.kernel.preconditions.stated import source_files
from tilescope.kernel.whole import Kernel, read_kernel
from tilescope.ui.explorer import kernel_text
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.state import session


class WithSource(NamedTuple):
    """A key for what is worked out from a run's comments. The source can be edited or uploaded at any time."""

    opened: Run
    texts: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def run(self) -> Run:
        return replace(self.opened, source_lines=dict(self.texts).get)


class Added(NamedTuple):
    usable: tuple[str, ...]
    refused: dict[str, Diagnostic]


def with_source(chosen: Chosen) -> WithSource:
    texts = ((file, kernel_text.lines_of(chosen.source, file)) for file in source_files(chosen.run))
    return WithSource(chosen.run, tuple((file, tuple(lines)) for file, lines in texts if lines))


def kernel_of(chosen: Chosen) -> Kernel:
    """Under no precondition."""
    source, version = with_source(chosen), chosen.version
    return session.current().views.get(("kernel", source, version), lambda: read_kernel(source.run, version=version))


def first_sizes(chosen: Chosen) -> dict[str, int]:
    """A value for each variable of the graph: what was typed, or else a default that meets the preconditions."""
    try:
        source, lines = with_source(chosen), added(chosen).usable
    except InputError:  # The Findings panel says what is wrong with the run.
        source, lines = WithSource(chosen.run, ()), ()
    # They are kept with the run, which browsers share.
    kept = chosen.run.memo.get(first_sizes, lambda: Cache(4))
    return kept.get((source.texts, lines), lambda: DefaultSizes(source.run, lines)).of(
        chosen.inspection, chosen.source.values
    )


def texts() -> list[str]:
    return list(dict.fromkeys(statements_in(session.view().assume)))


def added(chosen: Chosen, more: tuple[str, ...] = ()) -> Added:
    """A line of the address can be wrong, or can contradict a comment that was written later."""
    wanted = tuple(dict.fromkeys([*texts(), *more]))
    if not wanted:
        return Added((), {})
    kernel = kernel_of(chosen)
    return _kept(kernel).get(wanted, lambda: _sorted_out(kernel, wanted))


@once_per_object
def _kept(_kernel: Kernel) -> Cache:
    return Cache(4)


def _sorted_out(kernel: Kernel, wanted: tuple[str, ...]) -> Added:
    from tilescope.checks.stating import stated_for

    usable, refused = list[str](), dict[str, Diagnostic]()
    for text in wanted:
        try:
            stated_for(kernel, [*usable, text])
            usable.append(text)
        except InputError as error:
            refused[text] = error.diagnostic
    return Added(tuple(usable), refused)
