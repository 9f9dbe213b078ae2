"""The names that a kernel's author can use: its parameters, their sizes, its loop indices and its variables."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, SourceLine
from tilescope.graph.parameters import boundary_parameters, size_aliases
from tilescope.graph.record import Variable
from tilescope.kernel.preconditions.claims import replaced
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, ExpressionError, Kind, integer, name_of, parse, runtime, symbol
from tilescope.symbolic.terms import subterms


class Standpoint(NamedTuple):
    """Where a name is written. An assumption stands nowhere."""

    function: str = ""
    line: SourceLine | None = None


NOWHERE = Standpoint()


class Meaning(NamedTuple):
    """With neither values nor tensors, the name stands for something that is not known."""

    values: tuple[Expr, ...] = ()
    tensors: tuple[str, ...] = ()
    """Parameters of the kernel. A helper that is called twice can get two."""
    rivals: tuple[Variable, ...] = ()
    """The assignments that it could mean, if there are several."""


class Signature(NamedTuple):
    function: str = ""
    parameters: Sequence[str] = ()


class Names:
    def __init__(self, kernel: Kernel, signature: Signature | None = None) -> None:
        """`signature` stands in where the run has no record of the variables."""
        self.kernel = kernel
        record = kernel.run.record
        if signature is None and record:
            signature = Signature(record.kernel, [each.name for each in record.parameters])
        self.signature = signature or Signature()
        self.variables: list[Variable] = []
        self._helpers: set[str] = set()
        """The functions that work with the kernel's tensors or sizes. One that only makes a configuration does not."""
        self._by_name: dict[str, list[Variable]] = {}
        for variable in record.variables if record else ():
            self.add(variable)

    def add(self, variable: Variable) -> None:
        self.variables.append(variable)
        self._by_name.setdefault(variable.name, []).append(variable)
        if variable.parameters or not all(map(_is_number, variable.values)):
            self._helpers.add(variable.function)

    @cached_property
    def terms(self) -> frozenset[Expr]:
        """The sizes, elements and indices that the graphs have."""
        found = subterms([*self.kernel.variables, *self.kernel.indices, *self.kernel.elements])
        return frozenset(term for term in found if term.kind in (Kind.SYMBOL, Kind.CALL))

    @cached_property
    def shapes(self) -> dict[str, tuple[int | None, ...] | None]:
        """Each parameter's, with None for a dynamic size, and for a shape whose rank is not known."""
        run = self.kernel.run
        shapes: dict[str, tuple[int | None, ...] | None] = dict.fromkeys(self.signature.parameters)
        for term in sorted(self.terms, key=name_of):
            if (tensor := runtime.indexed_tensor(term)) is not None:
                shapes[tensor] = (None,) * (len(term.args) - 1)
            elif (tensor := runtime.sized_tensor(term)) is not None:
                shapes.setdefault(tensor, None)
        is_whole = run.is_single_file and not run.function.is_dump
        parameters = boundary_parameters(run.function) if is_whole else run.parameters
        for found in parameters.tensors if parameters else ():
            if found.tensor.shape is not None:
                shapes[found.name] = tuple(None if n == DYNAMIC else n for n in found.tensor.shape)
        return shapes | {each.name: each.shape for each in (run.record.parameters if run.record else ())}

    @cached_property
    def _aliases(self) -> dict[str, Expr]:
        run = self.kernel.run
        return size_aliases(run.function) if run.is_single_file else {}

    def size(self, tensor: str, axis: int) -> Expr:
        """A number where it is static."""
        term, shape = runtime.size_of(tensor, axis), self.shapes.get(tensor) or ()
        if (alias := self._aliases.get(name_of(term))) is not None:
            return alias
        static = shape[axis] if axis < len(shape) and term not in self.terms else None
        return term if static is None else integer(static)

    def meaning(self, name: str, standpoint: Standpoint = NOWHERE) -> Meaning | None:
        """The function's own name comes first, then the kernel's, a global, and one of a helper."""
        found, line = self._by_name.get(name, []), standpoint.line
        if line and (own := [v for v in found if (v.function, v.at.file) == (standpoint.function, line.file)]):
            above = [variable for variable in own if variable.at.line <= line.line]
            nearest = max(above, key=_line) if above else min(own, key=_line)
            return self._meaning([nearest])
        if name in self.shapes:
            return Meaning(tensors=(name,))
        if symbol(name) in self.terms:
            return Meaning((symbol(name),))
        groups = (
            [variable for variable in found if line and (variable.function, variable.at.file) == ("", line.file)],
            [variable for variable in found if variable.function == self.signature.function],
            [variable for variable in found if variable.function in self._helpers],
            [variable for variable in found if not variable.function],
        )
        return next((self._meaning(group) for group in groups if group), None)

    def _meaning(self, variables: Sequence[Variable]) -> Meaning:
        if len({(frozenset(variable.values), variable.parameters) for variable in variables}) > 1:
            return Meaning(rivals=tuple(variables))
        parameters = self.signature.parameters
        tensors = tuple(parameters[position] for position in variables[0].parameters if 0 <= position < len(parameters))
        return Meaning(self.values(variables[0]), tensors)

    def values(self, variable: Variable) -> tuple[Expr, ...]:
        """Empty if they cannot be read."""
        try:
            return tuple(dict.fromkeys(self._as_in_graphs(_parsed(text)) for text in variable.values))
        except ExpressionError:
            return ()

    def _as_in_graphs(self, term: Expr) -> Expr:
        symbols = (part for part in subterms([term]) if part.kind is Kind.SYMBOL and part not in self.terms)
        return replaced(term, {part: symbol(runtime.index_name(part.name)) for part in symbols})

    def known(self, standpoint: Standpoint = NOWHERE) -> list[str]:
        """Every name that means something there, the parameters first."""
        symbols = sorted(t.name for t in self.terms if t.kind is Kind.SYMBOL and not runtime.is_parameter(t))
        names = dict.fromkeys([*self.shapes, *symbols, *self._by_name])
        return [name for name in names if self.meaning(name, standpoint) is not None]

    def unambiguous(self) -> Iterable[tuple[str, Expr]]:
        """The variables that have one symbolic value wherever they are written, in the order of their assignments."""
        for name, variables in self._by_name.items():
            own = [variable for variable in variables if variable.function in self._helpers]
            texts = {variable.values for variable in own}
            if name.isidentifier() and len(texts) == 1 and len(text := texts.pop()) == 1 and not _is_number(text[0]):
                meaning = self.meaning(name)
                if meaning and len(meaning.values) == 1 and meaning.values == self.values(own[0]):
                    yield name, meaning.values[0]


_parsed = lru_cache(maxsize=4096)(parse)


def _line(variable: Variable) -> int:
    return variable.at.line


def _is_number(text: str) -> bool:
    return re.fullmatch(r"-?\d+", text) is not None
