"""Which tests of a folder stand for its kernels."""

import re

from conformance.first_calls import choosing

KERNELS = """
@pypto.frontend.jit(runtime_options={})
def decode(x): ...

def make_prefill():
    @jit
    def kernel(x): ...
"""
TESTS = """
import kernels

def launch(): kernels.decode(0)
def test_small(): launch()
def test_large(): kernels.decode(1)
def test_prefill(): kernels.make_prefill()(0)

@pytest.mark.world_size(2)
def test_two_devices(): launch()
"""


def test_tests_that_name_the_same_kernels_are_one_group(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "model.py").write_text(TESTS)

    def groups(only):
        found = choosing.tests_by_kernel(tmp_path, re.compile(only))
        return {tests[0].kernels: [test.name for test in tests] for tests in found}

    assert groups("") == {("decode",): ["test_small", "test_large"], ("make_prefill",): ["test_prefill"]}
    assert groups("large") == {("decode",): ["test_large"]}
