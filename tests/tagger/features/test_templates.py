import re
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crfdm
from crfdm import Corpus, CrfdmError, CrfdmWarning
from crfdm.base import limits
from crfdm.tagger.features.featurizer import TemplateFeaturizer
from crfdm.tagger.features.template import Template
from crfdm.tagger.features.template_files import BUILT_IN, load_template
from tests.tagger.features import reference_expansion as reference


def spelt(rows, table):
    names = table.names.to_list()
    return [[names[row] for row in rows.ids[start:end]] for start, end in pairwise(rows.starts)]


def learnt(template, sentences, min_count=1):
    corpus = Corpus.from_sentences(sentences)
    template = template if isinstance(template, Template) else Template.parse(template)
    empty = TemplateFeaturizer.empty(template.for_columns(len(corpus.columns)))
    featurizer, batch = empty.grown(corpus, 3, min_count)
    for made, found in zip(batch[1:3], featurizer.encode(corpus)[1:3], strict=True):
        assert [part.tolist() for part in made] == [part.tolist() for part in found]
    return featurizer


def features(template, sentences, featurizer=None):
    featurizer = featurizer or learnt(template, sentences)
    return spelt(featurizer.encode(Corpus.from_sentences(sentences)).unary, featurizer.unary)


def values(macro, words):
    return [token[0][1:] for token in features([f"U{macro}"], [words])]


cells = st.text("abAß人 \n_", max_size=3)
corpora = st.lists(st.lists(st.tuples(cells, cells), max_size=6), min_size=1, max_size=5).filter(any)
macros = st.builds(
    str.format,
    st.sampled_from(["%x[{},{}]", "%lower[{},{}]", "%prefix[{},{},2]", "%Suffix[{},{},1]"]),
    st.integers(-8, 8),
    st.integers(0, 1),
)
bodies = st.lists(macros | st.sampled_from(["/", "0:", " #"]), max_size=4).map("".join)


@given(corpora, corpora, st.lists(bodies, min_size=1, max_size=4), macros, st.integers(1, 3))
def test_expansion_matches_the_reference(train, test, bodies, edge_macro, min_count):
    lines = [f"U{body}" for body in bodies] + [f"B{edge_macro}"]
    featurizer = learnt(lines, train, min_count)
    batch = featurizer.encode(Corpus.from_sentences(test))
    for kind, rows, table in (("U", batch.unary, featurizer.unary), ("B", batch.pair, featurizer.pair)):
        counts = Counter(name for token in reference.attributes(lines, train, kind) for name in token)
        known = {name for name, count in counts.items() if count >= min_count}
        assert sorted(table.names.to_list()) == sorted(known)
        expected = [
            [name for name in token if name in known] for token in reference.attributes(lines, test, kind)
        ]
        assert spelt(rows, table) == expected


def test_a_corpus_of_many_windows_matches_the_reference():
    sentences = [[(f"w{(s * 31 + t * t) % 9001}",) for t in range(s % 90)] for s in range(1200)]
    lines = ["U0:%x[-2,0]/%x[0,0]", "U1:%x[1,0]", "U"]
    assert features(lines, sentences) == reference.attributes(lines, sentences, "U")


def test_padding_follows_the_distance_outside_the_sentence():
    assert values("%x[-2,0]/%x[2,0]", ["a", "b", "c"]) == ["_B-2/c", "_B-1/_B+1", "a/_B+2"]


def test_equal_strings_are_one_feature_and_count_twice():
    featurizer = learnt(["U1:%x[0,0]%x[1,0]"], [["in", "to"], ["i", "nto"]])
    assert featurizer.unary.names.to_list().count("U1:into") == 1
    assert features(["U%x[0,0]", "U%x[,]"], [["a"]]) == [["Ua", "Ua"]]


def test_composed_and_decomposed_accents_are_one_feature():
    assert values("%suffix[0,0,1]", ["café", "cafe\u0301"]) == ["é", "é"]


@pytest.mark.parametrize(
    ("macro", "words", "expected"),
    [
        ("%shape[0,0]", ["McDonald's", "B-52", "Ärger", "東京タワーへ"], ["XxXx'x", "X-d", "Xx", "CKH"]),
        ("%shape[0,0,2]", ["Anna", "2026"], ["Xxx", "dd"]),
        ("%class[0,0]", ["B-52s", "三", "한", "हिन्दी", "😀"], ["Xdpx", "N", "G", "L", "S"]),
        (r'%regex[0,0,"-(\w+)$"]', ["anti-viral", "viral"], ["viral", ""]),
        (r'%t[0,0,"^\d"]', ["1st", "first"], ["true", "false"]),
        (r'%M[0,0,"[A-Z].?"]', ["aBCd", "x"], ["bc", ""]),
        (r'%t[0,0,"\"|\]|%"]', ['"', "]", "%", "a"], ["true", "true", "true", "false"]),
        ('%m[-1,0,"^.."]', ["abc", "d"], ["_x", "ab"]),
        ("%X[+1,0]", ["a", "B"], ["b", "_B+1"]),
        ("%x[@1,0]%x[@-1,0]%x[@3,0]", ["a", "b"], ["ab_B+1", "ab_B+1"]),
    ],
)
def test_macro(macro, words, expected):
    assert values(macro, words) == expected


def test_a_star_line_scores_tokens_and_edges():
    featurizer = learnt(["*w:%x[0,0]", "b"], [["a", "b"]])
    assert featurizer.unary.names.to_list() == ["*w:a", "*w:b"]
    assert featurizer.pair.names.to_list() == ["*w:b"]
    assert featurizer.template.transition_line.text == "b"


