"""From descriptions to a tagger, through `train` and the command line."""

import json
import logging
import pickle
import random
import re

import pytest

import crfdm
from crfdm import CrfdmError
from crfdm.tagger.training.asking.llm.teacher import LanguageModel
from tests.tagger.training.asking.llm.stand_in import completion, error
from tests.tagger.training.semi.weak.stories import f1, stories

openai = pytest.importorskip("openai")
pytestmark = pytest.mark.llm

TYPES = {"PER": "a person", "LOC": "a town"}
POOL = stories(600)
KEY = "sk-test-4f9a1c77e0b25d"


def taught(server, corpus=None, **options):
    usual = {"llm": "small", "llm_url": server.url, "types": TYPES, "ask": 1200, "threads": 1}
    return crfdm.train(corpus, unlabeled=POOL.tokens, **usual | options)


@pytest.fixture
def no_client(monkeypatch):
    monkeypatch.setattr(openai, "OpenAI", lambda **_: pytest.fail("a client was made"))


@pytest.mark.parametrize("variable", [None, "", " "])
def test_with_no_address_it_refuses_before_any_client_exists(no_client, monkeypatch, variable):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    if variable is not None:
        monkeypatch.setenv("OPENAI_BASE_URL", variable)
    with pytest.raises(CrfdmError, match="needs its server's address"):
        crfdm.train(unlabeled=POOL.tokens, llm="small", types=TYPES)


@pytest.mark.parametrize(
    "url",
    ["http://me:KEY@HOST/v1", "http://HOST/v1?key=KEY", "KEY", "HOST/KEY", "http://HOST:KEY", "http://[KEY"],
)
def test_a_bad_address_is_refused_and_not_repeated(no_client, serve, url):
    server = serve(POOL)
    with pytest.raises(CrfdmError, match="server's address") as raised:
        taught(server, llm_url=url.replace("KEY", KEY).replace("HOST", f"127.0.0.1:{server.server_port}"))
    assert KEY not in str(raised.value) and raised.value.__context__ is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": None}, "give `types`"),
        ({"llm": None, "ask": None}, "give `llm`"),
        ({"teacher": "slow.crf"}, "leave out one"),
        ({"corpus": crfdm.Corpus.from_sentences([["IBM", "won"]], [["B-ORG", "O"]])}, "none of the training"),
        ({"corpus": crfdm.Corpus.from_sentences([["Ann", "Oslo"]], [["PER", "LOC"]])}, "each token a class"),
    ],
)
def test_options_that_do_not_fit_send_nothing(serve, options, message):
    server = serve(POOL)
    with pytest.raises(CrfdmError, match=message):
        taught(server, **options)
    assert not server.requests


def test_the_command_trains_from_descriptions_and_keeps_no_key(cli, serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = serve(POOL)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(LanguageModel, "default_budget", 1200)
    (tmp_path / "types.tsv").write_text("PER\ta person\nLOC\ta town\n")
    (tmp_path / "pool.txt").write_text("\n\n".join(map(" ".join, POOL.tokens)))
    command = "train -o ner.crf --unlabeled-text pool.txt --llm small --types types.tsv --answers asked.jsonl"
    done = cli(*command.split())
    assert done.status == 0, done.err
    assert f"up to 1,200 tokens of the text will go to small at {server.origin}" in done.err
    assert f"sent {len(server.requests)} requests" in done.err
    assert 1150 < len(" ".join(server.asked).split()) <= 1200
    tagger = crfdm.load("ner.crf")
    assert f1(tagger) > 0.95
    kept = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(
        KEY.encode() in data for data in [*kept, pickle.dumps(tagger), done.data, done.err.encode()]
    )


def test_a_teacher_that_makes_every_mistake_still_teaches(serve):
    def respond(lists, number):
        chance = random.Random(str(lists))
        sloppy = {key: [one for one in own if chance.random() > 0.1] for key, own in lists.items()}
        sloppy["1"] += [{"text": "Zanzibar", "type": "LOC"}]
        failures = [error(429), error(500), completion("{", "length"), completion(None, refusal="No."), None]
        return failures[number // 5 % 5] if number % 5 == 4 else completion(sloppy)

    with pytest.warns(crfdm.CrfdmWarning, match="gave no answer"):
        assert f1(taught(serve(POOL, respond), stories(5, seed=2))) > 0.9


def test_a_stopped_run_goes_on_and_only_new_descriptions_ask_again(serve):
    server = serve(POOL, lambda lists, number: completion(lists) if number < 6 else error(402))
    with pytest.raises(CrfdmError, match="no credit"):
        taught(server)
    answered = {
        text
        for request in server.requests[:6]
        for text in json.loads(request["messages"][-1]["content"]).values()
    }
    server.respond, server.asked = lambda lists, number: completion(lists), []
    taught(server)
    assert server.asked and answered.isdisjoint(server.asked)
    server.asked = []
    taught(server)
    assert not server.asked
    taught(server, types=TYPES | {"PER": "a man or a woman"}, ask=100)
    assert server.asked


def taught_on_lines(serve, path, forms):
    """Return a function that trains on each form with each name, from a server that lists the bare name."""
    names = {form.format(name, n): name for form in forms for name in ("Bosch", "Opel") for n in range(9)}
    path.write_text("\n\n".join(names))
    server = serve(POOL)
    server.truth = {"".join(line.split()): [{"text": name, "type": "PER"}] for line, name in names.items()}
    usual = {"llm": "small", "llm_url": server.url, "types": TYPES, "adapt": "none", "threads": 1}
    return lambda **options: crfdm.train(unlabeled_text=path, **usual | options)


def test_plain_text_is_cut_finely_enough_for_names_beside_marks_and_digits(serve, tmp_path):
    tagger = taught_on_lines(serve, tmp_path / "pool.txt", ["from {}:80{} on", "see {}_{}"])()
    assert [one.text for one in tagger.tag_text("from Opel:8080 on").entities] == ["Opel"]
    assert [one.text for one in tagger.tag_text("see Bosch_12").entities] == ["Bosch"]


def test_names_inside_words_get_their_cause_and_a_remedy_that_works(serve, tmp_path):
    train = taught_on_lines(serve, tmp_path / "pool.txt", ["das {}werk hat {}"])
    for _ in range(2):  # The second run has its answers from the disk.
        with pytest.raises(CrfdmError, match=r"18 of the 18 names.*werk.*tokenizer='characters'"):
            train()
    tagger = train(tokenizer="characters")
    assert [one.text for one in tagger.tag_text("das Opelwerk hat 12").entities] == ["Opel"]
    with pytest.warns(crfdm.CrfdmWarning, match="18 of the 36 names"):
        taught_on_lines(serve, tmp_path / "pool.txt", ["das {}werk hat {}", "bei {} sind {}"])()


def test_the_estimate_allows_for_each_rounds_last_request(serve, caplog):
    caplog.set_level(logging.INFO, "crfdm")
    taught(server := serve(POOL), adapt="none")
    estimate = int(re.search(r"about (\d+) requests", caplog.text)[1])
    assert len(server.requests) <= estimate <= 1.25 * len(server.requests)
