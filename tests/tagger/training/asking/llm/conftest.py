import os
import socket
from contextlib import ExitStack

import pytest

from crfdm.tagger.training.asking.llm import client
from tests.tagger.training.asking.llm.stand_in import StandIn


@pytest.fixture(autouse=True)
def own_ports(monkeypatch, tmp_path):
    """A test sees none of its user's keys or addresses, and connects only to the ports that it lists here."""
    for name in [
        name for name in os.environ if name.startswith("OPENAI_") or name.upper().endswith("_PROXY")
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CRFDM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(client, "_WAITS", (0.001, 0.002))
    ports, strays, connect = set(), [], socket.create_connection

    def connect_to_own(address, *arguments, **keywords):
        if address[0] != "127.0.0.1" or address[1] not in ports:
            strays.append(address)
            raise OSError("this is not the test's own server")
        return connect(address, *arguments, **keywords)

    monkeypatch.setattr(socket, "create_connection", connect_to_own)
    yield ports
    assert not strays


@pytest.fixture
def serve(own_ports):
    """serve(truth, respond) starts a `StandIn` for the rest of the test."""
    with ExitStack() as servers:

        def start(*arguments):
            server = servers.enter_context(StandIn(*arguments))
            own_ports.add(server.server_port)
            return server

        yield start
