import crfdm


def test_the_demo_tags_scores_and_says_what_its_score_is_worth(cli):
    outcome = cli("demo")
    assert outcome.status == 0
    assert "[Niels Bohr PER]" in outcome.out
    assert "F1" in outcome.out
    assert "no benchmark" in outcome.out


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
