"""What a request may hold. Anything else is refused, with its cause."""

import json
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from crfdm.base import limits

_SHAPES = 'send {"text": "..."} or {"texts": ["...", "..."]}'


async def read_body(request: Request) -> bytes:
    """A body that declares its length is refused unread, and any other as soon as it passes the limit."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise HTTPException(400, "the connection closed before the body ended") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        message = f"the body passes the limit of {limits.REQUEST_BYTES:,} bytes; send the text in parts"
        raise HTTPException(413, message)


def json_texts(body: bytes) -> str | list[str]:
    """The value of `text` or of `texts`."""
    try:
        fields = json.loads(body)
    except RecursionError:
        raise HTTPException(400, f"the JSON is nested too deeply; {_SHAPES}") from None
    except ValueError as error:
        raise HTTPException(400, f"the body is not JSON in UTF-8 ({error}); {_SHAPES}") from None
    match fields:
        case {"text": text, **others} if not others:
            return _checked('"text"', text)
        case {"texts": list(texts), **others} if not others:
            return [_checked(f'item {index} of "texts"', text) for index, text in enumerate(texts)]
        case {"texts": texts, **others} if not others:
            cause = f'"texts" is {_kind(texts)}, not a list'
        case dict():
            cause = f"the body has the fields {json.dumps(list(fields), ensure_ascii=False):.100}"
        case _:
            cause = f"the body is {_kind(fields)}, not an object"
    raise HTTPException(422, f"{cause}; {_SHAPES}")


def _checked(place: str, text: object) -> str:
    if not isinstance(text, str):
        raise HTTPException(422, f"{place} is {_kind(text)}, not a string; {_SHAPES}")
    return text


def _kind(value: object) -> str:
    kinds = {dict: "an object", list: "a list", str: "a string", int: "a number", float: "a number"}
    return kinds.get(type(value)) or json.dumps(value)


def form_fields(body: bytes) -> dict[str, str]:
    """The fields of the page's form. A browser sends each line break as CR LF."""
    try:
        fields = parse_qsl(body.decode(), errors="strict", max_num_fields=2)
    except ValueError as error:
        raise HTTPException(400, f"the body is not the page's form ({error}); send JSON to /tag") from None
    return {name: value.replace("\r\n", "\n") for name, value in fields}
