"""Applies the rules in topological order, writes their results back by policy, and goes on past what is wrong."""

from collections.abc import Sequence
from difflib import get_close_matches

from tilescope.diagnostics import Diagnostic, Message, Place, Severity
from tilescope.graph import facts
from tilescope.graph.model import DYNAMIC, Function, Operation, Tensor, TensorId, Version
from tilescope.graph.order import topological_order
from tilescope.graph.scope import Scope
from tilescope.inference.calling import call_rule, static_shape
from tilescope.inference.context import (
    NotInferableError,
    Operand,
    RuleContext,
    RuleError,
    same_size,
    whole,
)
from tilescope.inference.registry import Rule, all_rules, find_rule
from tilescope.inference.result import Inferred, Origin, Policy, Result
from tilescope.symbolic import ExpressionError, Shape, Simplifier, minimum

_ALWAYS_WRITTEN = frozenset({"COPY_OUT", "ASSEMBLE"})
_WRITTEN_IN_PIECES = _ALWAYS_WRITTEN | {"CONTRACT", "TRANSPOSE_MOVEOUT"}

_BY_POLICY = Message("policy keep leaves a declared shape alone")
_FROM_CALL = Message("a call has no rule; the callee decides")
_NO_RULE = Message("the opcode has no rule")
_RULE_FAILED = Message("the operation has an error")
_NO_RESULT = Message("the rule gives this output no shape")
_IS_OUTCAST = Message("an output of the graph keeps its own size, unless what is written into it changes")
_IN_CYCLE = Message("it is read before it is written")


def infer_function(
    function: Function,
    scope: Scope,
    policy: Policy,
    version: Version | None = None,
    simplify: Simplifier | None = None,
    seen: dict[int, RuleContext] | None = None,
) -> Result:
    """`seen` is filled with what each operation's rule was given, by operation ID."""
    simplify = simplify or Simplifier(scope.assumptions)
    driver = _Driver(scope.specialise(function), policy, version or function.version, simplify)
    driver.seen = seen
    order = driver.run()
    return Result(
        function, scope, policy, driver.version, driver.shapes(), tuple(driver.diagnostics), driver.function, order,
        simplify,
    )  # fmt: skip


