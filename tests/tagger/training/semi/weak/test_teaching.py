import pytest

import crfdm
from crfdm.base.errors import CrfdmError, CrfdmWarning
from crfdm.data.rules import Share


def corpus(*sentences):
    rows = [[token.split("/") for token in sentence.split()] for sentence in sentences] * 3
    return crfdm.Corpus.from_sentences(*([[row[k] for row in tokens] for tokens in rows] for k in (0, 1)))


FEW = corpus("we/O met/O Ann/B-PER Lee/I-PER", "we/O met/O them/O")
POOL = [["ask", "bo", "wu"], ["visit", "oslo"], ["ask", "them"]] * 3
TAUGHT = [["O", "B-PER", "I-PER"], ["O", "B-LOC"], ["O", "O"]] * 3


@pytest.fixture(scope="module")
def teacher():
    return crfdm.train(corpus("ask/O bo/B-PER wu/L-PER", "visit/O oslo/U-LOC", "ask/O them/O"))


@pytest.mark.parametrize("options", [{}, {"adapt": "auto"}, {"algorithm": "lbfgs"}])
def test_the_student_learns_from_both_in_its_own_scheme(teacher, options):
    student = crfdm.train(FEW, teacher=teacher, unlabeled=POOL, **options)
    assert student.tag(POOL) == TAUGHT
    assert student.tag(FEW) == FEW.labels


def test_the_pools_own_labels_are_never_read(teacher):
    pool = crfdm.Corpus.from_sentences(POOL, [["B-JUNK"] * len(words) for words in POOL])
    assert crfdm.train(FEW, teacher=teacher, unlabeled=pool).tag(POOL) == TAUGHT


@pytest.mark.parametrize("adapt", [None, "none"])
def test_constraints_bind_the_teacher(teacher, adapt):
    rules = [Share("LOC", max=0.0)]
    student = crfdm.train(FEW, teacher=teacher, unlabeled=POOL, constraints=rules, adapt=adapt)
    assert student.tag(POOL)[0] == TAUGHT[0]
    assert "B-LOC" not in student.tag(POOL)[1]


def test_the_student_needs_nothing_of_the_teacher(cli, teacher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    teacher.save("slow.crf")
    (tmp_path / "few.conll").write_text("we O\nmet O\nAnn B-PER\nLee I-PER\n")
    (tmp_path / "pool.conll").write_text("visit\noslo\n\n" * 5)
    trained = cli(
        "train", "few.conll", "-o", "fast.crf", "--teacher", "slow.crf", "--unlabeled", "pool.conll"
    )
    assert trained.status == 0, trained.err
    (tmp_path / "slow.crf").unlink()
    assert crfdm.load("fast.crf").tag([["visit", "oslo"]]) == [["O", "B-LOC"]]


def test_a_teacher_of_another_task_is_refused(teacher):
    with pytest.raises(CrfdmError, match=r"none of the training text's labels: .* has NOUN, VERB"):
        crfdm.train(corpus("dogs/NOUN bark/VERB"), teacher=teacher, unlabeled=POOL)


def test_a_type_that_the_teacher_lacks_is_unknown_in_its_text(teacher):
    real, pool = corpus("Ann/B-PER of/O acme/B-ORG"), [*POOL, *[["ask", "acme"]] * 30]
    assert teacher.tag(pool)[-1] != ["O", "B-ORG"]
    taken_at_its_word = crfdm.train(real, teacher=teacher, unlabeled=pool, marks_all_types=True)
    assert taken_at_its_word.tag(pool)[-1] != ["O", "B-ORG"]
    assert crfdm.train(real, teacher=teacher, unlabeled=pool).tag(pool)[-1] == ["O", "B-ORG"]


def test_a_teacher_needs_no_labelled_text_and_a_term_wins_over_it(teacher):
    assert crfdm.train(teacher=teacher, unlabeled=POOL).tag(POOL)[0] == ["O", "B-PER", "L-PER"]
    with pytest.warns(CrfdmWarning, match="too few different names"):
        student = crfdm.train(teacher=teacher, terms={"oslo": "CITY"}, unlabeled=POOL)
    assert student.tag(POOL)[:2] == [TAUGHT[0], ["O", "B-CITY"]]


@pytest.mark.parametrize("name", ["slow.crf", "models/slow.crf", "slow", "/no/such"])
def test_a_missing_model_file_is_not_looked_for_on_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError):
        crfdm.train(FEW, teacher=name, unlabeled=POOL)


def test_the_pool_must_be_there_and_have_the_students_columns(teacher):
    with pytest.raises(CrfdmError, match="`unlabeled`"):
        crfdm.train(FEW, teacher=teacher)
    wider = crfdm.Corpus.from_sentences([[(word, "N") for word in words] for words in FEW.tokens], FEW.labels)
    with pytest.raises(CrfdmError, match="has 2"):
        crfdm.train(wider, teacher=teacher, unlabeled=[["a"]])
