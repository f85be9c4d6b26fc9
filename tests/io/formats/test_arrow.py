"""Parquet and Arrow, read and written."""

import datetime
import gzip
import json
from decimal import Decimal

import pytest

import crfdm
from crfdm.base import limits
from tests.io.formats.samples import SPANS, TAG_NAMES, TAGS, TEXTS, TOKENS

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.parquet

NUMBERED = {"tokens": TOKENS, "ner_tags": [list(map(TAG_NAMES.index, tags)) for tags in TAGS]}
CLASSES = {"_type": "ClassLabel", "names": TAG_NAMES}
OBJECTS = [[{"start": a, "end": b, "label": label} for a, b, label in spans] for spans in SPANS]


def table(columns, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.table(columns, metadata=metadata if features else None)


def saved(path, rows):
    path.parent.mkdir(exist_ok=True)
    if path.suffix in (".arrow", ".feather"):
        with (pa.ipc.new_stream if path.suffix == ".arrow" else pa.ipc.new_file)(
            str(path), rows.schema
        ) as out:
            out.write(rows)
    else:
        pq.write_table(rows, path, row_group_size=300)
    return path


def numbered():
    return table(NUMBERED, ner_tags={"_type": "List", "feature": CLASSES})


def spans_of(corpus):
    return [list(map(tuple, document.spans)) for document in corpus.documents]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.crf"
    crfdm.train(crfdm.Corpus.from_sentences(TOKENS * 20, TAGS * 20), threads=1).save(path)
    return path


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.feather", "a.parquet.gz", "a.csv", "part-0"])
def test_a_file_is_known_by_its_content(tmp_path, name):
    corpus = crfdm.read(saved(tmp_path / name, numbered()))
    assert (corpus.tokens, corpus.labels) == (TOKENS, TAGS)


@pytest.mark.parametrize("feature", [{"_type": "Sequence", "feature": CLASSES}, [CLASSES]])
def test_earlier_spellings_of_a_list_of_classes_are_read(tmp_path, feature):
    rows = table({"tokens": [["a", "b", "c"]], "ner_tags": [[1, -100, -1]]}, ner_tags=feature)
    assert crfdm.read(saved(tmp_path / "a.parquet", rows)).labels == [["B-PER", "?", "?"]]


def test_numbers_with_no_names_ask_for_them_and_given_names_prevail(tmp_path):
    with pytest.raises(crfdm.CrfdmError, match=r"a\.parquet:1: .*tag_names"):
        crfdm.read(saved(tmp_path / "a.parquet", table(NUMBERED)))
    names = [name.replace("PER", "WHO") for name in TAG_NAMES]
    assert crfdm.read(saved(tmp_path / "b.parquet", numbered()), tag_names=names).labels[0][0] == "B-WHO"


def test_spans_are_read_as_objects_or_as_lists_of_their_parts(tmp_path):
    objects = table({"body": TEXTS, "spans": OBJECTS})
    assert spans_of(crfdm.read(saved(tmp_path / "a.parquet", objects), columns="body")) == SPANS
    kinds = {"label": {"_type": "ClassLabel", "names": ["LOC", "PER"]}}
    parts = [{"start": [0, 14], "end": [8, 18], "label": [1, 0]}, {"start": [17], "end": [25], "label": [0]}]
    lists = table({"text": TEXTS, "entities": parts}, entities={"_type": "Sequence", "feature": kinds})
    assert spans_of(crfdm.read(saved(tmp_path / "b.parquet", lists))) == SPANS


def test_a_null_is_no_list_of_spans(tmp_path):
    rows = table({"text": [*TEXTS, "Ada"], "entities": [OBJECTS[0], [], None]})
    with pytest.warns(crfdm.CrfdmWarning, match=r":3: left out 1 record"):
        assert spans_of(crfdm.read(saved(tmp_path / "a.parquet", rows))) == [SPANS[0], []]


def test_a_token_in_each_row_is_a_table(tmp_path):
    columns = {
        "sentence_id": [float(number) for number, words in enumerate(TOKENS) for _ in words],
        "word": [word for words in TOKENS for word in words],
        "tag": [tag for tags in NUMBERED["ner_tags"] for tag in tags],
    }
    corpus = crfdm.read(saved(tmp_path / "a.parquet", table(columns, tag=CLASSES)))
    assert (corpus.tokens, corpus.labels) == (TOKENS, TAGS)


def test_strings_that_were_saved_as_bytes_are_text(tmp_path):
    def encoded(values):
        return [encoded(one) if isinstance(one, list) else one.encode() for one in values]

    corpus = crfdm.read(
        saved(tmp_path / "a.parquet", table({"tokens": encoded(TOKENS), "tags": encoded(TAGS)}))
    )
    assert (corpus.tokens, corpus.labels) == (TOKENS, TAGS)
    flat = table({"word": encoded(TOKENS[0]), "tag": encoded(TAGS[0])})
    assert crfdm.read(saved(tmp_path / "b.parquet", flat)).tokens == TOKENS[:1]
    path = saved(tmp_path / "c.parquet", table({"body": encoded(TEXTS), "data": [b"\xff"] * 2}))
    assert crfdm.read(path, labeled=False, columns="body").tokens == TOKENS
    with pytest.raises(crfdm.CrfdmError, match="the column 'data' holds bytes that are not utf-8 text"):
        crfdm.read(path, labeled=False)


def test_a_saved_dataset_is_the_files_that_it_lists_and_one_split(tmp_path):
    for split in ("train", "test"):
        for name in ("data-00000-of-00001.arrow", "cache-1.arrow"):
            saved(tmp_path / split / name, numbered())
        (tmp_path / split / "dataset_info.json").write_text("{}")
        (tmp_path / split / "state.json").write_text(
            '{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}'
        )
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    assert crfdm.read(tmp_path / "train").labels == TAGS
    with pytest.raises(crfdm.CrfdmError, match="the splits test, train; name the folder of one"):
        crfdm.read(tmp_path)


@pytest.mark.parametrize("columns", [NUMBERED | {"ner_tags": TAGS}, {"text": TEXTS, "entities": OBJECTS}])
def test_what_is_written_reads_back(tmp_path, columns):
    corpus = crfdm.read(saved(tmp_path / "a.parquet", table(columns | {"id": [7, 8]})))
    crfdm.write(corpus, tmp_path / "b.parquet")
    again = crfdm.read(tmp_path / "b.parquet")
    assert (again.tokens, again.labels) == (corpus.tokens, corpus.labels)
    assert pq.read_table(tmp_path / "b.parquet")["id"].to_pylist() == [7, 8]


def test_a_later_record_may_add_a_column_but_not_mix_types(cli, model, tmp_path, monkeypatch):
    monkeypatch.setattr("crfdm.io.formats.parquet.BLOCK_BYTES", 1)
    records = [
        {"text": "left", "n": 1, "meta": {"a": 1}},
        {"text": TEXTS[0], "n": 1.5, "meta": {"b": "x"}, "z": 1},
    ]
    lines = "".join(json.dumps(record) + "\n" for record in records)
    command = "tag", "-m", model, "--input-format", "jsonl", "-", "-o", tmp_path / "a.parquet"
    assert cli(*command, stdin=lines).status == 0
    first, second = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert first == {"text": "left", "n": 1, "meta": {"a": 1, "b": None}, "entities": [], "z": None}
    assert (second["n"], second["entities"][0]["text"]) == (1.5, "Zoë Holt")
    assert "the values of 'n'" in cli(*command, stdin=lines + '{"text": "a", "n": "b"}\n').err


def documents():
    return pa.table(
        {
            "n": pa.array([1, None, 2**62], pa.int64()),
            "body": [TEXTS[0], None, TEXTS[1]],
            "when": pa.array([1, None, 10**9], pa.timestamp("ns", "UTC")),
            "day": [datetime.date(2024, 1, 2)] * 3,
            "price": [Decimal("1.10"), None, Decimal("2.00")],
            "score": pa.array([0.5, float("inf"), None], pa.float32()),
            "raw": [b"\0\xff", b"", None],
            "kind": pa.array(["a", "b", "a"]).dictionary_encode(),
            "tags": [["news"], [], None],
            "entities": ["mine", None, ""],
        },
        metadata={"made": "here"},
    )


@pytest.mark.parametrize("flags", [(), ("--text",)])
def test_tagging_gives_back_every_row_with_its_own_columns(cli, model, tmp_path, monkeypatch, flags):
    monkeypatch.setattr("crfdm.io.formats.parquet._GROUP_BYTES", 1)
    path = saved(tmp_path / "a.parquet", pa.concat_tables([documents()] * 200))
    assert (
        cli("tag", "-m", model, path, path, "--columns", "body", "-o", tmp_path / "b.parquet", *flags).status
        == 0
    )
    given, found = pa.concat_tables([pq.read_table(path)] * 2), pq.read_table(tmp_path / "b.parquet")
    assert found.column_names == [*given.column_names[:-1], "original_entities", "entities"]
    assert found.drop_columns("entities").rename_columns(given.column_names).equals(given)
    assert found.schema.metadata[b"made"] == b"here"
    spans = [
        [(one["start"], one["end"], one["label"]) for one in own] for own in found["entities"].to_pylist()
    ]
    assert spans == [SPANS[0], [], SPANS[1]] * 400


def test_cells_that_json_lacks_a_type_for_are_written_as_text(cli, model, tmp_path):
    found = cli("tag", "-m", model, saved(tmp_path / "a.parquet", documents()), "--columns", "body").out
    first, second, _ = map(json.loads, found.splitlines())
    assert (first["when"], first["day"], first["raw"]) == (
        "1970-01-01T00:00:00.000000001Z",
        "2024-01-02",
        "AP8=",
    )
    assert '"price": 1.10' in found
    assert (second["score"], second["entities"]) == (None, [])


@pytest.mark.parametrize("rows", [numbered, lambda: table({"text": TEXTS, "spans": OBJECTS})])
def test_a_tagged_file_is_scored_by_its_predictions(cli, model, tmp_path, rows):
    gold, tagged = saved(tmp_path / "a.parquet", rows()), tmp_path / "b.parquet"
    assert cli("tag", "-m", model, gold, "--map-types", "LOC=", "-o", tagged).status == 0
    assert crfdm.read(tagged).labels == [
        [tag if "PER" in tag else "O" for tag in own] for own in crfdm.read(gold).labels
    ]
    assert cli("eval", gold, tagged).status == 0


def test_other_commands_take_the_file(cli, model, tmp_path):
    path = saved(tmp_path / "in" / "a.parquet", table({"text": TEXTS, "labels": [["x", "y"], ["y"]]}))
    assert crfdm.read_text(path).tokens == TOKENS
    assert json.loads(cli("select", "-m", model, path, "-n", "1").out)["text"] in TEXTS
    assert cli("tag", "-m", model, path.parent, "--format", "parquet", "-o", f"{tmp_path}/out/").status == 0
    assert pq.read_table(tmp_path / "out" / "a.parquet").column_names == ["text", "labels", "entities"]
    for words in (("redact", path), ("tag", "-m", model, "--documents", path), ("convert", "-")):
        assert "this is a Parquet file, and not plain text" in cli(*words, stdin=path.read_bytes()).err

    from crfdm.multilabel.files.examples import read_rows

    examples = read_rows(path, labels="labels")
    assert (examples.texts, examples.truths.tolist()) == ([TEXTS], [[True, True], [False, True]])


def test_damage_and_limits_are_named(tmp_path, monkeypatch):
    def refused(cause, name, data=None):
        if data is not None:
            (tmp_path / name).write_bytes(data)
        with pytest.raises(crfdm.CrfdmError, match=cause):
            crfdm.read(tmp_path / name, labeled=False)

    whole = saved(tmp_path / "a.parquet", table({"text": ["a", "b" * 10**6]})).read_bytes()
    refused("not a whole Parquet file", "cut.parquet", whole[:-20])
    refused("not a whole Arrow file", "cut.arrow", saved(tmp_path / "a.arrow", numbered()).read_bytes()[:-40])
    refused("does not start as a Parquet file", "empty.parquet", b"")
    refused("Git LFS", "pointer.parquet", b"version https://git-lfs.github.com/spec/v1\n")
    refused("an unpacked file", "a.parquet.gz", gzip.compress(whole))
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    refused(r":2: the cell under 'text' passes the limit", "a.parquet")
    saved(tmp_path / "b.arrow", table({"text": pa.array(["a", "b" * 2000]).dictionary_encode()}))
    refused(r":2: the cell under 'text' passes the limit", "b.arrow")
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 1000)
    monkeypatch.setattr(limits, "UNPACKING_RATIO", 2)
    refused("2 times its size", "a.parquet")
    rows, packed = table({"text": ["a" * 500] * 100}), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(str(tmp_path / "a.feather"), rows.schema, options=packed) as out:
        out.write(rows)
    refused("2 times its size", "a.feather")


def test_a_file_that_is_not_compressed_is_within_the_limit_on_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 0)
    monkeypatch.setattr(limits, "UNPACKING_RATIO", 1)
    kinds = pa.array([f"{number:0500}" for number in range(100)]).dictionary_encode()
    rows = table({"text": ["a"] * 100, "kind": kinds})
    path = saved(tmp_path / "a.arrow", pa.Table.from_batches(rows.to_batches(max_chunksize=5)))
    assert len(crfdm.read(path, labeled=False)) == 100
