"""The routes, described in OpenAPI 3.1."""

from typing import Any

import crfdm
from crfdm.base import limits

OpenApiPart = dict[str, Any]

_STRING = {"type": "string"}


def _object(**properties: OpenApiPart) -> OpenApiPart:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: OpenApiPart) -> OpenApiPart:
    return {"type": "array", "items": items}


def _named(name: str) -> OpenApiPart:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(description: str, schema: OpenApiPart) -> OpenApiPart:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


_SCHEMAS = {
    "Entity": _object(
        start={"type": "integer", "description": "Counts the text's Unicode code points, from 0."},
        end={"type": "integer", "description": "Exclusive."},
        text=_STRING,
        label=_STRING,
        confidence={"type": "number", "description": "The probability of exactly this span with this type."},
    ),
    "TaggedText": _object(text=_STRING, entities=_list(_named("Entity"))),
    "ParsedRecord": _object(
        text=_STRING,
        fields={"type": "object", "additionalProperties": {"oneOf": [_STRING, _list(_STRING)]}},
        confidence={"type": "number", "description": "The probability that the whole record is right."},
    ),
    "Model": _object(
        digest={"type": "string", "description": "The SHA-256 of the model's file."},
        vectors={"type": ["string", "null"], "description": "Its pretrained vectors or encoder."},
        sources={"type": ["array", "null"], "items": _STRING, "description": "What it learnt from."},
    ),
    "Error": _object(error=_STRING),
}


def openapi(*, needs_token: bool) -> OpenApiPart:
    def operation(
        name: str, summary: str, answer: OpenApiPart, refusals: dict[str, str], guarded: bool
    ) -> OpenApiPart:
        refusals = refusals | ({"401": "The token is missing or wrong."} if guarded else {})
        refusals |= (
            {} if needs_token else {"403": "On the loopback address, Host or Origin is another machine."}
        )
        errors = {status: _json(cause, _named("Error")) for status, cause in refusals.items()}
        security: OpenApiPart = {"security": [{"token": []}]} if guarded else {}
        return {"operationId": name, "summary": summary, "responses": {"200": answer, **errors}, **security}

    requests = [_object(text=_STRING), _object(texts=_list(_STRING))]
    body = _json(
        "One text, or several.", {"oneOf": [one | {"additionalProperties": False} for one in requests]}
    )
    tagged, parsed = (
        _json("An object for `text`, or a list of them for `texts`.", {"oneOf": [one, _list(one)]})
        for one in map(_named, ("TaggedText", "ParsedRecord"))
    )
    refusals = {
        "400": "The body is not JSON.",
        "413": f"The body has more than {limits.REQUEST_BYTES:,} bytes.",
        "422": "The JSON has another shape, or a rule of the model takes too long on a text.",
    }
    tag = operation("tag", "Find the entities in text", tagged, refusals, needs_token)
    parse = operation("parse", "Split records into fields", parsed, refusals, needs_token)
    labels = _json("As the training corpus spells them.", _object(labels=_list(_STRING)))
    models = _json("In the order in which they run.", _object(models=_list(_named("Model"))))
    health = _json("The server is ready.", _object(status={"const": "ok"}))
    return {
        "openapi": "3.1.0",
        "info": {"title": "crfdm", "version": crfdm.__version__},
        "paths": {
            "/tag": {"post": tag | {"requestBody": body | {"required": True}}},
            "/parse": {"post": parse | {"requestBody": body | {"required": True}}},
            "/labels": {"get": operation("labels", "List the model's labels", labels, {}, needs_token)},
            "/models": {"get": operation("models", "Say what each model is", models, {}, needs_token)},
            "/health": {"get": operation("health", "Check that the server runs", health, {}, False)},
        },
        "components": {
            "schemas": _SCHEMAS,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
