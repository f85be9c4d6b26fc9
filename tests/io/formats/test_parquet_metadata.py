"""Tables as pandas saves them, tagged and then opened by pandas again."""

import datetime
import json

import pytest

import crfdm
from tests.io.formats.samples import TAGS, TEXTS, TOKENS

pd = pytest.importorskip("pandas")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = [pytest.mark.parquet, pytest.mark.pandas]


@pytest.fixture(scope="module")
def tagger():
    return crfdm.train(crfdm.Corpus.from_sentences(TOKENS * 20, TAGS * 20), threads=1)


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "in").mkdir()
    return path


def as_frame(tagger, folder):
    tagger.tag_file(folder, output := folder.with_name("out.parquet"))
    return pd.read_parquet(output)


def as_records(tagger, folder):
    tagger.tag_file(folder, output := folder.with_name("out.jsonl"))
    return list(map(json.loads, output.read_text("utf-8").splitlines()))


def test_an_index_of_evenly_spaced_numbers_is_kept(tagger, folder):
    for name, index in {"a": pd.RangeIndex(501, 1701, 2), "b": pd.Index([9, 3, 4] * 200)}.items():
        frame = pd.DataFrame({"text": TEXTS * 300}, index=index.rename("item"))
        frame.to_parquet(folder / f"{name}.parquet", row_group_size=400)
    expected = [*range(501, 1701, 2), *[9, 3, 4] * 200]
    assert [record["item"] for record in as_records(tagger, folder)] == expected
    index = as_frame(tagger, folder).index
    assert (index.name, index.tolist()) == ("item", expected)


def test_an_index_with_no_name_or_of_other_rows_is_no_column(tagger, folder):
    pd.DataFrame({"text": TEXTS}).to_parquet(folder / "a.parquet")
    pd.DataFrame({"text": TEXTS}, index=pd.RangeIndex(7, 9, name="item")).to_parquet(folder / "b.parquet")
    pq.write_table(pq.read_table(folder / "b.parquet").slice(1), folder / "b.parquet")
    assert [list(record) for record in as_records(tagger, folder)] == [["text", "entities"]] * 3


def test_the_folders_of_a_partitioned_table_are_columns(tagger, folder):
    frame = pd.DataFrame({"text": TEXTS, "room": ["Αττική 1/2", None], "year": pd.array([1, 2], "Int64")})
    frame.to_parquet(folder, partition_cols=["year", "room"])
    found = [(record["year"], record["room"]) for record in as_records(tagger, folder)]
    assert found == [("1", "Αττική 1/2"), ("2", None)]
    assert as_frame(tagger, folder)["year"].tolist() == ["1", "2"]
    tagger.tag_file(folder, f"{folder.with_name('out')}/", format="parquet")
    table = pq.read_table(folder.with_name("out"))
    assert (table["year"].to_pylist(), table["text"].to_pylist()) == ([1, 2], TEXTS)


@pytest.mark.parametrize("as_index", [False, True])
@pytest.mark.parametrize("kind", ["string", "Int64"])
def test_pandas_opens_a_table_whose_column_was_set_aside(tagger, folder, kind, as_index):
    frame = pd.DataFrame({"text": TEXTS, "entities": pd.Series([7, 3]).astype(kind)})
    (frame.set_index("entities") if as_index else frame).to_parquet(folder / "a.parquet")
    found = as_frame(tagger, folder).reset_index()
    assert found["original_entities"].tolist() == frame["entities"].tolist()
    assert [one["text"] for one in found["entities"][0]] == ["Zoë Holt", "Oslo"]


def test_shards_keep_their_types_where_one_has_only_nulls_or_whole_numbers(tagger, folder):
    day = datetime.date(1921, 3, 4)
    shards = {"a": {"day": [None], "n": pd.array([1], "Int64")}, "b": {"day": [day], "n": [1.5]}}
    for name, columns in shards.items():
        pd.DataFrame({"text": TEXTS[:1]} | columns).to_parquet(folder / f"{name}.parquet")
    found = as_frame(tagger, folder)
    assert (found["day"].tolist(), found["n"].tolist()) == ([None, day], [1, 1.5])


def test_shards_whose_types_clash_are_refused_by_the_column(tagger, folder):
    for name, cell in {"a": 1, "b": "one"}.items():
        pd.DataFrame({"text": TEXTS[:1], "n": [cell]}).to_parquet(folder / f"{name}.parquet")
    with pytest.raises(crfdm.CrfdmError, match="the values of 'n' in one column"):
        as_frame(tagger, folder)
