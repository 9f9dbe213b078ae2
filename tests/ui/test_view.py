"""The view and its address say the same, and what an address or a field gets wrong is named."""

import os
from collections import Counter
from dataclasses import replace
from urllib.parse import parse_qs

import pytest

from graphs import SAMPLES
from tilescope.diagnostics import InputError
from tilescope.formats.runs import open_path
from tilescope.graph.model import Version
from tilescope.inference.result import Policy
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.part import Relation
from tilescope.render.graph.scene import Field
from tilescope.ui.server import run_cache
from tilescope.ui.state import lookup, parameters
from tilescope.ui.state.typed_numbers import read_real, read_whole
from tilescope.ui.state.view import GraphAddress, Page, Spot, View

RUN = GraphAddress(path="输出/a b&c", run="10:30", stage="26", function="f", call=2)
BUSY = View(
    graph=RUN, policy=Policy.DERIVE, version=Version.MASTER, sizes=("n=1", "i=2"), colour_by=ColourBy.SHARE,
    spot=Spot(False, 0, 1, (3, 4), Relation.PATHS, ("tensor:a:b", "operation:1"), tensor="x"), with_tensors=False,
    added_fields=(Field.ID,), a=replace(RUN, stage="19"), b=GraphAddress(is_served=True), step=4, lesson_step=2,
)  # fmt: skip


def read(text, page=Page.GRAPH, onto=None):
    refusals = []
    view = parameters.read(parse_qs(text), page, onto or View(), refusals.append)
    return view, list(map(str, refusals))


@pytest.mark.parametrize("page", Page)
def test_a_page_reads_what_it_wrote_and_leaves_the_rest(page):
    query = parameters.write(BUSY, page)
    assert parameters.read(query, page, BUSY, pytest.fail) == BUSY
    assert parameters.write(parameters.read(query, page, View(), pytest.fail), page) == query
    assert parameters.write(read("", page, BUSY)[0], page) == {}


@pytest.mark.parametrize("page", Page)
def test_no_two_fields_of_a_page_share_a_parameter(page):
    names = Counter([*parameters.places(View, page, is_all=True), "lang", "present"])
    assert max(names.values()) == 1


def test_the_addresses_of_the_first_release_are_read():
    view, refusals = read("sample=a.json&run=r&pass=tile&function=f&call=2&policy=derive&view=whole&operation=7"
                          "&size=x.shape[0]=71&size=i=1&colour=share&lang=zh_CN")  # fmt: skip
    graph = GraphAddress(sample="a.json", run="r", stage="tile", function="f", call=2)
    assert not refusals
    assert view == View(
        graph, Policy.DERIVE, sizes=("x.shape[0]=71", "i=1"), spot=Spot(False, operation="7"), colour_by=ColourBy.SHARE
    )
    assert read("step=3", Page.STEPS)[0] == View(step=3)
    assert read("lesson=tiles&step=3", Page.LESSONS)[0] == View(lesson="tiles", lesson_step=3)
    assert read("op=relu", Page.PLAYGROUND)[0] == View(operator="relu")


def test_each_wrong_parameter_is_named_and_the_others_apply():
    view, refusals = read("call=1.5&policy=kept&colour=SHARE")
    assert view == View(colour_by=ColourBy.SHARE)
    assert refusals == [
        "call: “1.5” is not a whole number.",
        "there is no policy kept. Choose one of: keep, overwrite, derive",
    ]


def test_each_run_has_its_own_comparison_and_each_graph_its_own_spot():
    same = BUSY.moved_to(replace(RUN, stage="30"), View())
    assert (same.a, same.spot, same.policy) == (BUSY.a, Spot(), Policy.DERIVE)
    other = BUSY.moved_to(GraphAddress(sample="a.json"), View())
    assert (other.a, other.sizes, other.policy) == (GraphAddress(), (), Policy.DERIVE)
    assert other.moved_to(RUN, BUSY).a == BUSY.a


def test_every_function_finds_itself_or_its_origin_in_another_pass():
    (run,) = open_path(SAMPLES / "ragged_sums.tar.xz").values()
    early, late = run.find_stage("19"), run.find_stage("SubgraphToFunction")
    assert len(late.entries) > len(early.entries) > 1
    for entry in late.entries:
        assert lookup.counterpart(late, entry.name) is entry
        assert lookup.counterpart(early, entry.name).name == entry.name.partition("_LEAF")[0].removesuffix("_ROOT")


def test_a_folder_has_another_stamp_only_after_a_change(tmp_path):
    (run := tmp_path / "monday" / "output").mkdir(parents=True)
    (run / "a.json").write_text("1")
    stamps = [run_cache.stamp(tmp_path), run_cache.stamp(tmp_path)]
    os.utime(run / "a.json", (1, 1))
    stamps.append(run_cache.stamp(tmp_path))
    (run / "b.json").write_text("1")
    assert stamps[0] == stamps[1]
    assert len({*stamps, run_cache.stamp(tmp_path)}) == 3


@pytest.mark.parametrize("text", ["70", " 70\n", "+70", "７０", "070", "\ufeff70", "70\u00a0"])
def test_a_whole_number_is_read_as_people_type_it(text):
    assert read_whole(text, range(100)) == 70


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "not a whole number") for text in ("abc", "7.5", "2*35", "1e3", "1,0", "7 0", "--5", "²")),
        ("", "needs a number"),
        ("-5", "the least is 0"),
        ("−5", "the least is 0"),
        ("100", "the most is 99"),
        pytest.param("9" * 10_000, "the most is 99", id="long"),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_whole(text, range(100))


def test_padding_may_be_any_float_and_a_tolerance_may_not():
    assert (read_real("-inf"), read_real("1e-3", 0)) == (float("-inf"), 0.001)
    for text, cause in (("nan", "not a number"), ("1/2", "not a number"), ("-1", "the least is 0")):
        with pytest.raises(InputError, match=cause):
            read_real(text, 0)
