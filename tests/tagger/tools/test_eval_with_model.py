import json

import crfdm


def test_a_model_scores_as_its_tagged_file(cli, demo, demo_model):
    tagged = cli("tag", "-m", demo_model, demo / "test.conll").data
    direct = cli("eval", "-m", demo_model, demo / "test.conll")
    assert direct.out == cli("eval", stdin=tagged).out
    assert "PER" in direct.out


def test_two_models_are_compared(cli, demo, demo_model, tmp_path):
    gold = crfdm.read(demo / "test.conll")
    weak = crfdm.train(crfdm.read(demo / "train.conll")[:5])
    weak.save(tmp_path / "weak")
    outcome = cli("eval", "-m", demo_model, demo / "test.conll", "--against", tmp_path / "weak", "--json")
    against = json.loads(outcome.out)["against"]
    assert abs(against["f1"] - crfdm.score(gold, weak.tag(gold)).f1) < 1e-12
    assert against["p_value"] < 0.05


def test_without_training_data_the_page_asks_the_model_what_it_has_seen(cli, write, tmp_path):
    crfdm.train(crfdm.read(write("train", "Ana B-PER\nleft O\n"))).save(tmp_path / "m")
    gold = write("gold", "ANA B-PER\n\nAna B-PER\nBo I-PER\n\nCy B-PER\n")
    scores = json.loads(cli("eval", "-m", tmp_path / "m", gold, "--html", tmp_path / "page", "--json").out)
    assert (scores["seen"]["support"], scores["unseen"]["support"]) == (1, 2)


def test_the_page_never_replaces_an_input(cli, demo_model, write):
    gold = write("gold", "Ana B-PER\n")
    assert cli("eval", "-m", demo_model, gold, "--html", gold).status == 1
    assert gold.read_text() == "Ana B-PER\n"
