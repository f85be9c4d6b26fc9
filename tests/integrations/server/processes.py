"""A real `crfdm serve`, on a free port of the loopback address."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

import pytest


class Server(NamedTuple):
    process: subprocess.Popen
    port: int

    def connection(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, path, body=None, **headers):
        """The status and the JSON of the answer. A body that is a dict is sent as JSON."""
        with self.connection() as connection:
            sent = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, sent, headers)
            response = connection.getresponse()
            return response.status, json.load(response)


@contextmanager
def serving(model, token=None):
    for module in ("starlette", "uvicorn"):
        pytest.importorskip(module)
    environment = {name: value for name, value in os.environ.items() if name != "CRFDM_TOKEN"}
    environment |= {"CRFDM_TOKEN": token} if token else {}
    command = [sys.executable, "-m", "crfdm", "serve", "-m", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            ready = next(line for line in process.stderr if line.startswith("ready"))
            yield Server(process, int(re.fullmatch(r"ready at http://127\.0\.0\.1:(\d+)\n", ready)[1]))
        finally:
            process.kill()
