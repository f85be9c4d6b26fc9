"""The application alone, around a tagger that a test can hold up or break."""

import asyncio
import json
import threading

import pytest

import crfdm
from crfdm.base.limits import REQUEST_BYTES
from crfdm.integrations.server.batching import BATCH_SIZE
from tests.pages import Page

pytest.importorskip("starlette")
pytestmark = pytest.mark.serve


class Service:
    """A batch that holds a text starting with `slow` waits to be released, and `fail` or `bad` fails it."""

    def __init__(self, token=None):
        from crfdm.integrations.server.routes import application

        self.batches, self.entered, self.released = [], threading.Event(), threading.Event()
        self._application = application(self._tag, self._tag, [], token)

    def _tag(self, texts):
        self.batches.append(texts)
        if "fail" in texts:
            raise MemoryError
        if "bad" in texts:
            raise crfdm.CrfdmError("the rule was stopped")
        if texts[0].startswith("slow"):
            self.entered.set()
            assert self.released.wait(60)
        return [
            crfdm.TaggedText(text, [crfdm.Entity(0, len(text), text, "<X>", 0.5)], [], []) for text in texts
        ]

    async def ask(self, path, body=b""):
        sent = asyncio.Queue()

        async def receive():
            return {"type": "http.request", "body": body}

        scope = {"type": "http", "method": "POST" if body else "GET", "path": path, "headers": []}
        await self._application(scope, receive, sent.put)
        return sent.get_nowait()["status"], sent.get_nowait()["body"].decode()

    async def tag(self, text):
        return json.loads((await self.ask("/tag", json.dumps({"text": text}).encode()))[1])["text"]


def test_requests_that_come_during_a_batch_form_the_next():
    async def run(service):
        first = asyncio.create_task(service.tag("slow"))
        await asyncio.to_thread(service.entered.wait, 60)
        later = asyncio.gather(*map(service.tag, "abc"))
        service.released.set()
        assert (await first, await later) == ("slow", list("abc"))
        assert service.batches == [["slow"], list("abc")]

    asyncio.run(run(Service()))


def test_a_long_text_holds_up_neither_health_nor_a_short_text():
    async def run(service):
        long = asyncio.create_task(service.tag("slow" * BATCH_SIZE))
        await asyncio.to_thread(service.entered.wait, 60)
        assert ((await service.ask("/health"))[0], await service.tag("a")) == (200, "a")
        assert not long.done()
        service.released.set()
        assert await long == "slow" * BATCH_SIZE

    asyncio.run(run(Service()))


def test_the_server_outlives_a_batch_that_fails():
    async def run(service):
        with pytest.raises(MemoryError):
            await service.tag("fail")
        assert await service.tag("a") == "a"

    asyncio.run(run(Service()))


def test_a_text_that_cannot_be_tagged_fails_only_its_own_request():
    async def run(service):
        return await asyncio.gather(
            service.tag("a"), service.ask("/tag", b'{"text": "bad"}'), service.tag("b")
        )

    service = Service()
    assert asyncio.run(run(service)) == ["a", (422, '{"error": "the rule was stopped"}\n'), "b"]
    assert service.batches[0] == ["a", "bad", "b"]


def test_half_a_surrogate_pair_comes_back_as_it_was_sent():
    assert asyncio.run(Service().tag("cut \\\ud83d")) == "cut \\\ud83d"


def test_the_page_needs_the_token_and_keeps_text_as_text():
    service = Service("sesame")
    status, page = asyncio.run(service.ask("/", b"text=%3Cimg%3E&token=wrong"))
    assert (status, service.batches) == (403, [])
    assert "&lt;img&gt;</textarea>" in page
    status, page = asyncio.run(service.ask("/", b"text=%3Cimg%3E%0D%0A&token=sesame"))
    assert (status, service.batches) == (200, [["<img>\n"]])
    assert "<td>&lt;X&gt;</td><td>0.50</td>" in page
    assert "<img>" not in page
    assert "<X>" not in page


def test_the_page_trims_the_token_and_never_writes_it_back():
    status, page = asyncio.run(Service("sesame").ask("/", b"text=a%0C%E2%81%A7b&token=+sesame+"))
    assert (status, "sesame" in page) == (200, False)
    assert Page(page).texts("textarea") == ["\na\f\u2067b"]


@pytest.mark.parametrize(
    ("body", "status", "kept", "message"),
    [
        (b"text=" + b"a" * REQUEST_BYTES, 413, "", "send the text in parts"),
        (b"text=bad", 422, "bad", "The rule was stopped."),
    ],
    ids=["long", "refused"],
)
def test_the_page_answers_a_refusal_with_the_form(body, status, kept, message):
    answered, page = asyncio.run(Service().ask("/", body))
    assert (answered, Page(page).texts("textarea")) == (status, ["\n" + kept])
    assert message in Page(page).texts("p")[0]
