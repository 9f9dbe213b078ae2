"""Rewrites one of our sample runs of PyPTO 0.2.0 with the folders, fields and spelling of 9.1.0 or master."""

import json
import re
import tarfile
from pathlib import PurePosixPath

from graphs import SAMPLES

STRATEGY = "computation_graph/Strategy_01_PVC2_OOO"
_FIRST_STRATEGY = "computation_graph/Strategy_00_FunctionUnroll"
_NUMBER = re.compile(r"(Pass|Before|After)_(\d+)")
_INDEX = re.compile(r'(1,|"itername":)"([gik])"')
_ELEMENT = re.compile(r'2,16,(\d+),1,"RUNTIME_GetInputDataInt32Dim\d",(1,"ARG_\w+")')


def later_run(sample, folder, version="9.1.0"):
    """Writes the run into `folder`, and returns that."""
    texts = {}
    with tarfile.open(SAMPLES / f"{sample}.tar.xz") as archive:
        for member in archive:
            if member.name.endswith(".json") and not member.name.endswith("topo.json"):
                data = archive.extractfile(member).read()
                if data not in texts:
                    texts[data] = later_dump(json.loads(data), version)
                for name in _later_names(PurePosixPath(member.name)):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_text(texts[data])
    return folder


def _later_names(path):
    """A new first pass, which changes nothing here, moves every number up by one."""
    name = f"{path.parent.name}/{path.name}"
    if path.name == "program.json":
        return [path.name]
    if "LoopUnroll" in name:
        return [f"{_FIRST_STRATEGY}/{name}"]
    names = [_NUMBER.sub(lambda found: f"{found[1]}_{int(found[2]) + 1:0{len(found[2])}}", name)]
    if path.name.startswith("Before_000"):
        first = name.replace("RemoveRedundantReshape", "InferTensorFormat")
        names += [first, first.replace("Before", "After")]
    return [f"{STRATEGY}/{name}" for name in names]


def later_dump(dump, version="9.1.0"):
    """The dump's text."""
    for function in dump["functions"]:
        function["_sg_partition_algorithm"] = "Iso"
        for tensor in function["tensors"]:
            del tensor["subgraph_boundary"]
            tensor.pop("subgraphid", None)
        for operation in function["operations"]:
            operation.pop("backtrace", None)
            operation |= {"itokens": [], "otokens": []} if version == "master" else {}
    text = _INDEX.sub(r'\1"loop_idx_\2"', json.dumps(dump, separators=(",", ":")))
    return _ELEMENT.sub(lambda at: f'2,16,{int(at[1]) + 1},1,"RUNTIME_GetInputData",{at[2]},1,"RUNTIME_int32_t"', text)
