"""A program past a limit is refused, since a check of part of a kernel would look like a pass."""

import pytest

import tilescope
from tilescope.graph import program


@pytest.mark.parametrize(("limit", "cause"), [("MAX_NESTING", "nested more than 1 deep"), ("MAX_SITES", "of 1 calls")])
def test_a_program_past_a_limit_is_refused(ragged_folder, monkeypatch, limit, cause):
    monkeypatch.setattr(program, limit, 1)
    with pytest.raises(tilescope.InputError, match=cause):
        tilescope.infer(tilescope.load(ragged_folder))
