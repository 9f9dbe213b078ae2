"""The engine under test, and deliberately wrong rules for it."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path

import tilescope
from conformance.dumps import Json, tensors
from tilescope.formats.pypto.scalars import encode
from tilescope.graph.model import Version
from tilescope.inference.calling import call_rule
from tilescope.inference.context import NotInferableError
from tilescope.inference.registry import find_rule, temporary_rules

RULE_FAILURES = ("bad-operation", "bad-rule", "bad-expression")


class Mutation(StrEnum):
    FIRST_AXIS = "one too many on the first axis"
    LAST_AXIS = "one too many on the last axis"
    ECHO = "the declared shape, or else the static one"


def infer_dump(dump: Json) -> Json:
    """Put the engine's simplified valid shapes into a dump of one function."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "before.json")
        file.write_text(json.dumps(dump))
        result = tilescope.infer(tilescope.load(file), policy="overwrite")
    # After a rule fails the engine falls back on the declared shape, which is often right by luck.
    for error in result.errors:
        if error.code in RULE_FAILURES:
            raise RuntimeError(str(error))
    for (_, magic), tensor in tensors(dump).items():
        tensor["dynvalidshape"] = [encode(size) for size in result.shapes[magic].valid or ()]
    return dump


@contextmanager
def wrong_rule(opcode: str, mutation: Mutation) -> Iterator[None]:
    """Within the block, the rule for `opcode` is wrong in this way."""
    right = {version: find_rule(opcode, version) for version in Version}

    def mutant(op: tilescope.RuleContext) -> list[tilescope.Output]:
        outputs = [tilescope.Output(target.declared or target.full(unpadded=True)) for target in op.outputs]
        if mutation == Mutation.ECHO:
            return outputs
        if rule := right[op.version]:
            with suppress(NotInferableError):
                outputs = [tilescope.Output(outcome.shape) for outcome in call_rule(rule, op)]
        shape = list(outputs[0].shape or ())
        shape[0 if mutation == Mutation.FIRST_AXIS else -1] += 1
        return [tilescope.Output(shape), *outputs[1:]]

    with temporary_rules():
        tilescope.rule(opcode)(mutant)
        yield
