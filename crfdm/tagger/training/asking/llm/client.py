"""Requests to the one server that the user has named, through the `openai` library.

Left to itself, that library would fall back to its maker's address, follow redirects, show plain HTTP to any
proxy of the environment, and retry in a way that cannot be stopped.
"""

import json
import os
import random
import re
import threading
from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from crfdm.base.errors import CrfdmError, import_extra
from crfdm.base.progress import log

REPLY_TOKENS = 4096  # with room for a model that reasons first
_REPLY_SECONDS = 300.0
_CONNECTION_SECONDS = 10.0
_WAITS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)  # which outlast a limit of so many requests a minute
_LONGEST_WAIT = 120.0
_MESSAGE_CHARACTERS = 300

_EXAMPLE = "such as http://localhost:8080/v1"
_REMEDIES = {
    401: "the server wants another key; put it in OPENAI_API_KEY",
    402: "the account has no credit left",
    403: "the server does not allow this; check the key in OPENAI_API_KEY, and that it may use this model",
    404: "the server has no such model or path; check `llm`, and whether the address should end in /v1",
}


class Reply(NamedTuple):
    """What the model wrote, or else why there is nothing to read."""

    content: str = ""
    fault: str | None = None


class Address(NamedTuple):
    """Messages show only the `origin`, since a gateway may have a secret in its path."""

    url: str
    origin: str

    @classmethod
    def named(cls, given: str | None) -> "Address":
        """Return the address that was given, or else that of the environment. There is no default."""
        url = str(os.environ.get("OPENAI_BASE_URL", "") if given is None else given).strip()
        if not url:
            raise CrfdmError(
                "a language model needs its server's address, and crfdm assumes none; "
                f"give `llm_url` or set OPENAI_BASE_URL, {_EXAMPLE}"
            )
        if re.search("[@?#]", url):
            raise CrfdmError(
                "the server's address may hold no password or query; put a key in OPENAI_API_KEY"
            )
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or not re.fullmatch("[!-~]+", url):
            raise CrfdmError(f"the server's address is no URL of HTTP or HTTPS; give one {_EXAMPLE}")
        return cls(url.rstrip("/").removesuffix("/chat/completions"), f"{parts.scheme}://{parts.netloc}")


