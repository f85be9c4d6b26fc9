import logging
import stat
import sys

import pytest

import crfdm
from benchmarks.asking import from_a_fifth, from_a_random_fifth
from benchmarks.figures import f1
from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.data.labels.schemes import IOB2
from crfdm.data.rules import Share
from crfdm.tagger.tagger import chain_of
from crfdm.tagger.training.asking.teachers import Answer, Teacher

pytestmark = pytest.mark.usefixtures("own_cache")

NAMES = [first + last for first in ("An", "Bo", "Cy", "Di", "Ed") for last in ("ton", "ley", "sa", "ric")]
PLAIN = [["it", "rains", "on", "day", str(day)] for day in range(60)]
POOL = [*PLAIN, *([verb, "with", name, "now"] for verb in ("talk", "walk") for name in NAMES)]


class Capitals(Teacher):
    """It takes capitalised words for people, and notes every call."""

    scheme, types = IOB2, frozenset({"PER"})

    def __init__(self, name="capitals", fails=lambda words: False, stops_after=None):
        self.name, self.fails, self.stops_after = name, fails, stops_after
        self.asked, self.texts, self.calls = [], [], []

    def identity(self):
        return self.name

    def announce(self, tokens, sample, rounds=1):
        self.calls.append(tokens)

    def report(self):
        self.calls.append("report")

    def answers(self, questions):
        assert questions.label_column is None and not any(one.spans for one in questions.documents)
        assert questions.documents.surface() == questions.columns[0].strings()
        for number, words in reversed(list(enumerate(questions.tokens))):
            if len(self.asked) == self.stops_after:
                raise KeyboardInterrupt
            self.asked.append(tuple(words))
            self.texts.append(questions.documents[number].text)
            yield Answer(number, None if self.fails(words) else labels_of(words))

    @property
    def tokens(self):
        return sum(map(len, self.asked))


def labels_of(words):
    return ["B-PER" if word[0].isupper() else "O" for word in words]


def train(teacher, ask, corpus=None, **options):
    options = options if "unlabeled_text" in options else {"unlabeled": POOL} | options
    return crfdm.train(corpus, teacher=teacher, ask=ask, threads=1, **options)


def test_the_budget_is_spent_and_never_passed_and_no_sentence_is_asked_twice():
    student = train(teacher := Capitals(), 150, unlabeled=[*POOL, [], *POOL])
    assert 150 - 4 < teacher.tokens <= 150
    assert len(set(teacher.asked)) == len(teacher.asked)
    assert teacher.calls == [150, "report"]
    assert student.record["asked_tokens"] == teacher.tokens
    assert student.tag(POOL) == list(map(labels_of, POOL))


def test_a_second_run_asks_nothing_and_gives_the_same_model():
    first, second = train(Capitals(), 150), train(teacher := Capitals(), 150)
    assert teacher.asked == teacher.calls == []
    assert (chain_of(first).weights.tables().unary == chain_of(second).weights.tables().unary).all()


def test_a_larger_budget_asks_only_for_the_rest_and_a_smaller_one_for_nothing():
    train(first := Capitals(), 100)
    train(second := Capitals(), 200, seed=1)
    assert set(first.asked).isdisjoint(second.asked)
    assert 200 - 4 < first.tokens + second.tokens <= 200
    assert train(third := Capitals(), 100).record["asked_tokens"] <= 100
    assert third.asked == []


def test_a_stopped_run_keeps_every_answer():
    with pytest.raises(KeyboardInterrupt):
        train(first := Capitals(stops_after=12), 150)
    train(second := Capitals(), 150)
    assert first.calls[-1] == "report"
    assert set(first.asked).isdisjoint(second.asked)
    assert second.calls[0] == 150 - first.tokens


def test_another_teacher_is_asked_afresh():
    train(Capitals(), 100)
    train(other := Capitals("other"), 100)
    assert other.tokens > 100 - 4


def test_a_failure_is_neither_learnt_nor_kept(tmp_path):
    with pytest.warns(CrfdmWarning, match="no answer for 20 sentences") as caught:
        train(Capitals(fails=lambda words: words[0] == "walk"), 10_000, answers=tmp_path / "a.conll")
    assert caught[0].filename == __file__
    assert crfdm.read(tmp_path / "a.conll").tokens == [words for words in POOL if words[0] != "walk"]
    train(again := Capitals(), 10_000)
    assert sorted(again.asked) == sorted(tuple(words) for words in POOL if words[0] == "walk")


@pytest.mark.parametrize(
    ("teacher", "ask", "pool", "message"),
    [
        (Capitals(fails=lambda words: True), 50, POOL, "no answer for any"),
        (Capitals(), 3, POOL, "as short as 3 tokens"),
        (Capitals(), 50, PLAIN, "marked nothing in 10 sentences"),
    ],
)
def test_having_nothing_to_learn_is_an_error_with_its_cause(teacher, ask, pool, message):
    with pytest.raises(CrfdmError, match=message):
        train(teacher, ask, unlabeled=pool)


