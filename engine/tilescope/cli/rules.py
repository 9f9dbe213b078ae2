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
    rows = [row for row in rule_rows() if any(text in row.opcode.casefold() for text in wanted)]
    if not rows:
        raise InputError(Place(), Message("no opcode with a rule matches {names}", names=", ".join(options.opcodes)))
    if options.format == "json":
        write_json({"version": 1, "rules": [row._asdict() for row in rows]})
    elif options.format == "csv":
        write_bytes(as_csv(RuleRow._fields, rows).encode())
    else:
        write_text(aligned(RuleRow._fields, rows))
    return 0
