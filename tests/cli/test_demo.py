import re
from pathlib import Path

import crfdm

RIGHTLY_TAGGED = [
    "[Werner Heisenberg PER] worked with [Niels Bohr PER] in [Copenhagen LOC]. "
    "He later taught at the [University of Leipzig ORG].",
    "The [European Space Agency ORG] has its headquarters in [Paris LOC].",
    "[Charles Darwin PER]'s ship stopped in [Brazil LOC], [Chile LOC] and [Australia LOC].",
    "We flew from [Dublin LOC] to [Seville LOC] in September. It didn't rain once!",
    "Engineers at [Toyota ORG] design cars in [Japan LOC].",
]


def test_the_demo_tags_scores_and_says_what_its_score_is_worth(cli):
    outcome = cli("demo")
    assert outcome.status == 0
    assert [line.strip() for line in outcome.out.split("\n\n")[1].splitlines()] == RIGHTLY_TAGGED
    assert "F1" in outcome.out
    assert "no benchmark" in outcome.out


def test_the_readme_quotes_lines_of_the_demo():
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    quoted = re.search(r"```text\n(.+?)\n```", readme, re.S)[1]
    assert set(quoted.splitlines()) <= set(RIGHTLY_TAGGED)


def test_the_shown_lines_are_not_training_sentences(demo_folder):
    training = crfdm.read(demo_folder / "train.conll")
    shown = crfdm.read_text(demo_folder / "text.txt", like=training)
    assert [words for words in shown.tokens if words in training.tokens] == []


def test_the_saved_corpus_trains_a_tagger_that_finds_new_names(cli, tmp_path):
    folder = tmp_path / "new" / "demo"
    assert cli("demo", "--save", folder).status == cli("demo", "--save", folder).status == 0
    training, test = crfdm.read(folder / "train.conll"), crfdm.read(folder / "test.conll")
    tagger = crfdm.train(training)
    assert "Volta" not in training.columns[0].values
    assert tagger.tag(test)[0][:2] == ["B-PER", "I-PER"]
    assert crfdm.score(test, tagger.tag(test)).f1 > 0.8


def test_saving_never_replaces_the_user_s_own_file(cli, tmp_path):
    (tmp_path / "test.conll").write_text("mine")
    outcome = cli("demo", "--save", tmp_path)
    assert (outcome.status, "would replace" in outcome.err) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
