import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfdm.data.conversion import convert_labels
from crfdm.data.schemes import Scheme
from tests.data.reference import NAMES, column, sentences, spell

CLEAN = "San\tB-LOC\nRemo\tI-LOC\nof\tO\n人\tB-人名\n\nBo\tB-PER\nCy\tB-PER\n\n"
FLAWED = "a B-X\nb I-X\nc O\nd I-X\ne I-X\n\nf B-X\ng B_X\nh O\ni B-X\n"


def labels(outcome):
    return " ".join(row.split()[-1] for row in outcome.out.splitlines() if row)


@given(st.lists(sentences, max_size=4), st.sampled_from(NAMES[:-1]), st.sampled_from(NAMES))
def test_labels_convert_without_loss(corpus, source, target):
    spelt, offsets = column([spell(*sentence, source) for sentence in corpus])
    converted = convert_labels(spelt, offsets, Scheme(source), Scheme(target))
    assert converted.split(offsets) == [spell(*sentence, target) for sentence in corpus]


def test_only_the_labels_change(cli):
    text = "-DOCSTART- O x\r\n\r\n# id = 1\r\nSan  {} x\r\nRemo {} y\r\n".format
    outcome = cli("convert", "--scheme", "bilou", "--label-column", 1, stdin=text("B-LOC", "I-LOC"))
    assert outcome.out == text("B-LOC", "L-LOC")


def test_conllu_keeps_its_other_fields(cli):
    text = "# text = Bo\n1\tBo\tbo\tPROPN\t_\t_\t0\troot\t_\tSpaceAfter=No|name={}\n\n".format
    outcome = cli("convert", "--scheme", "BIOES", "--label-column", "misc:name", stdin=text("B-PER"))
    assert outcome.out == text("S-PER")


@pytest.mark.parametrize("name", ["file.jsonl", "file.conllu", "file.tsv"])
def test_formats_round_trip(cli, tmp_path, name):
    assert cli("convert", "-o", tmp_path / name, "--scheme", "IOE1", stdin=CLEAN).status == 0
    assert cli("convert", tmp_path / name, "--format", "conll", "--scheme", "IOB2").out == CLEAN


def test_json_lines_have_character_spans(cli):
    first = json.loads(cli("convert", "--format", "jsonl", stdin=CLEAN).out.splitlines()[0])
    assert [first["text"][span["start"] : span["end"]] for span in first["entities"]] == ["San Remo", "人"]


def test_a_file_converts_in_place_and_to_utf8(cli, tmp_path):
    path = tmp_path / "file"
    path.write_bytes("é B-X\n".encode("latin-1"))
    assert cli("convert", path, "-o", path, "--encoding", "latin-1", "--scheme", "IOBES").status == 0
    assert path.read_text("utf-8") == "é S-X\n"


def test_check_lists_ill_formed_labels(cli):
    outcome = cli("convert", "--check", stdin=FLAWED)
    assert outcome.status == 1
    assert outcome.out.splitlines() == [
        "<stdin>:4: I-X between O and I-X is ill-formed in IOB2",
        "<stdin>:8: B_X is not how IOB2 labels are spelt in this file",
    ]
    assert cli("convert", "--check", stdin=CLEAN)[:2] == (0, b"")
    assert cli("convert", "--check", "--from-scheme", "IOB1", stdin=CLEAN).status == 1


def test_ill_formed_sequences_are_kept_repaired_or_discarded(cli):
    kept = cli("convert", stdin=FLAWED)
    assert kept.out == FLAWED
    assert "<stdin>:4" in kept.err
    assert labels(cli("convert", "--repair", stdin=FLAWED)) == "B-X I-X O B-X I-X B-X B-X O B-X"
    assert labels(cli("convert", "--discard", stdin=FLAWED)) == "B-X I-X O O O B-X B-X O B-X"


def test_what_is_unknown_stays_unknown(cli):
    outcome = cli("convert", "--scheme", "IOBES", stdin="a B-X\nb ?\nc O\nd B-X|B-Y\n")
    assert labels(outcome) == "B-X|S-X ? O S-X|S-Y"


def test_merging_chunks_gets_a_warning(cli):
    assert "1 were merged" in cli("convert", "--scheme", "IO", stdin=CLEAN).err


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        (["--scheme", "IOB3"], CLEAN, "choose from"),
        (["--scheme", "IOB2"], "a DT\nb NN\n", "plain classes"),
        (["--output-label", "xpos"], CLEAN, "--format conllu"),
    ],
)
def test_bad_input_leaves_the_output_as_it_was(cli, tmp_path, words, text, message):
    (tmp_path / "out").write_text("earlier")
    outcome = cli("convert", "-o", tmp_path / "out", *words, stdin=text)
    assert outcome.status == 1
    assert message in outcome.err
    assert (tmp_path / "out").read_text() == "earlier"


def test_an_empty_file_gives_nothing(cli):
    assert cli("convert", "--scheme", "IOB1", "--format", "jsonl")[:2] == (0, b"")
