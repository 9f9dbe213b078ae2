"""A dump's symbolic scalars: one flat array in prefix order."""

from collections.abc import Sequence

from tilescope.formats.io.limits import MAX_WRITTEN_NODES
from tilescope.formats.pypto.spelling import Spelling
from tilescope.language import N_
from tilescope.symbolic import Expr, ExpressionError, Kind, call, integer, runtime
from tilescope.symbolic.terms import SYMBOL, node

_INTEGER, _SYMBOL, _EXPRESSION = range(3)
_MAX_TOKENS = 3 * MAX_WRITTEN_NODES
_PLUS, _CALL = 0, 16
_UNARY = {1: Kind.NEG, 2: Kind.NOT}
_BINARY = {
    3: Kind.ADD, 4: Kind.SUB, 5: Kind.MUL, 6: Kind.DIV, 7: Kind.MOD, 8: Kind.EQ, 9: Kind.NE, 10: Kind.LT, 11: Kind.LE,
    12: Kind.GT, 13: Kind.GE, 14: Kind.MIN, 15: Kind.MAX, 19: Kind.AND, 20: Kind.OR,
}  # fmt: skip
_COUNTED = {17: Kind.MIN, 18: Kind.MAX}
_KINDS = _UNARY | _BINARY | _COUNTED
_OPCODES = {kind: opcode for opcode, kind in _KINDS.items()}


def signed(value: int) -> int:
    """Integers are written as uint64."""
    return value - 2**64 if value >= 2**63 else value


def _too_long() -> ExpressionError:
    cause = N_("the expression has more than {limit:,} nodes when it is written out")
    return ExpressionError(cause, limit=MAX_WRITTEN_NODES)


def decode(tokens: Sequence[object], spelling: Spelling) -> Expr:
    if len(tokens) > _MAX_TOKENS:
        raise _too_long()
    pending: list[tuple[int, int, list[Expr]]] = []
    stream = iter(tokens)
    for tag in stream:
        payload = next(stream, None)
        if tag == _INTEGER and isinstance(payload, int):
            term = integer(signed(payload))
        elif tag == _SYMBOL and isinstance(payload, str):
            term = spelling.read_symbol(payload)
        elif tag == _EXPRESSION and isinstance(payload, int):
            if payload not in _KINDS and payload not in (_PLUS, _CALL):
                raise ExpressionError(N_("a scalar has the unknown operator {number}"), number=payload)
            count = next(stream, None) if payload == _CALL or payload in _COUNTED else 2 if payload in _BINARY else 1
            if not isinstance(count, int) or count < 1:
                break
            pending.append((payload, count, []))
            continue
        else:
            break
        while pending and len(pending[-1][2]) + 1 == pending[-1][1]:
            opcode, _, args = pending.pop()
            args.append(term)
            term = spelling.read_call(_build(opcode, args))
        if pending:
            pending[-1][2].append(term)
        elif next(stream, None) is None:
            return term
        else:
            break
    raise ExpressionError(N_("{text} is not one whole scalar"), text=str(list(tokens[:12]))[:80])


def _build(opcode: int, args: list[Expr]) -> Expr:
    if opcode == _CALL:
        if args[0].kind is not SYMBOL:
            raise ExpressionError(N_("a call in a scalar does not start with a name"))
        return call(args[0].name, *args[1:])
    return args[0] if opcode == _PLUS else node(_KINDS[opcode], args)


def encode(root: Expr) -> list[int | str]:
    if root.has_unknown:
        root = integer(-1)
    if root.size > MAX_WRITTEN_NODES:
        raise _too_long()
    tokens: list[int | str] = []
    stack = [root]
    while stack:
        term = stack.pop()
        if term.constant is not None:
            if not -(2**63) <= term.constant < 2**63:
                raise ExpressionError(N_("{number} does not fit in an int64"), number=term.constant)
            tokens += [_INTEGER, term.constant % 2**64]
        elif term.kind is Kind.SYMBOL:
            tokens += [_SYMBOL, term.name]
        elif term.kind in (Kind.CALL, Kind.SELECT):
            tokens += [_EXPRESSION, _CALL, len(term.args) + 1, _SYMBOL, term.name or runtime.TERNARY]
        elif _OPCODES[term.kind] in _COUNTED:
            tokens += [_EXPRESSION, _OPCODES[term.kind], len(term.args)]
        else:
            # A sum or product of n terms is n - 1 binary operators, nested to the left.
            tokens += [_EXPRESSION, _OPCODES[term.kind]] * (1 if term.kind in _UNARY.values() else len(term.args) - 1)
        stack.extend(reversed(term.args))
    return tokens
