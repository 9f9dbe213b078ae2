"""The viewer that the app, the HTML export and notebooks share: its assets, and a scene as the data that it takes."""

from functools import cache
from importlib.resources import files

from tilescope.graph.model import TensorId
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.dot import to_dot
from tilescope.render.painting import fullness
from tilescope.render.scene import Node, Scene
from tilescope.render.table import TensorTable
from tilescope.render.text import printable
from tilescope.render.viewer.words import words

_SCRIPTS = ("elements", "drawing", "viewport", "minimap", "finder", "viewer")


@cache
def asset(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")


def script() -> str:
    """The classes in one text, since neither a component nor a single file can import."""
    return "\n".join(asset(f"{name}.js") for name in _SCRIPTS)


def blank_dot(scene: Scene, table: TensorTable, *, top_down: bool) -> str:
    """With room for the values, which the viewer fills in, so that changing a size needs no new layout."""

    def room_for_value(tensor: TensorId) -> str:
        static = table.inspection.result.shapes[tensor].static or ()
        share = "" if table.inspection.is_model else "  100%"
        return f"= {wording.sizes_text([10_000 if size < 0 else size for size in static])}{share}"

    return to_dot(scene, room_for_value, top_down=top_down, with_legend=False)


def picture_data(scene: Scene, svg: str, table: TensorTable, *, top_down: bool) -> dict[str, object]:
    """What `Viewer.show` takes."""

    def described(node: Node) -> dict[str, object]:
        data: dict[str, object] = {"fill": node.colour, "badge": node.badge}
        data["tip"] = [printable(line) for line in node.tip or (node.title, _("Click to open it."))]
        if node.valued is not None:
            data |= {"value": table.value_line(node.valued), "fullness": fullness(table.share(node.valued))}
        return data

    return {
        "layout": str(hash(svg)),
        "svg": svg,
        "words": words(),
        "topDown": top_down,
        "tintsGroups": scene.tints_groups,
        "nodes": {element: described(scene.nodes[subject]) for subject, element in scene.element_ids().items()},
        "legend": [list(map(printable, entry)) for entry in scene.legend],
        "remarks": [remark for remark in scene.remarks if remark],
    }
