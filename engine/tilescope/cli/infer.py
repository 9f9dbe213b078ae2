"""`tilescope infer`"""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from tilescope.cli.output import tell_all, write_bytes, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import chosen_scopes, inspect, open_run, values_and_names
from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.formats.pypto.writer import with_valid_shapes
from tilescope.graph import facts
from tilescope.graph.bodies import bodies_in, entrances
from tilescope.graph.model import TensorId
from tilescope.graph.run import Run
from tilescope.graph.scope import Scope
from tilescope.inference.bodies import body_results
from tilescope.inference.context import LostAttribute
from tilescope.inference.notes import BROKEN_PRECONDITION
from tilescope.inference.result import Origin, Policy
from tilescope.render import wording
from tilescope.render.json_parts import call_json
from tilescope.render.table import COLUMNS, TensorTable, cells
from tilescope.render.text import aligned, as_csv, printable
from tilescope.shapes.comparison import Agreement
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Expr, Shape, Substitution, raw

JSON_VERSION = 1


def run_infer(options: Namespace) -> int:
    with progress("Inferring"):
        run = open_run(options)
        inspections, output = (_patched_dump if options.format == "dump" else _report)(run, options)
    if isinstance(output, str):
        write_text(output)
    else:
        write_bytes(output)
    return tell_all(_told(inspections))


def _told(inspections: Sequence[Inspection]) -> Iterator[Diagnostic]:
    """A model's main graph repeats what is wrong in its bodies, unless the model may run without that body."""
    main = inspections[0].result if inspections else None
    for result in (inspection.result for inspection in inspections):
        if result.caller is None or main is None or main.caller is not None:
            yield from result.diagnostics
        elif not main.errors:
            hint = Message("This matters only if the model enters this body.")
            at_sizes = (found for found in result.errors if found.code == BROKEN_PRECONDITION)
            yield from (replace(found, severity=Severity.WARNING, hint=hint) for found in at_sizes)


def _inspections(run: Run, options: Namespace) -> list[Inspection]:
    functions = [entry.load() for entry in run.entries]
    if run.chosen_function is None and bodies_in(functions[0]):
        main = inspect(functions[0], chosen_scopes(run, functions[0], options)[0], options)
        return [main, *map(Inspection, body_results(main.result))]
    return [inspect(f, scope, options) for f in functions for scope in chosen_scopes(run, f, options)]


def _report(run: Run, options: Namespace) -> tuple[list[Inspection], str | bytes]:
    inspections = _inspections(run, options)
    values, names = values_and_names(inspections, options)
    tables = [TensorTable(inspection, values, names) for inspection in inspections]
    inspections = [table.inspection for table in tables]
    if options.format == "table":
        return inspections, "\n\n".join(map(_as_text, tables))
    if options.format == "csv":
        rows = [
            (table.inspection.function.name, wording.call_text(table.inspection), *cells(row).values())
            for table in tables
            for row in table.rows()
        ]
        return inspections, as_csv(("function", "call", *COLUMNS), rows).encode()
    report = {"version": JSON_VERSION, "policy": options.policy, "functions": list(map(_as_json, tables))}
    return inspections, msgspec.json.format(msgspec.json.encode(report)) + b"\n"


def _patched_dump(run: Run, options: Namespace) -> tuple[list[Inspection], bytes]:
    """In the file's own symbols, so with no call's arguments and no loop's range."""
    document = run.entries[0].read()
    if not run.entries[0].load().is_dump:
        hint = Message("Use --format json for one of our own graphs.")
        raise InputError(Place(document.file), Message("--format dump needs a PyPTO dump"), hint)
    if any(entry.header is None for entry in run.entries[1:]):
        hint = Message("Choose one with --function: {names}", names=", ".join(entry.name for entry in run.entries[:12]))
        raise InputError(Place(run.name), Message("--format dump prints one file, and this pass has several"), hint)
    inspections = [inspect(entry.load(), Scope(), options) for entry in run.entries]
    bind = Substitution(values_and_names(inspections, options)[0])
    shapes = {
        result.function.magic: {
            tensor: result.simplify.shape(map(bind, found.valid or ())) for tensor, found in result.shapes.items()
        }
        for result in (inspection.result for inspection in inspections)
    }
    return inspections, with_valid_shapes(document, shapes) + b"\n"


