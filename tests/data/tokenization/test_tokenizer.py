import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfdm import read_text
from crfdm.base.container import Container
from crfdm.data.corpus import Corpus
from crfdm.data.tokenization.recutting import rules_for
from crfdm.data.tokenization.rules import TokenizerRules
from crfdm.data.tokenization.tokenizer import Tokenizer

NEWS = """Mr. Lee did n't buy the well-known firm 's 1,000 shares -LRB- 5 % -RRB- in the U.S. today .
`` Acme Corp. is a long-term U.K.-based bet , '' Mr. Lee said ."""
ABSTRACTS = """X - linked disease maps to 19q13 . 3 in E . coli ( 1 , 000 cases , 2 . 5 % ) .
Tay - Sachs is seen in 2 , 500 cases ."""
POSTS = """@ana don't miss #launch :) http://t.co/x !!
so good . Really good :) #wow"""
FRENCH = """L' homme qu' il voit aujourd'hui vient -il ?
Est -il là , l' ami qu' on attend ?"""
GERMAN = """Am 3. Mai kam z.B. der EU-Rat bzw. sein Chef .
Der 2. Teil der US-Serie ist gut ."""
CHARACTERS = "我 在 北 京 住 了 4 7 年 。"
SEGMENTED = "東京 の 病院 で 大幅 な 赤字 。"
CORPORA = [NEWS, ABSTRACTS, POSTS, FRENCH, GERMAN, CHARACTERS, SEGMENTED]


def rules_of(corpus):
    return rules_for(Corpus.from_sentences(line.split(" ") for line in corpus.splitlines()))


def reopened(rules, **changes):
    settings, arrays = rules.to_container()
    metadata = {"tokenizer": json.loads(json.dumps(settings)) | changes}
    return TokenizerRules.from_container(Container("m.crf", "chain", metadata, arrays))


def cut(text, tokenizer_rules=None, **options):
    sentences = Tokenizer(tokenizer_rules or TokenizerRules(), **options).split([text]).tokens
    return " | ".join(" ".join(sentence) for sentence in sentences)


@pytest.mark.parametrize(
    ("corpus", "text", "expected"),
    [
        (NEWS, "Ann’s co-op can't pay 2,500 (7%).", "Ann 's co-op ca n't pay 2,500 -LRB- 7 % -RRB- ."),
        (NEWS, '"Zed Corp. left the U.K.," Mr. Day said.', "`` Zed Corp. left the U.K. , '' Mr. Day said ."),
        (NEWS, "U.S.-made “cars”", "U.S.-made `` cars ''"),
        (ABSTRACTS, "Prader-Willi (3.5%; 1,200)", "Prader - Willi ( 3 . 5 % ; 1 , 200 )"),
        (POSTS, "@bo_ can't:) #fun, https://a.org/b?c=1.", "@bo_ can't :) #fun , https://a.org/b?c=1 ."),
        (FRENCH, "L’eau qu'elle boit aujourd'hui", "L' eau qu' elle boit aujourd'hui"),
        (FRENCH, "Dort-il?", "Dort -il ?"),
        (GERMAN, "Am 9. Juni bzw. im UN-Rat.", "Am 9. Juni bzw. im UN-Rat ."),
        (CHARACTERS, "他在IBM十年。好！", "他 在 I B M 十 年 。 | 好 ！"),
        (SEGMENTED, "クリントンは東京の病院", "クリントン は 東京 の 病院"),
        (NEWS, "住在Paris的人", "住 在 Paris 的 人"),
    ],
)
def test_text_is_cut_as_the_corpus_is(corpus, text, expected):
    assert cut(text, rules_of(corpus)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('He said "no." Then he left! Why?', 'He said " no . " | Then he left ! | Why ?'),
        ('Go. "Now," he said.', 'Go . | " Now , " he said .'),
        ("Dr. J. Smith saw approx. ten. So did I", "Dr. J. Smith saw approx . ten . | So did I"),
        ("cafe\u0301 हिन्दी 👨‍👩‍👧🇫🇷", "cafe\u0301 हिन्दी 👨‍👩‍👧 🇫🇷"),
        ("a\u00a0b\u3000c\u200bd", "a b c d"),
        ("write to a.b@c.org.", "write to a.b@c.org ."),
    ],
)
def test_usual_conventions(text, expected):
    assert cut(text) == expected


