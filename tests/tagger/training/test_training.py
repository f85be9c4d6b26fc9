import itertools
import json

import pytest

import crfdm
from crfdm import Corpus, CrfdmError


@pytest.fixture
def trained(cli, tmp_path):
    def train(text, *flags):
        outcome = cli("train", "-", "-o", tmp_path / "model", *flags, stdin=text)
        assert (outcome.status, outcome.out) == (0, ""), outcome.err
        return tmp_path / "model"

    return train


def column_file(tokens, labels):
    return (
        "".join(f"{token} {label}\n" for token, label in zip(tokens.split(), labels.split(), strict=True))
        + "\n"
    )


def test_the_main_job(cli, demo_folder, tmp_path):
    model, tagged = tmp_path / "my ö model.crf", tmp_path / "tagged.conll"
    training = cli(
        "train", demo_folder / "train.conll", "-o", model, "--dev", demo_folder / "dev.conll", "--epochs", 6
    )
    epochs = [float(line.split()[-1]) for line in training.err.splitlines() if line.startswith("epoch")]
    assert (training.status, training.out, len(epochs)) == (0, "", 6)
    tagged.write_bytes(cli("tag", "-m", model, demo_folder / "dev.conll").data)
    f1 = json.loads(cli("eval", "--json", tagged).out)["f1"]
    assert 100 * f1 == pytest.approx(max(epochs), abs=0.005)
    assert f1 > 0.6


@pytest.mark.parametrize(
    "labels",
    [
        "B-PER I-PER B-PER O B-LOC",
        "I-PER I-PER B-PER O I-LOC",
        "I-PER E-PER E-PER O E-LOC",
        "B-PER E-PER S-PER O S-LOC",
        "B-PER L-PER U-PER O U-LOC",
        "B M E S S",
        "B I B O B",
        "I I O O I",
        "B-人名 I-人名 B-creative-work O B-:",
        "NNP NNP : IN NN",
    ],
)
@pytest.mark.parametrize("inner", ["bioes", "none"])
def test_labels_come_out_as_they_went_in(cli, trained, labels, inner):
    text = column_file("Ada Lovelace Babbage in London", labels)
    tagged = cli("tag", "-m", trained(text * 5, "--inner", inner), stdin=text).out
    assert [row.split()[2] for row in tagged.splitlines() if row] == labels.split()


def test_a_sequence_is_never_ill_formed():
    corpus = Corpus.from_sentences([["Ana"], ["San", "Remo"]] * 20, [["B-PER"], ["B-LOC", "I-LOC"]] * 20)
    words = ["Ana", "San", "Remo", "unseen"]
    sentences = [list(one) for size in range(1, 5) for one in itertools.product(words, repeat=size)]
    tagged = crfdm.train(corpus).tag(sentences)
    pairs = {pair for labels in tagged for pair in itertools.pairwise(["O", *labels])}
    assert {pair for pair in pairs if pair[1].startswith("I-")} <= {("B-LOC", "I-LOC"), ("I-LOC", "I-LOC")}
    assert ("B-LOC", "I-LOC") in pairs


@pytest.mark.parametrize(
    ("words", "template"),
    [
        (list("我住在北京。"), "cjk"),
        (["ฉั", "น", "อ", "ยู่"], "cjk"),
        (["我", "住在", "北京"], "ner"),
        (["1", "-", "2", "km"], "ner"),
    ],
)
def test_the_default_template_follows_the_tokens(words, template):
    corpus = Corpus.from_sentences([words], [["O"] * (len(words) - 1) + ["B-LOC"]])
    assert crfdm.train(corpus)._model.featurizer.template.name == template


def test_an_observation_dependent_edge_learns_what_no_other_line_can(cli, trained, tmp_path):
    # "keep" repeats the label before it and "flip" changes it.
    (tmp_path / "t").write_text("U%x[0,0]\nB%x[0,0]\n")
    text = ""
    for first, *steps in itertools.product("ab", *[("keep", "flip")] * 3):
        flips = itertools.accumulate((step == "flip" for step in steps), initial=first == "b")
        text += column_file(" ".join([first, *steps]), " ".join("PQ"[count % 2] for count in flips))
    tagged = cli(
        "tag", "-m", trained(text * 5, "-t", tmp_path / "t"), stdin="b\nflip\nflip\nkeep\nkeep\nflip\n"
    ).out
    assert tagged.split()[1::2] == list("QPQQQP")


def test_a_template_without_a_b_line_has_no_transitions(trained, tmp_path):
    (tmp_path / "t").write_text("U%x[0,0]\n")
    weights = crfdm.load(trained(column_file("a b", "P Q"), "-t", tmp_path / "t"))._model.weights
    assert weights.used_rows().any()
    assert not weights.transition.any()