def test_a_star_column_repeats_its_line_for_further_columns():
    lines = ["Uw:%x[0,0]", "Uc:%x[0,*]"]
    assert features(lines, [[("a", "N", "N")]]) == [["Uw:a", "U1.c:N", "U2.c:N"]]
    assert features(lines, [["a"]]) == [["Uw:a"]]


def test_a_lexicon_marks_longest_matches_within_sentences(tmp_path):
    (tmp_path / "places.txt").write_bytes(
        "\ufeffNew York\r\nnew york city\r\n\r\nYork\r\n北京\r\nSt.-Malo".encode()
    )
    (tmp_path / "t").write_text('U%lexicon[0,0,"places.txt"]')
    sentences = [["NEW", "York", "City", "or", "New"], ["York", "北", "京", "St", ".", "-Malo"]]
    marks = [token[0][1:] for token in features(load_template(tmp_path / "t"), sentences)]
    assert "".join(marks) == "BIEOO" + "SBEBIE"


def test_the_model_file_holds_its_lexicons(tmp_path):
    (tmp_path / "names").write_text("Ada\nGrace\n")
    (tmp_path / "t").write_text('U%lexicon[0,0,"names"]\n')
    corpus = Corpus.from_sentences([["Ada", "wrote"]] * 5, [["B-PER", "O"]] * 5)
    crfdm.train(corpus, template=tmp_path / "t").save(tmp_path / "model")
    (tmp_path / "names").unlink()
    (tmp_path / "t").unlink()
    assert crfdm.load(tmp_path / "model").tag([["see", "Grace"]]) == [["O", "B-PER"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("X01:%x[0,0]", "must start with U, B"),
        ("  U01:%x[0,0]", "no indent"),
        ("U%x[0 ,0]", "no spaces"),
        ("U100%", "must begin a macro"),
        ("U%y[0,0]", "no macro %y"),
        ("U%prefix[0,0]", "%prefix[ROW,COLUMN,N]"),
        ("U%suffix[0,0,0]", "N ≥ 1"),
        ("U%x[0,0,3]", "%x[ROW,COLUMN]"),
        ("U%x[5000,0]", "at most 1,000 tokens"),
        (r'U%regex[0,0,"^\u"]', r"\u is a Wapiti class"),
        (r'U%m[0,0,"[\A_]*"]', "write [^A-Za-z]"),
        ('U%regex[0,0,"("]', "not a Python regex"),
        ("U%x[0,1]", "reads column 1, but the text has only column 0"),
        ('U%lexicon[0,0,"absent.txt"]', "no lexicon file"),
    ],
)
def test_a_bad_line_is_named(cli, tmp_path, line, cause):
    (tmp_path / "t").write_text(f"# features\nU%x[0,0]\n{line}\n")
    outcome = cli("train", "-", "-t", tmp_path / "t", "-o", tmp_path / "model", stdin="a X\nb Y\n")
    assert outcome.status == 1
    assert f"{tmp_path / 't'}:3: " in outcome.err
    assert cause in outcome.err
    assert not (tmp_path / "model").exists()


def test_lenient_parsing_skips_what_crfpp_skips():
    with pytest.warns(CrfdmWarning, match="template:1: this line is ignored"):
        assert [line.text for line in Template.parse(["u%x[0,0]", "B"], lenient=True).lines] == ["B"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(["# nothing"], "no U or B line"), (["U"] * (limits.TEMPLATE_LINES + 1), "more than 10,000")],
)
def test_a_template_of_the_wrong_size_is_refused(lines, cause):
    with pytest.raises(CrfdmError, match=cause):
        Template.parse(lines)


def test_a_model_too_large_is_refused_with_the_line_to_blame():
    sentences = [range(first, first + 100) for first in range(0, 100_000, 100)]
    words = [[f"w{k}" for k in sentence] for sentence in sentences]
    corpus = Corpus.from_sentences(words, [[f"tag{k % 500}" for k in sentence] for sentence in sentences])
    with pytest.raises(CrfdmError, match=re.compile(r"template:2: .*\(99\.8 GB\).*B01:%x\[0,0\]", re.S)):
        crfdm.train(corpus, template=Template.parse(["U", "B01:%x[0,0]"]))


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_templates_need_only_tokens_but_for_chunking(name):
    template = load_template(name)
    assert template.columns_needed == (2 if name == "chunking" else 1)
    assert template.transition_line is not None
    assert len({line.literals[0] for line in template.lines}) > 15


def test_a_template_saved_on_windows_is_the_same(tmp_path):
    (tmp_path / "t").write_bytes(b"\xef\xbb\xbfU0:%x[0,0]\r\n\r\n  # note\r\nB")
    assert [line.text for line in load_template(tmp_path / "t").lines] == ["U0:%x[0,0]", "B"]


def test_a_lexicon_with_columns_is_not_silently_useless(tmp_path):
    (tmp_path / "t").write_text('U%lexicon[0,0,"places"]')
    (tmp_path / "places").write_text("Paris,LOC\nRome,LOC\n")
    with pytest.warns(CrfdmWarning, match="a lexicon has no columns"):
        load_template(tmp_path / "t")
    (tmp_path / "places").write_text("Paris\tLOC\n")
    with pytest.raises(CrfdmError, match="places:1: a lexicon has one entry a line"):
        load_template(tmp_path / "t")


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("%x[ 0, 0]", ["Ab-1", "NATO", "é\\u"]),
        (r'%t[ 0,0,"^\u*$"]', ["false", "true", "false"]),
        (r'%m[0,0,"\l\p"]', ["b-", "", ""]),
        (r'%m[0,0,"\A\A"]', ["-1", "", "é\\"]),
        (r'%m[0,0,"\u00e9\\u"]', ["", "", "é\\u"]),
    ],
)
def test_wapitis_spaces_and_classes(macro, expected):
    assert values(macro, ["Ab-1", "NATO", "é\\u"]) == expected
