"""Every rule with its formula, and the evidence that the formula is the compiler's."""

import json
from importlib.resources import files
from typing import NamedTuple

from tilescope.graph.model import Version
from tilescope.inference.opcodes import find_computation
from tilescope.inference.registry import Rule, all_rules
from tilescope.language import N_

COMPARED = N_("compared with the compiler")
READ_ONLY = N_("read from upstream only")
_BUILT_IN = "tilescope.rules."


class RuleRow(NamedTuple):
    opcode: str
    dialect: str
    family: str
    version: str
    evidence: str
    operations: int | None
    """How many operations with this opcode the conformance harness compared."""
    formula: str

    @property
    def runs(self) -> bool:
        """Whether `tilescope run` can compute it."""
        return find_computation(self.opcode) is not None


def rule_rows() -> list[RuleRow]:
    record = files("tilescope.rules.tile") / "evidence.json"
    compared: dict[str, int] = json.loads(record.read_bytes())["opcodes"]
    rows = [_row(opcode, rule, compared) for opcode, rules in all_rules().items() for rule in rules]
    return sorted(rows, key=lambda row: (row.dialect != "PyPTO", row.dialect, row.opcode.upper(), row.version))


def _row(opcode: str, rule: Rule, compared: dict[str, int]) -> RuleRow:
    module = rule.function.__module__
    if not module.startswith(_BUILT_IN):
        return RuleRow(opcode, N_("your own"), "", rule.version or "", N_("your own rule"), None, rule.formula)
    package, _, family = module.removeprefix(_BUILT_IN).partition(".")
    if package != "tile":
        evidence = N_("read from the ONNX specification") if package == "onnx" else READ_ONLY
        if family.startswith("microsoft"):
            evidence = N_("read from onnxruntime's schema")
        return RuleRow(opcode, package.upper(), family, "", evidence, None, rule.formula)
    # Only 0.2.0 can be run, so a formula of a later version alone has never met a compiler.
    count = compared.get(opcode) if rule.version in (None, Version.RELEASE) else None
    version = rule.version or N_("both")
    return RuleRow(opcode, "PyPTO", family, version, COMPARED if count else READ_ONLY, count, rule.formula)
