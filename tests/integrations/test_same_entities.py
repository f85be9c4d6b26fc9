"""Every route gives the same entities for the same text: Python, the command, the server and spaCy."""

import asyncio
import json

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import crfdm

RULES = {
    "Yahoo! Japan": "FIRM",
    "vitamin D": "DRUG",
    "O’Keane": "PER",
    "서울": "LOC",
    "/[0-9]{3}-[0-9]{4}/": "PHONE",
    r"/No\. ([0-9]+)/": "NUMBER",
    "/^We/": "FIRST",
}
WORDS = (
    "We|flew to|Oslo|London|Ada Lovelace|met|Yahoo! Japan|vitamin D|O'Keane|서울에서|555-0199|No. 12|x|didn't"
)
GAPS = [" "] * 8 + ["", ". ", ", ", "\n", "\r\n", "\n\n", "\t", "  ", "\xa0", "\u2028", "\x85", "\x0c", "-\n"]
ODD = [
    "\xad",
    "\u200b",
    "\u200f",
    "\u0301",
    "\ufeff",
    "\x00",
    "👩\u200d🔬",
    "。",
    "“",
    "ﬃ",
    "İ",
    "ก็",
    "a@b.org",
]
PIECES = st.sampled_from(WORDS.split("|")) | st.sampled_from(ODD) | st.characters(codec="utf-8")
TEXT = st.lists(st.tuples(PIECES, st.sampled_from(GAPS)).map("".join), max_size=20).map("".join)
TEXTS = st.lists(TEXT, min_size=1, max_size=3)
HARD = [
    "We met O'Keane\nat Yahoo! Japan.\n\nCall tel555-0199x, No. 12b or 서울에서.",
    " ",
    "vitamin D.\u200f Oslo",
]


def for_any_texts(test):
    quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
    return quick(example(texts=HARD)(given(texts=TEXTS)(test)))


@pytest.fixture(scope="module", params=["columns", "spans", "columns without rules"])
def model(request, tagger, demo_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    if request.param == "spans":
        tagger.tag_file(demo_folder / "text.txt", folder / "spans.jsonl", text=True)
        tagger = crfdm.train(folder / "spans.jsonl")
    (tagger if "without" in request.param else tagger.forcing(RULES)).save(folder / "model.crf")
    return folder / "model.crf"


def places(entities):
    return [
        (one["start"], one["end"], one["label"], pytest.approx(one["confidence"], abs=1e-4))
        for one in entities
    ]


def expected(model, texts):
    """What `tag_text` finds in each text by itself."""
    tagger = crfdm.load(model)
    return [places(tagger.tag_text(text).to_dict()["entities"]) for text in texts]


def found_in(objects):
    return [
        [tuple(map(one.get, ("start", "end", "label", "confidence"))) for one in own["entities"]]
        for own in objects
    ]


def tagged(cli, *words):
    outcome = cli("tag", "--format", "jsonl", "--threads", "1", *words)
    assert outcome.status == 0, outcome.err
    return found_in(map(json.loads, outcome.data.splitlines()))


def test_the_hard_texts_meet_every_rule(tagger):
    assert {one.label for own in tagger.forcing(RULES).tag_text(HARD) for one in own.entities} >= {
        *RULES.values()
    }


@for_any_texts
def test_python(model, texts):
    tagger, alone = crfdm.load(model), expected(model, texts)
    for options in ({}, {"documents": range(len(texts))}, {"min_confidence": 0}):
        assert found_in(one.to_dict() for one in tagger.tag_text(texts, **options)) == alone


@for_any_texts
def test_the_command(model, cli, tmp_path, texts):
    (tmp_path / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    assert tagged(cli, "-m", model, tmp_path / "texts.jsonl") == expected(model, texts)

    files = [tmp_path / f"{number}.txt" for number in range(len(texts))]
    texts = [text.replace("\x00", "").lstrip("\ufeff") for text in texts]  # These say how a file is encoded.
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text.encode())
    assert tagged(cli, "-m", model, "--documents", *files) == expected(model, texts)

    lines = [line.decode() for line in texts[0].encode().splitlines()]
    assert tagged(cli, "-m", model, "--text", files[0]) == expected(model, lines)


@pytest.mark.serve
@for_any_texts
def test_the_server(model, texts):
    pytest.importorskip("starlette")
    from crfdm.integrations.server.routes import application

    tagger, sent = crfdm.load(model), asyncio.Queue()

    async def receive():
        return {"type": "http.request", "body": json.dumps({"texts": texts}).encode()}

    request = {"type": "http", "method": "POST", "path": "/tag", "headers": []}
    asyncio.run(application(tagger.tag_text, tagger.parse, tagger.labels, None)(request, receive, sent.put))
    assert sent.get_nowait()["status"] == 200
    assert found_in(json.loads(sent.get_nowait()["body"])) == expected(model, texts)


@pytest.fixture(scope="module")
def nlp(model):
    pipeline = pytest.importorskip("spacy").blank("en")
    pipeline.add_pipe("sentencizer")
    pipeline.add_pipe("crfdm", config={"model": str(model)})
    return pipeline


@pytest.mark.spacy
@for_any_texts
def test_spacy(model, nlp, texts):
    found = [
        [
            (span.start_char, span.end_char, span.label_, score)
            for span, score in zip(doc.ents, doc.spans["crfdm"].attrs["scores"], strict=True)
        ]
        for doc in nlp.pipe(texts)
    ]
    assert found == expected(model, texts)
