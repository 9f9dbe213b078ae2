"""A check's verdict, and what it covers, as text and as JSON."""

from tilescope.checks.verdict import Checked, Compared, Findings, Verdict
from tilescope.diagnostics import Message, Plural, clauses, labelled, phrases, sentences
from tilescope.language import N_, _
from tilescope.render import findings as rendering
from tilescope.render import preconditions
from tilescope.render.text import printable
from tilescope.render.wording import counted

_TITLES = {Verdict.PASSED: N_("Passed"), Verdict.FAILED: N_("Failed"), Verdict.UNDECIDED: N_("Undecided")}


def title(findings: Findings) -> str:
    return _(_TITLES[findings.verdict])


def checked_text(checked: Checked) -> str:
    where = phrases(checked.run, checked.pass_name and _("pass {name}").format(name=checked.pass_name))
    counts = {
        "operations": counted(checked.operations, "operation"),
        "functions": counted(checked.functions, "function"),
    }
    text = _("Checked {operations} in {functions} of {where}.").format(where=where, **counts)
    return sentences(text, checked.compared and _compared_text(checked.compared))


def _compared_text(compared: Compared) -> Message:
    return Plural(
        "Ran the last graph beside the tensor graph at {n:,} size, which is a test and not a proof.",
        "Ran the last graph beside the tensor graph at {n:,} sizes, which is a test and not a proof.",
        compared.sizes,
    )


def as_line(findings: Findings) -> str:
    left_out = clauses(*(found.text for found in findings.checked.left_out))
    text = sentences(checked_text(findings.checked), left_out and _("Left out: {what}.").format(what=left_out))
    return printable(labelled(_(findings.verdict), text))


def as_json(findings: Findings) -> dict[str, object]:
    checked, compared = findings.checked, findings.checked.compared
    return {
        "verdict": findings.verdict,
        "checked": {
            "run": checked.run,
            "pass": checked.pass_name or None,
            "functions": checked.functions,
            "operations": checked.operations,
            "compared": compared and {"pass": compared.stage, "sizes": compared.sizes, "bound": compared.bounds},
            "left_out": [
                {"kind": each.kind, "count": each.number, "text": str(each.text)} for each in checked.left_out
            ],
        },
        "findings": list(map(rendering.as_json, findings)),
        "stated": list(map(preconditions.as_json, findings.stated)),
    }
