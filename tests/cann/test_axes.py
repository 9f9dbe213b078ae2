from xml.etree import ElementTree

import pytest

from cann.cases import case_of
from tilescope.cann import infer_case
from tilescope.render.operator.axes_picture import axes_svg
from tilescope.render.operator.text import link_lines


def traced(case):
    answer = infer_case(case)
    return "; ".join(link_lines(answer, answer.links())).replace(".shape", "")


@pytest.mark.parametrize(
    ("case", "wanted"),
    [
        (case_of("Transpose", "[4, 4, 4]", "{2, 0, 1}"), "y[0] is x[2]; y[1] is x[0]; y[2] is x[1]"),
        (case_of("ReduceSum", "[-1, 4, 4]", "{1}", keep_dims=True), "y[0] is x[0]; y[2] is x[2]"),
        (case_of("Mul", "[3, 1, n]", "[3, 5, 1]"), "y[0] is x1[0] and x2[0]; y[1] is x2[1]; y[2] is x1[2]"),
        (case_of("Mul", "[1]", "[n]"), "y[0] is x2[0]"),
        (case_of("MatMulV3", "[8, 8]", "[8, 8]", transpose_x1=True), "y[0] is x1[1]; y[1] is x2[1]"),
        (case_of("ConcatD", "[2]", "[5]", concat_dim=0, N=2), "y[0] is computed from x[0][0] and x[1][0]"),
        (case_of("Relu", "[-2]"), ""),
    ],
)
def test_axes_are_told_apart_even_where_sizes_are_equal(case, wanted):
    assert traced(case) == wanted


def test_the_picture_has_a_line_for_each_link_and_keeps_text_as_text():
    answer = infer_case(case_of("Mul", "[select(a < b, 2, 3), 1]", "[5]"))
    picture = ElementTree.fromstring(axes_svg(answer, answer.links()))
    assert len(picture.findall("{*}path")) == 2
    assert any("<" in text.text or ">" in text.text for text in picture.findall("{*}text"))
