"""The built-in lessons: their words, their translation and their pictures."""

import re
from html import unescape

import numpy as np
import pytest
from babel.messages.pofile import read_po

from teaching import course, course_messages, texts_of
from tilescope import language
from tilescope.inference.opcodes import computes, set_parts, temporary_opcodes
from tilescope.lessons import glossary, pictures, prose, translation
from tilescope.lessons.pictures.figure import Cover
from tilescope.rules.tile.numeric.interface import Block

FOREIGN = [name for name in language.LANGUAGES if name != language.ENGLISH]


def drawn(slide, cover=Cover.NOTHING, **values):
    translate = translation.built_in(language.current()).gettext
    values = slide.example.settled({**slide.start, **values})
    return pictures.draw(slide.step, slide.example, values, translate, cover)


def terms_in(text):
    seen = set()
    glossary.marked(text, seen)
    return seen


def visible(html):
    return unescape(re.sub(r"<[^>]*>", " ", html))


@pytest.mark.parametrize("reader", language.LANGUAGES)
def test_no_term_is_used_before_a_step_has_explained_it(reader):
    """A step explains the terms that it has in bold."""
    translate, explained = translation.built_in(reader).gettext, set()
    with language.speaking(reader):
        for name, lesson in course().items():
            for number, slide in enumerate(lesson.slides, 1):
                text = "\n".join(map(translate, [slide.step.title, *texts_of(slide)]))
                explained.update(terms_in("\n".join(re.findall(r"\*\*(.+?)\*\*", text))))
                used = terms_in(f"{text}\n{visible(drawn(slide))}")
                assert used - explained == set(), f"{name}, step {number}"
    assert {"tile", "valid shape", "incast", "subgraph", "UB", "L0A"} <= explained


@pytest.mark.parametrize("reader", FOREIGN)
def test_the_catalogue_has_every_message_and_no_other(reader):
    with (translation.BUILT_IN / f"{reader}.po").open("rb") as file:
        messages = [message for message in read_po(file) if message.id]
    terms = glossary.english_terms()
    wanted = {(None, text) for text in [*course_messages(), *(term.meaning for term in terms.values())]}
    wanted |= {(None, text.replace("**counterexample**", "**witness**")) for text in course_messages()}  # As released
    assert {(message.context, message.id) for message in messages} == wanted | {("term", name) for name in terms}
    for message in messages:
        assert message.string and not message.fuzzy, message.id
        fields = [sorted(re.findall(r"\{.*?\}|\*\*", text)) for text in (message.id, message.string)]
        assert fields[0] == fields[1], message.id


@pytest.mark.parametrize("name", course())
def test_every_picture_follows_each_of_its_sliders(name):
    for slide in course()[name].slides:
        assert slide.sliders
        for key, slider in slide.sliders.items():
            assert len({drawn(slide, **{key: value}) for value in range(slider.min, slider.max + 1)}) > 1


def test_a_picture_keeps_the_answer_until_it_is_revealed():
    slide = course()["tail-tile"].slides[1]
    assert "5 × 4" in visible(drawn(slide))
    assert "5 × 4" not in visible(drawn(slide, Cover.ALL))
    assert "ts-padding" not in drawn(slide, Cover.ALL)


def test_after_a_wrong_formula_the_picture_has_numbers_but_not_the_right_formula():
    slide = course()["valid-shapes"].slides[4]
    assert "min(n, 8)" in drawn(slide)
    assert "min(n, 8)" not in drawn(slide, Cover.FORMULA)
    assert "8 × 4" in drawn(slide, Cover.FORMULA, n=9)


@pytest.mark.parametrize("n", range(1, 13))
def test_the_sums_are_those_of_the_numbers_in_the_grid(n):
    careful, careless = (drawn(course()["reductions"].slides[k], n=n) for k in (0, 2))

    def cells(html, looks):
        return [int(number) for number in re.findall(rf'<td class="ts-(?:{looks})">(\d+)', html)]

    def column_sums(numbers):
        return [sum(numbers[0::2]), sum(numbers[1::2])]

    assert len(cells(careless, "data")) == 2 * n
    assert cells(careless, "plain") == cells(careful, "right") == column_sums(cells(careless, "data"))
    assert cells(careless, "wrong" if n % 4 else "right") == column_sums(cells(careless, "data|leak"))
    assert cells(careful, "padding") == cells(careless, "leak")


def test_the_sums_come_from_running_the_lessons_own_graph():
    slide = course()["reductions"].slides[2]
    before = drawn(slide, n=9)
    with temporary_opcodes():
        computes("ABS")(lambda step: Block(np.ones(step.outputs[0].valid)))
        slide.example.run.memo.clear()
        assert re.findall(r'<td class="ts-wrong">(\d+)', drawn(slide, n=9)) == ["12", "12"]
        # A lesson's graph need not be one that can be run.
        set_parts("ABS", compute=None)
        slide.example.run.memo.clear()
        assert drawn(slide, n=9).count("ts-leak") == before.count("ts-leak")
    slide.example.run.memo.clear()


def test_numbers_in_the_text_follow_the_sliders_and_other_text_stays_text():
    example = course()["tail-tile"].slides[0].example
    html = prose.as_html("<i>{n - 8*i}</i> of `<{t.static}>`\n\n**tile** ![x](y)", str, example, {"n": 19, "i": 2})
    assert html.startswith("<p>&lt;i&gt;3&lt;/i&gt; of <code>&lt;8\xa0×\xa04&gt;</code></p><p><b><span")
    assert html.endswith("![x](y)</p>")


@pytest.mark.parametrize(
    ("reader", "text", "terms"),
    [
        ("en", "The tail tile's Tiles in UB, 3 subgraphs", ["tail tile", "tile", "UB", "subgraph"]),
        ("en", "tile_size, x.tile, kernels.py, /tile/, SUBTLE", []),
        ("zh_CN", "子图的Incast在L0A中", ["subgraph", "incast", "L0A"]),
    ],
)
def test_the_glossary_finds_whole_terms(reader, text, terms):
    with language.speaking(reader):
        assert terms_in(text) == set(terms)
        assert glossary.marked(text).count("data-tip") == len(terms)


def test_the_numbers_after_a_pass_come_from_running_its_graphs():
    slide = course()["compiler"].slides[3]

    def last_rows(number):
        html = drawn(slide, Cover.ALL, p=number)
        assert (
            html.count("ts-current") == 1
            and html.count('<div class="ts-right') + html.count('<div class="ts-wrong') == 1
        )
        return [re.findall(r">(\d+)</td>", table)[-16:] for table in html.split("<table")[1:]]

    assert last_rows(11) == [["1"] * 16] * 2
    written, compiled = last_rows(12)
    assert written == ["1"] * 16 and "1" not in compiled
    assert (drawn(slide).count('<div class="ts-right'), drawn(slide).count('<div class="ts-wrong')) == (12, 25)
    assert "ts-wrong" not in "".join(drawn(course()["compiler"].slides[5], p=p) for p in range(37))


def test_the_checker_names_the_pass_that_the_learner_found():
    said = visible(drawn(course()["compiler"].slides[4], p=0))
    assert "the compiler is wrong" in said and "RemoveRedundantOp" in said
