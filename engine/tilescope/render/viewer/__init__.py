"""The viewer that the app, the HTML export and notebooks share: its assets, and a scene as the data that it takes."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.resources import files

from tilescope.graph.model import Function, GraphKind, StaticShape, TensorId
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.graph.dot import to_dot
from tilescope.render.graph.layout import lay_out_all
from tilescope.render.graph.mosaic import LayOut, mosaic
from tilescope.render.graph.painting import fullness
from tilescope.render.graph.scene import Node, Scene
from tilescope.render.table import TensorTable
from tilescope.render.text import printable
from tilescope.render.viewer.words import words

_SCRIPTS = ("elements", "drawing", "mosaic", "viewport", "minimap", "finder", "viewer")
_SHAPE_IF_UNKNOWN = (-1, -1, -1)


@cache
def asset(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")


def script() -> str:
    """The classes in one text, since neither a component nor a single file can import."""
    return "\n".join(asset(f"{name}.js") for name in _SCRIPTS)


def layout_data(
    scene: Scene, function: Function, table: TensorTable | None, *, top_down: bool, lay_out: LayOut = lay_out_all
) -> dict[str, object]:
    """With room for the values, which the viewer fills in, so that changing a size needs no new layout.

    Without a table, the room is that of the static shapes in the file.
    """
    room_for = cache(partial(_room, has_share=function.kind is not GraphKind.MODEL))

    def room(tensor: TensorId) -> str:
        return room_for(table.inspection.result.shapes[tensor].static if table else function.tensors[tensor].shape)

    if scene.patches:
        drawing = mosaic(scene, room, lay_out, top_down=top_down)
    else:
        drawing = {"svg": lay_out([to_dot(scene, room, top_down=top_down, with_legend=False)])[0]}
    return drawing | {"layout": str(hash(repr(drawing))), "topDown": top_down}


def _room(static: StaticShape | None, *, has_share: bool) -> str:
    sizes = [10_000 if size < 0 else size for size in (_SHAPE_IF_UNKNOWN if static is None else static)]
    return f"= {wording.sizes_text(sizes)}{'  100%' * has_share}"


def picture_data(scene: Scene, layout: Mapping[str, object], table: TensorTable | None) -> dict[str, object]:
    """What `Viewer.show` takes. Without a table, the values stay blank."""

    def described(node: Node) -> dict[str, object]:
        data: dict[str, object] = {"tip": list(map(line_of, node.tip or (node.title, _("Click to open it."))))}
        data |= {
            name: text for name, text in (("fill", node.colour), ("badge", node.badge), ("alarm", node.alarm)) if text
        }
        if node.valued is not None:
            data["value"] = table.value_line(node.valued) if table else ""
            data["fullness"] = fullness(table.share(node.valued)) if table else ""
        return data

    line_of: Callable[[str], str] = cache(printable)
    return {
        **layout,
        "words": words(),
        "tintsGroups": scene.tints_groups,
        "nodes": {element: described(scene.nodes[subject]) for subject, element in scene.element_ids().items()},
        "legend": [list(map(printable, entry)) for entry in scene.legend],
        "remarks": [remark for remark in scene.remarks if remark],
    }