def test_the_model_remembers_its_columns_but_no_encoding(cli, trained):
    model = trained(
        "1\tZoë\tB-PER\tx\n2\tsang\tO\tx\n\n".encode("latin-1") * 3,
        "--encoding",
        "latin-1",
        "--columns",
        1,
        "--label-column",
        2,
    )
    assert cli("tag", "-m", model, stdin="1\tZoë\n").out == "1\tZoë\tB-PER\n"


def test_the_same_seed_gives_the_same_file_on_any_threads(demo_folder, trained):
    text = (demo_folder / "dev.conll").read_bytes()
    first, again, other = (
        trained(text, "--seed", s, "--threads", n).read_bytes() for s, n in ((1, 1), (1, 3), (2, 1))
    )
    assert first == again != other


def test_going_on_from_a_model_adds_words_and_labels():
    first = crfdm.train(Corpus.from_sentences([["Ada", "wrote"]] * 9, [["B-PER", "O"]] * 9))
    more = Corpus.from_sentences([["in", "paris"], ["Ada", "left"]] * 9, [["O", "B-LOC"], ["B-PER", "O"]] * 9)
    assert crfdm.train(more, init=first).tag([["Ada", "wrote"], ["in", "paris"]]) == [
        ["B-PER", "O"],
        ["O", "B-LOC"],
    ]
    assert "B-LOC" not in first.tag([["in", "paris"]])[0]


def test_init_reads_the_columns_that_its_model_did(cli, trained, tmp_path):
    text = "1\tAda\tB-PER\tO\n2\tsang\tO\tO\n\n" * 3
    model = trained(text, "--columns", 1, "--label-column", 2)
    assert (
        "keeps its own template"
        in cli("train", "-", "--init", model, "-t", "pos", "-o", model, stdin=text).err
    )
    again = crfdm.load(trained(text.replace("Ada\tB-PER", "Rome\tB-LOC"), "--init", model))
    assert (again.layout.columns, again.layout.label) == ((1,), 2)
    assert again.tag([["Rome", "sang"]]) == [["B-LOC", "O"]]


def test_a_teacher_may_read_more_columns_than_its_student(cli, trained, tmp_path):
    teacher = trained("Ada NAME B-PER\nsang VERB O\n\nwent VERB O\nBo NAME B-PER\n\n" * 5).rename(
        tmp_path / "teacher"
    )
    (tmp_path / "pool").write_text("ran VERB\nzed NAME\n\n" * 5)
    assert (
        "give --unlabeled" in cli("train", "-", "--teacher", teacher, "-o", tmp_path / "m", stdin="a O\n").err
    )
    student = trained("Ada B-PER\nsang O\n", "--teacher", teacher, "--unlabeled", tmp_path / "pool")
    assert crfdm.load(student).tag([["ran", "zed"]]) == [["O", "B-PER"]]


def test_prose_serves_as_unlabelled_text(trained, tmp_path):
    teacher = trained("Ada B-PER\nsang O\n\n" * 5).rename(tmp_path / "teacher")
    (tmp_path / "prose.txt").write_text("Zelda danced.\n")
    student = trained("Ada B-PER\nsang O\n", "--teacher", teacher, "--unlabeled-text", tmp_path / "prose.txt")
    assert crfdm.load(student)._model.record["tokens"] == 2 + 3


def test_a_dev_file_of_another_task_is_refused():
    names, tags = (Corpus.from_sentences([["Ada"]], [[label]]) for label in ("B-PER", "PROPN"))
    with pytest.raises(CrfdmError, match="dev text has none of the training labels"):
        crfdm.train(names, dev=tags)


def test_a_cutoff_that_leaves_no_feature_is_a_warning():
    with pytest.warns(crfdm.CrfdmWarning, match="lower `min_count`"):
        crfdm.train(Corpus.from_sentences([["Ada"]], [["B-PER"]]), min_count=9)


def test_unknown_labels_teach_nothing_and_choices_narrow_down(cli, trained):
    text = (
        column_file("Ada wrote", "B-PER O")
        + column_file("Ada wrote", "? ?") * 5
        + column_file("ibm", "B-PER|B-ORG")
    )
    text += column_file("ibm", "B-LOC|B-ORG")
    assert cli("tag", "-m", trained(text * 3), stdin="Ada\nwrote\n\nibm\n").out.split()[1::2] == [
        "B-PER",
        "O",
        "B-ORG",
    ]


@pytest.mark.parametrize(("tokens", "labels"), [(100_000, 3), (1, 1), (1500, 500)])
def test_extreme_sizes_work(tokens, labels):
    words, gold = [f"w{t % labels}" for t in range(tokens)], [f"c{t % labels}" for t in range(tokens)]
    length = tokens if labels < 500 else 10
    sentences, expected = (
        [strings[t : t + length] for t in range(0, tokens, length)] for strings in (words, gold)
    )
    tagger = crfdm.train(Corpus.from_sentences(sentences, expected), template="pos", names="all")
    assert tagger.tag(sentences) == expected


