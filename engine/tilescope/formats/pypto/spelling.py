"""From 9.1.0 on, a dump spells loop indices and elements otherwise than 0.2.0. Graphs have one spelling for all."""

from tilescope.graph.model import Version
from tilescope.symbolic import Expr, runtime, symbol
from tilescope.symbolic.terms import fold, with_args


class Spelling:
    """It remembers what it has renamed, so that a term can be written back as its file has it."""

    def __init__(self, version: Version) -> None:
        self._prefixes_indices = version is not Version.RELEASE
        self._indices: dict[Expr, Expr] = {}
        self._element_types: dict[Expr, Expr] = {}

    def read_symbol(self, name: str) -> Expr:
        found = symbol(runtime.index_name(name) if self._prefixes_indices else name)
        if found.name != name:
            self._indices[found] = symbol(name)
        return found

    def read_call(self, term: Expr) -> Expr:
        if (element := runtime.without_element_type(term)) is not term:
            self._element_types[term.args[0]] = term.args[1]
        return element

    def as_written(self, term: Expr) -> Expr:
        return fold(term, self._respelled, {}) if self._indices or self._element_types else term

    def _respelled(self, term: Expr, args: list[Expr]) -> Expr:
        if runtime.indexed_tensor(term) is not None and term.args[0] in self._element_types:
            return runtime.typed_element(args[0], self._element_types[args[0]], *args[1:])
        return self._indices.get(term) or with_args(term, args)
