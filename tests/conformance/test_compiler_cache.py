from importlib.metadata import PackageNotFoundError

import pytest

from conformance import compiler
from conformance.compiler import CompilerMissingError, cache_entry, compile_kernels


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch):
    def version(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(compiler, "version", version)


def store(source, cache, verdict):
    entry = cache_entry(source, cache)
    entry.folder.mkdir()
    entry.verdict.write_text(verdict)


def test_cached_runs_and_refusals_need_no_compiler(tmp_path):
    store("first", tmp_path, "")
    store("second", tmp_path, "tile too large")
    runs = compile_kernels(["second", "first", "second"], tmp_path)
    assert [run.refusal for run in runs] == ["tile too large", None, "tile too large"]


def test_a_missing_compiler_is_an_error_and_not_a_cached_refusal(tmp_path):
    with pytest.raises(CompilerMissingError, match="pypto is not installed"):
        list(compile_kernels(["new"], tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_timeout_is_tried_again(tmp_path):
    store("slow", tmp_path, "timed out after 1 s")
    with pytest.raises(CompilerMissingError):
        list(compile_kernels(["slow"], tmp_path))
