"""Every rule against the test cases that come with the `onnx` library, with sizes as numbers and as names."""

import random
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from onnx_models.building import inferred
from tilescope.graph.model import Version
from tilescope.graph.onnx_terms import DTYPES, MAX_ELEMENTS
from tilescope.inference.registry import all_rules, find_rule
from tilescope.symbolic import Evaluator

DEPEND_ON_DATA = {"NonZero", "Compress", "Unique", "NonMaxSuppression"}
NEED_NUMBERS = {"GatherND", "Resize"}
"""The last size of GatherND's indices decides a rank, and a scale such as 0.6 rounds."""
WITHOUT_CASES = {
    "GlobalLpPool", "MaxRoiPool", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform",
    "RandomUniformLike",
}  # fmt: skip
SAMPLED_GRAPHS = 40


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def operators(case):
    return {node.op_type for node in case.model.graph.node} - {"Constant"}


@pytest.fixture(scope="module")
def cases():
    def is_covered(case):
        tensors = [as_array(value) for side in case.data_sets[0] for value in side]
        has_rules = all(find_rule(f"onnx::{name}", Version.RELEASE) for name in operators(case))
        is_standard = not any(node.domain for node in case.model.graph.node)
        return has_rules and is_standard and all(isinstance(value, np.ndarray | np.generic) for value in tensors)

    with warnings.catch_warnings(action="ignore"):
        covered = list(filter(is_covered, collect_testcases(None)))
    # The others are function bodies, which compute their shapes. There are too many to run them all.
    graphs = [case for case in covered if len(case.model.graph.node) > 3]
    return [case for case in covered if len(case.model.graph.node) <= 3] + random.Random(0).sample(
        graphs, SAMPLED_GRAPHS
    )


def prepared(case, *, named):
    """The case's model with its small inputs as constants, and the values of the names that its sizes were given."""
    model, sizes = onnx.ModelProto(), {}
    model.CopyFrom(case.model)
    # So that the types come from the rules.
    del model.graph.value_info[:]
    for info in model.graph.output:
        info.ClearField("type")
    for position, (info, value) in enumerate(zip(model.graph.input, case.data_sets[0][0], strict=True)):
        array = np.asarray(as_array(value))
        is_parameter = array.ndim <= 1 and (position or array.ndim == 0 or array.dtype.kind == "i")
        if array.size <= MAX_ELEMENTS and (is_parameter or not named):
            model.graph.initializer.append(numpy_helper.from_array(array, info.name))
        elif named:
            for dim, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=False):
                if size:
                    dim.dim_param = f"n{len(sizes)}"
                    sizes[dim.dim_param] = size
    return model, sizes


def check(case, *, named):
    """How the outputs compare: the same, open (some size is unknown), or what is wrong."""
    model, sizes = prepared(case, named=named)
    result, verdict = inferred(model), "same"
    if result.diagnostics:
        return str(result.diagnostics[0])
    for info, value in zip(case.model.graph.output, case.data_sets[0][1], strict=True):
        found, expected = result.shapes[info.name], np.shape(as_array(value))
        shape = Evaluator(sizes).shape(found.valid)
        if shape is None or None in shape:
            verdict = "open"
        if shape is not None and (
            len(shape) != len(expected) or any(a not in (None, b) for a, b in zip(shape, expected, strict=True))
        ):
            return f"{info.name} is {shape}, not {expected}"
        if shape is not None and found.dtype != DTYPES[info.type.tensor_type.elem_type]:
            return f"{info.name} is {found.dtype}"
    return verdict


@pytest.mark.parametrize("named", [False, True])
def test_no_case_is_wrong_and_few_are_open(cases, named):
    verdicts = {case.name: check(case, named=named) for case in cases}
    assert {name: verdict for name, verdict in verdicts.items() if verdict not in ("same", "open")} == {}
    may_be_open = DEPEND_ON_DATA | (NEED_NUMBERS if named else set())
    assert [case.name for case in cases if verdicts[case.name] == "open" and not operators(case) & may_be_open] == []


def test_the_cases_reach_nearly_every_rule(cases):
    ruled = {opcode.removeprefix("onnx::") for opcode in all_rules() if opcode.startswith("onnx::")}
    reached = {name for case in cases for name in operators(case)}
    assert {name for name in ruled - reached if onnx.defs.has(name)} <= WITHOUT_CASES
