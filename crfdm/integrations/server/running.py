"""Warm the model, open the port, and answer until a signal comes."""

import gc
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import crfdm
from crfdm.base.errors import import_extra, warn
from crfdm.base.progress import log


def serve(taggers: Sequence[crfdm.Tagger], host: str, port: int, token: str | None) -> None:
    """Each tagger but the last adds a column for the next."""
    for module in ("uvicorn", "starlette"):
        import_extra(module, "serve")
    from crfdm.integrations.server.local_only import LocalOnly
    from crfdm.integrations.server.routes import application
    from crfdm.integrations.server.stopping import Server

    *earlier, last = taggers

    def tag(texts: list[str]) -> list[crfdm.TaggedText]:
        return last.tag_text(texts, after=earlier)

    def parse(texts: list[str]) -> list[crfdm.ParsedRecord]:
        return last.parse(texts, after=earlier)

    for work in (tag, parse):
        work(["Two texts load all the kernels.", "They also show that the model can read plain text."])
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        app: Any = application(tag, parse, last.labels, token, [tagger.identity for tagger in taggers])
        if token is None and ip_address(address).is_loopback:
            app = LocalOnly(app, [host])
        elif token is None:
            warn("anyone who can reach this address can use the model; set CRFDM_TOKEN to ask for a token")
        server = Server(app, lifespan="off", ws="none", log_level="warning", access_log=False)
        server.config.load()
        gc.freeze()  # A collection would otherwise stall requests while it walks through every import.
        # Once its requests have finished, uvicorn raises the signal that stopped it again.
        with suppress(KeyboardInterrupt):
            log.info("ready at http://%s:%d", f"[{address}]" if ":" in address else address, port)
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        message = f"cannot listen on {host!r:.80}, port {port}: {error}; change `host` or `port`"
        raise crfdm.CrfdmError(message) from error
    # Connections inherit this. Without it, a body waits until its headers have been acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
