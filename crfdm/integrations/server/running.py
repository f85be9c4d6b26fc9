"""Warm the model, open the port, and answer until a signal comes."""

import gc
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address

import crfdm
from crfdm.base.errors import import_extra, warn
from crfdm.base.progress import log

_GRACE_SECONDS = 60


def serve(taggers: Sequence[crfdm.Tagger], host: str, port: int, token: str | None) -> None:
    """Each tagger but the last adds a column for the next."""
    uvicorn, _ = (import_extra(module, "serve") for module in ("uvicorn", "starlette"))
    from crfdm.integrations.server.routes import application

    *earlier, last = taggers

    def tag(texts: list[str]) -> list[crfdm.TaggedText]:
        return last.tag_text(texts, after=earlier)

    tag(["Two texts load all the kernels.", "They also show that the model can read plain text."])
    config = uvicorn.Config(
        application(tag, last.labels, token),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    config.load()
    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if token is None and not ip_address(address).is_loopback:
            warn("anyone who can reach this address can use the model; set CRFDM_TOKEN to ask for a token")
        gc.freeze()  # A collection would otherwise stall requests while it walks through all of numba.
        # Once its requests have finished, uvicorn raises the signal that stopped it again.
        with suppress(KeyboardInterrupt):
            log.info("ready at http://%s:%d", f"[{address}]" if ":" in address else address, port)
            uvicorn.Server(config).run([listener])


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
