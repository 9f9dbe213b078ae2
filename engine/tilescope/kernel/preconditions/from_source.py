"""The variables of a kernel whose run has no record of them, as far as its source text shows them. It is never run."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tilescope.diagnostics import InputError, Place
from tilescope.graph.model import SourceLine
from tilescope.graph.record import Line, Variable
from tilescope.kernel.preconditions.claims import bound_in
from tilescope.kernel.preconditions.comments import ReadLines
from tilescope.kernel.preconditions.names import Meaning, Names, Signature, Standpoint
from tilescope.kernel.preconditions.reading import read
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import raw

_MAX_CALLS = 64


def names_from_source(kernel: Kernel, lines: Sequence[SourceLine], read_lines: ReadLines) -> Names:
    """`lines` are those of the kernel's operations."""
    for file in dict.fromkeys(line.file for line in lines):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            module = ast.parse("\n".join(read_lines(file) or ()))
            if entry := _entry(kernel, module, [line.line for line in lines if line.file == file]):
                return _Walk(kernel, file, module, entry).names
    return Names(kernel)


def _entry(kernel: Kernel, module: ast.Module, lines: Sequence[int]) -> ast.FunctionDef | None:
    """The control flow names the kernel. A single dump does not, and then it is the function that has its lines."""
    functions = [tree for tree in ast.walk(module) if isinstance(tree, ast.FunctionDef)]
    around = [f for f in functions if any(f.lineno <= line <= (f.end_lineno or 0) for line in lines)]
    headers = kernel.run.program.document.headers if kernel.run.program else ()
    compiled = {re.sub(r"^TENSOR_|_\d+$", "", header.name) for header in headers}
    named = [function for function in (*around, *functions) if function.name in compiled]
    return next(iter(named or around[-1:]), None)


class _Walk:
    """Follows plain assignments, loops with an `idx_name`, and calls of helpers in the same file."""

    def __init__(self, kernel: Kernel, file: str, module: ast.Module, entry: ast.FunctionDef) -> None:
        self._file = file
        self._helpers = {tree.name: tree for tree in module.body if isinstance(tree, ast.FunctionDef)}
        self._in_graphs = Names(kernel, Signature())
        tensors = self._in_graphs.shapes
        self._parameters = [
            each.arg for each in entry.args.args if each.arg in tensors or _is_tensor_annotation(each.annotation)
        ]
        self.names = Names(kernel, Signature(entry.name, self._parameters))
        self._followed = {entry}
        self._body("", module)
        for each in entry.args.args:
            self._add(entry.name, entry, each.arg, Meaning(tensors=(each.arg,) * (each.arg in self._parameters)))
        self._body(entry.name, entry)

    def _body(self, function: str, scope: ast.Module | ast.FunctionDef) -> None:
        trees = list(_own_trees(scope))
        stores = Counter(t.id for t in trees if isinstance(t, ast.Name) and isinstance(t.ctx, ast.Store))
        stores.update(each.arg for each in (scope.args.args if isinstance(scope, ast.FunctionDef) else ()))
        calls = Counter(map(_callee, trees))
        plain: dict[ast.expr, ast.expr] = {}
        for tree in trees:
            plain |= _assigned(tree)
            if isinstance(tree, ast.Name) and isinstance(tree.ctx, ast.Store):
                # Which of several assignments holds depends on the path, and the text does not show that.
                value = plain.get(tree) if stores[tree.id] == 1 else None
                self._assign(function, tree, tree.id, value, Standpoint(function, SourceLine(self._file, tree.lineno)))
            elif function and isinstance(tree, ast.Call) and (helper := self._helpers.get(_callee(tree))):
                self._call(function, tree, helper, is_only=calls[helper.name] == 1)

    def _call(self, function: str, call: ast.Call, helper: ast.FunctionDef, *, is_only: bool) -> None:
        if helper in self._followed or len(self._followed) > _MAX_CALLS:
            return
        self._followed.add(helper)
        names = [each.arg for each in helper.args.args]
        given = dict(zip(names, call.args, strict=False)) | {each.arg: each.value for each in call.keywords if each.arg}
        is_plain = is_only and not any(isinstance(each, ast.Starred) for each in call.args)
        standpoint = Standpoint(function, SourceLine(self._file, call.lineno))
        for name in names:
            self._assign(helper.name, helper, name, given.get(name) if is_plain else None, standpoint)
        self._body(helper.name, helper)

    def _assign(
        self, function: str, at: ast.stmt | ast.expr, name: str, value: ast.expr | None, seen: Standpoint
    ) -> None:
        match value:
            case ast.Attribute(value=owner, attr="shape"):
                tensors = (self.names.meaning(ast.unparse(owner), seen) or Meaning()).tensors
                for axis in range(len(self.names.shapes.get(tensors[0]) or ()) if tensors else 0):
                    self._assign(function, at, f"{name}[{axis}]", ast.Subscript(value, ast.Constant(axis)), seen)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                for position, item in enumerate(items):
                    self._assign(function, at, f"{name}[{position}]", item, seen)
            case _:
                self._add(function, at, name, self._meaning(ast.unparse(value), seen) if value else Meaning())

    def _meaning(self, text: str, standpoint: Standpoint) -> Meaning:
        if text.startswith("'"):  # A loop's index.
            return self._in_graphs.meaning(text.strip("'")) or Meaning()
        if (found := self.names.meaning(text, standpoint)) is not None:
            return found
        with suppress(InputError):
            values = read(text, self.names, standpoint, Place()).versions
            return Meaning(() if any(map(bound_in, values)) else tuple(values))
        return Meaning()

    def _add(self, function: str, at: ast.stmt | ast.expr, name: str, meaning: Meaning) -> None:
        positions = tuple(self._parameters.index(each) for each in meaning.tensors if each in self._parameters)
        self.names.add(
            Variable(Line(self._file, at.lineno), function, name, tuple(map(raw, meaning.values)), positions)
        )


def _own_trees(scope: ast.AST) -> Iterator[ast.AST]:
    """In the order of the source, without what is inside the functions that it defines."""
    for tree in ast.iter_child_nodes(scope):
        if not isinstance(tree, ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.arguments):
            yield tree
            yield from _own_trees(tree)


def _assigned(tree: ast.AST) -> dict[ast.expr, ast.expr]:
    match tree:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)) if len(targets) == len(values):
            return dict(zip(targets, values, strict=True))
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Attribute(attr="shape") as shape):
            is_plain = not any(isinstance(target, ast.Starred) for target in targets)
            return {target: ast.Subscript(shape, ast.Constant(axis)) for axis, target in enumerate(targets) if is_plain}
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            return {} if isinstance(value, ast.Constant) and isinstance(value.value, str) else {target: value}
        case ast.For(target=target, iter=ast.Call(keywords=keywords)):
            index = target.elts[0] if isinstance(target, ast.Tuple) else target
            return next(({index: each.value} for each in keywords if each.arg == "idx_name"), {})
    return {}


def _callee(tree: ast.AST) -> str:
    return tree.func.id if isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name) else ""


def _is_tensor_annotation(annotation: ast.expr | None) -> bool:
    return isinstance(annotation, ast.Call | ast.Subscript) or "tensor" in ast.unparse(annotation or ast.Pass()).lower()
