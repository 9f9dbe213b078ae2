"""Finds the templates in our source.

Babel's own extractor sees only a literal that is written inside a listed function. This one also follows a variable
to its literals, and finds the helpers that pass a parameter on as a template, such as `RuleError`.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias


class Template(NamedTuple):
    text: str
    plural: str | None = None
    context: str | None = None


class _Parameter(NamedTuple):
    position: int | None
    name: str
    takes_names: bool = False
    """Whether a single word is a name here, as for `translatable`."""


class _Call(NamedTuple):
    file: str
    node: ast.Call
    scopes: tuple[ast.AST, ...]
    """The module, and the classes and functions around the call."""
    takes_names: bool = False


_Helper: TypeAlias = tuple[str, str]
"""The file of a private function, or nothing for a public one, and its name."""

_PLURALS = ("ngettext", "Plural")
_ONE_FIELD = re.compile(r"\{\w+\}")
_WORDS = re.compile(r"[A-Za-z]{2} | [A-Za-z]{2}")
_BUILDERS = ("format", "format_map", "join")


class Extraction:
    def __init__(self, sources: Mapping[str, str]) -> None:
        """`sources` are Python texts by file name."""
        self.files: dict[Template, set[str]] = {}
        self.unseen: set[str] = set()
        """The places where a template is put together as the program runs, which no catalogue can match."""
        self._helpers: dict[_Helper, set[_Parameter]] = {("", name): {_Parameter(0, "text")} for name in ("_", "N_")}
        self._helpers["", "Message"] = {_Parameter(0, "template")}
        self._helpers["", "translatable"] = {_Parameter(0, "value", takes_names=True)}
        trees = {file: ast.parse(text, file) for file, text in sources.items()}
        self._bases = {
            node.name: _name(node.bases[0])
            for tree in trees.values()
            for node in ast.walk(tree)
            if isinstance(node, ast.ClassDef) and node.bases and "__init__" not in map(_name, node.body)
        }
        calls = [call for file, tree in trees.items() for call in _calls(file, tree, ())]
        known = 0
        while known < (known := sum(map(len, self._helpers.values()))):
            for call in calls:
                self._read(call)

    def _read(self, call: _Call) -> None:
        name, arguments = self._callee(call), call.node.args
        if name in (*_PLURALS, "pgettext"):
            firsts, seconds = (list(self._literals(call, argument, call.scopes)) for argument in arguments[:2])
            for first, second in zip(firsts, seconds, strict=False):
                self._add(call, Template(first, second) if name in _PLURALS else Template(second, context=first))
            return
        for position, keyword, takes_names in list(self._helpers.get(_helper(call.file, name), ())):
            given = [] if position is None else arguments[position : position + 1]
            for argument in given + [pair.value for pair in call.node.keywords if pair.arg == keyword]:
                for text in self._literals(call._replace(takes_names=takes_names), argument, call.scopes):
                    if " " in text or not takes_names:
                        self._add(call, Template(text))

    def _add(self, call: _Call, template: Template) -> None:
        if template.context or (any(map(str.isalpha, template.text)) and not _ONE_FIELD.fullmatch(template.text)):
            self.files.setdefault(template, set()).add(call.file)

    def _callee(self, call: _Call) -> str:
        name = _name(call.node.func)
        if name == "__init__":
            name = next(_name(scope.bases[0]) for scope in reversed(call.scopes) if isinstance(scope, ast.ClassDef))
        while name in self._bases:
            name = self._bases[name]
        return name

    def _literals(self, call: _Call, node: ast.expr, scopes: Sequence[ast.AST]) -> Iterator[str]:
        """What the expression can be. A value from elsewhere gives nothing: it is marked where it is written."""
        parts: Sequence[ast.expr] = ()
        match node:
            case ast.Constant(str(text)):
                yield text
            case ast.IfExp(_, yes, no):
                parts = (yes, no)
            case ast.BoolOp(values=parts) | ast.Dict(values=parts):
                pass
            case ast.Subscript(table):
                parts = (table,)
            case ast.Name(name):
                yield from self._values(call, name, scopes)
            case _ if _is_built(node):
                self.unseen.add(f"{call.file}:{node.lineno}: {ast.unparse(node)}")
        for part in parts:
            yield from self._literals(call, part, scopes)

    def _values(self, call: _Call, name: str, scopes: Sequence[ast.AST]) -> Iterator[str]:
        for depth, scope in reversed(list(enumerate(scopes))):
            if isinstance(scope, ast.FunctionDef) and name in (defaults := _defaults(scope)):
                owner = scopes[depth - 1]
                self._add_helper(call, scope, owner if isinstance(owner, ast.ClassDef) else None, name)
                values = list(filter(None, [defaults[name]]))
            elif isinstance(scope, ast.ClassDef) or not (values := list(_assigned(scope, name))):
                continue
            for value in values:
                is_from_itself = any(isinstance(part, ast.Name) and part.id == name for part in ast.walk(value))
                yield from self._literals(call, value, scopes[: depth + (not is_from_itself)])
            return

    def _add_helper(self, call: _Call, function: ast.FunctionDef, owner: ast.ClassDef | None, parameter: str) -> None:
        positional = [given.arg for given in (*function.args.posonlyargs, *function.args.args)][bool(owner) :]
        position = positional.index(parameter) if parameter in positional else None
        name = owner.name if owner and function.name == "__init__" else function.name
        self._helpers.setdefault(_helper(call.file, name), set()).add(_Parameter(position, parameter, call.takes_names))


def _helper(file: str, name: str) -> _Helper:
    return (file if name.startswith("_") and name != "_" else "", name)


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", getattr(node, "attr", getattr(node, "name", ""))))


def _calls(file: str, node: ast.AST, scopes: tuple[ast.AST, ...]) -> Iterator[_Call]:
    if isinstance(node, ast.Call):
        yield _Call(file, node, scopes)
    elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
        scopes = (*scopes, node)
    for child in ast.iter_child_nodes(node):
        yield from _calls(file, child, scopes)


def _defaults(function: ast.FunctionDef) -> dict[str, ast.expr | None]:
    """Every parameter, with its default if it has one."""
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults, *signature.kw_defaults]
    return {given.arg: default for given, default in zip(positional + signature.kwonlyargs, defaults, strict=True)}


def _assigned(scope: ast.AST, name: str) -> Iterator[ast.expr]:
    for node in scope.body if isinstance(scope, ast.Module) else ast.walk(scope):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) and node.value:
            pairs = [(node.targets[0] if isinstance(node, ast.Assign) else node.target, node.value)]
            if isinstance(pairs[0][0], ast.Tuple) and isinstance(node.value, ast.Tuple):
                pairs = list(zip(pairs[0][0].elts, node.value.elts, strict=False))
            yield from (value for target, value in pairs if isinstance(target, ast.Name) and target.id == name)


def _is_built(node: ast.expr) -> bool:
    """Whether it makes new text out of words."""
    is_method = isinstance(node, ast.Call) and _name(node.func) in _BUILDERS
    if not (is_method or isinstance(node, ast.JoinedStr | ast.BinOp)):
        return False
    pieces = [node.func.value] if is_method else list(ast.iter_child_nodes(node))  # type: ignore[attr-defined]
    texts = [piece.value for piece in pieces if isinstance(piece, ast.Constant) and isinstance(piece.value, str)]
    return bool(_WORDS.search("\0".join(texts))) or any(isinstance(p, ast.expr) and _is_built(p) for p in pieces)