def _as_text(table: TensorTable) -> str:
    inspection, result = table.inspection, table.inspection.result
    rules = "" if inspection.is_model else f", PyPTO {result.version} rules"
    lines = [f"{result.function.name}: {result.function.kind}, policy {result.policy}{rules}"]
    if call := wording.call_text(inspection):
        lines.append(f"called {'by' if result.scope.entrance else 'as'} {call}")
    if assumed := wording.assumptions(inspection, table.printer, table.names):
        lines.append(f"assuming {'; '.join(assumed)}")
    lines += [f"runs only at {wording.precondition_text(found, table.printer)}" for found in inspection.preconditions]
    rows = []
    for tensor, row in zip(result.shapes, table.rows(), strict=True):
        note = "" if _is_routine(inspection, tensor) else row.note
        shown = cells(row) | {"share": wording.share_text(row.share), "note": note}
        shown["declared"] = "same" if row.declared and row.declared == row.inferred else row.declared
        rows.append(list(shown.values()))
    return "\n".join([*map(printable, lines), aligned(list(COLUMNS), rows)])


def _is_routine(inspection: Inspection, tensor: TensorId) -> bool:
    """Whether the table leaves its note out. Under keep, nearly every row would repeat the same reason."""
    found = inspection.result.shapes[tensor]
    is_kept = inspection.result.policy is Policy.KEEP and found.origin is Origin.KEPT
    is_plain = is_kept and inspection.compare(tensor).agreement not in (Agreement.DIFFERS, Agreement.UNDECIDED)
    return (is_plain and not isinstance(found.reason, LostAttribute)) or facts.is_scratch(inspection.function, tensor)


def _as_json(table: TensorTable) -> dict[str, object]:
    inspection, result = table.inspection, table.inspection.result
    return {
        "name": result.function.name,
        "kind": result.function.kind,
        "pypto_version": result.version,
        "call": call_json(result.scope.call),
        "assumptions": wording.assumptions(inspection, table.printer, table.names),
        "called_by": [
            {"function": step.caller.name, "operation": step.operation.id, "attribute": step.body.role}
            for step in entrances(result.scope)
        ],
        "preconditions": [
            {"holds": table.printer(found.claim), "operation": found.operation.id} for found in inspection.preconditions
        ],
        "variables": [{"name": variable.name, "role": variable.role} for variable in inspection.variables],
        "tensors": [_tensor_json(table, tensor) for tensor in result.shapes],
        "diagnostics": list(map(diagnostic_json, result.diagnostics)),
    }


def _tensor_json(table: TensorTable, tensor: TensorId) -> dict[str, object]:
    def size(term: Expr) -> int | str:
        return term.constant if term.constant is not None else -1 if term.has_unknown else table.printer(term)

    def sizes(shape: Shape | None) -> Sequence[int | str]:
        return [-2] if shape is None else list(map(size, shape))

    inspection = table.inspection
    found, comparison = inspection.result.shapes[tensor], inspection.compare(tensor)
    written = inspection.function.tensors[tensor]
    return {"id": tensor} | cells(table.row(tensor)) | {
        "name": written.name,
        "static": [-2] if found.static is None else found.static,
        "declared": None if found.declared is None else sizes(found.declared),
        "declared_raw": written.declared and [raw(inspection.function.as_written(size)) for size in written.declared],
        "inferred": sizes(found.valid),
        "derived": sizes(comparison.derived),
        "witness": comparison.witness if comparison.agreement is Agreement.DIFFERS else None,
        "value": table.values(tensor),
    }  # fmt: skip


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, object]:
    at = diagnostic.place
    parts = {"file": at.file, "function": at.function, "operation": at.operation, "opcode": at.opcode,
             "tensor": at.tensor, "within": str(at.within)}  # fmt: skip
    place = {key: value for key, value in parts.items() if value not in ("", None)}
    hint = str(diagnostic.hint) if diagnostic.hint else None
    return {"code": diagnostic.code, "severity": diagnostic.severity, "message": str(diagnostic.message),
            "hint": hint, "place": place}  # fmt: skip
