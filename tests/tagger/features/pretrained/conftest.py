import pytest

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def vector_cache(tmp_path, monkeypatch):
    """The path of a vector cache that only this test uses."""
    monkeypatch.setenv("CRFDM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CRFDM_VECTOR_CACHE_GB", raising=False)
    return tmp_path / "cache" / "vectors.sqlite"


@pytest.fixture(scope="session")
def minilm():
    """The folder of the smallest suitable model on the hub."""
    for module in ("huggingface_hub", "safetensors", "tokenizers"):
        pytest.importorskip(module)
    from crfdm.tagger.features.pretrained.hub import Origin, locate

    return locate(Origin(MINILM), "vectors")[0]


@pytest.fixture(scope="session")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")