def test_agreement_is_measured_on_sentences_that_the_student_has_not_learnt(caplog):
    class Arbitrary(Capitals):
        def answers(self, questions):
            for number, words in enumerate(questions.tokens):
                yield Answer(number, ["B-PER" if int(word) ** 3 % 1009 % 3 == 0 else "O" for word in words])

    pool = [[str(number) for number in range(first, first + 5)] for first in range(0, 1000, 5)]
    with caplog.at_level(logging.INFO, "crfdm"), pytest.warns(CrfdmWarning, match="at only F1"):
        student = train(Arbitrary(), 1000, unlabeled=pool)
    assert student.record["agreement"] < 0.6
    assert f"F1 {100 * student.record['agreement']:.1f}, on 20 random sentences held out" in caplog.text
    easy = [[*words, str(number)] for number in range(4) for words in POOL[len(PLAIN) :]]
    assert train(Capitals("easy"), 1000, unlabeled=easy).record["agreement"] == 1
    assert "agreement" not in train(Capitals("few"), 200, unlabeled=easy).record


class Silent(Capitals):
    def answers(self, questions):
        return (Answer(number, ["O"] * len(labels)) for number, labels in super().answers(questions))


@pytest.mark.parametrize("corpus", [None, crfdm.Corpus.from_sentences([["Al", "is"]], [["B-PER", "O"]])])
def test_a_teacher_that_marks_nothing_stops_the_run_and_only_its_answers_are_forgotten(corpus):
    train(Capitals("other"), 150, corpus)
    with pytest.raises(CrfdmError, match="marked nothing"):
        train(Silent(), 150, corpus)
    assert train(mended := Capitals(), 150, corpus).tag([POOL[-1]]) == [labels_of(POOL[-1])]
    assert mended.tokens > 150 - 4
    train(other := Capitals("other"), 150, corpus)
    assert other.asked == []


def test_a_teacher_that_passes_over_one_of_the_users_types_gets_a_warning():
    teacher = Capitals()
    teacher.types = frozenset({"PER", "LOC"})
    own = crfdm.Corpus.from_sentences([["Al", "in", "oslo"]], [["B-PER", "O", "B-LOC"]])
    with pytest.warns(CrfdmWarning, match="marked 0 of type LOC"):
        train(teacher, 150, own)


def test_the_users_labels_replace_the_teachers_answers():
    train(first := Capitals(), 150)
    words = list(next(words for words in first.asked if words[1] == "with"))
    corrected = crfdm.Corpus.from_sentences([words], [["B-PER", "O", "O", "O"]])
    student = train(second := Capitals(), 150, corrected)
    assert second.tokens <= 5  # The sentence may have been among those held out.
    assert student.record["tokens"] == student.record["asked_tokens"] + 4 <= 150
    train(third := Capitals("other"), 10_000, corrected)
    assert tuple(words) not in third.asked
    assert train(Capitals(), 10, corrected, unlabeled=[words]).record["asked_tokens"] == 0


def test_a_question_has_its_real_text_and_the_answers_keep_it(tmp_path):
    (tmp_path / "pool.txt").write_text("we  met (Ann) today. it was 5€, said Bo!\n", "utf-8")
    train(teacher := Capitals(), 100, unlabeled_text=tmp_path / "pool.txt", answers=tmp_path / "a.jsonl")
    written = crfdm.read(tmp_path / "a.jsonl").documents
    assert sorted(teacher.texts) == sorted(one.text for one in written)
    assert " ".join(one.text for one in written) == "we  met (Ann) today. it was 5€, said Bo!"
    assert [one.text[start:end] for one in written for start, end, _ in one.spans] == ["Ann", "Bo"]


@pytest.mark.parametrize("suffix", [".conll", ".jsonl", ".csv", ".conllu", ".xml", ".jsonl.gz"])
def test_written_answers_read_back_as_labels(tmp_path, suffix):
    train(teacher := Capitals(), 60, answers=tmp_path / f"a{suffix}")
    answers = crfdm.read(tmp_path / f"a{suffix}")
    assert sorted(map(tuple, answers.tokens)) == sorted(teacher.asked)
    assert answers.labels == list(map(labels_of, answers.tokens))


