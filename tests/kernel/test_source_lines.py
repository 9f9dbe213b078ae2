from pathlib import Path

import pytest

import tilescope
from graphs import SAMPLES
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.kernel_source import find_source, places_to_look, source_lines
from tilescope.kernel.source_lines import Basis, lines_of, tensor_graph_of

KERNELS = (SAMPLES / "kernels.py").read_text().splitlines()


def first_line(file, opcode, **choice):
    run = tilescope.load(SAMPLES / file, **choice)
    result = tilescope.infer(run)
    line = lines_of(result, tensor_graph_of(run, result.function))[
        next(o.id for o in result.order if o.opcode == opcode)
    ]
    return KERNELS[line.source.line - 1].strip(), line.basis


@pytest.mark.parametrize(
    ("file", "pass_name", "opcode", "start", "basis"),
    [
        ("three_tiles.tar.xz", None, "MULS", "half = ", Basis.OWN),
        ("three_tiles.tar.xz", None, "COPY_IN", "block = pypto.view", Basis.VIEW),
        ("three_tiles.tar.xz", "block", "COPY_IN", "block = pypto.view", Basis.VIEW),
        ("three_tiles.tar.xz", "tensor", "VIEW", "block = pypto.view", Basis.NEAREST),
        ("dense_relu.json", None, "COPY_IN", "product = pypto.matmul", Basis.USER),
    ],
)
def test_lines(file, pass_name, opcode, start, basis):
    text, found = first_line(file, opcode, pass_name=pass_name)
    assert (text[: len(start)], found) == (start, basis)


def test_a_file_is_found_by_its_name_and_only_where_it_may_be_read(tmp_path):
    def refuse(text):
        raise InputError(Place(text), Message("outside"))

    for name in ("k.py", "notes.txt"):
        (tmp_path / name).write_text("one\ntwo\n")
    places = places_to_look(r"C:\elsewhere\k.py", tmp_path / "run")
    assert find_source(places, Path) == (tmp_path / "k.py", ["one", "two"])
    assert find_source(places, refuse) is None
    assert find_source(places_to_look(str(tmp_path / "notes.txt"), None), Path) is None


def test_lines_are_counted_and_decoded_as_python_does():
    assert source_lines("# coding: gbk\r\n# 行\x0c\nx".encode("gbk"), "k.py") == ["# coding: gbk", "# 行\x0c", "x"]
    with pytest.raises(InputError, match="not Python source text"):
        source_lines(b"\xff\xfe\x00", "k.py")
