"""A small kernel's text, and a graph whose operations name its lines."""

import json
import re

from graphs import op, tile

DEAD = """\
def kernel(x, y):
    rows = view(x)
    dead = exp(rows)
    y.assemble(rows)
"""


def graph_with_source(folder, text, recorded="/elsewhere/kernel.py", name="graph.json"):
    """Writes both. Each `view`, `exp` and `assemble` of the text is an operation, and `mystery` has no rule."""
    operations, at = [], {"offset": ["16*i", 0]}
    for line, code in enumerate(text.splitlines(), 1):
        made = [op("VIEW", "x", "rows", **at)] if "view(" in code else []
        made += [op("EXP", "rows", found) for found in re.findall(r"(\w+) = exp\(", code)]
        made += [op("MYSTERY", "dead", "mystery")] if "mystery(" in code else []
        made += [op("ASSEMBLE", found, "y", **at) for found in re.findall(r"assemble\((\w+)", code)]
        operations += [operation | {"line": line} for operation in made]
    tensors = {"x": tile(["n", 8]), "y": tile(["n", 8]), "rows": tile([16, 8])}
    loops = [{"index": "i", "end": "(n + 15) / 16"}]
    graph = {"tilescope": 1, "source": str(recorded), "loops": loops, "tensors": tensors, "operations": operations}
    (folder / re.split(r"[/\\]", str(recorded))[-1]).write_text(text, "utf-8")
    (folder / name).write_text(json.dumps(graph | {"outputs": ["y"]}))
    return folder / name


def left_out(findings):
    return {each.kind: each.number for each in findings.checked.left_out}
