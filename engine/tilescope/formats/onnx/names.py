"""The names in an ONNX model, and the module scopes that exporters leave in them."""

import re
from collections.abc import Sequence
from itertools import takewhile

from onnx import NodeProto

_SCOPES_KEY = "pkg.torch.onnx.name_scopes"
_NO_MODULE = "_empty_nn_module_stack_from_metadata_hook"
_PART = re.compile(r"[^./]+(?:\.\d+(?![^./]))*")
_NUMBERED = re.compile(r"[._]\d+$")

_Path = tuple[str, ...]


def text(name: str | bytes) -> str:
    """Protobuf hands back bytes for a string that is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")


def module_labels(nodes: Sequence[NodeProto]) -> list[str]:
    """Each node's scope, cut one level below its numbered block: `encoder.layer.0.attention`.

    A whole scope, such as `encoder.layer.0.attention.self.query`, holds too few nodes to be worth a colour.
    """
    scopes = list(map(_scope, nodes))
    paths: dict[str, _Path] = {scope: tuple(_PART.findall(scope)) for scope in set(scopes)}
    levels = zip(*filter(None, paths.values()), strict=False)
    shared = tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))
    trunks = {shared, *map(_block, paths.values())}
    containers = {trunk[:depth] for trunk in trunks for depth in range(len(trunk) + 1)}
    labels = {}
    for scope, path in paths.items():
        depth = next((k for k in range(len(path)) if path[:k] not in containers), len(path))
        labels[scope] = ".".join(path[:depth])
    return [labels[scope] for scope in scopes]


def _scope(node: NodeProto) -> str:
    for entry in node.metadata_props:
        if entry.key == _SCOPES_KEY:
            # A Python list: the modules from the outermost inward, then the operation.
            modules = re.findall(r"'([^']*)'", text(entry.value))[:-1]
            return modules[-1] if modules and modules[-1] != _NO_MODULE else ""
    return text(node.name).rpartition("/")[0]


def _block(path: _Path) -> _Path:
    return next((path[: k + 1] for k, part in enumerate(path) if _NUMBERED.search(part)), ())
