"""Whatever is marked in a text with spans, a model with no options can find."""

import json
import pickle
import re
import warnings
from itertools import product

import numpy as np
import pytest

import crfdm
from crfdm.data.corpus import Corpus
from crfdm.data.tokenization.recutting import refined
from crfdm.tagger.tagger import chain_of

NAMES = ["Mira J. Holt", "Jon K. Berg", "Ida R. Lund", "Omar T. Chen"]
TOWNS = ["Lugo", "Soria", "Vigo"]
MORE = "She is well and came alone to see us. It had been raining all through the night before."


def record(marked):
    """Spans are written as in `[Oslo|LOC]`."""
    text, spans = "", []
    for plain, inner, kind in re.findall(r"(?s)([^\[]*)(?:\[(.*?)\|(\w+)\])?", marked):
        text += plain + inner
        spans += [[len(text) - len(inner), len(text), kind]] if kind else []
    return {"text": text, "label": spans}


def trained(tmp_path, marked, **options):
    lines = [json.dumps(record(one)) + "\n" for one in marked]
    (tmp_path / "train.jsonl").write_text("".join(lines))
    return crfdm.train(tmp_path / "train.jsonl", **options)


def found(tagger, marked):
    gold = record(marked)
    return [[one.start, one.end, one.label] for one in tagger.tag_text(gold["text"]).entities] == gold[
        "label"
    ]


@pytest.mark.parametrize(
    "marked",
    [
        [
            f"우리는 [{a}|LOC]에서 [{b}|PER]를 만났다."
            for a, b in product(["서울", "부산", "대구"], ["김민수", "이영희"])
        ],
        [f"הוא גר ב[{town}|LOC] {n} שנים" for town, n in product(["חיפה", "אילת", "צפת"], "234")],
        [f"Name: [{name}|PER]. Sex: [{sex}|SEX]. Ward: north." for name, sex in product(NAMES, "FM")],
        [
            f"He lives at [{way}. Norte 4|STREET] in [{town}|LOC]. {MORE}"
            for way, town in product(["Av", "Ctra"], TOWNS)
        ],
        [
            f"Write to [{name}\n4 Mill Lane\n\n{town}|ADDRESS] today. {MORE}"
            for name, town in product(NAMES, TOWNS)
        ],
        [f"Code [{year}|YEAR][{day}|DAY] came." for year, day in product([2019, 2020, 2021], [11, 25])],
        [f"Ask [{name}|PER]NºCol or [{name[:3]}@x.org|MAIL]." for name in NAMES],
    ],
    ids=["particles", "prefixes", "capital", "short form", "lines", "digits", "case"],
)
def test_every_marked_span_is_found_with_no_option_and_no_warning(tmp_path, marked):
    with warnings.catch_warnings(action="error"):
        tagger = trained(tmp_path, marked)
    for model in (tagger, pickle.loads(pickle.dumps(tagger))):
        assert [one for one in marked if not found(model, one)] == []
    tagged = tagger.tag_text([record(one)["text"] for one in marked])
    assert tagger.record["tokens"] == sum(len(tokens) for text in tagged for tokens in text.tokens)


def test_sentences_still_end_where_no_entity_is_in_doubt(tmp_path):
    tagger = trained(tmp_path, [f"He lives at [Av. {town}|STREET] now. {MORE}" for town in TOWNS])
    assert [tokens[-2] for tokens in tagger.tag_text("Go to Av. Sur now. It rains.").tokens] == [
        "now",
        "rains",
    ]


def test_records_stay_whole_but_a_long_text_does_not(tmp_path):
    tagger = trained(tmp_path, [f"[{name}|author] [Fast tagging|title], [2009|date]" for name in NAMES])
    assert len(tagger.tag_text("Lee, Ann. Neural nets. Phys. Rev. Lett.").tokens) == 1
    assert len(tagger.tag_text("It rains. " * 300).tokens) == 300


def test_rare_endings_are_learnt_without_cutting_every_word_into_letters(tmp_path):
    towns = [a + b for a, b in product(["Hel", "Tam", "Kuo", "Oul", "Jyv"], ["singi", "pere", "pio", "unma"])]
    plain = [f"[{town}|LOC] on iso kaupunki numero {n}" for town, n in product(towns, range(10))]
    with pytest.warns(crfdm.CrfdmWarning, match="an end inside a word; unless that is meant"):
        tagger = trained(tmp_path, plain + [f"Asun [{town}|LOC]ssa nyt" for town in towns[:8]])
    assert tagger.tag_text("Asun Jyvpiossa nyt").tokens == [["Asun", "Jyvpio", "ssa", "nyt"]]
    assert found(tagger, "Asun [Jyvpio|LOC]ssa nyt")


def test_the_model_sees_line_breaks_and_spaces(tmp_path):
    kinds = ["call Ann\n[{}|TOWN] today", "call Ann [{}|SURNAME] today", "call Ann{} today"]
    tagger = trained(
        tmp_path, [kind.format(town) for kind, town in product(kinds, [*TOWNS, "Leeds", "York"])]
    )
    assert all(found(tagger, kind.format("Hull")) for kind in kinds)


def test_training_counts_the_spans_that_it_cannot_express(tmp_path):
    marked = [f"See [{town}|LOC], then [{name}|PER] now" for town, name in product(TOWNS, NAMES)]
    with pytest.warns(crfdm.CrfdmWarning, match="12 of the 24 spans cannot be found exactly.*'Lugo'"):
        tagger = trained(tmp_path, marked, tokenizer="blanks")
    tagger.save(tmp_path / "m.crf")
    assert found(crfdm.load(tmp_path / "m.crf"), "See [Lugo,|LOC] then [Ida R. Lund|PER] now")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tokenizer": "words"}, "blanks, characters or an /expression/"),
        ({"tokenizer": "/(/"}, "not a regular"),
    ],
)
def test_a_tokenizer_that_is_none_is_refused(tmp_path, options, message):
    with pytest.raises(crfdm.CrfdmError, match=message):
        trained(tmp_path, ["See [Lugo|LOC]"], **options)


