"""The ASGI application."""

import json
from collections.abc import Sequence
from functools import partial
from hmac import compare_digest
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

import crfdm
from crfdm.integrations.server.batching import BATCH_SIZE, Batcher, Render, TagTexts
from crfdm.integrations.server.bodies import form_fields, json_texts, read_body
from crfdm.integrations.server.description import openapi
from crfdm.integrations.server.page import entities_shown, form_page, notice

_Queues = tuple[Batcher, Batcher]  # for short requests, and for long ones
_JSON = "application/json"
_NO_STORE = {"Cache-Control": "no-store"}


def application(
    tag: TagTexts,
    parse: TagTexts,
    labels: list[str],
    token: str | None,
    models: Sequence[dict[str, Any]] = (),
) -> Starlette:
    """With a token, only the health route, the description and the empty page are open to all."""
    service = _Service(tag, parse, labels, token, models)
    routes = [
        Route("/tag", service.tag, methods=["POST"]),
        Route("/parse", service.parse, methods=["POST"]),
        Route("/health", service.health),
        Route("/labels", service.labels),
        Route("/models", service.models),
        Route("/openapi.json", service.description),
        Route("/", service.page, methods=["GET", "POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


class _Service:
    def __init__(
        self,
        tag: TagTexts,
        parse: TagTexts,
        labels: list[str],
        token: str | None,
        models: Sequence[dict[str, Any]],
    ) -> None:
        self._labels, self._token, self._models = labels, token, list(models)
        self._tagging, self._parsing = (Batcher(tag), Batcher(tag)), (Batcher(parse), Batcher(parse))

    async def health(self, request: Request) -> Response:
        return Response(b'{"status": "ok"}', media_type=_JSON)

    async def description(self, request: Request) -> Response:
        return _json(openapi(needs_token=self._token is not None))

    async def labels(self, request: Request) -> Response:
        self._authorise(request)
        return _json({"labels": self._labels})

    async def models(self, request: Request) -> Response:
        self._authorise(request)
        return _json({"models": self._models})

    async def tag(self, request: Request) -> Response:
        return await self._results(self._tagging, request)

    async def parse(self, request: Request) -> Response:
        return await self._results(self._parsing, request)

    async def _results(self, queues: _Queues, request: Request) -> Response:
        self._authorise(request)
        body = await read_body(request)
        asked = json_texts(body)
        texts, render = ([asked], _one_object) if isinstance(asked, str) else (asked, _list_of_objects)
        return Response(await self._answer(queues, texts, len(body), render), media_type=_JSON)

    async def page(self, request: Request) -> Response:
        """Answer with the form, whatever goes wrong."""
        form, text = partial(form_page, needs_token=self._token is not None), ""
        try:
            body = await read_body(request)
            fields = form_fields(body)
            if not (text := fields.get("text", "")):
                return HTMLResponse(form(text), headers=_NO_STORE)
            if self._token is not None and not self._accepts(fields.get("token", "")):
                raise HTTPException(403, "that token is wrong")
            page = await self._answer(
                self._tagging, [text], len(body), lambda found: form(text, entities_shown(*found))
            )
        except HTTPException as error:
            message = notice(f"{error.detail[:1].upper()}{error.detail[1:]}.")
            return HTMLResponse(form(text, message), error.status_code, _NO_STORE)
        return HTMLResponse(page, headers=_NO_STORE)

    async def _answer(self, queues: _Queues, texts: list[str], size: int, render: Render) -> bytes:
        """Long texts queue apart, so that they hold up no short one."""
        try:
            return await queues[size >= BATCH_SIZE].answer(texts, size, render)
        except crfdm.CrfdmError as error:
            raise HTTPException(422, str(error)) from None

    def _authorise(self, request: Request) -> None:
        if self._token is not None:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not self._accepts(given):
                message = "the token is missing or wrong; send the header Authorization: Bearer TOKEN"
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _accepts(self, given: str) -> bool:
        return compare_digest(given.strip().encode(), (self._token or "").encode())


def _one_object(results: list[crfdm.TaggedText | crfdm.ParsedRecord]) -> bytes:
    return results[0].to_json().encode()


def _list_of_objects(results: list[crfdm.TaggedText | crfdm.ParsedRecord]) -> bytes:
    return f"[{','.join(tagged.to_json() for tagged in results)}]\n".encode()


def _json(fields: dict[str, Any], status: int = 200, headers: Any = None) -> Response:
    # Half of a surrogate pair comes out as its escape in JSON.
    body = json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace")
    return Response(body + b"\n", status, headers, _JSON)


async def _refusal(request: Request, error: Any) -> Response:
    return _json({"error": error.detail}, error.status_code, error.headers)
