"""A teacher's own lesson files."""

import shutil
from pathlib import Path

import pytest

from graphs import SAMPLES
from teaching import course
from tilescope import language
from tilescope.diagnostics import InputError
from tilescope.formats.io.toml_text import key_lines
from tilescope.lessons import folder, translation
from tilescope.lessons.answers import Mark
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
        ('op = "MULS"', 'op = "MULZ"', "line 18, graphs.six, operation 1 (MULZ): there is no rule for MULZ"),
        ('"6*i", 0', '"6*", 0', "line 17, graphs.six, operation 0 (VIEW), attrs.offset: cannot read"),
        ('sample = "lost', 'sample = "last', "graphs.real: there is no sample"),
        ('sample = "lost_tail.tar.xz"', 'file = "../x.json"', "not a file in the lesson's own folder"),
        (
            'picture = "cut"',
            'picture = "cute"',
            "line 38, step 1, picture: invalid enum value 'cute'. Choose one of tiles",
        ),
        ('picture = "cut"', 'pictrue = "cut"', "line 38, step 1: object contains unknown field `pictrue`"),
        ('["x", "t"]', '["x", "u"]', "line 39, step 1, show: the graph has no tensor u"),
        ('tensor = "t"', 'tensor = "u"', "line 42, step 1, question: the graph has no tensor u"),
        ("{n}", "{m}", "step 1, text: m has no value"),
        ("n = 10, i = 1", "n = 10, i = 2", "line 42, step 1, question.at: the graph does not run"),
        ("n = 10, i = 1", "k = 10", "question.at, k: the graph has no such slider"),
        (", valid = [6, 2]", "", "step 2, question: no size makes halved wrong"),
        ('graph = "real"', 'graph = "reel"', "line 63, step 4, graph, reel: the lesson has no such graph"),
        ("when_run.x", "# ", "line 30, graphs.late, tensor x: a size is unknown"),
        ('"6*i", 0', '"6*j", 0', "line 17, graphs.six: j has no value"),
        ('["n", 2]', '["rows", 2]', "line 13, graphs.six: rows has no value"),
        ('in = ["t"]', 'in = ["tt"]', "line 18, graphs.six"),
        ("memory =", "memroy =", "line 14, graphs.six, tensors.t: object contains unknown field"),
        ('"halved", slider', '"half", slider', "line 50, step 2, question: the graph has no tensor half"),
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
        "mine.toml: line 17, graphs.six, operation 0 (VIEW): VIEW has no attribute tyle, so it has no effect."
        " Did you mean tile?"
    )


@pytest.mark.parametrize("file", folder.lessons_in(translation.BUILT_IN), ids=lambda file: file.name)
def test_our_own_lessons_have_no_warning(file):
    assert file.open().warnings == []


def test_a_misspelt_attribute_that_changes_an_answer_marks_no_learner_wrong():
    lesson = read_lesson(changed("offset =", "ofset ="), "mine.toml")
    assert len(lesson.slides) == 5
    assert str(lesson.warnings[0]).startswith("mine.toml: line 17, graphs.six, operation 0 (VIEW)")
    assert str(lesson.warnings[0]).endswith("Did you mean offset?")
    assert "line 42, step 1, question: a misspelt attribute changes the answer" in str(lesson.warnings[1])
    verdict = lesson.slides[0].exercise.judge("4 x 2")
    assert verdict.mark is Mark.UNREAD and "misspelt attribute" in str(verdict.message)
    assert lesson.slides[4].exercise.judge("-1, 2").mark is Mark.RIGHT


def test_an_unknown_attribute_that_changes_no_answer_leaves_the_marking():
    lesson = read_lesson(changed("offset =", 'tyle = [6, 2], note = "x", offset ='), "mine.toml")
    assert [lesson.slides[0].exercise.judge(typed).mark for typed in ("4 x 2", "6 x 2")] == [Mark.RIGHT, Mark.WRONG]


def test_every_key_has_its_line():
    text = (
        'a."b.c" = [ # ]\n 1.5e+3, { d = """x\n]""", e = [[], 1979-05-27 07:32:00] },\n]\n'
        "[[s]]\n[[s]]\n[s.q]\n'k' = 1\n[[s.r]]\nz = {}"
    )
    lines = key_lines(text)
    wanted = {
        ("a", "b.c", 0): 2, ("a", "b.c", 1, "e", 1): 3, ("s", 1): 6, ("s", 1, "q", "k"): 8, ("s", 1, "r", 0, "z"): 10,
    }  # fmt: skip
    assert {path: lines[path] for path in wanted} == wanted


def test_a_teachers_lesson_takes_the_place_of_ours_and_others_come_first(served):
    shutil.copy(translation.BUILT_IN / "2-tail-tile.toml", served)
    (served / "10 尾块.TOML").write_text(VERSION_1, "utf-8")
    folder.serve_from(served)
    offered = folder.offered()
    assert [file.name for file in offered] == ["尾块", *course()]
    assert offered[2].path.parent == served


def test_an_upload_brings_its_graph_and_its_catalogue():
    lesson = changed('sample = "lost_tail.tar.xz"', 'file = "runs/mine.tar.xz"')
    files = {"3-tail-tile.toml": lesson, "zh_CN.po": 'msgid "Six rows"\nmsgstr "六行"\n'.encode()}
    with pytest.raises(InputError, match=r"line 22, graphs\.real: runs/mine\.tar\.xz was not uploaded"):
        folder.read_upload(files)
    (uploaded,) = folder.read_upload(files | {"mine.tar.xz": (SAMPLES / "lost_tail.tar.xz").read_bytes()})
    assert answers(uploaded.open()) == answers(read_lesson(VERSION_1.encode(), ""))
    assert folder.offered([uploaded])[1] is uploaded
    with language.speaking("zh_CN"):
        assert uploaded.translator()("Six rows") == "六行"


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
    assert "mine.toml: line 42, step 1, question: the graph has no tensor u" in refusal(served)
    for name in ("mine.toml", "1-mine.toml"):
        (served / name).write_text(VERSION_1, "utf-8")
    assert "has the same URL" in refusal(served)