def test_posts_stay_whole_unless_they_are_longer_than_the_corpus_has_them():
    tokenizer_rules = rules_of(POSTS)
    assert cut("Yes. No.", tokenizer_rules) == "Yes . No ."
    assert cut("Yes it is so. No it is not.", tokenizer_rules) == "Yes it is so . | No it is not ."


def test_pretokenized_text_is_cut_at_ascii_spaces_alone():
    assert cut("(a)  b\u00a0c\t. Don't", rules_of(NEWS), pretokenized=True) == "(a) b\u00a0c . Don't"


def test_no_token_crosses_a_cut():
    text = Tokenizer(TokenizerRules()).split(["Londoners go", "", "ab"], [[(0, 6), (6, 12)], [], [(0, 1)]])
    assert text.tokens == [["London", "ers", "go"], ["a", "b"]]
    assert text.documents.starts.tolist() == [0, 6, 10, 0, 1]
    assert text.documents.bounds.tolist() == [0, 3, 3, 5]


@given(st.sampled_from(CORPORA), st.lists(st.text("aZ9 .'’-\"(@/:京ク。é\u0301😀\tn't"), max_size=4))
def test_tokens_cover_every_character_but_spaces_once_and_in_order(corpus, lines):
    text = Tokenizer(rules_of(corpus)).split(lines)
    surface, bounds = text.documents.surface(), text.documents.bounds
    assert all(surface)
    for line, first, end in zip(lines, bounds, bounds[1:], strict=False):
        assert "".join(surface[first:end]) == "".join(line.split())


@given(st.lists(st.lists(st.text(max_size=5), max_size=5), max_size=4), st.text())
def test_rules_of_any_corpus_survive_saving(sentences, line):
    rules = rules_for(Corpus.from_sentences(sentences))
    assert reopened(rules) == rules
    assert cut(line, reopened(rules)) == cut(line, rules)
    assert all(Tokenizer(rules).split([line]).documents.surface())


@pytest.mark.parametrize(
    "damage",
    [{"unit": 7}, {"apart": -1}, {"unsplit_tokens": "3"}, {"least_gap": 0}, {"spellings": [["ab", "c"]]}],
)
def test_damaged_rules_are_refused(damage):
    with pytest.raises(ValueError, match="settings are not valid"):
        reopened(TokenizerRules(), **damage)


def test_read_text_knows_each_token_s_file_and_line(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress("\ufeffOne. Two\r\n\r\nThree".encode()))
    (tmp_path / "b.txt").write_text("Four\n")
    corpus = read_text([tmp_path / "a.txt.gz", tmp_path / "b.txt"])
    assert corpus.tokens == [["One", "."], ["Two"], ["Three"], ["Four"]]
    assert corpus.place(3) == (str(tmp_path / "a.txt.gz"), 3)
    assert corpus.place(4) == (str(tmp_path / "b.txt"), 1)


@pytest.mark.parametrize("spelling", [str, lambda path: path])
def test_read_text_takes_one_path(tmp_path, spelling):
    (tmp_path / "a.txt").write_text("One two\n")
    assert read_text(spelling(tmp_path / "a.txt")).tokens == [["One", "two"]]


@pytest.mark.parametrize("pretokenized", [False, True])
def test_half_a_surrogate_pair_is_cut_as_a_replacement_character(pretokenized):
    tokenizer = Tokenizer(TokenizerRules(), pretokenized=pretokenized)
    cut, whole = (tokenizer.split([f"in Oslo{a} {b} now"]) for a, b in ("\ude00\ud83d", "\ufffd\ufffd"))
    assert cut.tokens == whole.tokens
    assert cut.documents.surface()[-2:] == ["\ud83d", "now"]