def test_empty_sentences_keep_their_place():
    tagger = crfdm.train(Corpus.from_sentences([[], ["a", "b"], []], [[], ["P", "Q"], []]))
    assert tagger.tag([[], ["a", "b"], []]) == [[], ["P", "Q"], []]
    assert tagger.tag([]) == []
    assert tagger.tag([[]]) == [[]]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", [], "no sentences"),
        ("a O\nb\n", [], "<stdin>:2: 1 column"),
        ("a O\n", ["--epochs", 0], "epochs must be a whole number of at least 1"),
        ("a O\n", ["-c", 0], "-c/--cost must be"),
        ("a O\n", ["-c", "nan"], "-c/--cost must be"),
        ("a O\n", ["--dropout", 1], "dropout must be"),
        ("a O\n", ["--seed", -1], "seed must be"),
        ("a O\n", ["-f", 0], "-f/--min-count must be"),
        ("a O\n", ["-t", "nerr"], "one of ner, chunking, pos, cjk"),
        ("a O\n", ["-t", "chunking"], "reads column 1"),
        ("a O\n", ["--dev", "absent.conll"], "absent.conll: No such file"),
        ("a O\n", [], "every label is O"),
        ("a B-P\n", ["--l1", 1], "--algorithm owlqn"),
        ("a O\n", ["--init", "absent.crf"], "absent.crf: No such file"),
        ("a O\n", ["--device", "cpu"], "give --encoder too"),
    ],
)
def test_bad_input_gets_one_error_and_harms_no_model(cli, tmp_path, text, flags, cause):
    (tmp_path / "model").write_bytes(b"\x89CRFDM earlier")
    outcome = cli("train", "-", "-o", tmp_path / "model", *flags, stdin=text)
    assert (outcome.status, outcome.err.count("error: ")) == (1, 1)
    assert cause in outcome.err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"\x89CRFDM earlier"]


@pytest.mark.parametrize(
    ("output", "cause"),
    [("absent/model", "does not exist"), (".", "is a folder"), ("data", "replace this input")],
)
def test_a_bad_output_is_refused_before_training(cli, tmp_path, output, cause):
    (tmp_path / "data").write_text("a O\n")
    outcome = cli("train", tmp_path / "data", "-o", tmp_path / output)
    assert outcome.err.startswith("error: ")
    assert cause in outcome.err
    assert (tmp_path / "data").read_text() == "a O\n"


def test_an_unwritable_folder_is_refused_before_training(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: False)  # permissions do not bind the superuser
    assert cli("train", "-", "-o", tmp_path / "model", stdin="a O\n").err.endswith(
        "not writable; choose another\n"
    )


@pytest.mark.parametrize(
    ("sentences", "labels", "cause"),
    [
        (["a", "b"], None, "sentence 0 is 'a', not a list"),
        ([["a"], [3]], None, "sentence 1: a token is a string"),
        ([["a"], [("b", "N")]], None, "sentence 1: every token needs 1 column,"),
        ([["a"], ["b"]], [["O"]], "2 sentences, but 1 list of"),
        ([["a"], ["b", "c"]], [["O"], ["O"]], "sentence 1: 2 tokens, but 1 label$"),
        ([["a"], ["b", "c"]], [["O"], "BI"], "sentence 1: its labels are 'BI'"),
    ],
)
def test_malformed_sentences_are_named(sentences, labels, cause):
    with pytest.raises(CrfdmError, match=cause):
        Corpus.from_sentences(sentences, labels)


def test_a_corpus_is_indexed_by_slice_numbers_or_mask():
    corpus = Corpus.from_sentences([["a"], ["b", "c"], ["d"]], [["P"], ["Q", "R"], ["S"]])
    for index in (slice(1, None), [1, 2], (1, -1), range(1, 3), [False, True, True]):
        assert (corpus[index].tokens, corpus[index].labels) == ([["b", "c"], ["d"]], [["Q", "R"], ["S"]])
    assert len(corpus[[]]) == 0


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("train", "test", "template", "floor"),
    [
        ("conll2000/train.txt.gz", "conll2000/test.txt.gz", "crfpp/chunking/template", 93.75),
        ("conll2000/train.txt.gz", "conll2000/test.txt.gz", "chunking", 94.1),
        ("ncbi_disease/train.tsv.gz", "ncbi_disease/test.tsv.gz", "ner", 81.5),
    ],
)
def test_accuracy_on_real_corpora(shared, train, test, template, floor):
    train, test = (crfdm.read(shared(f"corpora/{name}")) for name in (train, test))
    tagger = crfdm.train(train, template=shared(f"corpora/{template}") if "/" in template else template)
    assert 100 * crfdm.score(test.labels, tagger.tag(test)).f1 >= floor
