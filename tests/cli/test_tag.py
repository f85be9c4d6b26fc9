import gzip
import json
import pickle
import sys
from importlib.resources import files

import pytest

import crfdm
from crfdm.io.formats.writer import writer_of
from crfdm.io.options import ReadOptions
from crfdm.io.text_blocks import TextBlock, text_blocks
from crfdm.tagger.decoding.prediction import PredictOptions
from crfdm.tagger.files.block_job import TaggingJob
from crfdm.tagger.tagger import chain_of
from tests.pages import Page

DEMO = files("crfdm") / "demo_corpus"
LINE = "😀  Marie Curie was born in Warsaw. The United Nations has its headquarters in New York."
ENTITIES = [("Marie Curie", "PER"), ("Warsaw", "LOC"), ("United Nations", "ORG"), ("New York", "LOC")]
ROWS = "Marie\nCurie\nwas\nborn\nin\nWarsaw\n.\n"
LABELS = ["B-PER", "I-PER", "O", "O", "O", "B-LOC", "O"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("tag") / "ner.crf"
    crfdm.train(crfdm.read(DEMO / "train.conll")).save(path)
    return path


@pytest.fixture
def tag(cli, model):
    def run(*words, stdin=b""):
        outcome = cli("tag", "-m", model, *words, stdin=stdin)
        assert outcome.status == 0, outcome.err
        return outcome.out

    return run


def columns(output):
    return list(map(list, zip(*(row.split() for row in output.splitlines() if row), strict=True)))


def objects(output):
    return list(map(json.loads, output.splitlines()))


def names(fields):
    return [(entity["text"], entity["label"]) for entity in fields["entities"]]


def test_rows_are_echoed_with_the_same_labels_with_or_without_gold(tag):
    assert columns(tag(stdin=ROWS)) == [ROWS.split(), LABELS]
    assert columns(tag(stdin=ROWS.replace("\n", " O\n"))) == [ROWS.split(), ["O"] * 7, LABELS]


@pytest.mark.parametrize("flags", [[], ["--text"], ["--nbest", "2", "--marginals"], ["--format", "jsonl"]])
def test_an_empty_input_gives_no_output(tag, flags):
    assert tag(*flags) == ""


@pytest.mark.parametrize("ending", ["", "\n", "\n\n", "\r\n"])
def test_a_sentence_never_runs_on_into_the_next_file(tag, tmp_path, ending):
    (tmp_path / "a").write_bytes(f"in{ending}".encode())
    assert tag(tmp_path / "a", tmp_path / "a").replace("\r", "").startswith("in\tO\n\nin\tO\n")


def test_jsonl_has_a_line_for_each_line_and_offsets_in_characters(tag, model):
    output = tag("--text", "--format", "jsonl", stdin=f"\ufeff{LINE}\r\n\n \n{LINE}")
    first, empty, blank, last = objects(output)
    assert (first["text"], names(first)) == (LINE, ENTITIES)
    assert all(
        LINE[e["start"] : e["end"]] == e["text"] and 0.3 < e["confidence"] <= 1 for e in first["entities"]
    )
    assert (empty, blank, last) == ({"text": "", "entities": []}, {"text": " ", "entities": []}, first)
    assert output.startswith(crfdm.load(model).tag_text(LINE).to_json())


def test_text_comes_out_as_sentences_of_its_own_tokens(tag, model):
    output = tag("--text", stdin="“Darwin’s.” It rained.")
    assert [columns(rows)[0] for rows in output.split("\n\n")[:-1]] == [
        ["“", "Darwin", "’s", ".", "”"],
        ["It", "rained", "."],
    ]
    assert output == crfdm.load(model).tag_text("“Darwin’s.” It rained.").to_conll()
    assert columns(tag("--pretokenized", stdin="Darwin's. It"))[0] == ["Darwin's.", "It"]


def test_html_keeps_text_as_text(tag, model):
    line = "<script>alert(1)</script> &amp; Marie Curie was born in Warsaw."
    page = tag("--text", "--format", "html", stdin=line)
    assert not Page(page).find("script")
    assert Page(page).texts("p") == [line]
    assert "Warsaw" in Page(page).texts("mark")
    assert page == crfdm.load(model).tag_text(line).to_html()


def test_a_terminal_gets_highlights_and_none_of_the_text_s_own_escapes(tag, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    line = "Marie Curie was born in Warsaw. \x1b]0;x\x07"
    shown = tag("--text", stdin=line)
    assert "\x1b[1mMarie Curie\x1b[22m PER" in shown
    assert "\x1b]" not in shown + tag(stdin="\x1b]0;x\n")
    monkeypatch.setenv("NO_COLOR", "1")
    assert tag("--text", stdin=line).startswith("[Marie Curie PER ")


def test_probabilities_for_column_files_agree_with_those_for_text(tag):
    _, labels, confidence, *rest = columns(tag("--confidence", "--marginals", "--nbest", "2", stdin=ROWS))
    *marginals, first, first_p, second, second_p = rest
    (fields,) = objects(tag("--format", "jsonl", "--marginals", "--nbest", "2", stdin=ROWS))
    assert labels == first == LABELS != second
    assert float(confidence[0]) == pytest.approx(fields["entities"][0]["confidence"], abs=1e-4)
    assert float(confidence[2]) == pytest.approx(fields["tokens"][2]["marginals"]["O"], abs=1e-4)
    at_curie = {label: float(p) for label, p in (column[1].split("/") for column in marginals)}
    assert at_curie == pytest.approx(fields["tokens"][1]["marginals"], abs=1e-4)
    (sentence,) = fields["nbest"]
    assert (sentence["start"], sentence["end"]) == (0, len(fields["text"]))
    assert [path["probability"] for path in sentence["paths"]] == pytest.approx(
        [float(first_p[0]), float(second_p[0])], abs=1e-4
    )
    assert sentence["paths"][0]["entities"] == fields["entities"]


def test_paths_that_have_run_out_are_blank(tag):
    assert columns(tag("--nbest", "5", stdin="Paris\n"))[-2:] == [["_"], ["0.0000"]]


def test_min_confidence_drops_just_the_entities_below_it(tag):
    (fields,) = objects(tag("--format", "jsonl", stdin=ROWS))
    low, high = sorted(fields["entities"], key=lambda entity: entity["confidence"])
    least = (low["confidence"] + high["confidence"]) / 2
    assert objects(tag("--format", "jsonl", "--min-confidence", least, stdin=ROWS))[0]["entities"] == [high]
    expected = ["O" if label.endswith(low["label"]) else label for label in LABELS]
    assert columns(tag("--min-confidence", least, stdin=ROWS))[1] == expected


def test_known_labels_are_kept_and_steer_their_neighbours(tag):
    given = ["B-ORG", "?", "O", "?", "?", "B-PER|B-ORG", "B-NEW"]
    rows = "".join(f"{token} {label}\n" for token, label in zip(ROWS.split(), given, strict=True))
    labels = columns(tag("--keep-labels", stdin=rows))[2]
    assert labels[:5] == ["B-ORG", labels[1], "O", "O", "O"]
    assert (labels[1] in ("I-ORG", "B-PER"), labels[5] in ("B-PER", "B-ORG"), labels[6]) == (
        True,
        True,
        "B-NEW",
    )


def test_json_lines_keep_their_other_fields_and_lose_their_gold(tag, tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text(json.dumps({"id": 7, "text": LINE, "label": [[27, 33, "ORG"]]}))
    (fields,) = objects(tag(path))
    assert (list(fields), fields["id"], names(fields)) == (["id", "text", "entities"], 7, ENTITIES)
    (fields,) = objects(tag(path, "--keep-labels", "--offsets", "characters"))
    assert names(fields)[:2] == [("Marie Curie", "PER"), ("Warsaw", "ORG")]
    path.write_text(f'{{"tokens": []}}\n{json.dumps({"tokens": ROWS.split(), "ner_tags": [0] * 7})}')
    assert [fields["tags"] for fields in objects(tag(path))] == [[], LABELS]


def test_constraints_hold_over_all_the_files_together(tag, model, tmp_path):
    (tmp_path / "rules.toml").write_text('[[share]]\nlabel = "PER"\nmax = 0.05\n')
    paths = [DEMO / "dev.conll", DEMO / "test.conll"]
    free, bound = (
        columns(tag(*paths, *flags))[2] for flags in ([], ["--constraints", tmp_path / "rules.toml"])
    )
    shares = [sum(label.endswith("PER") for label in labels) / len(labels) for labels in (free, bound)]
    assert shares[0] > 0.08 and 0.03 < shares[1] < 0.052
    from_python = crfdm.load(model).tag(crfdm.read(paths), constraints=tmp_path / "rules.toml")
    assert [label for sentence in from_python for label in sentence] == bound


def test_conllu_gets_figures_in_misc(tag):
    rows = "".join(f"{n}\t{token}" + "\t_" * 8 + "\n" for n, token in enumerate(ROWS.split(), 1))
    output = tag("--confidence", "--label-column", "misc:NER", stdin=rows)
    assert output.split("\t")[9].startswith("NER=B-PER|Confidence=")


def test_a_model_reads_the_column_that_the_one_before_it_adds(cli, model, tmp_path):
    (tmp_path / "template").write_text("U:%x[0,1]\n")
    rows = [[("x", label) for label in LABELS]]
    second = crfdm.train(
        crfdm.Corpus.from_sentences(rows, [[label[-3:] for label in LABELS]]), template=tmp_path / "template"
    )
    second.save(tmp_path / "second.crf")
    text, expected = "Marie Curie was born in Warsaw.", ["PER", "PER", "O", "O", "O", "LOC", "O"]
    for flags, given in ((["--text"], text), ([], ROWS)):
        chained = cli("tag", "-m", model, "-m", tmp_path / "second.crf", *flags, stdin=given)
        assert columns(chained.out)[1:] == [LABELS, expected]
    assert second.tag_text(text, after=[crfdm.load(model)]).labels == [expected]
    alone = cli("tag", "-m", tmp_path / "second.crf", "--text", stdin=text)
    assert (alone.status, alone.out, "lacks column 1" in alone.err) == (1, "", True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--nbest", "0"], "from 1 to"),
        (["--min-confidence", "80"], "from 0 to 1"),
        (["--text", "--keep-labels"], "no labels to keep"),
        (["--keep-labels", "--constraints", "rules.toml"], "could break"),
        (["--text", "--columns", "1"], "no columns"),
        (["--format", "html", "--nbest", "2"], "use conll or jsonl"),
        (["--text"], "<stdin>:2: this is not utf-8"),
    ],
)
def test_a_mistake_is_named_and_harms_no_earlier_output(cli, model, tmp_path, flags, cause):
    (tmp_path / "out").write_text("earlier")
    outcome = cli("tag", "-m", model, "-o", tmp_path / "out", *flags, stdin=b"a\n\xe9\n")
    assert (outcome.status, cause in outcome.err, (tmp_path / "out").read_text()) == (1, True, "earlier")


def test_a_job_can_be_sent_to_another_process(model):
    job, block = (
        TaggingJob((chain_of(model),), PredictOptions(), writer_of("jsonl")),
        TextBlock("a", 1, LINE.encode(), False, ReadOptions()),
    )
    expected = job(block)
    copied_job, copied_block = pickle.loads(pickle.dumps((job, block)))
    assert copied_job(copied_block) == expected


@pytest.mark.parametrize("rest", ["", " O"])
@pytest.mark.parametrize("labels", [("B-PER", "O"), ("noun", "verb")])
def test_a_narrower_file_never_has_its_labels_read_as_tokens(cli, tmp_path, labels, rest):
    name, other = labels
    (tmp_path / "train").write_text(f"1 Marie {name}{rest}\n2 sings {other}{rest}\n\n" * 5)
    model = tmp_path / "m.crf"
    cli("train", tmp_path / "train", "-o", model, "--columns", "1", "--label-column", "2")
    for rows in ("Marie\nsings\n", "1 Marie\n2 sings\n", f"1 Marie {other}\n2 sings {other}\n"):
        outcome = cli("tag", "-m", model, stdin=rows)
        assert (columns(outcome.out)[-1], outcome.err) == ([name, other], "")
    rows = f"Marie {other}\nsings {other}\n"
    for flags in ([], ["--keep-labels"]):
        refused = cli("tag", "-m", model, *flags, stdin=rows)
        assert (refused.status, refused.out, "--columns" in refused.err) == (1, "", True)
    assert columns(cli("tag", "-m", model, "--columns", "0", stdin=rows).out)[-1] == [name, other]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("1 Marie\n2 sings\n\n", "only counts the rows"), ("B-PER Marie\nO sings\n\n", "like labels")],
)
def test_a_wrong_token_column_gets_one_warning_a_file(cli, model, tmp_path, monkeypatch, rows, cause):
    monkeypatch.setattr("crfdm.base.source.BLOCK_BYTES", 4096)
    paths = [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        path.write_text(rows * 1000)
    assert cli("tag", "-m", model, *paths).err.count(cause) == 2
    assert cli("tag", "-m", model, *paths, "--columns", "1").err == ""


def test_a_kept_type_that_the_model_lacks_makes_a_whole_entity(cli, tag, model):
    rows = ROWS.replace("\n", " ?\n").replace("Marie ?", "Marie B-MISC")
    assert columns(tag("--keep-labels", stdin=rows))[2] == ["B-MISC", "I-MISC", *LABELS[2:]]
    (fields,) = objects(tag("--keep-labels", "--format", "jsonl", stdin=rows))
    assert names(fields) == [("Marie Curie", "MISC"), ("Warsaw", "LOC")]
    mended = cli("tag", "-m", model, "--keep-labels", stdin="in O\nWarsaw I-LOC\n")
    assert (columns(mended.out)[2], ":2: 'I-LOC' is ill-formed" in mended.err) == (["O", "B-LOC"], True)


@pytest.mark.parametrize(("name", "format"), [("e.html", "html"), ("e.JSONL", "jsonl"), ("e.out", "conll")])
def test_the_output_s_name_chooses_the_format_unless_the_flag_does(tag, tmp_path, name, format):
    tag("-o", tmp_path / name, stdin=ROWS)
    assert (tmp_path / name).read_text("utf-8") == tag("--format", format, stdin=ROWS)
    (tmp_path / name).unlink()
    tag("-o", tmp_path / name, "--format", "conll", stdin=ROWS)
    assert columns((tmp_path / name).read_text())[1] == LABELS


def test_only_conllu_is_written_under_its_name(cli, tag, model, tmp_path):
    path = tmp_path / "out.conllu"
    assert "crfdm convert" in cli("tag", "-m", model, "-o", path, stdin=ROWS).err
    assert not path.exists()
    tag("-o", path, stdin="1\tand\t_\t_\t_\t_\t0\t_\t_\t_\n")
    assert path.read_text().split("\t")[3] == "O"


def test_the_output_is_compressed_as_its_name_says(tag, tmp_path):
    tag("-o", tmp_path / "e.jsonl.gz", stdin=ROWS)
    written = gzip.decompress((tmp_path / "e.jsonl.gz").read_bytes()).decode()
    assert written == tag("--format", "jsonl", stdin=ROWS)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_line_before_a_bad_one_is_tagged_with_any_number_of_threads(cli, model, tmp_path, threads):
    (path := tmp_path / "a.txt").write_bytes(b"Oslo\nRome\n\xff\n")
    outcome = cli("tag", "-m", model, "--text", path, "--format", "jsonl", "--threads", threads)
    assert outcome.status == 1 and "a.txt:3: this is not utf-8" in outcome.err
    assert [one["text"] for one in objects(outcome.out)] == ["Oslo", "Rome"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_block_holds_a_bounded_number_of_short_lines(tmp_path, end):
    lines = ["", "a", ""] * 50_000
    (path := tmp_path / "a.txt").write_bytes(end.join([*lines, ""]).encode())
    blocks = list(text_blocks(path, ReadOptions(), 2**20, is_jsonl=False))
    assert [block.line for block in blocks[:3]] == [1, 1 + 2**16, 1 + 2**17]
    assert [line for block in blocks for line in block.lines()] == lines


def test_a_document_marker_on_a_line_of_plain_text_stays_a_marker(cli, tag, model, tmp_path):
    text = b"-DOCSTART-\nMarie left\n-DOCSTART-\n\n-DOCSTART-\nIt rained\n"
    tag("--pretokenized", "-o", tmp_path / "a.conll", stdin=text)
    back = crfdm.read(tmp_path / "a.conll")
    assert (back.tokens, len(back.documents)) == ([["Marie", "left"], ["It", "rained"]], 2)
    assert columns(tag("--pretokenized", stdin=b"-DOCSTART-\n"))[0] == ["-DOCSTART-"]
    outcome = cli("tag", "-m", model, "--pretokenized", stdin=text + b"a -DOCSTART- b\n")
    assert outcome.status == 1 and "<stdin>:7: the row '-DOCSTART-" in outcome.err


@pytest.mark.parametrize(
    ("data", "remedy"),
    [(b"Oslo\nRo\0me\n", "or remove the NUL"), (gzip.compress(b"Oslo\n"), "as zcat does in a pipe")],
    ids=["nul", "gzip"],
)
def test_a_pipe_that_is_refused_gets_a_remedy_that_works(cli, model, data, remedy):
    outcome = cli("tag", "-m", model, "--text", stdin=data)
    assert outcome.status == 1 and remedy in outcome.err
