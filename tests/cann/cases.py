"""Cases in the notation that people type, for tests."""

from tilescope.cann import Case, RefusedError, infer_case
from tilescope.cann.notation import read_tensor
from tilescope.rules.families import shape_text


def case_of(name, *inputs, infer="all", counts=None, output_counts=None, **attrs):
    tensors = [text and read_tensor(text, "a test's input") for text in inputs]
    return Case(name, infer, tensors, counts, output_counts, attrs)


def outputs_of(name, *inputs, **options):
    """Such as "float16[2, 3] int32[2]", or the refusal."""
    try:
        outputs = infer_case(case_of(name, *inputs, **options)).outputs
    except RefusedError as error:
        return str(error)
    return " ".join(output.dtype + shape_text(output.shape) for output in outputs)
