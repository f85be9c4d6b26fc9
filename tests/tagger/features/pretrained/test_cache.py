from contextlib import closing

import pytest

from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.tagger.features.pretrained.vector_cache import VectorCache


def test_entries_outlive_the_run():
    with closing(VectorCache()) as cache:
        cache.put({b"a": b"first"})
    with closing(VectorCache()) as cache:
        assert (cache.get(b"a"), cache.get(b"b")) == (b"first", None)


def test_the_oldest_go_and_the_file_keeps_to_its_size(vector_cache, monkeypatch):
    monkeypatch.setenv("CRFDM_VECTOR_CACHE_GB", "0.0002")
    with closing(VectorCache()) as cache:
        for number in range(20):
            cache.put({bytes([number]): bytes(30_000)})
            assert vector_cache.stat().st_size <= 200_000
        kept = [number for number in range(20) if cache.get(bytes([number]))]
    assert len(kept) >= 4
    assert kept == list(range(20 - len(kept), 20))


def test_a_size_of_zero_writes_nothing(vector_cache, monkeypatch):
    monkeypatch.setenv("CRFDM_VECTOR_CACHE_GB", "0")
    cache = VectorCache()
    cache.put({b"a": b"first"})
    assert cache.get(b"a") is None
    assert not vector_cache.parent.exists()


@pytest.mark.parametrize("size", ["lots", "-1", "nan"])
def test_a_bad_size_is_named(monkeypatch, size):
    monkeypatch.setenv("CRFDM_VECTOR_CACHE_GB", size)
    with pytest.raises(CrfdmError, match="CRFDM_VECTOR_CACHE_GB"):
        VectorCache()


def test_a_changed_byte_is_a_miss(vector_cache):
    with closing(VectorCache()) as cache:
        cache.put({b"a": b"some vectors"})
    vector_cache.write_bytes(vector_cache.read_bytes().replace(b"some vectors", b"same vectors"))
    with closing(VectorCache()) as cache:
        assert cache.get(b"a") is None


@pytest.mark.parametrize("blocked", ["file", "folder"])
def test_an_unusable_cache_warns_once_and_work_goes_on(vector_cache, blocked):
    junk = vector_cache if blocked == "file" else vector_cache.parent
    junk.parent.mkdir(exist_ok=True)
    junk.write_text("junk" * 100)
    with pytest.warns(CrfdmWarning, match="CRFDM_CACHE") as caught:
        cache = VectorCache()
        cache.put({b"a": b"first"})
        assert cache.get(b"a") is None
    assert len(caught) == 1
