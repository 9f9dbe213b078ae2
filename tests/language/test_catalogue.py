"""The catalogues against the source. `make messages` adds what is missing and drops what is obsolete."""

from string import Formatter

import pytest

from tilescope import language
from tilescope.diagnostics import Diagnostic, Message, Place, Plural, Severity
from tilescope.language import update
from tilescope.render.catalogue import rule_rows
from tilescope.rules.families import Refusal

HEADER = '# Ours.\nmsgid ""\nmsgstr ""\n"Language: zh_CN\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n'


@pytest.fixture(scope="module")
def extraction():
    return update.extract()


@pytest.fixture(params=update.CATALOGUES, ids=lambda path: path.stem)
def catalogue(request):
    return update.read(request.param)


def keys(catalogue):
    return {(message.context, message.id) for message in catalogue if message.id}


def fields(text):
    return {(name, spec) for _text, name, spec, _conversion in Formatter().parse(text) if name is not None}


def test_every_template_is_a_literal(extraction):
    assert not extraction.unseen


def test_no_message_is_missing_or_obsolete(catalogue, extraction):
    assert keys(catalogue) == keys(update.updated(catalogue, extraction))
    assert not catalogue.obsolete


def test_every_message_is_translated(catalogue):
    assert not update.untranslated(catalogue)


def test_translations_have_the_fields_of_the_english(catalogue):
    differing = [
        message.id
        for message in catalogue
        for text in update.forms(message.string)
        if message.id and fields(text) != fields(update.forms(message.id)[-1])
    ]
    assert not differing


def test_every_formula_with_words_is_in_the_catalogue(catalogue):
    worded = {row.formula for row in rule_rows() if update.WORDS.search(row.formula) and row.family}
    assert len(worded) > 100
    assert not [formula for formula in worded if formula not in catalogue]


def test_an_update_keeps_translations_and_settles(tmp_path):
    path = tmp_path / "zh_CN.po"
    entries = {"kept": "保留", "gone": "删除"}
    old = "".join(f'\nmsgid "{text}"\nmsgstr "{chinese}"\n' for text, chinese in entries.items())
    path.write_text(f'{HEADER}{old}\n#, fuzzy\nmsgid "unsure"\nmsgstr "存疑"\n', "utf-8")
    extraction = update.Extraction({"a.py": '_("kept"), _("new"), _("unsure")'})
    texts = []
    for _round in range(2):
        update.write(path, update.updated(update.read(path), extraction))
        texts.append(path.read_text("utf-8"))
    assert texts[0] == texts[1]
    assert texts[0].startswith(HEADER)
    assert "保留" in texts[0]
    assert "gone" not in texts[0]
    assert update.untranslated(update.read(path)) == ["new", "unsure"]


def test_one_diagnostic_reads_in_either_language():
    place, hint = Place("a.json", tensor=7), Plural("{n:,} error", "{n:,} errors", 1200)
    found = Diagnostic("bad-input", Severity.ERROR, place, Message("the file is empty"), hint)
    with language.speaking("zh_CN"):
        assert str(found) == "a.json：Tensor 7：文件为空。1,200 个错误"
    assert str(found) == "a.json: tensor 7: the file is empty. 1,200 errors"


def test_a_refusal_translates_its_phrases_and_leaves_names_and_braces():
    with language.speaking("zh_CN"):
        assert str(Refusal("size", "a known rank", "{a b}")) == "size：期望 已知的维数，实际 {a b}"
