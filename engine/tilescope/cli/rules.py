"""`tilescope rules`"""

from argparse import Namespace

from tilescope.cli.output import write_bytes, write_json, write_text
from tilescope.cli.selection import load_rules
from tilescope.diagnostics import InputError, Message, Place
from tilescope.render.catalogue import RuleRow, rule_rows
from tilescope.render.text import aligned, as_csv


def run_rules(options: Namespace) -> int:
    load_rules(options.rules)
    wanted = [text.casefold() for text in options.opcodes] or [""]
    rows = [_cells(row) for row in rule_rows() if any(text in row.opcode.casefold() for text in wanted)]
    if not rows:
        raise InputError(Place(), Message("no opcode with a rule matches {names}", names=", ".join(options.opcodes)))
    if options.format == "json":
        write_json({"version": 1, "rules": rows})
    elif options.format == "csv":
        write_bytes(as_csv(list(rows[0]), (row.values() for row in rows)).encode())
    else:
        columns = sorted(rows[0], key="formula".__eq__)  # It is long, so it goes last.
        write_text(aligned(columns, [[_worded(row[column]) for column in columns] for row in rows]))
    return 0


def _worded(cell: object) -> object:
    return ("yes" if cell else "no") if isinstance(cell, bool) else cell


def _cells(row: RuleRow) -> dict[str, object]:
    return {
        "opcode": row.opcode,
        "dialect": row.dialect,
        "family": row.family,
        "version": row.version,
        "evidence": row.evidence,
        "operations": row.operations,
        "formula": row.formula,
        "runs": row.runs,
    }