def test_a_file_of_answers_is_replaced_only_until_it_is_corrected(tmp_path):
    train(Capitals(), 60, answers=(path := tmp_path / "a.conll"))
    train(Capitals(), 90, answers=path)
    assert crfdm.read(path).token_count > 60
    path.write_text(corrected := path.read_text().replace("B-PER", "B-LOC", 1))
    with pytest.raises(CrfdmError, match="your corrections"):
        train(teacher := Capitals(), 200, answers=path)
    assert (path.read_text(), teacher.asked) == (corrected, [])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_the_cache_is_private_and_holds_no_text(own_cache):
    train(Capitals("secret address"), 200)
    assert {stat.S_IMODE(path.stat().st_mode) for path in own_cache.iterdir()} == {0o600}
    content = b"".join(path.read_bytes() for path in own_cache.iterdir())
    assert b"B-PER" in content and b"rains" not in content and b"secret" not in content


def test_nothing_is_asked_unless_the_answers_can_be_kept(own_cache):
    own_cache.mkdir()
    (own_cache / "answers.sqlite").write_text("damaged" * 100)
    with pytest.raises(CrfdmError, match="cannot be kept"):
        train(teacher := Capitals(), 100)
    assert teacher.asked == []


def test_documents_give_the_student_a_second_pass_unless_it_is_switched_off():
    pool = crfdm.Corpus.from_sentences(POOL, documents=[number // 10 for number in range(len(POOL))])
    student = train(Capitals(), 150, unlabeled=pool)
    assert chain_of(student).context is not None and "adaptation" not in student.record
    assert chain_of(train(Capitals(), 150, unlabeled=pool, context=False)).context is None
    assert chain_of(train(Capitals(), 150)).context is None


@pytest.mark.parametrize(("adapt", "has_adapted"), [(None, True), ("none", False)])
def test_the_student_adapts_to_the_rest_of_the_pool(adapt, has_adapted):
    assert ("adaptation" in train(Capitals(), 100, adapt=adapt).record) == has_adapted


def test_asking_goes_with_terms_and_with_an_earlier_model():
    pool = [*POOL, *([verb, "in", "oslo"] for verb in ("talk", "walk", "sit"))]
    with pytest.warns(CrfdmWarning, match="too few different names"):
        student = train(teacher := Capitals(), 150, unlabeled=pool, terms={"oslo": "LOC"})
    assert teacher.tokens <= 150
    assert student.tag([POOL[-1], pool[-1]]) == [labels_of(POOL[-1]), ["O", "O", "B-LOC"]]
    assert train(Capitals(), 150, init=student).tag([pool[-1]]) == [["O", "O", "B-LOC"]]


def test_types_are_mapped_without_asking_again(tmp_path):
    train(Capitals(), 150)
    student = train(again := Capitals(), 150, map_types="PER=NAME", answers=tmp_path / "a.conll")
    assert again.asked == []
    assert student.tag([POOL[-1]]) == [["O", "O", "B-NAME", "O"]]
    assert "B-NAME" in (tmp_path / "a.conll").read_text()


def test_a_model_is_asked_from_the_command_line(cli, demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (teacher := crfdm.train(demo_folder / "train.conll")).save("slow.crf")
    line = ["train", "-o", "fast.crf", "--teacher", "slow.crf", "--ask", 200, "--answers", "a.conll"]
    line += ["--unlabeled", demo_folder / "test.conll"]
    assert "asking the teacher about 200 tokens" in cli(*line).err
    answers = crfdm.read("a.conll")
    assert answers.labels == teacher.tag(answers.tokens)
    again = cli(*line)
    assert again.status == 0 and "on disk" in again.err and "asking" not in again.err
    crfdm.train(demo_folder / "dev.conll").save("slow.crf")
    assert "on disk" not in cli(*line).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"teacher": None}, "give `teacher` or `llm` too"),
        ({"ask": None, "answers": "a.conll"}, "give `ask` too"),
        ({"mmd_weight": 1}, "give `adapt='auto'`"),
        ({"ask": 0}, "ask must be"),
        ({"constraints": [Share("PER", max=0.1)]}, "binds a whole text"),
        ({"answers": "no/such/a.conll"}, "does not exist"),
        ({"answers": "a.xlsx"}, "cannot be written as"),
    ],
)
def test_bad_options_are_refused_before_anything_is_asked(options, message):
    teacher = Capitals()
    with pytest.raises(CrfdmError, match=message):
        crfdm.train(**{"teacher": teacher, "ask": 100, "unlabeled": POOL} | options)
    assert teacher.asked == []


@pytest.mark.corpus
def test_selection_and_the_second_pass_each_gain_on_real_text(shared):
    pool, dev = (crfdm.read(shared(f"corpora/conll2002_dutch/{part}.conll.gz")) for part in ("train", "dev"))
    selected = f1(from_a_fifth(pool, 0, context=False, adapt="none"), dev)
    assert f1(from_a_random_fifth(pool, 0), dev) + 2 < selected < f1(from_a_fifth(pool, 0), dev) - 3