class _Driver:
    def __init__(self, function: Function, policy: Policy, version: Version, simplify: Simplifier) -> None:
        self.function, self.version = function, version
        self.diagnostics = list(function.problems)
        self.seen: dict[int, RuleContext] | None = None
        self._policy, self._simplify = policy, simplify
        self._operands = {tensor.id: self._operand(tensor) for tensor in function.tensors.values()}
        self._origins: dict[TensorId, tuple[Origin, Message | None]] = {}
        self._writes_left = {tensor: len(writers) for tensor, writers in function.writers.items()}
        self._without_rule: dict[str, list[Operation]] = {}

    def run(self) -> tuple[Operation, ...]:
        order = topological_order(self.function)
        for cycle in order.cycles:
            cause = Message("the graph has a cycle: {path}", path=cycle)
            self._report("cycle", self.function.place(cycle.operations[0]), cause)
        for tensor, role in self.function.boundary.items():
            if tensor not in self._operands:
                cause = Message("there is no tensor {id}, which it lists as an {role}", id=tensor, role=role)
                self._report("missing-tensor", self.function.place(), cause)
        for operation in order.operations:
            if not operation.is_bookkeeping:
                self._apply(operation)
        for opcode, operations in self._without_rule.items():
            self._warn_of(opcode, operations)
        return tuple(order.operations)

    def shapes(self) -> dict[TensorId, Inferred]:
        for tensor in self._operands:
            self._ensure_shape(tensor)
        simplified: dict[Shape | None, Shape | None] = {None: None}
        shapes = {}
        for tensor, (origin, reason) in self._origins.items():
            operand = self._operands[tensor]
            for shape in (operand.valid, operand.declared):
                if shape is not None and shape not in simplified:
                    simplified[shape] = self._simplified(tensor, shape)
            shapes[tensor] = Inferred(
                simplified[operand.valid], simplified[operand.declared], operand.valid, operand.static, operand.dtype,
                origin, reason,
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

    def _warn_of(self, opcode: str, operations: list[Operation]) -> None:
        cause = Message(
            "there is no rule for {opcode} ({count} operation(s)), so each output keeps its declared valid shape, "
            "or else takes its static shape",
            opcode=opcode,
            count=len(operations),
        )
        spellings = {known.upper(): known for known in all_rules()}
        close = get_close_matches(opcode.upper(), spellings, 1, 0.85)
        hint = Message("Did you mean {opcode}?", opcode=spellings[close[0]]) if close else None
        self.diagnostics.append(
            Diagnostic("no-rule", Severity.WARNING, self.function.place(operations[0]), cause, hint)
        )

    def _operand(self, tensor: Tensor) -> Operand:
        declared = tensor.declared
        if declared is not None and self._rank_differs(tensor.id, declared, tensor.shape):
            self._report("rank-mismatch", self.function.place(tensor=tensor.id), _rank_cause(declared, tensor.shape))
            declared = None
        writers = self.function.writers.get(tensor.id, ())
        valid = None if self._policy is Policy.DERIVE and writers else declared
        unpadded = tensor.unpadded or tensor.shape
        return Operand(
            tensor.id,
            valid,
            declared,
            tensor.shape,
            unpadded,
            tensor.dtype,
            tensor.memory,
            writers,
            tensor.format,
            tensor.values,
        )

    def _rank_differs(self, tensor: TensorId, valid: Shape, static: Sequence[int] | None) -> bool:
        """The compiler gives working space its owner's shape, and a feature map that of its matrix, at any rank."""
        if static is None or len(valid) == len(static) or facts.is_scratch(self.function, tensor):
            return False
        return not any(writer.opcode == "L1_COPY_IN_CONV" for writer in self.function.writers.get(tensor, ()))

    def _ensure_shape(self, tensor: TensorId) -> None:
        if tensor not in self._origins:
            if self._operands[tensor].writers:
                self._fall_back(tensor, Origin.FALLBACK, _IN_CYCLE)
            else:
                self._fall_back(tensor, Origin.INPUT, None)

    def _fall_back(self, tensor: TensorId, origin: Origin, reason: Message | None) -> None:
        """Keep the valid shape that the tensor has or, with none, take its static shape."""
        operand = self._operands[tensor]
        valid = operand.valid or operand.declared
        if valid is None and operand.static is not None:
            valid = whole(tensor, operand.static)
            origin = Origin.FALLBACK if origin is Origin.KEPT else origin
        self._operands[tensor] = operand._replace(valid=valid)
        self._origins[tensor] = origin, reason

    def _apply(self, operation: Operation) -> None:
        known = [tensor for tensor in operation.outputs if tensor in self._operands]
        for tensor in operation.inputs:
            if tensor in self._operands:
                self._ensure_shape(tensor)
        origin, reason = self._try_rule(operation)
        for tensor in dict.fromkeys(known):
            if reason is not None or tensor not in self._origins:
                self._fall_back(tensor, origin, reason or _NO_RESULT)
            self._writes_left[tensor] -= 1
            if self._policy is Policy.DERIVE and not self._writes_left[tensor] and reason is None:
                self._settle_outcast(tensor)

    def _try_rule(self, operation: Operation) -> tuple[Origin, Message | None]:
        """Write the rule's results, or say why there are none."""
        place = self.function.place(operation)
        if missing := [tensor for tensor in (*operation.inputs, *operation.outputs) if tensor not in self._operands]:
            self._report("missing-tensor", place, Message("there is no tensor {id}", id=missing[0]))
            return Origin.FALLBACK, _RULE_FAILED
        if (rule := find_rule(operation.opcode, self.version)) is None:
            if operation.is_call:
                return Origin.KEPT, _FROM_CALL
            self._without_rule.setdefault(operation.opcode, []).append(operation)
            return Origin.FALLBACK, _NO_RULE
        context = self._context(operation)
        if self.seen is not None:
            self.seen[operation.id] = context
        try:
            self._write(operation, rule, context)
        except NotInferableError as error:
            return Origin.KEPT, error.message
        except RuleError as error:
            self._report("bad-operation", place, error.message)
        except Exception as error:  # A user's rule can raise anything, and must not hide the rest of the graph.
            self._report("bad-rule", place, Message("its rule raised {kind}: {e}", kind=type(error).__name__, e=error))
        else:
            return Origin.KEPT, None
        return Origin.FALLBACK, _RULE_FAILED

    def _context(self, operation: Operation) -> RuleContext:
        inputs = [self._operands[tensor] for tensor in operation.inputs]
        outputs = [self._operands[tensor] for tensor in operation.outputs]
        deriving = self._policy is Policy.DERIVE
        return RuleContext(
            operation.opcode, operation.attributes, inputs, outputs, self.version, deriving, self._simplify
        )

    def _write(self, operation: Operation, rule: Rule, context: RuleContext) -> None:
        results = list(zip(context.outputs, call_rule(rule, context), strict=False))
        for target, output in results:
            if output.shape is not None and self._rank_differs(target.id, output.shape, target.static):
                raise RuleError(
                    "for output {id}, {cause}", id=target.id, cause=_rank_cause(output.shape, target.static)
                )
        for position, (target, output) in enumerate(results):
            if target.static is None:
                static = static_shape(rule, context, position, output.shape)
                target = target._replace(static=static, unpadded=static)
            if output.dtype or output.format or output.values is not None:
                dtype, layout = target.dtype or output.dtype, target.format or output.format
                target = target._replace(dtype=dtype, format=layout, values=output.values)
            if self._policy is Policy.KEEP and target.valid is not None and operation.opcode not in _ALWAYS_WRITTEN:
                self._origins.setdefault(target.id, (Origin.KEPT, output.kept or _BY_POLICY))
            else:
                target = target._replace(valid=output.shape, first_writer=target.first_writer or operation.opcode)
                self._origins[target.id] = (Origin.KEPT, output.kept) if output.kept else (Origin.RULE, None)
            self._operands[target.id] = target

    def _settle_outcast(self, tensor: TensorId) -> None:
        """Other iterations and functions write an output too, so this graph's pieces do not give its size.

        It keeps its declared size, cut to the end of the written part on each axis where that end has moved.
        """
        target = self._operands[tensor]
        if self.function.boundary.get(tensor) != "outcast" or not target.declared or not target.valid:
            return
        if not all(writer.opcode in _WRITTEN_IN_PIECES for writer in target.writers):
            return
        before = self._extent_as_declared(target) or target.valid
        valid = tuple(
            size if same_size(self._simplify, was, now) else minimum(size, now)
            for size, was, now in zip(target.declared, before, target.valid, strict=True)
        )
        self._operands[tensor] = target._replace(valid=valid)
        if valid == target.declared:
            self._origins[tensor] = Origin.KEPT, _IS_OUTCAST

    def _extent_as_declared(self, target: Operand) -> Shape | None:
        extent = None
        for writer in target.writers:
            context = self._context(writer)
            context.inputs = [source._replace(valid=source.declared or source.valid) for source in context.inputs]
            context.outputs = [target._replace(valid=extent)]
            rule = find_rule(writer.opcode, self.version)
            try:
                extent = call_rule(rule, context)[0].shape if rule else None
            except RuleError:
                return None
        return extent


def _rank_cause(valid: Sequence[object], static: Sequence[int] | None) -> Message:
    cause = "rank mismatch: the valid shape has rank {valid}, and the static shape has rank {static}"
    return Message(cause, valid=len(valid), static=len(static or ()))
