"""Text to terms. Python's parser builds the tree; nothing is ever evaluated."""

import ast
import re
import unicodedata
import warnings

from tilescope.symbolic import runtime
from tilescope.symbolic.terms import Expr, ExpressionError, Kind, all_of, call, clamp, integer, node, symbol

MAX_LENGTH = 20_000

# C's `!` binds as tightly as Python's `~`.
_C_SPELLINGS = {"&&": " and ", "||": " or ", "!": "~", "×": "*", "−": "-", "≤": "<=", "≥": ">=", "≠": "!=",
                "【": "[", "】": "]", "、": ",", "。": "."}  # fmt: skip
_C_PATTERN = re.compile("|".join(re.escape(text) + ("(?!=)" if text == "!" else "") for text in _C_SPELLINGS))
_OPERATORS: dict[type[ast.AST], Kind] = {
    ast.Add: Kind.ADD, ast.Sub: Kind.SUB, ast.Mult: Kind.MUL, ast.Div: Kind.DIV, ast.FloorDiv: Kind.DIV,
    ast.Mod: Kind.MOD, ast.Eq: Kind.EQ, ast.NotEq: Kind.NE, ast.Lt: Kind.LT, ast.LtE: Kind.LE, ast.Gt: Kind.GT,
    ast.GtE: Kind.GE, ast.And: Kind.AND, ast.Or: Kind.OR, ast.USub: Kind.NEG, ast.Not: Kind.NOT, ast.Invert: Kind.NOT,
}  # fmt: skip


def parse(text: str) -> Expr:
    """Read an expression such as `min(x.shape[0] - 32*i, 32)`. `/` and `//` both truncate, as in C."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"the expression has {len(text):,} characters, and the limit is {MAX_LENGTH:,}")
    spelled = _C_PATTERN.sub(lambda found: _C_SPELLINGS[found[0]], unicodedata.normalize("NFKC", text))
    spelled = " ".join(spelled.split())
    quoted = repr(text if len(text) <= 80 else text[:79] + "…")
    try:
        if "#" in spelled:
            raise ExpressionError("it holds a #")
        with warnings.catch_warnings(action="ignore"):
            return _term(ast.parse(spelled, mode="eval").body)
    except SyntaxError as error:
        where = f" at character {error.offset}" if error.offset else ""
        raise ExpressionError(f"cannot read {quoted}: {error.msg if spelled else 'it is empty'}{where}") from None
    except (RecursionError, MemoryError):
        raise ExpressionError(f"cannot read {quoted}: it is nested too deeply") from None
    except ValueError as error:
        raise ExpressionError(f"cannot read {quoted}: {error}") from None


def _term(tree: ast.expr) -> Expr:
    match tree:
        case ast.Constant(value=int(value)):
            return integer(value)
        case ast.Name(id=name):
            return symbol(name)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _term(operand)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
            return integer(-value)
        case ast.UnaryOp(op=op, operand=operand):
            return node(_OPERATORS[type(op)], [_term(operand)])
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return node(_OPERATORS[type(op)], [_term(left), _term(right)])
        case ast.BoolOp(op=op, values=values):
            return node(_OPERATORS[type(op)], map(_term, values))
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _OPERATORS for op in ops):
            sides = [_term(side) for side in (left, *rest)]
            links = [node(_OPERATORS[type(op)], sides[k : k + 2]) for k, op in enumerate(ops)]
            return links[0] if len(links) == 1 else all_of(*links)
        case ast.IfExp(test=condition, body=yes, orelse=no):
            return node(Kind.SELECT, map(_term, (condition, yes, no)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            return _call(name, [_term(arg) for arg in args])
        case ast.Subscript(value=ast.Attribute(value=ast.Name(id=name), attr="shape"), slice=ast.Constant(int(axis))):
            return runtime.size_of(name, axis)
        case ast.Subscript(value=ast.Name(id="args"), slice=ast.Constant(value=int(position))):
            return runtime.argument(position)
        case ast.Subscript(value=ast.Name(id=name), slice=index):
            return runtime.element_of(name, *map(_term, index.elts if isinstance(index, ast.Tuple) else [index]))
    raise ExpressionError(f"`{ast.unparse(tree)[:60]}` is not part of an integer expression")


def _call(name: str, args: list[Expr]) -> Expr:
    match name.lower(), args:
        case "min" | "max", [_, _, *_]:
            return node(Kind(name.lower()), args)
        case "clamp", [value, low, high]:
            return clamp(value, low, high)
        case "select", [_, _, _]:
            return node(Kind.SELECT, args)
        case "min" | "max" | "clamp" | "select", _:
            needed = "two or more" if name.lower() in ("min", "max") else "three"
            raise ExpressionError(f"{name} takes {needed} arguments, and has {len(args)}")
    return call(name, *args)
