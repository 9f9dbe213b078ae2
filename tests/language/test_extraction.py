import pytest

from tilescope.language.extraction import Extraction, Template

HELPERS = """
class RuleError(Exception):
    def __init__(self, template, /, **arguments):
        self.message = Message(template, **arguments)

class Lacking(RuleError):
    pass

class Call:
    def refuse(self, found, subject="the inputs"):
        raise RuleError("{subject} is wrong", subject=translatable(subject))

def _tell(text):
    return _(text)
"""


def extracted(source):
    return Extraction({"helpers.py": HELPERS, "user.py": source})


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        ('_("one"); N_("two"); Message("three {x}", x="not this")', ["one", "two", "three {x}"]),
        ('_("yes" if a else "no")', ["yes", "no"]),
        ('def f():\n  cause = "here"\n  Message(cause)\ndef g():\n  cause = "not this"', ["here"]),
        ('_VIEWS = {"key": "title"}\ndef f(view): _(_VIEWS[view])', ["title"]),
        ('raise Lacking("by a subclass")', ["by a subclass"]),
        ('op.refuse("not this", "a phrase"); op.refuse(1, subject="by name")', ["a phrase", "by name"]),
        ('op.refuse(1, "perm"); op.refuse(1, f"perm_{x}")', []),
        ('_tell("private to another file"); _(row.role); Message("{cause}", cause=1)', []),
    ],
)
def test_what_is_found(source, texts):
    extraction = extracted(source)
    assert {template.text for template, files in extraction.files.items() if "user.py" in files} == set(texts)
    assert not extraction.unseen


def test_plurals_contexts_and_defaults():
    found = extracted('Plural("a tile", "tiles", n); ngettext("a row", "rows", n); pgettext("verb", "run")').files
    assert {Template("a tile", "tiles"), Template("a row", "rows"), Template("run", context="verb")} < set(found)
    assert Template("the inputs") in found


@pytest.mark.parametrize(
    "source",
    [
        '_(f"axis {n}")',
        'Message("axis " + name)',
        '_("axis {}".format(n))',
        'def f():\n  cause = f"on {n}"\n  raise RuleError(cause)',
        'op.refuse(1, " or ".join(names))',
    ],
)
def test_a_template_that_is_put_together_is_reported(source):
    assert [place.partition(":")[0] for place in extracted(source).unseen] == ["user.py"]
