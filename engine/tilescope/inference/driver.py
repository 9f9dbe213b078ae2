"""Applies the rules in topological order, writes their results back by policy, and goes on past what is wrong."""

import dataclasses
from collections.abc import Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from tilescope.diagnostics import Diagnostic, Message, Place, Severity
from tilescope.graph import facts
from tilescope.graph.collector import collector_paused
from tilescope.graph.model import (
    DYNAMIC,
    Function,
    Operation,
    Provenance,
    StaticShape,
    TensorId,
    Version,
    is_bookkeeping,
)
from tilescope.graph.onnx_terms import FUNCTION, FUNCTION_CALL
from tilescope.graph.order import topological_order
from tilescope.graph.scope import Entrance, Scope
from tilescope.inference.calling import call_rule, full_shape
from tilescope.inference.context import (
    NotInferableError,
    Operand,
    RuleContext,
    RuleError,
    same_size,
    whole,
)
from tilescope.inference.notes import never_runs, scope_inside, sure_diagnostics, visit_of
from tilescope.inference.registry import Rule, all_rules, find_rule
from tilescope.inference.result import Inferred, Notes, Origin, Policy, Result
from tilescope.inference.validation import validate
from tilescope.symbolic import ExpressionError, Shape, Simplifier, minimum

_MAX_HINTS = 50
_ALWAYS_WRITTEN = frozenset({"COPY_OUT", "ASSEMBLE"})
_WRITTEN_IN_PIECES = _ALWAYS_WRITTEN | {"CONTRACT", "ATOMIC_RMW", "TRANSPOSE_MOVEOUT"}

_INPUT, _KEPT = Origin.INPUT, Origin.KEPT
_BY_RULE = Origin.RULE, None
_BY_POLICY = _KEPT, Message("policy keep leaves a declared shape alone")
_FROM_CALL = _KEPT, Message("a call has no rule; the callee decides")
_NO_RESULT = _KEPT, Message("the rule gives this output no shape")
_IS_OUTCAST = _KEPT, Message("an output of the graph keeps its own size, unless what is written into it changes")
_NO_RULE = Origin.FALLBACK, Message("the opcode has no rule")
_RULE_FAILED = Origin.FALLBACK, Message("the operation has an error")
_AS_STATED = Origin.DECLARED, Message("no rule gives this shape, so it is as the file declares")
_IN_CYCLE = Origin.FALLBACK, Message("it is read before it is written")


def infer_function(
    function: Function,
    scope: Scope,
    policy: Policy,
    version: Version | None = None,
    simplify: Simplifier | None = None,
    seen: dict[int, RuleContext] | None = None,
) -> Result:
    """`seen` is filled with what each operation's rule was given, by operation ID."""
    if (entrance := scope.entrance) and scope.passed is None:
        return infer_body(function, infer_function(entrance.caller, entrance.scope, policy, version), entrance, seen)
    with collector_paused():
        simplify = simplify or Simplifier(scope.assumptions)
        driver = _Driver(scope.specialise(function), policy, version or function.version, simplify, seen)
        order, shapes = driver.run(), driver.shapes()
        if function.provenance is Provenance.TYPED or function.edited:
            failed = {found.place.operation for found in driver.diagnostics if found.severity is Severity.ERROR}
            driver.diagnostics += validate(driver.function, shapes, failed)
    diagnostics = (*driver.diagnostics, *sure_diagnostics(function, driver.notes))
    return Result(
        function, scope, policy, driver.version, shapes, diagnostics, driver.function, order, simplify, driver.notes
    )


def infer_body(
    function: Function, caller: Result, entrance: Entrance, seen: dict[int, RuleContext] | None = None
) -> Result:
    """A body of a model, on the tensors that its operation passes."""
    visit = visit_of(caller, entrance)
    simplify = visit.result.simplify if visit else caller.simplify
    result = infer_function(function, scope_inside(caller, entrance), caller.policy, caller.version, simplify, seen)
    # Exporters write a branch for each rank that a tensor might have, and the others need not fit.
    diagnostics = () if visit and never_runs(visit) else result.diagnostics
    return dataclasses.replace(result, diagnostics=diagnostics, caller=caller)


