"""Text to terms. Python's parser builds the tree; nothing is ever evaluated."""

import ast
import re
import warnings
from collections.abc import Callable
from typing import TypeAlias, TypeVar

from tilescope.language import N_
from tilescope.symbolic import runtime
from tilescope.symbolic.terms import Expr, ExpressionError, Kind, Shape, all_of, call, clamp, integer, node, symbol

T = TypeVar("T")
Special: TypeAlias = Callable[[ast.expr, Callable[[ast.expr], Expr]], Expr | None]

MAX_LENGTH = 20_000
MAX_DEPTH = 200
"""Brackets, and operators inside each other. Python's parser takes no more brackets either."""

# NFKC would also turn 2² into 22.
_HALF_WIDTH = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)} | str.maketrans(
    {"【": "[", "】": "]", "、": ",", "。": ".", "…": "...", "〜": "~", "−": "-", "–": "-", "“": '"', "”": '"',
     "‘": "'", "’": "'", "\u3000": " ", "\xa0": " ", "\u200b": "", "\ufeff": ""}
)  # fmt: skip
# C's `!` binds as tightly as Python's `~`.
_C_SPELLINGS = {"&&": " and ", "||": " or ", "!": "~", "×": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="}
_C_PATTERN = re.compile("|".join(re.escape(text) + ("(?!=)" if text == "!" else "") for text in _C_SPELLINGS))
_OPERATORS: dict[type[ast.AST], Kind] = {
    ast.Add: Kind.ADD, ast.Sub: Kind.SUB, ast.Mult: Kind.MUL, ast.Div: Kind.DIV, ast.FloorDiv: Kind.DIV,
    ast.Mod: Kind.MOD, ast.Eq: Kind.EQ, ast.NotEq: Kind.NE, ast.Lt: Kind.LT, ast.LtE: Kind.LE, ast.Gt: Kind.GT,
    ast.GtE: Kind.GE, ast.And: Kind.AND, ast.Or: Kind.OR, ast.USub: Kind.NEG, ast.Not: Kind.NOT, ast.Invert: Kind.NOT,
}  # fmt: skip
_CONDITIONS = {Kind.EQ, Kind.NE, Kind.LT, Kind.LE, Kind.GT, Kind.GE, Kind.AND, Kind.OR, Kind.NOT}
_PYPTO_FUNCTIONS = {"min", "max", "ceildiv", "cond", "SymbolicScalar", "symbolic_scalar"}
_NUMBER_AND_NAME = re.compile(r"(?<![\w.])(\d+) ?(?!(?:and|or|if|else)\b)([^\W\d]\w*)")
_TOO_DEEP = N_("it is nested more than {limit} deep")
_ONE_ARGUMENT = N_("{name} takes one argument, and has {n}")


def half_width(text: str) -> str:
    """With what a Chinese keyboard or a word processor gives for digits and punctuation as ASCII."""
    return text.translate(_HALF_WIDTH)


def plain(text: str) -> str:
    """Half-width, on one line, and with single spaces."""
    return " ".join(half_width(text).split())


def parse(text: str, special: Special | None = None) -> Expr:
    """Read `min(x.shape[0] - 32*i, 32)`, or a kernel's `(x.shape[0] - 32*i).min(32)`.

    `/` and `//` both truncate, as in C. `special` is asked first for each part, and declines with None.
    """
    return _read(text, lambda tree: _term(tree, special=special))


def parse_sizes(text: str) -> Shape:
    """Read a shape such as `[n - 16*i, 64]`, in any brackets or none."""
    return _read(text, lambda tree: tuple(map(_term, tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree])))


def _read(text: str, convert: Callable[[ast.expr], T]) -> T:
    if len(text) > MAX_LENGTH:
        template = N_("the expression has {count:,} characters, and the limit is {limit:,}")
        raise ExpressionError(template, count=len(text), limit=MAX_LENGTH)
    spelled = _C_PATTERN.sub(lambda found: _C_SPELLINGS[found[0]], plain(text)).strip()
    try:
        if not spelled or "#" in spelled:
            raise ExpressionError(N_("it holds a #") if spelled else N_("it is empty"))
        with warnings.catch_warnings(action="ignore"):
            return convert(ast.parse(spelled, mode="eval").body)
    except SyntaxError as error:
        cause: ValueError = _slip(error, spelled)
    except (RecursionError, MemoryError):
        cause = ExpressionError(_TOO_DEEP, limit=MAX_DEPTH)
    except ValueError as error:
        cause = error
    quoted = repr(text if len(text) <= 80 else text[:79] + "…")
    raise ExpressionError(N_("cannot read {text}: {cause}"), text=quoted, cause=cause)


def _slip(error: SyntaxError, text: str) -> ExpressionError:
    """In our own words. Python's are English, and speak of literals and syntax."""
    if "too many nested" in error.msg:
        return ExpressionError(_TOO_DEEP, limit=MAX_DEPTH)
    if found := _NUMBER_AND_NAME.search(text):
        template = N_("write * between a number and a name, as in {example}")
        return ExpressionError(template, example=f"{found[1]}*{found[2]}"[:60])
    for opening, closing in (("(", ")"), ("[", "]")):
        if surplus := text.count(opening) - text.count(closing):
            template = N_("a {bracket} is never closed") if surplus > 0 else N_("a {bracket} is never opened")
            return ExpressionError(template, bracket=opening if surplus > 0 else closing)
    if re.search(r"(?<![=<>!])=(?!=)", text):
        return ExpressionError(N_("write == to compare two values"))
    if error.offset and (rest := text[error.offset - 1 :]):
        return ExpressionError(N_("something is missing or out of place at `{text}`"), text=rest[:20])
    return ExpressionError(N_("it ends too early"))


