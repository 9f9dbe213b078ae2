import errno
import os
import stat
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from tilescope import InputError
from tilescope.cli.saving import save


@pytest.fixture
def old(tmp_path):
    (tmp_path / "graph.svg").write_bytes(b"old")
    return tmp_path / "graph.svg"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(old, monkeypatch, failure, raised):
    def fail(descriptor):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        save(old, b"new")
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]


def test_a_link_and_the_permissions_are_kept(old):
    old.chmod(0o640)
    link = old.with_name("link.svg")
    link.symlink_to(old.name)
    save(link, b"new")
    assert (link.is_symlink(), old.read_bytes(), stat.S_IMODE(old.stat().st_mode)) == (True, b"new", 0o640)


def test_a_new_file_has_the_usual_permissions_and_may_have_the_longest_name(old):
    new = old.with_name("n" * 255)
    save(new, b"new")
    assert (new.read_bytes(), new.stat().st_mode) == (b"new", old.stat().st_mode)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(InputError, match="Permission denied"):
        save(old, b"new")
    assert old.read_bytes() == b"old"


def test_a_folder_and_a_loop_of_links_are_refused(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for path in (tmp_path, tmp_path / "loop"):
        with pytest.raises(InputError, match="cannot be written"):
            save(path, b"new")


def test_a_named_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(tmp_path / "pipe", b"new")
        assert reader.read() == b"new"


def test_standard_output_is_appended_to_where_the_shell_says_so(old):
    with old.open("a") as stream, redirect_stdout(stream):
        save(Path(f"/dev/fd/{stream.fileno()}"), b", new")
        save(Path("-"), b", newer")
    assert old.read_bytes() == b"old, new, newer"
