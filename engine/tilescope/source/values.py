"""The value of an integer expression of the source, as a term. What the text does not tell is an atom: a symbol."""

import ast

from tilescope.source.definitions import Sources
from tilescope.source.frames import Frame, Spot, binding_of
from tilescope.symbolic import Expr, Kind, apply, call, integer, runtime, symbol

_FIXED, _VARYING = "$", "~"
_MAX_DEPTH = 60
_MAX_LITERAL = 2**63
_OPERATORS: dict[type[ast.AST], Kind] = {
    ast.Add: Kind.ADD, ast.Sub: Kind.SUB, ast.Mult: Kind.MUL, ast.Div: Kind.DIV, ast.FloorDiv: Kind.DIV,
    ast.Mod: Kind.MOD, ast.Eq: Kind.EQ, ast.NotEq: Kind.NE, ast.Lt: Kind.LT, ast.LtE: Kind.LE, ast.Gt: Kind.GT,
    ast.GtE: Kind.GE,
}  # fmt: skip


def is_atom(term: Expr) -> bool:
    return term.kind is Kind.SYMBOL and term.name.startswith((_FIXED, _VARYING))


def may_vary(atom: Expr) -> bool:
    """Whether it can have several values while one graph is built, as the index of a Python loop has."""
    return atom.name.startswith(_VARYING)


def variable_atom(frame: Frame, by: ast.AST, name: str, *, varies: bool) -> Expr:
    return symbol(f"{_VARYING if varies else _FIXED}{frame.key}@{getattr(by, 'lineno', 0)} {name}")


def size_atom(kernel: Frame, parameter: str, axis: int) -> Expr:
    return symbol(f"{variable_atom(kernel, kernel.function, parameter, varies=False).name}.shape[{axis}]")


class Values:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[Spot, Expr] = {}

    def __call__(self, spot: Spot, depth: int = 0) -> Expr:
        if spot not in self._known:
            defined = self._sources.definition(spot)
            term = self._term(defined, depth + 1) if depth < _MAX_DEPTH else None
            self._known[spot] = term or _opaque(defined)
        return self._known[spot]

    def _term(self, spot: Spot, depth: int) -> Expr | None:
        def value(node: ast.expr) -> Expr:
            return self(spot.part(node), depth)

        match spot.node:
            case ast.Constant(value=int(number)) if number < _MAX_LITERAL:
                return integer(number)
            case ast.Name(id=name):
                return _variable(spot, name)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return call("list", *map(value, items))  # It is no number, but it changes when an item does.
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left=a, op=op, right=b) | ast.Compare(left=a, ops=[op], comparators=[b]):
                return apply(_OPERATORS[type(op)], value(a), value(b)) if type(op) in _OPERATORS else None
            case ast.Attribute(value=whole, attr=name) if is_atom(owner := value(whole)):
                return symbol(f"{owner.name}.{name}")
            case ast.Subscript(value=whole, slice=index) if is_atom(owner := value(whole)):
                indices = [value(each) for each in (index.elts if isinstance(index, ast.Tuple) else [index])]
                return self._element(owner, indices)
            case ast.Call(func=function, args=arguments, keywords=[]):
                if isinstance(function, ast.Attribute) and function.attr in ("min", "max") and len(arguments) == 1:
                    arguments = [function.value, *arguments]
                match called_name(spot.node), arguments:
                    case "min" | "max" as name, [a, b]:
                        return apply(Kind(name), value(a), value(b))
                    case "ceildiv", [a, b]:
                        return (value(a) + value(b) - 1) // value(b)
                    case "SymbolicScalar" | "symbolic_scalar" | "int", [a]:
                        return value(a)
        return None

    def _element(self, owner: Expr, indices: list[Expr]) -> Expr:
        root, name = self._sources.root, owner.name.rpartition(" ")[2]
        is_parameter = root and name.isidentifier() and owner is variable_atom(root, root.function, name, varies=False)
        if is_parameter and any(index.constant is None for index in indices):
            return runtime.element_of(name, *indices)
        if all(index.constant is not None for index in indices):
            return symbol(f"{owner.name}[{', '.join(map(str, indices))}]")
        return symbol(f"{_VARYING}{owner.name}[{', '.join(str(index.digest) for index in indices)}]")


def called_name(node: ast.AST) -> str:
    """The `view` of `pypto.view(…)`, `x.view(…)` and `view(…)`."""
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def _variable(spot: Spot, name: str) -> Expr:
    if (binding := binding_of(name, spot.frame, spot.statement)) is None:
        return variable_atom(spot.frame, spot.statement, name, varies=True)
    varies = binding.may_vary or isinstance(binding.by, ast.For | ast.AugAssign)
    return variable_atom(binding.frame, binding.by, name + "'" * binding.may_vary, varies=varies)


def _opaque(spot: Spot) -> Expr:
    return variable_atom(spot.frame, spot.statement, f"({_summary(spot.node)})", varies=_is_in_loop(spot))


def _summary(node: ast.expr) -> str:
    """A tensor's static shape stays as it is when a valid shape or an offset of its call is edited."""
    name = called_name(node)
    return name if name in ("view", "reshape", "full") else ast.unparse(node)


def _is_in_loop(spot: Spot) -> bool:
    around = spot.frame.module.ancestors(spot.statement)
    return any(isinstance(node, ast.For) for node in around) or bool(spot.frame.call and _is_in_loop(spot.frame.call))