def _term(tree: ast.expr, depth: int = 0, special: Special | None = None) -> Expr:
    if depth > MAX_DEPTH:
        raise RecursionError

    def inner(operand: ast.expr) -> Expr:
        return _term(operand, depth + 1, special)

    if special and (found := special(tree, inner)) is not None:
        return found
    match tree:
        case ast.Constant(value=int(value)):
            return integer(value)
        case ast.Name(id=name):
            return symbol(name)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return inner(operand)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
            return integer(-value)
        case ast.UnaryOp(op=op, operand=operand):
            return node(_OPERATORS[type(op)], [inner(operand)])
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            chain = []  # A long sum leans left, and is not nested in anyone's eyes.
            while isinstance(tree, ast.BinOp) and type(tree.op) in _OPERATORS:
                chain.append(tree)
                tree = tree.left
            term = inner(tree)
            for link in reversed(chain):
                term = node(_OPERATORS[type(link.op)], [term, inner(link.right)])
            return term
        case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() as op, right=right):
            return _both_or_either(Kind.AND if isinstance(op, ast.BitAnd) else Kind.OR, inner(left), inner(right))
        case ast.BoolOp(op=op, values=values):
            return node(_OPERATORS[type(op)], map(inner, values))
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _OPERATORS for op in ops):
            sides = [inner(side) for side in (left, *rest)]
            links = [node(_OPERATORS[type(op)], sides[k : k + 2]) for k, op in enumerate(ops)]
            return links[0] if len(links) == 1 else all_of(*links)
        case ast.IfExp(test=condition, body=yes, orelse=no):
            return node(Kind.SELECT, map(inner, (condition, yes, no)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            return _call(name, [inner(arg) for arg in args])
        case ast.Call(func=ast.Attribute(value=ast.Name(id="pypto"), attr=name), args=args, keywords=[]):
            if name in _PYPTO_FUNCTIONS:
                return _call(name, [inner(arg) for arg in args])
        case ast.Call(func=ast.Attribute(value=value, attr="min" | "max" as name), args=args, keywords=[]):
            if len(args) != 1:
                raise ExpressionError(_ONE_ARGUMENT, name=f".{name}", n=len(args))
            return _call(name, [inner(value), inner(args[0])])
        case ast.Subscript(value=ast.Attribute(attr="shape"), slice=ast.UnaryOp(op=ast.USub())):
            raise ExpressionError(N_("count the axis of `{text}` from 0, not from the end"), text=_excerpt(tree))
        case ast.Subscript(value=ast.Attribute(value=ast.Name(id=name), attr="shape"), slice=ast.Constant(int(axis))):
            return runtime.size_of(name, axis)
        case ast.Subscript(value=ast.Name(id="args"), slice=ast.Constant(value=int(position))):
            return runtime.argument(position)
        case ast.Subscript(value=ast.Name(id=name), slice=index):
            return runtime.element_of(name, *map(inner, index.elts if isinstance(index, ast.Tuple) else [index]))
    raise ExpressionError(N_("`{text}` is not part of an integer expression"), text=_excerpt(tree))


def _excerpt(tree: ast.expr) -> str:
    return ast.unparse(tree)[:60]


def _both_or_either(kind: Kind, left: Expr, right: Expr) -> Expr:
    """PyPTO's `&` and `|` join conditions. Python reads `a < b & c < d` as `a < (b & c) < d`, which nobody means."""
    if left.kind not in _CONDITIONS or right.kind not in _CONDITIONS:
        raise ExpressionError(N_("& and | join conditions in brackets, as in (n > 0) & (n < 8)"))
    return node(kind, [left, right])


def _call(name: str, args: list[Expr]) -> Expr:
    match name.lower(), args:
        case "min" | "max", [_, _, *_]:
            return node(Kind(name.lower()), args)
        case "clamp", [value, low, high]:
            return clamp(value, low, high)
        case "select", [_, _, _]:
            return node(Kind.SELECT, args)
        case "ceildiv", [value, divisor]:
            return (value + (divisor - 1)) // divisor
        case "cond" | "symbolicscalar" | "symbolic_scalar", [value]:
            return value
        case "ceildiv", _:
            raise ExpressionError(N_("{name} takes two arguments, and has {n}"), name=name, n=len(args))
        case "cond" | "symbolicscalar" | "symbolic_scalar", _:
            raise ExpressionError(_ONE_ARGUMENT, name=name, n=len(args))
        case "min" | "max", _:
            raise ExpressionError(N_("{name} takes two or more arguments, and has {n}"), name=name, n=len(args))
        case "clamp" | "select", _:
            raise ExpressionError(N_("{name} takes three arguments, and has {n}"), name=name, n=len(args))
    return runtime.without_element_type(call(name, *args))
