"""`map_types` means the same in training, tagging, scoring and converting."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm.data.labels.layers import chunks_of, spans_in
from crfdm.data.labels.schemes import SCHEME_NAMES, Scheme, write_chunks
from crfdm.data.labels.type_map import TypeMap
from crfdm.data.spans import Span

MERGE = {"A": "X", "B": "X", "C": None}
WORDS = ["a1", "a2", "b", "c", "o", "b", "a1", "a1"]
SPANS = [Span(0, 2, "A"), Span(2, 3, "B"), Span(3, 4, "C"), Span(5, 6, "B"), Span(6, 7, "A"), Span(7, 8, "A")]


def merged(spans):
    return [span._replace(label="X") for span in spans if span.label != "C"]


def tags(spans, scheme="IOB2", length=8):
    offsets = crfdm.Corpus.from_sentences([["w"] * length]).offsets
    return write_chunks(chunks_of(spans, length), offsets, Scheme(scheme)).strings()


def corpus(scheme="IOB2"):
    return crfdm.Corpus.from_sentences([WORDS] * 3, [tags(SPANS, scheme)] * 3)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@given(
    st.lists(st.tuples(st.integers(1, 3), st.sampled_from("ABCO")), min_size=1), st.sampled_from(SCHEME_NAMES)
)
def test_mapped_tags_are_those_of_the_mapped_chunks(runs, scheme):
    spans, end = [], 0
    for length, kind in runs:
        spans += [Span(end, end + length, kind)] * (kind != "O")
        end += length
    text = crfdm.Corpus.from_sentences([["w"] * end], [tags(spans, scheme, end)])
    assert TypeMap.of(MERGE).block(text, Scheme(scheme)).labels == [tags(merged(spans), scheme, end)]


@pytest.mark.parametrize(
    ("names", "before", "after"),
    [
        ("A=B,B=A", "B-A I-A B-B O", "B-B I-B B-A O"),
        ("A=X, B = X", "B-A I-B O B-A B-B I-B", "B-X B-X O B-X B-X I-X"),
        ("A=A,*=", "B-A B-B I-B O", "B-A O O O"),
        ("A=O", "A-B A-I O C-B", "O O O C-B"),
        ("chunk=NP", "B I O B", "B-NP I-NP O B-NP"),
        ("A=B", "B-A|B-B I-B ? O B-A|O", "B-B I-B ? O B-B|O"),
        ("A=X", "A A O O O B", "X X O O O B"),
        (",=P,.=P,NN=", "NN , VB . VB|NN ,|. N|-|-", "? P VB P ? P N|-|-"),
        ("Case=Nom=N", "Case=Nom Case=Nom|N=S V", "N Case=Nom|N=S V"),
    ],
)
def test_convert_changes_only_the_labels_in_place(cli, tmp_path, names, before, after):
    def rows(labels):
        return "".join(f"w{n}\tx\t{label}\r\n" for n, label in enumerate(labels.split())).encode()

    (tmp_path / "f").write_bytes(rows(before))
    outcome = cli("convert", "f", "--map-types", names, "-o", "f")
    assert (tmp_path / "f").read_bytes() == rows(after), outcome.err


@pytest.mark.parametrize("names", ["", "A", "A,B=C", "=A", "A=B,A=C", "A=B C", "A=?", ["A"], {"A": 1}])
def test_a_faulty_map_is_refused(names):
    with pytest.raises(crfdm.CrfdmError, match="map_types"):
        crfdm.score([["B-A"]], [["B-A"]], map_types=names)


def test_a_mistyped_name_is_told_of_and_changes_no_file_in_place(cli, tmp_path):
    crfdm.write(corpus(), "f")
    before, message = (tmp_path / "f").read_bytes(), "--map-types names a, but the types are A, B, C"
    outcome = cli("convert", "f", "--map-types", "a=A,*=", "-o", "f")
    assert (outcome.status, (tmp_path / "f").read_bytes()) == (1, before)
    assert message in outcome.err
    for words in ("convert f", "eval f f", "train f -o m", "tag -m m f"):
        assert message in cli(*words.split(), "--map-types", "a=A").err


def test_io_keeps_neighbours_apart_where_it_can_and_says_where_not(cli):
    crfdm.write(corpus("IO"), "f")
    assert "joined 6 chunks" in cli("convert", "f", "--map-types", "A=X,B=X").err
    assert cli("convert", "f", "--map-types", "A=X,B=X", "--scheme", "IOB2").out.count("B-X") == 12
    assert crfdm.score(corpus("IO"), corpus("IO"), map_types=MERGE).by_type["X"].support == 12


def test_a_dropped_span_displaces_none_and_spans_keep_their_keys(cli, tmp_path):
    spans = [{"start": 0, "end": 12, "label": "ORG"}, {"start": 8, "end": 12, "label": "GPE", "id": 7}]
    (tmp_path / "f.jsonl").write_text(json.dumps({"text": "Bank of Peru fell", "spans": spans}))
    flag = "--map-types=ORG=,GPE=LOC"
    rows = cli("convert", "f.jsonl", flag, "--format", "conll")
    assert rows.out.split()[1::2] == ["O", "O", "B-LOC", "O"]
    assert "warning" not in rows.err
    [entity] = json.loads(cli("convert", "f.jsonl", flag).out)["entities"]
    assert (entity["start"], entity["label"], entity["id"]) == (8, "LOC", 7)
    assert crfdm.train("f.jsonl", map_types="ORG=,GPE=LOC", threads=1).types == ["LOC"]


def test_both_sides_are_mapped_and_the_warning_names_the_flag(cli):
    crfdm.write(corpus(), "gold")
    crfdm.write(corpus("BILOU"), "other", map_types="A=Y")
    assert "as in --map-types Y=A" in cli("eval", "gold", "other").err
    outcome = cli("eval", "gold", "other", "--against", "other", "--json", "--map-types", "Y=X,A=X,B=X,C=")
    scores = json.loads(outcome.out)
    assert (scores["f1"], scores["accuracy"], scores["against"]["f1"], outcome.err) == (1, 1, 1, "")
    assert {name: row["support"] for name, row in scores["by_type"].items()} == {"X": 15}


def test_a_dropped_class_is_not_scored():
    scores = crfdm.score([["NN", "NNS", "P", "VB"]], [["N", "N", "N", "P"]], map_types="NN=N,NNS=N,P=")
    assert (scores.accuracy, scores.unknown) == (2 / 3, 1)


def test_every_labelled_text_of_a_training_is_mapped():
    other = crfdm.Corpus.from_sentences([["d", "o"]] * 3, [["B-D", "O"]] * 3)
    tagger = crfdm.train(corpus(), dev=corpus(), weak=other, map_types=MERGE | {"D": "X"}, threads=1)
    assert (tagger.types, tagger.record["dev_f1"]) == (["X"], 1)
    assert tagger.tag([WORDS]) == [tags(merged(SPANS))]
    teacher = crfdm.train(other, threads=1)
    student = crfdm.train(corpus(), teacher=teacher, unlabeled=other, map_types="D=A", threads=1)
    assert student.types == ["A", "B", "C"]
    assert crfdm.tune(corpus(), dev=corpus(), grid={}, thorough=False, map_types=MERGE).best.f1 == 1


@pytest.mark.parametrize(
    ("scheme", "inner"),
    [("IOB2", "bioes"), ("IOB1", "bio"), ("BILOU", "none"), ("IOE2", "none"), (None, "none")],
)
def test_probabilities_are_sums_over_all_the_paths_that_become_alike(scheme, inner):
    text = corpus(scheme) if scheme else crfdm.Corpus.from_sentences([WORDS], [list("AABCDBAA")])
    tagger, words = crfdm.train(text, inner=inner, epochs=1, threads=1), ["a1", "new", "b"]
    type_map, sums, entities = TypeMap.of(MERGE), Counter(), Counter()
    for labels, probability in tagger.nbest([words], 2000)[0]:
        path = type_map.block(crfdm.Corpus.from_sentences([words], [labels]), scheme and Scheme(scheme))
        sums[tuple(path.labels[0])] += probability
        classes = [Span(n, n + 1, label) for n, label in enumerate(path.labels[0])]
        entities.update(dict.fromkeys(spans_in(path, Scheme(scheme))[0] if scheme else classes, probability))
    assert sums.total() == pytest.approx(1, abs=1e-4)

    [ranked] = tagger.nbest([words], 4, map_types=MERGE)
    assert len({tuple(labels) for labels, _ in ranked}) == 4
    assert [p for _, p in ranked] == pytest.approx([sums[tuple(labels)] for labels, _ in ranked], abs=1e-4)
    assert [p for _, p in ranked[1:]] == sorted((p for _, p in ranked[1:]), reverse=True)
    assert [ranked[0][0]] == tagger.tag([words], map_types=MERGE)
    for n, marginals in enumerate(tagger.marginals([words], map_types=MERGE)[0]):
        expected = {label: sum(p for path, p in sums.items() if path[n] == label) for label in marginals}
        assert marginals == pytest.approx(expected, abs=1e-4)
        assert sum(marginals.values()) == pytest.approx(1, abs=1e-4)
    tokens = {0: 0, 2: 1, 3: 1, 6: 2, 7: 2, 8: 3}
    for least in (None, 1e-6):
        found = tagger.tag_text("a1 new b", pretokenized=True, map_types=MERGE, min_confidence=least).entities
        assert found
        for start, end, _, label, confidence in found:
            assert confidence == pytest.approx(entities[tokens[start], tokens[end], label], abs=1e-4)


def test_tag_maps_forced_and_nested_entities_and_refuses_kept_labels(cli, tmp_path):
    crfdm.write(corpus(), "f")
    (tmp_path / "terms").write_text("o\tF\n")
    assert cli("train", "f", "-o", "m").status == 0
    rows = cli("tag", "-m", "m", "f", "--force", "terms", "--map-types", "C=,*=X").out.split("\n\n")[0]
    assert rows.split()[2::3] == tags([*merged(SPANS), Span(4, 5, "X")])
    assert "give one of them" in cli("tag", "-m", "m", "f", "--keep-labels", "--map-types", "A=X").err
    record = {"text": "Bank of Peru fell", "spans": [[0, 12, "ORG"], [8, 12, "GPE"]]}
    (tmp_path / "f.jsonl").write_text(json.dumps(record))
    nested = crfdm.train(crfdm.read("f.jsonl", nested=True), threads=1)
    found = nested.tag_text(record["text"], map_types="ORG=,GPE=LOC").entities
    assert [(one.text, one.label) for one in found] == [("Peru", "LOC")]


def test_the_flag_that_trained_a_model_also_scores_it(cli, demo_folder, tmp_path):
    train, flag, model = (
        demo_folder / "train.conll",
        ["--map-types", "PER=person,*="],
        tmp_path / "people.crf",
    )
    for words in (["train", train, "-o", model], ["convert", train]):
        summary = cli(*words, *flag).err
        assert "entities: person" in summary and "LOC" not in summary
    assert (
        cli("eval", "-m", model, train, *flag).out
        == cli("eval", "-m", model, train, "--map-types", "PER=person,LOC=,ORG=").out
    )
    assert "--map-types drops every type" in cli("train", train, "-o", model, "--map-types", "*=").err
