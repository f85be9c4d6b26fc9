"""Plain text is cut as a corpus of tokens was, and as an earlier release's model cut it."""

import pytest

import crfdm
from crfdm.base.container import Container
from crfdm.data.tokenization.recutting import rules_for
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer


def cut(text, rules):
    return " | ".join(" ".join(sentence) for sentence in Tokenizer(rules).split([text]).tokens)


def rules_of(lines, labels=None):
    return rules_for(crfdm.Corpus.from_sentences(map(str.split, lines), labels and map(str.split, labels)))


def treebank(tmp_path, rows):
    """A row is an id, a form, and anything more if no space follows it."""
    lines = [
        "\t".join([row[0], row[1], "_", "X", *"_" * 5, "SpaceAfter=No" if row[2:] else "_"]) if row else ""
        for row in map(str.split, rows)
    ]
    (tmp_path / "a.conllu").write_text("\n".join(lines) + "\n\n", "utf-8")
    return crfdm.read(tmp_path / "a.conllu")


def test_commas_that_the_corpus_leaves_attached():
    towns = [a + b for a in ("Vini", "Kata", "Nopi", "Gita") for b in ("re", "si", "bu")]
    rules = rules_of(f"{n} {town[::-1]} Lane, {town}, ZZ" for n, town in enumerate(towns))
    assert cut("12 Example Road, Nowhere, ZZ", rules) == "12 Example Road, Nowhere, ZZ"


def test_a_year_is_not_an_ordinal():
    ranks = [f"{n}. Anna Berg won in 19{n}{n} ." for n in range(1, 10)]
    assert cut("2. Tom won in 1945. Ida lost.", rules_of(ranks)) == "2. Tom won in 1945 . | Ida lost ."


@pytest.mark.parametrize("tokens", ["ฉ ั น ก ิ น", "ฉั น กิ น"])
def test_marks_are_rows_of_their_own_only_if_the_corpus_has_them_so(tokens):
    assert cut("ฉันกิน", rules_of([tokens] * 3)) == tokens


def test_syllables_are_apart_beside_whole_latin_words():
    assert cut("부산에서 LG", rules_of(["우 리 는 서 울 에 서 KBS 를 봤 다"] * 3)) == "부 산 에 서 LG"


def test_a_stop_inside_the_corpus_s_entities_ends_no_sentence():
    lines, labels = (
        ["He lives at Avda . Norte .", *["It rained ."] * 20],
        ["O O O B-A I-A I-A O", *["O O O"] * 20],
    )
    assert cut("At Avda. Sur. It rained.", rules_of(lines, labels)) == "At Avda . Sur . | It rained ."


def test_lines_as_tokens():
    rules = rules_for(crfdm.Corpus.from_sentences([["From: Ann Lee", "Dear Tom,", "Yours, Ann"]]))
    assert Tokenizer(rules).split(["To: Bo\r\n\r\n Hi there."]).tokens == [["To: Bo", "Hi there."]]


def test_a_treebank_teaches_words_that_it_never_had(tmp_path):
    things = ["历史", "城市", "学校", "电影", "苹果", "音乐"] * 5
    rows = [row for thing in things for row in ("1 我们 x", "2 喜欢 x", f"3 {thing} x", "4 。 x", "")]
    assert cut("我们喜欢足球。", rules_for(treebank(tmp_path, rows))) == "我们 喜欢 足球 。"


def test_a_treebank_teaches_cuts_inside_words(tmp_path):
    rows = ["1 We", "2-3 cannot x", "2 can", "3 not", "4 !", "5-6 du", "5 de", "6 le", "7 knot", ""] * 5
    corpus = treebank(tmp_path, rows)
    assert corpus.spacing.gaps[:7].tolist() == [1, 1, 0, 0, 1, 1, 1]
    assert cut("I cannot! knot", rules_for(corpus)) == "I can not ! knot"


# The settings are those of models of format 2, and the tokens are what that release made with them.
USUAL = {
    "clitics": ["'s", "n't"],
    "elisions": ["l'"],
    "spellings": [],
    "unsplit_tokens": 0,
    "characters": False,
}
USUAL |= {
    "joins": [],
    "words": [],
    "addresses": True,
    "initials": True,
    "repeats": True,
    "katakana_runs": False,
}


@pytest.mark.parametrize(
    ("habits", "text", "tokens"),
    [
        (
            {"joins": ["a'a"]},
            "Ann's l'eau can't 3.5 e.g. J. Lee?! a@b.org",
            "Ann 's l' eau ca n't 3 . 5 e.g. J. Lee ?! a@b.org",
        ),
        ({"joins": ["a-a", "0%", "#a"]}, "U.S.-made co-op 5% #a b#a", "U.S.-made co-op 5% #a b # a"),
        ({"words": ["Corp.", "z.B.", ":)"]}, "Corp. corp. z.B.:)", "Corp. corp . z.B. :)"),
        (
            {"words": ["大学", "学生", "生活"], "katakana_runs": True},
            "大学生活のテスト",
            "大学 生活 の テスト",
        ),
        ({"initials": False, "repeats": False, "addresses": False}, "J.. a@b.c", "J . . a @ b . c"),
        ({"spellings": [["(", "-LRB-"], ['"', "''"], ["“", "``"]]}, '("a")', "-LRB- `` a '' )"),
        ({"characters": True}, "IBM的ก\u0e31", "I B M 的 ก\u0e31"),
        ({}, "Tom Ortiz\nLeeds\n\nHe left. So", "Tom Ortiz Leeds | He left . | So"),
        ({"unsplit_tokens": 2_000_000}, "He left. So\n\nGo", "He left . So Go"),
    ],
)
def test_the_habits_of_earlier_formats_migrate(habits, text, tokens):
    rules = TokenizerRules.from_container(Container("m.crf", "chain", {"habits": USUAL | habits}, {}))
    assert cut(text, rules) == tokens


@pytest.mark.parametrize("fill", ["", " ở đây và"])
def test_words_that_hold_spaces(fill):
    rows = ["Lê_Hoa làm_việc ở Hà_Nội", "Ông Trần_Nam sống tại Đà_Nẵng .", "Bà Vũ_Lan đã làm_việc ở Huế ."]
    sentences = [[word.replace("_", " ") for word in (row + fill).split()] for row in rows]
    corpus = Tokenizer(rules_for(crfdm.Corpus.from_sentences(sentences))).split(
        ["Ông Lê Hoa sống tại Hà  Nội, a@b.vn"]
    )
    assert corpus.tokens == [["Ông", "Lê Hoa", "sống", "tại", "Hà Nội", ",", "a@b.vn"]]
