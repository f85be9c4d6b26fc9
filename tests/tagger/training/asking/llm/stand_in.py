"""A server on the loopback address that answers from true labels, and makes mistakes to order."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from crfdm.data.labels.layers import by_run, spans_by_layer


def true_entities(corpus):
    """Each sentence's entities, by its text without spaces."""
    each = zip(corpus.tokens, by_run(spans_by_layer(corpus)[0], corpus.offsets), strict=True)
    return {
        "".join(words): [{"text": " ".join(words[start:end]), "type": kind} for start, end, kind in spans]
        for words, spans in each
    }


def completion(content, finish_reason="stop", refusal=None):
    content = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    return 200, {"choices": choices, "usage": {"prompt_tokens": 100, "completion_tokens": 7}}, {}


def error(status, message="no", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


class StandIn(ThreadingHTTPServer):
    """`respond(lists, number)` turns the true lists into a status, a body and headers. None hangs up."""

    def __init__(self, truth, respond=lambda lists, number: completion(lists)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.truth, self.respond, self.lock = true_entities(truth), respond, threading.Lock()
        self.requests, self.headers, self.asked = [], [], []
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was interrupted has gone."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = json.loads(request["messages"][-1]["content"])
        with server.lock:
            number = len(server.requests)
            server.requests.append(request)
            server.headers.append(self.headers)
            server.asked += texts.values()
        lists = {key: server.truth["".join(text.split())] for key, text in texts.items()}
        if (response := server.respond(lists, number)) is None:
            return
        status, body, headers = response
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
