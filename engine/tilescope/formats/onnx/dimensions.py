"""The dimensions that an ONNX model declares, as expressions."""

import keyword
import re
from collections.abc import Mapping

from onnx import TensorShapeProto, ValueInfoProto

from tilescope.formats.onnx.names import text
from tilescope.symbolic import (
    Expr,
    ExpressionError,
    Kind,
    Shape,
    Simplifier,
    apply,
    integer,
    name_of,
    parse,
    runtime,
    symbol,
    unknown,
    variables,
)
from tilescope.symbolic.terms import subterms

# A key-value cache is empty at the first step.
_MAY_BE_EMPTY = re.compile("past|cache", re.IGNORECASE)
_JOINED_WORDS = re.compile(r"[^\W\d]\w*([-/]\w+)+")


class Dimensions:
    """Only the inputs introduce names. Elsewhere a new name, such as `unk__12`, says nothing."""

    def __init__(self, inputs: Mapping[str, ValueInfoProto]) -> None:
        self._simplify = Simplifier()
        spellings = dict.fromkeys(text(dim.dim_param) for info in inputs.values() for dim in _dims(info) or ())
        self._named = {name: symbol(name) for name in spellings if name.isidentifier()}
        self._free = set(self._named.values())
        for spelling in spellings:
            if spelling not in self._named and re.search(r"[^\W\d]", spelling):
                self._named[spelling] = self._formula(spelling) or self._new_symbol(spelling)
        self.of_inputs = {name: self._of_input(name, info) for name, info in inputs.items()}
        self._variables = variables(size for shape in self.of_inputs.values() for size in shape or ())
        self._free.update(self._variables)
        self._indices: set[str] = set()
        self._results: dict[str, Expr | None] = {}

    def assumptions(self) -> tuple[Expr, ...]:
        return tuple(apply(Kind.GE, size, 1) for size in self._variables if not _MAY_BE_EMPTY.search(name_of(size)))

    def of_result(self, name: str, info: ValueInfoProto) -> Shape | None:
        if (dims := _dims(info)) is None:
            return None
        return tuple(self._known(dim) or self._related(dim) or unknown(f"{name}:{k}") for k, dim in enumerate(dims))

    def new_index(self, spelling: str) -> str:
        """A name for a loop's index that no size and no other index has."""
        name = stem = spelling if spelling.isidentifier() and not keyword.iskeyword(spelling) else "i"
        number = len(self._indices)
        while name in self._indices or symbol(name) in self._free:
            name = f"{stem}_{(number := number + 1)}"
        self._indices.add(name)
        return name

    def _of_input(self, name: str, info: ValueInfoProto) -> Shape | None:
        if (dims := _dims(info)) is None:
            return None
        return tuple(self._known(dim) or runtime.size_of(name, axis) for axis, dim in enumerate(dims))

    def _known(self, dim: TensorShapeProto.Dimension) -> Expr | None:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return integer(dim.dim_value)
        return self._named.get(text(dim.dim_param))

    def _related(self, dim: TensorShapeProto.Dimension) -> Expr | None:
        if (spelling := text(dim.dim_param)) not in self._results:
            formula = (
                None if spelling.isidentifier() and symbol(spelling) not in self._free else self._formula(spelling)
            )
            self._results[spelling] = formula if formula and self._free.issuperset(variables([formula])) else None
        return self._results[spelling]

    def _formula(self, spelling: str) -> Expr | None:
        """`past + 1` as a sum, but `batch-size` as no difference."""
        try:
            term = parse(spelling)
            parts = list(subterms([term]))
            # Exporters floor where we truncate, which is the same only from zero up.
            dividends = [part.args[0] for part in parts if part.kind in (Kind.DIV, Kind.MOD)]
            if any(part.kind is Kind.CALL for part in parts) or any(
                self._simplify.bounds(d).low < 0 for d in dividends
            ):
                return None
            is_a_name = _JOINED_WORDS.fullmatch(spelling) and not self._free.issuperset(variables([term]))
            return None if is_a_name else self._simplify(term)
        except ExpressionError:
            return None

    def _new_symbol(self, spelling: str) -> Expr:
        """A name that can be typed in an expression."""
        name = re.sub(r"\W+|^(?=\d)", "_", spelling)
        while keyword.iskeyword(name) or symbol(name) in self._named.values():
            name += "_"
        return symbol(name)


def _dims(info: ValueInfoProto) -> list[TensorShapeProto.Dimension] | None:
    tensor = info.type.tensor_type
    return list(tensor.shape.dim) if tensor.HasField("shape") else None
