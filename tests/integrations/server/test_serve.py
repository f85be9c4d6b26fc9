import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import crfdm
from crfdm.base import limits
from tests.integrations.server.processes import serving
from tests.project.test_docs import ROOT, examples

pytestmark = [pytest.mark.serve, pytest.mark.xdist_group("server")]

TEXTS = ["😀 Ada Lovelace left London.", "", "It rained.\tWe flew to Oslo.\u2028"]


@pytest.fixture(scope="module")
def server(ner_model):
    with serving(ner_model) as running:
        yield running


def test_answers_are_the_objects_that_tag_writes(server, cli, ner_model):
    lines = cli("tag", "-m", ner_model, "--text", "--format", "jsonl", stdin="\n".join(TEXTS)).data
    written = list(map(json.loads, lines.splitlines()))
    assert [entity["start"] for entity in written[0]["entities"]] == [2, 20]
    assert server.ask("/tag", {"texts": TEXTS}) == (200, written)
    assert server.ask("/tag", {"text": TEXTS[0]}) == (200, written[0])
    assert server.ask("/tag", {"texts": []}) == (200, [])


def test_each_of_many_clients_gets_its_own_answer(server, tagger):
    asked = [[f"Flight {number} left Paris."] * (number % 3) for number in range(64)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda texts: server.ask("/tag", {"texts": texts})[1], asked))
    assert answers == [[json.loads(one.to_json()) for one in tagger.tag_text(texts)] for texts in asked]


def test_half_a_surrogate_pair_costs_no_text_its_answer(server):
    texts = ["We flew to Oslo.", "cut emoji \ud83d"]
    status, answers = server.ask("/tag", {"texts": texts})
    assert (status, [answer["text"] for answer in answers]) == (200, texts)
    assert answers[0]["entities"][0]["text"] == "Oslo"


def test_the_other_routes(server, tagger):
    assert server.ask("/health") == (200, {"status": "ok"})
    assert server.ask("/labels") == (200, {"labels": tagger.labels})
    assert server.ask("/models") == (200, {"models": [tagger.identity]})
    assert server.ask("/tag") == (405, {"error": "Method Not Allowed"})
    assert server.ask("/nothing") == (404, {"error": "Not Found"})
    description = server.ask("/openapi.json")[1]
    assert list(description["paths"]) == ["/tag", "/parse", "/labels", "/models", "/health"]
    assert description["components"]["schemas"]["Entity"]["required"] == list(crfdm.Entity._fields)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not JSON"),
        (b'{"text": "a",}', 400, "line 1 column"),
        (b'{"text": "\xff"}', 400, "can't decode byte 0xff"),
        pytest.param(b"[" * 40_000, 400, "nested too deeply", id="deep"),
        (b'["a"]', 422, "the body is a list, not an object"),
        ({}, 422, "the body has the fields []"),
        ({"text": "a", "texts": []}, 422, 'the fields ["text", "texts"]'),
        ({"text": None}, 422, '"text" is null, not a string'),
        ({"texts": "a"}, 422, '"texts" is a string, not a list'),
        ({"texts": ["a", 1]}, 422, 'item 1 of "texts" is a number'),
    ],
)
def test_a_bad_body_is_told_its_cause(server, body, status, cause):
    given, answer = server.ask("/tag", body)
    assert given == status
    assert cause in answer["error"]


@pytest.mark.parametrize(("path", "kind"), [("/tag", "application/json"), ("/", "text/html")])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(server, path, kind):
    with server.connection() as connection:
        connection.request("POST", path, b"", {"Content-Length": limits.REQUEST_BYTES + 1})
        response = connection.getresponse()
        assert (response.status, response.headers.get_content_type()) == (413, kind)
        assert b"2,097,152 bytes" in response.read()


@pytest.mark.parametrize(("extra", "status"), [(0, 200), (1, 413)])
def test_a_body_of_unknown_length_is_held_to_the_limit(server, extra, status):
    start = b'{"text": "a"}'
    chunks = iter([start, b" " * (limits.REQUEST_BYTES - len(start) + extra)])
    assert server.ask("/tag", chunks)[0] == status


