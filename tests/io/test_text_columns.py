import pickle

import numpy as np
import pytest

import crfdm

COLUMNS = ["row", "start", "end", "text", "label", "confidence"]


@pytest.fixture(scope="module")
def tagger():
    return crfdm.train(
        crfdm.Corpus.from_sentences([["Ana", "saw", "Oslo"]] * 9, [["B-PER", "O", "B-<L>"]] * 9)
    )


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def test_missing_values_count_as_empty_strings(tagger):
    results = tagger.tag_text(["nan", None, float("nan"), np.float32("nan")])
    assert [tagged.text for tagged in results] == ["nan", "", "", ""]
    assert pickle.loads(pickle.dumps(results)) == results == list(results)


@pytest.mark.pandas
@pytest.mark.parametrize("dtype", [None, object, "string", "category"])
def test_a_column_gives_a_table_whose_rows_are_its_index(tagger, pandas, dtype):
    column = pandas.Series(["Ana saw Oslo", None, pandas.NA, "saw Oslo"], list("wxyz"), dtype)
    results = tagger.tag_text(column)
    confidences = [entity.confidence for tagged in results for entity in tagged.entities]
    results.reverse()
    table = results.to_frame()
    assert list(table) == COLUMNS
    assert table.pop("confidence").tolist() == confidences
    assert table.to_numpy().tolist() == [
        ["w", 0, 3, "Ana", "PER"],
        ["w", 8, 12, "Oslo", "<L>"],
        ["z", 4, 8, "Oslo", "<L>"],
    ]


@pytest.mark.pandas
def test_other_rows_and_an_empty_table(tagger, pandas):
    full = tagger.tag_text(["", "saw Oslo"]).to_frame()
    assert full["row"].tolist() == [1]
    assert tagger.tag_text(pandas.Series({("a", 1): "saw Oslo"})).to_frame()["row"].tolist() == [("a", 1)]
    for nothing in ([], [None]):
        pandas.testing.assert_frame_equal(tagger.tag_text(nothing).to_frame(), full[:0])


@pytest.mark.pandas
@pytest.mark.parametrize("index", [[7, 8, 9], [7, 7, 7], [list("aab"), [1, 2, 1]]])
def test_the_manuals_join_gives_each_entity_its_own_row(tagger, pandas, index):
    numbered = pandas.DataFrame({"text": ["Ana saw Oslo", None, "saw Oslo"]}, index).reset_index()
    entities = tagger.tag_text(numbered["text"]).to_frame()
    joined = entities.merge(numbered, left_on="row", right_index=True, suffixes=("", "_of_row"))
    assert joined[["text", "text_of_row"]].to_numpy().tolist() == [
        ["Ana", "Ana saw Oslo"],
        ["Oslo", "Ana saw Oslo"],
        ["Oslo", "saw Oslo"],
    ]


@pytest.mark.pandas
def test_what_is_not_a_column_of_text_is_refused(tagger, pandas):
    with pytest.raises(crfdm.CrfdmError, match="a whole table; give one of its columns"):
        tagger.tag_text(pandas.DataFrame({"text": ["Ana"]}))
    with pytest.raises(crfdm.CrfdmError, match="row b of the text is 7"):
        tagger.tag_text(pandas.Series({"a": "Ana", "b": 7}))


def test_a_dicts_keys_are_not_tagged(tagger):
    with pytest.raises(crfdm.CrfdmError, match="is a dict; give one of its values"):
        tagger.tag_text({"text": "Ana saw Oslo"})


def test_results_draw_themselves_and_text_stays_text(tagger):
    drawn = tagger.tag_text("Ana saw Oslo <img>")._repr_html_()
    assert drawn.startswith("<div")
    assert "<b>&lt;L&gt;</b>" in drawn
    assert "<img>" not in drawn
    many = tagger.tag_text(["Ana saw Oslo <img>"] * 23)._repr_html_()
    assert (many.count(drawn), "and 3 more texts" in many) == (20, True)
