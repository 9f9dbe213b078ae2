"""A teacher's own lesson files."""

import shutil
from pathlib import Path

import pytest

from graphs import SAMPLES
from tilescope import language
from tilescope.diagnostics import InputError
from tilescope.lessons import folder, translation
from tilescope.lessons.reading import read_lesson

VERSION_1 = (Path(__file__).parent / "version_1.toml").read_text("utf-8")


def answers(lesson):
    return [slide.exercise.answer for slide in lesson.slides if slide.exercise]


def changed(old, new):
    assert old in VERSION_1
    return VERSION_1.replace(old, new, 1).encode()


@pytest.fixture
def served(tmp_path):
    yield tmp_path
    folder.serve_from(None)


def test_a_lesson_of_the_first_version_opens():
    assert answers(read_lesson(VERSION_1.encode(), "")) == ["4 × 2", "1", "halved", "min(行数 - 8*i, 8)", "[-1, 2]"]


def test_the_answers_follow_a_changed_graph():
    assert answers(read_lesson(changed('["6*i", 0]', '["6*i + 1", 0]'), ""))[0] == "3 × 2"


def test_a_file_typed_on_a_chinese_keyboard():
    typed = VERSION_1.replace('"行数" =', "行数 =").replace("shape = [6, 2]", "shape = 【６，２】")
    assert answers(read_lesson(typed.encode(), "")) == answers(read_lesson(VERSION_1.encode(), ""))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    saved = read_lesson(f"\n\n{VERSION_1}".replace("\n", "\r\n").encode(encoding), "")
    clean = read_lesson(VERSION_1.encode(), "")
    assert [slide.step for slide in saved.slides] == [slide.step for slide in clean.slides]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("lesson = 1", "lesson = 2", "lesson: format version 2 is unknown"),
        ("lesson = 1", "", "a lesson starts with `lesson = 1`"),
        ('title = "Six rows"', "title = Six rows", "line 3, column 9: this is not TOML"),
        ("start = 10", "start = 99", "line 7, sliders.n: a slider needs"),
        ('op = "MULS"', 'op = "MULZ"', "line 11, graphs.six, operation 1 (MULZ): there is no rule for MULZ"),
        ('"6*i", 0', '"6*", 0', "line 11, graphs.six, operation 0 (VIEW), attrs.offset: cannot read"),
        ('sample = "lost', 'sample = "last', "graphs.real: there is no sample"),
        ('sample = "lost_tail.tar.xz"', 'file = "../x.json"', "not a file in the lesson's own folder"),
        (
            'picture = "cut"',
            'picture = "cute"',
            "line 35, step 1, picture: invalid enum value 'cute'. Choose one of tiles",
        ),
        ('picture = "cut"', 'pictrue = "cut"', "step 1: object contains unknown field `pictrue`"),
        ('["x", "t"]', '["x", "u"]', "step 1, show: the graph has no tensor u"),
        ('tensor = "t"', 'tensor = "u"', "step 1, question: the graph has no tensor u"),
        ("{n}", "{m}", "step 1, text: m has no value"),
        ("n = 10, i = 1", "n = 10, i = 2", "step 1: the graph does not run"),
        ("n = 10, i = 1", "k = 10", "step 1, k: the graph has no such slider"),
        (", valid = [6, 2]", "", "step 2, question: no size makes halved wrong"),
        ('graph = "real"', 'graph = "reel"', "step 4, reel: the lesson has no such graph"),
        ("when_run.x", "# ", "step 5, show: a size is unknown"),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, said):
    with pytest.raises(InputError, match=r"^mine\.toml: ") as error:
        read_lesson(changed(old, new), "mine.toml", Path(__file__).parent)
    assert said in str(error.value)


def test_a_slip_in_a_graph_is_a_warning_and_the_lesson_still_opens():
    assert read_lesson(VERSION_1.encode(), "mine.toml").warnings == []
    (warning,) = read_lesson(changed("offset =", "tyle = [6, 2], offset ="), "mine.toml").warnings
    assert str(warning) == (
        "mine.toml: line 11, graphs.six, operation 0 (VIEW): VIEW has no attribute tyle, so it has no effect."
        " Did you mean tile?"
    )


@pytest.mark.parametrize("file", folder.lessons_in(translation.BUILT_IN), ids=lambda file: file.name)
def test_our_own_lessons_have_no_warning(file):
    assert file.open().warnings == []


def test_a_teachers_lessons_come_first_and_replace_ours(served):
    shutil.copy(translation.BUILT_IN / "2-tail-tile.toml", served)
    (served / "10 尾块.TOML").write_text(VERSION_1, "utf-8")
    folder.serve_from(served)
    names = [file.name for file in folder.offered()]
    assert names[:3] == ["tail-tile", "尾块", "valid-shapes"]
    assert names.count("tail-tile") == 1


def test_a_graph_file_beside_the_lesson_is_read_again_when_it_changes(served):
    graph = (SAMPLES / "tail_tile.json").read_text()
    (served / "g.json").write_text(graph)
    (served / "mine.toml").write_text(
        'lesson = 1\ntitle = "T"\nsliders.n = {min = 1, max = 40, start = 20}\ngraphs.g.file = "g.json"\n'
        '[[steps]]\ntitle = "S"\ntext = "x"\nshow = ["rows"]\nquestion = {ask = "?", tensor = "rows", axis = 1}'
    )
    folder.serve_from(served)
    assert answers(folder.offered()[0].open()) == ["64"]
    (served / "g.json").write_text(graph.replace("64", "128"))
    assert answers(folder.offered()[0].open()) == ["128"]


def test_a_folders_own_catalogue_goes_before_ours(served):
    (served / "mine.toml").write_text(VERSION_1, "utf-8")
    (served / "zh_CN.po").write_text('msgid "Six rows"\nmsgstr "六行"\n', "utf-16")
    folder.serve_from(served)
    with language.speaking("zh_CN"):
        assert list(map(folder.offered()[0].translator(), ["Six rows", "copy", "New"])) == ["六行", "搬运", "New"]


def test_serve_refuses_a_folder_with_a_mistake(served, cli):
    def refusal(path):
        status, _, errors = cli("serve", "--lessons", path)
        assert status == 2
        return errors

    assert "no such folder" in refusal(served / "missing")
    assert "holds no lesson" in refusal(served)
    (served / "mine.toml").write_bytes(changed('tensor = "t"', 'tensor = "u"'))
    assert "mine.toml: line 35, step 1, question: the graph has no tensor u" in refusal(served)
    for name in ("mine.toml", "1-mine.toml"):
        (served / name).write_text(VERSION_1, "utf-8")
    assert "has the same URL" in refusal(served)