def test_a_token_is_asked_for_and_sigterm_lets_a_request_finish(ner_model):
    body, bearer = b'{"text": "We flew to Oslo."}', {"Authorization": "Bearer sesame"}
    with serving(ner_model, "sesame") as server, server.connection() as running, server.connection() as idle:
        wrong = [{}, {"Authorization": "Bearer sésame"}, {"Authorization": "Basic sesame"}]
        assert [server.ask("/tag", body, **headers)[0] for headers in wrong] == [401] * 3
        for route in ("/labels", "/models"):
            assert [server.ask(route, **headers)[0] for headers in ({}, bearer)] == [401, 200]
        assert server.ask("/labels", Host="proxy.test", Origin="https://proxy.test", **bearer)[0] == 200
        idle.request("GET", "/health")
        assert json.load(idle.getresponse()) == {"status": "ok"}

        running.request("POST", "/tag", b"", bearer | {"Content-Length": len(body), "Expect": "100-continue"})
        assert running.sock.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        assert idle.sock.recv(1) == b""  # It has begun to stop.
        running.send(body)
        assert json.load(running.getresponse())["entities"][0]["text"] == "Oslo"
        assert (server.process.wait(60), server.process.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/tag", {"Host": "other.test"}, 403),
        ("/tag/", {"Host": "other.test"}, 403),
        ("/", {"Host": "localhost.other.test:8000"}, 403),
        ("/tag", {"Host": "127.0.0.1.other.test"}, 403),
        ("/tag", {"Host": "[::1"}, 403),
        ("/tag", {"Origin": "http://other.test"}, 403),
        ("/tag", {"Origin": "null"}, 403),
        ("/tag", {"Host": "LocalHost:9000", "Origin": "http://localhost:9000"}, 200),
        ("/tag", {"Host": "[::1]:9000", "Origin": "https://app.localhost"}, 200),
    ],
)
def test_with_no_token_only_this_machine_may_be_named(server, path, headers, status):
    given, answer = server.ask(path, {"text": "a"}, **headers)
    assert (given, "CRFDM_TOKEN" in answer.get("error", "")) == (status, status == 403)


def test_a_stalled_client_is_dropped_quietly_on_sigterm(ner_model):
    with serving(ner_model) as server, server.connection() as stalled:
        stalled.request("POST", "/tag", b"", {"Content-Length": 100, "Expect": "100-continue"})
        assert stalled.sock.recv(100).startswith(b"HTTP/1.1 100")
        stalled.send(b"{")
        server.process.terminate()
        assert (server.process.wait(50), server.process.stderr.read()) == (0, "")


def test_what_stops_a_start_is_named(cli, ner_model, tmp_path, monkeypatch):
    pytest.importorskip("uvicorn")
    monkeypatch.delenv("CRFDM_TOKEN", raising=False)
    two_columns = crfdm.Corpus.from_sentences([[("a", "DT"), ("b", "NN")]], [["B-NP", "O"]])
    crfdm.train(two_columns).save(tmp_path / "chunk.crf")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = ["serve", "--port", taken.getsockname()[1], "-m"]
        assert "already in use" in cli(*words, ner_model).err
        assert "lacks column 1" in cli(*words, tmp_path / "chunk.crf").err
        assert "already in use" in cli(*words, ner_model, "-m", tmp_path / "chunk.crf").err
        assert "from 0 to 65535" in cli(*words, ner_model, "--port", 70_000).err
        monkeypatch.setitem(sys.modules, "uvicorn", None)
        assert 'pip install ".[serve]"' in cli(*words, ner_model).err
        monkeypatch.setenv("CRFDM_TOKEN", "")
        assert "not empty" in cli(*words, ner_model).err


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_manuals_examples_run(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    start, *clients = examples(ROOT / "docs" / "serving.md")
    assert start.code == "crfdm train train.conll -o ner.crf\ncrfdm serve -m ner.crf\n"  # as the fixtures do
    assert clients
    for language, code, output in clients:
        shell = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        here = code.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
        assert here != code
        printed = subprocess.check_output([*shell, here], text=True)
        assert printed == output if output else json.loads(printed)["entities"]


def test_a_text_without_entities_loads_every_kernel_of_tagging(ner_model):
    """The server warms up on a fixed text, in which a model may find nothing."""
    script = (
        "import sys, crfdm; from crfdm.inference.chain.span_probabilities import all_spans\n"
        "print(crfdm.load(sys.argv[1]).tag_text(['it rained'] * 2)[0].entities, len(all_spans.signatures))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, ner_model], text=True) == "[] 1\n"
