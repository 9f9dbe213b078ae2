"""`tilescope op`"""

import json
import re
import sys
from argparse import Namespace
from pathlib import Path

from tilescope.cann import Case, Platform, RefusedError, Tiling, infer_case, run_tiling
from tilescope.cann.answer import answer_json, refusals_of
from tilescope.cann.as_graph import graph_text
from tilescope.cann.binding import bind, find_operator
from tilescope.cann.case_file import read_cases
from tilescope.cann.draft import Draft, draft_of, example_case
from tilescope.cann.notation import read_counts
from tilescope.cli.output import BAD_INPUT, say, tell, write_bytes, write_text
from tilescope.cli.progress import progress
from tilescope.cli.selection import load_rules
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.limits import MAX_TYPED_BYTES
from tilescope.formats.io.streams import read_file, read_stream, reading
from tilescope.render.operator import text as operator_text
from tilescope.render.text import aligned
from tilescope.rules.cann.core.definition import Definition
from tilescope.rules.cann.core.operators import Operator
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.rules.families import Refusal
from tilescope.symbolic.parsing import plain

_NAMED = re.compile(r"(\w+) ?=(?!=)(.*)")
_ABOUT_ONE_CASE = ("input", "attr", "declared_output", "input_instances", "output_instances", "platform", "tiling")


def run_op(options: Namespace) -> int:
    load_rules(options.rules)
    has_case = any(getattr(options, name) for name in _ABOUT_ONE_CASE)
    if options.operator is None and (has_case or options.format != "text"):
        raise InputError(Place(), Message("the options that describe one case need an operator's NAME"))
    if options.cases:
        return _answer_file(options.cases)
    if options.list:
        write_text("\n".join(operator_text.signature(OPERATORS[name].definition) for name in sorted(OPERATORS)))
        return 0
    operator = find_operator(options.operator)
    try:
        with refusals_of(operator.definition.name):
            case = _draft(operator, options).case(operator.definition) if has_case else example_case(operator)
        return _answer_one(operator, case, options, is_example=not has_case)
    except RefusedError as error:
        say(f"error: {error}.")
        return BAD_INPUT


def _answer_file(path: Path) -> int:
    with reading(str(path)):
        data = read_stream(sys.stdin.buffer, MAX_TYPED_BYTES) if str(path) == "-" else read_file(path, MAX_TYPED_BYTES)
    answers = []
    with progress("Answering") as report:
        cases = list(read_cases(data, str(path)))
        for done, case in enumerate(cases):
            report(done, len(cases))
            if isinstance(case, InputError):
                tell(case.diagnostic)
                answers.append({"status": "error", "unreadable": True, "message": str(case)})
            else:
                answers.append(answer_json(case))
    if not cases:
        say(f"note: {path} holds no cases.")
    write_bytes("".join(f"{json.dumps(answer)}\n" for answer in answers).encode())
    return BAD_INPUT if any(isinstance(case, InputError) for case in cases) else 0


def _draft(operator: Operator, options: Namespace) -> Draft:
    draft = Draft({}, {}, options.input_instances, options.output_instances, options.declared_output, options.platform)
    named = [_NAMED.fullmatch(plain(text)) for text in options.input]
    if any(named) and not all(named):
        raise Refusal("inputs", "a name before every tensor, or before none", "both")
    if any(named):
        pairs = [(found[1], found[2]) for found in named if found]
    else:
        pairs = list(zip(_names_in_order(operator, options), options.input, strict=True))
    for name, text in pairs:
        draft.inputs.setdefault(name, []).append(text)
    for text in options.attr:
        if not (found := _NAMED.fullmatch(plain(text))) or found[1] in draft.attributes:
            raise Refusal("attributes", "NAME=VALUE, once for each", repr(text))
        draft.attributes[found[1]] = found[2] or '""'
    return draft


def _names_in_order(operator: Operator, options: Namespace) -> list[str]:
    counts = read_counts(options.input_instances, "input instances") or None
    return [port.name for port, _ in operator.instances(options.input, counts).flat()]


def _answer_one(operator: Operator, case: Case, options: Namespace, *, is_example: bool) -> int:
    platform = Platform(case.platform, options.cores, options.ub_size)
    if options.format == "case":
        write_bytes(f"{case.line()}\n".encode())
    elif options.format == "graph":
        with refusals_of(case.op):
            text = graph_text(case, bind(operator, case))
        write_bytes(text.encode())
    elif options.format == "json":
        answer = answer_json(case)
        if options.tiling and answer["status"] == "ok":
            answer["tiling"] = _tiling_json(run_tiling(case, platform, options.compile_info))
        write_text(json.dumps(answer))
        return 0 if answer["status"] == "ok" else BAD_INPUT
    else:
        parts = [_described(operator.definition), *_answer_text(case)]
        if is_example:
            parts.insert(1, f"For example:\n{operator_text.command_line(case.op, draft_of(operator, case))}")
        if options.tiling:
            tiling = run_tiling(case, platform, options.compile_info)
            lines = [f"{name}: {value}" for name, value in operator_text.tiling_fields(tiling).items()]
            parts.append("\n".join(lines + [operator_text.split_text(s, options.cores) for s in [tiling.split] if s]))
        write_text("\n\n".join(filter(None, parts)))
    return 0


def _tiling_json(tiling: Tiling) -> dict[str, object]:
    split = tiling.split
    return {
        "block_count": tiling.block_count,
        "workspace_sizes": tiling.workspace_sizes,
        "data": dict(tiling.data),
        "key": tiling.key,
        "split": split and {"items": split.items, "total": split.total, "piece": split.piece},
    }


def _described(definition: Definition) -> str:
    return f"{operator_text.signature(definition)}\n{OPERATORS[definition.name].formula}"


def _answer_text(case: Case) -> list[str]:
    answer = infer_case(case)
    table = aligned(operator_text.OUTPUT_COLUMNS, operator_text.output_rows(answer))
    return [table, "\n".join(operator_text.link_lines(answer, answer.links()))]
