import crfdm
from crfdm.tagger.tagger import chain_of

TEXT = "a X\nb Y\na X\n\nc Z\n"


def test_features_and_costs(cli, write):
    template = write("t", "# words\nU0:%x[0,0]\nU1:%x[-1,0]\nB1:%x[0,0]\nB\n")
    lines = [line.split() for line in cli("features", "-t", template, write("f", TEXT)).out.splitlines()]
    assert lines[:4] == [["a", "X"], ["U0:a", "U1:_B-1"], ["b", "Y"], ["U0:b", "U1:a", "B1:b"]]
    assert [line[:4] for line in lines[-5:-1]] == [
        ["2", "U0:%x[0,0]", "3", "9"],
        ["3", "U1:%x[-1,0]", "3", "9"],
        ["4", "B1:%x[0,0]", "2", "18"],
        ["5", "B", "1", "9"],
    ]
    assert lines[-1][:3] == ["total", "9", "45"]


def test_the_count_is_that_of_a_trained_model(cli, write):
    path = write("f", TEXT)
    model = chain_of(crfdm.train(crfdm.read(path), min_count=2))
    total = cli("features", path, "-f", 2).out.splitlines()[-1].split()
    assert int(total[1]) == model.featurizer.unary.size + 1


def test_a_sentence_or_a_line_can_be_chosen(cli, write):
    path = write("f", TEXT)
    assert cli("features", path, "--sentence", 2).out.startswith("c  Z")
    assert cli("features", path, "--line", 2).out.startswith("b  Y")
    assert "from 1 to 2" in cli("features", path, "--sentence", 3).err
    assert "f:4: there is no token" in cli("features", path, "--line", 4).err
