"""Links, `..`, absolute names and duplicates in archives and folders. `secret.json` lies just outside each."""

import bz2
import gzip
import io
import json
import lzma
import stat
import tarfile
import warnings
import zipfile

import pytest

from tilescope import InputError
from tilescope.formats.runs import open_bytes, open_files, open_path

TARS = ["tar", "tar.gz", "tar.xz"]


def graph(name):
    return json.dumps({"tilescope": 1, "name": name, "tensors": {}, "operations": []}).encode()


def packed(kind, *members):
    """Each member is a name and its bytes, or a name, a tar type of link and its target."""
    buffer = io.BytesIO()
    if kind == "zip":
        with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(buffer, "w") as archive:
            for name, *link, content in members:
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFLNK if link else stat.S_IFREG) << 16
                archive.writestr(info, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode=f"w:{kind[4:]}") as archive:
        for name, *link, content in members:
            info = tarfile.TarInfo(name)
            if link:
                info.type, info.linkname = link[0], content
            else:
                info.size = len(content)
            archive.addfile(info, None if link else io.BytesIO(content))
    return buffer.getvalue()


def names(runs):
    return {path: run.function.name for path, run in runs.items()}


@pytest.fixture
def secret(tmp_path, monkeypatch):
    (tmp_path / "inside").mkdir()
    monkeypatch.chdir(tmp_path / "inside")
    (tmp_path / "secret.json").write_bytes(graph("secret"))
    return tmp_path / "secret.json"


@pytest.fixture
def opened(secret):
    """What an archive holds, which must be the same from a path and as an upload, and must leave no file behind."""

    def open_both(data):
        path = secret.parent / "inside" / "archive"
        path.write_bytes(data)
        found = names(open_path(path))
        assert found == names(open_bytes(data, "upload"))
        assert set(secret.parent.rglob("*")) == {secret, path.parent, path}
        assert secret.read_bytes() == graph("secret")
        return found

    return open_both


@pytest.mark.parametrize("kind", ["zip", *TARS])
def test_a_name_that_points_outside_is_only_a_name(kind, opened, secret):
    members = [("../secret.json", graph("up")), (str(secret), graph("absolute")), ("..\\..\\w.json", graph("windows"))]
    expected = {"secret.json": "up", secret.relative_to(secret.anchor).as_posix(): "absolute", "w.json": "windows"}
    assert opened(packed(kind, *members)) == expected


@pytest.mark.parametrize("kind", ["zip", *TARS])
@pytest.mark.parametrize("link", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_a_link_reaches_nothing_outside(kind, link, opened, secret):
    links = [("a.json", link, str(secret)), ("b.json", link, "../secret.json"), ("c.json", link, "c.json")]
    through = [("up", link, ".."), ("d.json", link, "up/secret.json")]
    assert opened(packed(kind, *links, *through, ("own.json", graph("own")))) == {"own.json": "own"}


@pytest.mark.parametrize("kind", TARS)
def test_a_hard_link_to_an_earlier_member_is_that_member(kind, opened):
    data = packed(kind, ("./a.json", graph("a")), ("b.json", tarfile.LNKTYPE, "a.json"))
    assert opened(data) == {"a.json": "a", "b.json": "a"}


@pytest.mark.parametrize("kind", ["zip", *TARS])
def test_of_two_members_with_one_name_the_later_counts(kind, opened, secret):
    twice = [("Pass_1_X/After_001_X_f.json", graph("first")), ("./Pass_1_X/After_001_X_f.json", graph("second"))]
    replaced = [("Pass_2_X/After_002_X_f.json", *rest) for rest in ([graph("file")], [tarfile.SYMTYPE, str(secret)])]
    assert opened(packed(kind, *twice, *replaced)) == {".": "second"}


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_every_packing_of_a_zip(method, opened):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("运行/图.JSON", graph("图"))
        archive.writestr("__MACOSX/运行/._图.JSON", b"\0\5")
    assert opened(buffer.getvalue()) == {"运行/图.JSON": "图"}


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress])
def test_a_packed_graph_and_a_packed_tar(pack):
    assert names(open_bytes(pack(graph("a")), "one")) == {"one": "a"}
    long = graph("b") + b" " * 3_000_000
    assert names(open_bytes(pack(packed("tar", ("b.json", long))), "tar")) == {"b.json": "b"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda tar: tar[:1030] + b"?" + tar[1031:],
        lambda tar: tar[:1540],
        lambda tar: gzip.compress(tar)[:-6],
        lambda tar: gzip.compress(tar)[:-8] + bytes(8),
    ],
    ids=["second header", "cut off", "gzip cut off", "gzip sum"],
)
def test_a_damaged_tar_does_not_just_end_early(damage):
    with pytest.raises(InputError, match=r"^run\.tar: the packed data is damaged or cut off"):
        open_bytes(damage(packed("tar", ("a.json", graph("a")), ("b.json", graph("b")))), "run.tar")


def test_an_uploaded_folder_has_only_names():
    assert names(open_files({"../../a.json": graph("a"), "notes.txt": b""}, "folder")) == {"a.json": "a"}


def test_a_link_in_a_folder_is_not_followed(secret):
    folder = secret.parent / "inside"
    (folder / "own.json").write_bytes(graph("own"))
    for name, target in (("file.json", secret), ("up", secret.parent), ("loop", folder / "loop")):
        (folder / name).symlink_to(target)
    assert names(open_path(folder)) == {"own.json": "own"}


def test_a_folder_that_becomes_a_link_after_it_was_listed_is_not_followed(secret):
    inner = secret.parent / "inside" / "inner"
    inner.mkdir()
    (inner / "secret.json").write_bytes(graph("own"))
    runs = open_path(inner.parent)
    inner.rename(inner.with_name("moved"))
    inner.symlink_to(secret.parent)
    with pytest.raises(InputError, match="has become a link"):
        names(runs)