def test_a_model_that_goes_on_keeps_its_tokenizer(tmp_path):
    first = trained(tmp_path, ["See [Lugo|LOC]"], tokenizer="characters")
    columns = Corpus.from_sentences([["See", "Vigo"]], [["O", "S-LOC"]])
    assert crfdm.train(columns, init=first).record["tokens"] == len("SeeVigo")
    with pytest.raises(crfdm.CrfdmError, match="leave out `tokenizer`"):
        crfdm.train(columns, init=first, tokenizer="blanks")


@pytest.fixture(scope="module", params=["bioes", "bio"])
def dates(request, tmp_path_factory):
    marked = [
        f"On [{day}.0{month}.2020|DATE] we saw [{town}|LOC]."
        for day, month, town in product("139", "25", TOWNS)
    ]
    return trained(tmp_path_factory.mktemp("dates"), marked, inner=request.param)


def test_given_tokens_get_a_label_each_though_the_model_s_own_are_smaller(dates):
    tokens = ["On", "7.04.2021", "we", "", "\u200e", "saw", "Vigo", "."]
    labels = ["O", "B-DATE", "O", "O", "O", "O", "B-LOC", "O"]
    assert dates.tag([tokens]) == [labels]
    assert dates.tag([tokens, [], tokens]) == [labels, [], labels]
    assert dates.marginals([tokens])[0][1]["B-DATE"] > 0.5
    assert dates.tag_text("On 7.04.2021 we saw Vigo .", pretokenized=True).entities[0].text == "7.04.2021"


def test_a_given_token_s_score_is_that_of_the_path_through_its_parts(dates):
    model, corpus = chain_of(dates), Corpus.from_sentences([["On", "7.04", "we"]])
    [merged], [fine] = (
        model.scores_in_blocks(text) for text in (corpus, refined(corpus, model.tokenizer_rules)[0])
    )
    states = model.codec.states
    paths = {"O": "O O O", "S": "B I E", "B": "B I I", "I": "I I I", "E": "I I E"}
    for role, path in paths.items():
        names = [one if one == "O" else f"{one}-DATE" for one in [role, *path.split()]]
        if names[0] in states:
            own, *parts = map(states.index, names)
            expected = fine.unary[[1, 2, 3], parts].sum() + fine.edges[0][parts[:-1], parts[1:]].sum()
            assert merged.unary[1, own] == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(merged.unary[[0, 2]], fine.unary[[0, 4]])


def test_columns_serve_as_dev_weak_and_unlabelled_text_for_a_model_of_spans(tmp_path):
    marked = [f"On [{day}.0{month}.2020|DATE] we left" for day, month in product("1239", "2578")]
    tokens, labels = [["On", "7.04.2021", "we", "left"]] * 3, [["O", "B-DATE", "O", "O"]] * 3
    columns = Corpus.from_sentences(tokens, labels)
    tagger = trained(tmp_path, marked, dev=columns, weak=columns, unlabeled=columns, adapt="constraints")
    assert tagger.record["dev_f1"] == 1
    assert tagger.tag(tokens) == labels


PREFIXED = [f"הוא גר ב[{town}|LOC] {n} שנים" for town, n in product(["חיפה", "אילת", "צפת"], "23456")]


def test_a_column_file_beside_spans_inside_words_loses_none_of_them(tmp_path):
    trained(tmp_path, PREFIXED)
    (tmp_path / "more.conll").write_text("ראיתי O\nאת O\nדנה B-PER\n\n" * 3, "utf-8")
    tagger = crfdm.train([tmp_path / "more.conll", tmp_path / "train.jsonl"])
    assert found(tagger, PREFIXED[0]) and found(tagger, "ראיתי את [דנה|PER]")


def test_an_audit_finds_a_span_that_takes_in_a_prefix(tmp_path):
    trained(tmp_path, [*PREFIXED, "הוא גר [בחיפה|LOC] 7 שנים"])
    [finding] = crfdm.audit(crfdm.read(tmp_path / "train.jsonl"))
    assert (finding.line, finding.kind) == (len(PREFIXED) + 1, "wrong boundary")


def test_a_word_of_several_tokens_can_be_explained(tmp_path):
    [explanation] = trained(tmp_path, PREFIXED).explain("הוא גר בצפת", "צפת")
    assert "LOC" in str(explanation)


def test_a_text_longer_than_any_record_is_not_split_where_records_spans_run_on(tmp_path):
    tagger = trained(
        tmp_path, [f"See [{town} pays. It pays now.\n\nThen it ends|CLAUSE] here" for town in TOWNS]
    )
    assert len(tagger.tag_text("See Lugo pays. It pays now.\n\nThen it ends here " * 100).tokens) == 1


def test_a_hyphenated_word_is_one_row(tmp_path):
    tagger = trained(tmp_path, ["Ask [Perikodu|PER] now"])
    (tmp_path / "a.txt").write_bytes(b"Ask Peri-\r\nkodu now")
    tagger.tag_file(tmp_path / "a.txt", tmp_path / "a.conll", documents=True)
    for rows in ((tmp_path / "a.conll").read_text(), tagger.tag_text("Ask Peri-\nkodu now").to_conll()):
        assert ["Perikodu", "B-PER"] in [row.split() for row in rows.splitlines()]
