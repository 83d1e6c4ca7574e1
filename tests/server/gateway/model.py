"""A scripted model service on loopback, which speaks the three completion APIs."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

WORDS = ("Check ", "the lock.")
TEXT = "".join(WORDS)
ARGUMENTS = '{"table": "orders"}'
CHEAP = "cheap"


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Model:
    """`script`, if set, answers in its place; `teacher` answers for the learning model.

    Each is called with the request's handler. `seen` and `asked` list the requests of each kind.
    """

    def __init__(self):
        self.reset()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def reset(self):
        self.seen, self.asked, self.script = [], [], None
        self.teach("[]")

    def teach(self, text):
        self.teacher = lambda call: call.complete(text)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Http(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        model, body = self.server.model, self.rfile.read(int(self.headers["Content-Length"] or 0))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self.seen = Seen(self.command, self.path, headers, body)
        learning = f'"model":"{CHEAP}"'.encode() in body
        script = model.teacher if learning else model.script or _Handler.complete
        (model.asked if learning else model.seen).append(self.seen)
        with suppress(ConnectionError):
            script(self)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass

    def answer(self, body=b"{}", status=200, headers=None):
        self._head(status, {"Content-Length": len(body)} | (headers or {}))
        self.wfile.write(body)

    def begin(self):
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})

    def chunk(self, data):
        """An empty one ends the answer."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def die(self):
        self.close_connection = True

    def complete(self, text=TEXT):
        request = self.seen.json
        api = {"completions": _chat, "responses": _responses, "messages": _messages}
        whole, events = api[self.path.rpartition("/")[2]](text, "tools" in request)
        if not request.get("stream"):
            return self.answer(json.dumps(whole).encode())
        self.begin()
        for event in events:
            self.chunk(spelled(event))
        return self.chunk(b"")

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()


def spelled(event):
    if event == "[DONE]":
        return b"data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def delta(content):
    return {"choices": [{"index": 0, "delta": content}]}


def _chat(text, tools):
    call = {"id": "c1", "type": "function", "function": {"name": "lock", "arguments": ARGUMENTS}}
    message = {"role": "assistant", "content": text} | ({"tool_calls": [call]} if tools else {})
    events = [delta({"content": word}) for word in WORDS]
    events += [delta({"tool_calls": [call | {"index": 0}]})] * tools
    return {"choices": [{"index": 0, "message": message}], "novel": 1}, [*events, "[DONE]"]


def _responses(text, tools):
    call = {"type": "function_call", "call_id": "c1", "name": "lock", "arguments": ARGUMENTS}
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    whole = {"object": "response", "output": [message] + [call] * tools, "novel": 1}
    events = [{"type": "response.output_text.delta", "delta": word} for word in WORDS]
    return whole, [*events, {"type": "response.completed", "response": whole}]


def _messages(text, tools):
    call = {"type": "tool_use", "id": "c1", "name": "lock", "input": json.loads(ARGUMENTS)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    empty = {"type": "message", "role": "assistant", "content": [], "usage": usage, "novel": 1}

    def block(index, start, deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}

    words = [{"type": "text_delta", "text": word} for word in WORDS]
    arguments = [{"type": "input_json_delta", "partial_json": ARGUMENTS}]
    events = [
        {"type": "message_start", "message": empty},
        *block(0, {"type": "text", "text": ""}, words),
        *(block(1, call | {"input": {}}, arguments) if tools else ()),
        {"type": "message_stop"},
    ]
    return empty | {"content": [{"type": "text", "text": text}] + [call] * tools}, events
