import subprocess
import sys

FORMAT = """
from tilescope.formats.native.reader import read_native
from tilescope.formats.registry import JsonFormat

GRAPH = '{"tilescope": 1, "tensors": {"x": {"shape": [%d]}}, "operations": []}'
FORMAT = JsonFormat("vector", 3, lambda _, top: read_native((GRAPH % top.size).encode()), {"size": int})
"""
PROGRAM = """
import sys, tilescope.formats
tilescope.formats.__path__.append(sys.argv[1])
print(tilescope.load(sys.argv[2]).function.tensors["x"].shape)
"""


def test_a_format_is_one_new_folder(tmp_path):
    (tmp_path / "vector").mkdir()
    (tmp_path / "vector/__init__.py").touch()
    (tmp_path / "vector/format.py").write_text(FORMAT)
    (tmp_path / "a.json").write_text('{"version": "of something else", "vector": 3, "size": 7}')
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path, tmp_path / "a.json"], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("(7,)\n", "")
