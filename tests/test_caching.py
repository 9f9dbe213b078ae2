"""A result is worked out once, whichever threads ask, and is freed with what it belongs to."""

import copy
import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from tilescope.caching import Cache, once_per_object


class Owner:
    pass


@once_per_object
def holder(owner):
    time.sleep(0.02)
    return [owner]


@pytest.mark.parametrize(("size", "expected", "kept"), [(2, "abcb", 2), (None, "abc", 3)])
def test_a_bounded_cache_forgets_what_was_used_longest_ago(size, expected, kept):
    cache, made = Cache(size), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key))
    assert (made, len(cache)) == (list(expected), kept)


@pytest.mark.parametrize("size", [2, None])
def test_threads_wait_for_one_result_and_a_failure_is_not_kept(size):
    cache = Cache(size)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda _: cache.get("key", lambda: time.sleep(0.05) or object()), range(8)))
    assert len(set(results)) == 1


def test_each_object_has_one_result_for_all_threads():
    owners = [Owner(), Owner()] * 4
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(holder, owners))
    assert results == [[owner] for owner in owners]
    assert len(set(map(id, results))) == 2


def test_a_result_that_refers_to_its_object_does_not_keep_it_alive():
    owner = weakref.ref(holder(Owner())[0])
    gc.collect()
    assert owner() is None


def test_a_deep_copy_works_its_result_out_afresh():
    holder(owner := Owner())
    copied = copy.deepcopy(owner)
    assert holder(copied) == [copied]