class Client:
    """Threads may share it. `used` counts the requests, and the tokens that the server says they took."""

    def __init__(self, address: Address, model: str) -> None:
        self._openai = openai = import_extra("openai", "llm")
        self._origin, key = address.origin, os.environ.get("OPENAI_API_KEY", "").strip()
        if not re.fullmatch("[ -~]*", key):
            raise CrfdmError("OPENAI_API_KEY has a character that no key has; set it again")
        headers = os.environ.get("OPENAI_CUSTOM_HEADERS", "")  # which the library sends too
        secrets = [*key.split(), *re.findall(r"[^\s/:]{16,}", f"{urlsplit(address.url).path} {headers}")]
        # A server may echo only the ends of a key.
        self._secret_pieces = {secret[-4:] for secret in secrets} | {
            secret[start : start + 6] for secret in secrets for start in range(len(secret) - 5)
        }
        self._settings = {"model": model, "max_completion_tokens": REPLY_TOKENS, "temperature": 0}
        self._library = openai.OpenAI(
            base_url=address.url,
            api_key=key or "none",  # The library insists on one, though a local server does not.
            max_retries=0,
            timeout=openai.Timeout(_REPLY_SECONDS, connect=_CONNECTION_SECONDS),
            # A proxy only tunnels HTTPS, and many networks have no other way out.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=address.origin.startswith("https:")
            ),
        )
        self._counting = threading.Lock()
        self.used = Counter[str]()

    def close(self) -> None:
        self._library.close()

    def reply(
        self, messages: list[dict[str, str]], schema: dict[str, Any], stop: threading.Event
    ) -> Reply | None:
        """Ask, and back off while the server is busy. Return None once `stop` is set.

        Raise `CrfdmError` if no later request can fare better.
        """
        form = {"type": "json_schema", "json_schema": {"name": "entities", "strict": True, "schema": schema}}
        wait = 0.0
        for usual in (*_WAITS, 0.0):
            if stop.wait(wait):
                return None
            self._count(requests=1)
            try:
                create = self._library.chat.completions.with_raw_response.create
                return self._read(create(messages=messages, response_format=form, **self._settings).text)
            except self._openai.APIError as error:
                failure = error
            # Out here, so that our error has no context, whose message might hold the key.
            fault, least = self._diagnosis(failure)
            if least is None:
                break
            if self._count(setbacks=1)["setbacks"] == 1:
                log.info("requests that fail are sent again after a pause; the first: %s", fault)
            wait = least or usual * random.uniform(1, 1.25)
        return Reply(fault=fault)

    def _diagnosis(self, error: Any) -> tuple[str, float | None]:
        """Return the fault, and the wait that it calls for: 0 if any will do, and None for no retry."""
        if not isinstance(error, self._openai.APIStatusError):
            kind, cause = type(error.__cause__).__name__, self._without_secrets(str(error.__cause__ or error))
            if kind == "ReadTimeout":  # It may be charged for, so it is not sent again.
                return f"no reply came in {_REPLY_SECONDS:.0f} seconds", None
            if kind.startswith(("Connect", "Proxy")) and not self.used["responses"]:
                raise CrfdmError(f"no server answers ({cause}); start it, or check its address", self._origin)
            return f"the connection failed ({cause})", 0.0
        self._count(responses=1)
        status = 402 if error.code == "insufficient_quota" else error.status_code
        if status < 400:
            raise CrfdmError(
                "the server redirects, and crfdm does not follow; give the final address", self._origin
            )
        if status in _REMEDIES:
            raise CrfdmError(f"{_REMEDIES[status]} (HTTP {error.status_code})", self._origin)
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        fault = f"the server answered HTTP {status}" + (
            f" ({self._without_secrets(str(said))})" if said else ""
        )
        if error.param == "temperature":  # Some models that reason take only their own.
            self._settings = {name: value for name, value in self._settings.items() if name != "temperature"}
            return fault, 0.0
        if status not in (408, 429) and status < 500:
            return fault, None
        asked = error.response.headers.get("retry-after", "")
        wait = float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else 0.0
        if wait > _LONGEST_WAIT:
            raise CrfdmError(f"the server asks for a pause of {wait:,.0f} seconds: {fault}", self._origin)
        return fault, wait

    def _read(self, text: str) -> Reply:
        self._count(responses=1)
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = None
        match body:
            case {"usage": {"prompt_tokens": int(read), "completion_tokens": int(written)}}:
                self._count(read=read, written=written)
        match body:
            case {"choices": [{"finish_reason": "length"}]}:
                return Reply(fault="the reply was cut off")
            case {"choices": [{"finish_reason": "content_filter"}]}:
                return Reply(fault="the model refused")
            case {"choices": [{"message": {"refusal": str(refusal)}}]} if refusal:
                return Reply(fault="the model refused")
            case {"choices": [{"message": {"content": str(content)}} as one]} if (
                one.get("finish_reason") != "error"
            ):
                return Reply(content)
        return Reply(fault="the response was no chat completion")

    def _count(self, **amounts: int) -> Counter[str]:
        with self._counting:
            self.used.update(amounts)
            return self.used.copy()

    def _without_secrets(self, message: str) -> str:
        """Hide each word that has a piece of a secret, and shorten the message."""
        words = message.split()[:_MESSAGE_CHARACTERS]
        shown = (
            "[hidden]" if any(piece in word for piece in self._secret_pieces) else word for word in words
        )
        return " ".join(shown)[:_MESSAGE_CHARACTERS]