class _Driver:
    def __init__(
        self,
        function: Function,
        policy: Policy,
        version: Version,
        simplify: Simplifier,
        seen: dict[int, RuleContext] | None,
    ) -> None:
        self.function, self.version = function, version
        self.diagnostics = list(function.problems)
        self.notes: dict[int, Notes] = {}
        self._simplify, self._seen = simplify, seen
        self._keeps, self._derives = policy is Policy.KEEP, policy is Policy.DERIVE
        self._operands = self._as_declared()
        self._origins: dict[TensorId, tuple[Origin, Message | None]] = {}
        self._rules: dict[str, Rule | None] = {}
        self._static_shapes: dict[Shape | None, StaticShape | None] = {None: None}
        self._without_rule: dict[str, list[Operation]] = {}
        outcasts = function.outcasts if self._derives else ()
        self._writes_left = {tensor: len(function.writers.get(tensor, ())) for tensor in outcasts}

    def run(self) -> tuple[Operation, ...]:
        order = topological_order(self.function)
        for cycle in order.cycles:
            cause = Message("the graph has a cycle: {path}", path=cycle)
            self._report("cycle", self.function.place(cycle.operations[0]), cause)
        for tensor, role in self.function.boundary.items():
            if tensor not in self._operands:
                cause = (
                    Message("there is no tensor {id}, which it lists as an incast", id=tensor)
                    if role == "incast"
                    else Message("there is no tensor {id}, which it lists as an outcast", id=tensor)
                )
                self._report("missing-tensor", self.function.place(), cause)
        for operation in order.operations:
            if not is_bookkeeping(operation.opcode):
                self._apply(operation)
        for number, (opcode, operations) in enumerate(self._without_rule.items()):
            self._warn_of(opcode, operations, _closest_opcode(opcode) if number < _MAX_HINTS else None)
        return tuple(order.operations)

    def shapes(self) -> dict[TensorId, Inferred]:
        if len(self._origins) < len(self._operands):
            for tensor in self._operands:
                if tensor not in self._origins:
                    self._take_unwritten(tensor)
        simplified: dict[Shape | None, Shape | None] = {None: None}
        shapes = {}
        for tensor, (origin, reason) in self._origins.items():
            operand = self._operands[tensor]
            valid, declared = operand.valid, operand.declared
            if valid not in simplified:
                simplified[valid] = valid and self._simplified(tensor, valid)
            if declared not in simplified:
                simplified[declared] = declared and self._simplified(tensor, declared)
            shapes[tensor] = Inferred(
                simplified[valid], simplified[declared], valid, operand.static, operand.dtype, origin, reason,
                operand.values,
            )  # fmt: skip
        return shapes

    def _simplified(self, tensor: TensorId, shape: Shape) -> Shape:
        try:
            return self._simplify.shape(shape)
        except ExpressionError as error:
            self._report("bad-expression", self.function.place(tensor=tensor), Message("{cause}", cause=error))
            return whole(tensor, (DYNAMIC,) * len(shape))

    def _report(self, code: str, place: Place, cause: Message) -> None:
        self.diagnostics.append(Diagnostic(code, Severity.ERROR, place, cause))

    def _warn_of(self, opcode: str, operations: list[Operation], closest: str | None) -> None:
        cause = Message(
            "there is no rule for {opcode} ({count} operation(s)), so each output keeps its declared valid shape, "
            "or else takes its static shape",
            opcode=opcode,
            count=len(operations),
        )
        hint = Message("Did you mean {opcode}?", opcode=closest) if closest else None
        self.diagnostics.append(
            Diagnostic("no-rule", Severity.WARNING, self.function.place(operations[0]), cause, hint)
        )

    def _as_declared(self) -> dict[TensorId, Operand]:
        operands, all_writers = {}, self.function.writers
        for tensor in self.function.tensors.values():
            id, declared, static = tensor.id, tensor.declared, tensor.shape
            if declared is not None and static is not None and len(declared) != len(static) and self._needs_rank(id):
                self._report("rank-mismatch", self.function.place(tensor=id), _rank_cause(declared, static))
                declared = None
            writers = all_writers.get(id, ())
            operands[id] = Operand(
                id, None if self._derives and writers else declared, declared, static, tensor.unpadded or static,
                tensor.dtype, tensor.memory, writers, tensor.format, tensor.values,
            )  # fmt: skip
        return operands

    def _needs_rank(self, tensor: TensorId) -> bool:
        """The compiler gives working space its owner's shape, and a feature map that of its matrix, at any rank."""
        if facts.is_scratch(self.function, tensor):
            return False
        return not any(writer.opcode == "L1_COPY_IN_CONV" for writer in self.function.writers.get(tensor, ()))

    def _take_unwritten(self, tensor: TensorId) -> None:
        if self._operands[tensor].writers:
            self._fall_back(tensor, *_IN_CYCLE)
        else:
            self._fall_back(tensor, _INPUT, None)

    def _fall_back(self, tensor: TensorId, origin: Origin, reason: Message | None) -> None:
        """Keep the valid shape that the tensor has or, with none, take its static shape."""
        operand = self._operands[tensor]
        valid = operand.valid or operand.declared
        if valid is None and operand.static is not None:
            valid = whole(tensor, operand.static)
            origin = Origin.FALLBACK if origin is _KEPT else origin
        if valid is not operand.valid:
            self._operands[tensor] = replace(operand, valid=valid)
        self._origins[tensor] = origin, reason

    def _apply(self, operation: Operation) -> None:
        operands, origins = self._operands, self._origins
        for tensor in operation.inputs:
            if tensor not in origins and tensor in operands:
                self._take_unwritten(tensor)
        failure = self._try_rule(operation)
        for tensor in operation.outputs if len(operation.outputs) < 2 else dict.fromkeys(operation.outputs):
            if (failure or tensor not in origins) and tensor in operands:
                self._fall_back(tensor, *(failure or _NO_RESULT))
            if (failure is _NO_RULE or operation.id in self.notes) and tensor in self.function.stated:
                self._take_stated(operation, tensor, has_rule=failure is not _NO_RULE)
            if tensor in self._writes_left:
                self._writes_left[tensor] -= 1
                if not self._writes_left[tensor] and not failure:
                    self._settle_outcast(tensor)

    def _take_stated(self, operation: Operation, tensor: TensorId, *, has_rule: bool) -> None:
        """For an operation with no rule, and for one whose bodies leave the rank open."""
        if not has_rule or (self._operands[tensor].valid is None and operation.bodies):
            shape = self._operands[tensor].declared or self.function.stated[tensor]
            static = self._static(shape)
            self._operands[tensor] = replace(self._operands[tensor], valid=shape, declared=shape, static=static)
            self._origins[tensor] = _AS_STATED

    def _try_rule(self, operation: Operation) -> tuple[Origin, Message] | None:
        """Write the rule's results, or say why there are none."""
        try:
            context = self._context(operation)
        except KeyError as error:
            return self._fail("missing-tensor", operation, Message("there is no tensor {id}", id=error.args[0]))
        rule = self._rules.get(operation.opcode) or self._find_rule(operation.opcode)
        if rule is None and FUNCTION in operation.attributes and operation.bodies:
            rule = self._find_rule(FUNCTION_CALL)
        if rule is None:
            if operation.is_call:
                return _FROM_CALL
            self._without_rule.setdefault(operation.opcode, []).append(operation)
            return _NO_RULE
        if self._seen is not None:
            self._seen[operation.id] = context
        try:
            self._write(rule, context)
        except NotInferableError as error:
            return _KEPT, error.message
        except RuleError as error:
            return self._fail("bad-operation", operation, error.message)
        except ExpressionError as error:
            return self._fail("bad-operation", operation, Message("{cause}", cause=error))
        except Exception as error:  # A user's rule can raise anything, and must not hide the rest of the graph.
            cause = Message("its rule raised {kind}: {e}", kind=type(error).__name__, e=error)
            return self._fail("bad-rule", operation, cause)
        if context.notes:
            self.notes[operation.id] = context.notes
        return None

    def _fail(self, code: str, operation: Operation, cause: Message) -> tuple[Origin, Message]:
        self._report(code, self.function.place(operation), cause)
        return _RULE_FAILED

    def _find_rule(self, opcode: str) -> Rule | None:
        if opcode not in self._rules:
            self._rules[opcode] = find_rule(opcode, self.version)
        return self._rules[opcode]

    def _context(self, operation: Operation) -> RuleContext:
        operand = self._operands.__getitem__
        return RuleContext(
            operation.opcode, operation.attributes, [*map(operand, operation.inputs)],
            [*map(operand, operation.outputs)], self.version, self._derives, self._simplify,
        )  # fmt: skip

    def _write(self, rule: Rule, context: RuleContext) -> None:
        targets, outcomes = context.outputs, call_rule(rule, context)
        positions = range(len(outcomes) if len(outcomes) < len(targets) else len(targets))
        for position in positions:
            shape, static, id = outcomes[position].shape, targets[position].static, targets[position].id
            if shape is not None and static is not None and len(shape) != len(static) and self._needs_rank(id):
                raise RuleError("for output {id}, {cause}", id=id, cause=_rank_cause(shape, static))
        for position in positions:
            target, output = targets[position], outcomes[position]
            valid, static, unpadded, first_writer = target.valid, target.static, target.unpadded, target.first_writer
            if static is None:
                static = unpadded = self._static(full_shape(rule, context, position, output.shape))
            says_more = output.dtype or output.format or output.values is not None
            if self._keeps and valid is not None and context.opcode not in _ALWAYS_WRITTEN:
                if target.id not in self._origins:
                    self._origins[target.id] = (_KEPT, output.kept) if output.kept else _BY_POLICY
                if static is target.static and not says_more:
                    continue
            else:
                valid, first_writer = output.shape, first_writer or context.opcode
                self._origins[target.id] = (_KEPT, output.kept) if output.kept else _BY_RULE
            self._operands[target.id] = Operand(
                target.id, valid, target.declared, static, unpadded, target.dtype or output.dtype, target.memory,
                target.writers, target.format or output.format, output.values if says_more else target.values,
                first_writer,
            )  # fmt: skip

    def _static(self, shape: Shape | None) -> StaticShape | None:
        if shape not in self._static_shapes:
            sizes = self._simplify.shape(shape or ())
            self._static_shapes[shape] = tuple([DYNAMIC if size.constant is None else size.constant for size in sizes])
        return self._static_shapes[shape]

    def _settle_outcast(self, tensor: TensorId) -> None:
        """Other iterations and functions write an output too, so this graph's pieces do not give its size.

        It keeps its declared size, cut to the end of the written part on each axis where that end has moved.
        """
        target = self._operands[tensor]
        if not target.declared or not target.valid:
            return
        if not all(writer.opcode in _WRITTEN_IN_PIECES for writer in target.writers):
            return
        before = self._extent_as_declared(target) or target.valid
        valid = tuple(
            size if same_size(self._simplify, was, now) else minimum(size, now)
            for size, was, now in zip(target.declared, before, target.valid, strict=True)
        )
        self._operands[tensor] = replace(target, valid=valid)
        if valid == target.declared:
            self._origins[tensor] = _IS_OUTCAST

    def _extent_as_declared(self, target: Operand) -> Shape | None:
        extent = None
        for writer in target.writers:
            if not all(tensor in self._operands for tensor in (*writer.inputs, *writer.outputs)):
                return None
            context = self._context(writer)
            context.inputs = [replace(source, valid=source.declared or source.valid) for source in context.inputs]
            context.outputs = [replace(target, valid=extent)]
            rule = self._find_rule(writer.opcode)
            try:
                extent = call_rule(rule, context)[0].shape if rule else None
            except Exception:  # It was reported when the writer was applied.
                return None
        return extent


def _closest_opcode(opcode: str) -> str | None:
    spellings = {known.upper(): known for known in all_rules()}
    return next((spellings[close] for close in get_close_matches(opcode.upper(), spellings, 1, 0.85)), None)


def _rank_cause(valid: Sequence[object], static: Sequence[int]) -> Message:
    return Message(
        "rank mismatch: the valid shape has rank {valid}, and the static shape has rank {static}",
        valid=len(valid),
        static=len(static),
    )
