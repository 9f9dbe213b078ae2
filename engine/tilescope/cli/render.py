"""`tilescope render`"""

from argparse import Namespace
from pathlib import Path

from tilescope import api
from tilescope.checks.blame import findings_by_operation
from tilescope.cli.output import say, tell_all
from tilescope.cli.progress import progress
from tilescope.cli.saving import save
from tilescope.cli.selection import chosen_scopes, inspect, open_run, values_and_names
from tilescope.diagnostics import InputError, Message, Place
from tilescope.render.graph.colours import ColourBy, Colouring
from tilescope.render.graph.export import MEDIA_TYPES, about_graph, export
from tilescope.render.graph.overview import overview_scene
from tilescope.render.graph.painting import Blamed
from tilescope.render.graph.scene import MAX_DRAWN, Look, Scene, detail_scene, is_large
from tilescope.render.table import TensorTable
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Printer

_FORMATS = {f".{name}": name for name in MEDIA_TYPES} | {".gv": "dot", ".htm": "html"}
_COLOURINGS = {by.name.lower(): by for by in ColourBy}


def run_render(options: Namespace) -> int:
    if (image_format := options.format or _FORMATS.get(options.output.suffix.lower())) is None:
        cause = Message("the name must end in .svg, .png, .dot or .html")
        raise InputError(Place(str(options.output)), cause, Message("Or give --format."))
    with progress("Drawing"):
        picture, inspection = _draw(options, image_format)
    save(options.output, picture)
    return tell_all(inspection.result.diagnostics)


def _draw(options: Namespace, image_format: str) -> tuple[bytes, Inspection]:
    run = open_run(options)
    function = run.function
    if len(run.entries) > 1:
        say(f"note: drawing {function.name}, one of {len(run.entries)} functions. Choose with --function.")
    inspection = inspect(function, chosen_scopes(run, function, options)[0], options)
    values, names = values_and_names([inspection], options)
    # A page shows values as the app does, and its heading says at which sizes.
    table = TensorTable(inspection, values or (inspection.defaults if image_format == "html" else {}), names)
    scene = _scene(table.inspection, table.printer, options, needs_layout=image_format != "dot")
    look = Look(not options.operations_only, options.top_down, colour_by=_COLOURINGS[options.colour])
    blamed: Blamed = {}
    if look.colour_by is ColourBy.FINDING:
        blamed = findings_by_operation(function, run.stage.name, api.check(run, version=options.pypto_version))
    about = about_graph(Path(run.name).name, run, inspection.result.scope, (options.call or 1) - 1)
    try:
        return export(scene, table, look, image_format, blamed, about), table.inspection
    except InputError as error:
        raise error.in_file(function.file) from None


def _scene(inspection: Inspection, printer: Printer, options: Namespace, *, needs_layout: bool) -> Scene:
    function, operations = inspection.function, inspection.result.order
    if options.subgraph is not None:
        colouring = Colouring(function, inspection.result.scope)
        operations = tuple(op for op in operations if colouring.subgraph(op) == options.subgraph)
        if not operations:
            raise InputError(function.place(), Message("there is no subgraph {id}", id=options.subgraph))
    elif options.view == "overview" or (options.view is None and is_large(inspection)):
        if options.view is None:
            say("note: the graph is large, so this is its overview. See --view whole and --subgraph.")
        return overview_scene(inspection)
    if needs_layout and len(operations) > MAX_DRAWN:
        cause = Message(
            "{n:,} operations are more than the {limit:,} of one picture", n=len(operations), limit=MAX_DRAWN
        )
        raise InputError(function.place(), cause, Message("Use --view overview or --subgraph, or write DOT."))
    return detail_scene(inspection, operations, printer, with_tensors=not options.operations_only)
