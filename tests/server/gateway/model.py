"""A scripted model service on loopback, which speaks the three completion APIs."""

import hashlib
import itertools
import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.servers import ServingInThread

WORDS = ("Check ", "the lock.")
TEXT = "".join(WORDS)
ARGUMENTS = '{"table": "orders"}'
CHEAP = "cheap"
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
BINDING_BETA = "thinking-binding-controls-2026-08-01"
BOUND_ELSEWHERE = (
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation. "
    'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block". '
    f"That setting requires the `{BINDING_BETA}` value in the `anthropic-beta` header."
)


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Model(ServingInThread):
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
        whole, events = api[self.path.partition("?")[0].rpartition("/")[2]](
            text, "tools" in request
        )
        if not request.get("stream"):
            return self.answer(json.dumps(whole).encode())
        return self.stream(events)

    def stream(self, events):
        self.begin()
        for event in events:
            self.chunk(spelled(event))
        self.chunk(b"")

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()


class Thinker:
    """A script that signs its thinking, and checks that as Anthropic's newer models do.

    It calls each of `tools` in turn, and then answers in words.
    """

    def __init__(self, *tools):
        self.tools, self.refusals, self._numbers = list(tools), [], itertools.count()

    def __call__(self, call):
        request = call.seen.json
        if message := self._objection(request, call.seen.headers.get("anthropic-beta", "")):
            self.refusals.append(message)
            error = {"type": "invalid_request_error", "message": message}
            return call.answer(json.dumps({"type": "error", "error": error}).encode(), 400)
        if "count_tokens" in call.path:
            return call.answer(b'{"input_tokens": 1}')
        number = next(self._numbers)
        signature = f"{_prefix(request, len(request['messages']))}.{number}"
        thought = {"type": "thinking", "thinking": "", "signature": signature}
        said, reason = {"type": "text", "text": TEXT}, "end_turn"
        if self.tools:
            said, reason = {"type": "tool_use", "id": f"t{number}", **self.tools.pop(0)}, "tool_use"
        usage = {"input_tokens": 1, "output_tokens": 1}
        head = {"id": f"m{number}", "type": "message", "role": "assistant", "usage": usage}
        head |= {"model": request["model"], "content": []}
        if not request.get("stream"):
            whole = head | {"content": [thought, said], "stop_reason": reason}
            return call.answer(json.dumps(whole).encode())
        if "input" in said:
            start = said | {"input": {}}
            piece = {"type": "input_json_delta", "partial_json": json.dumps(said["input"])}
        else:
            start, piece = said | {"text": ""}, {"type": "text_delta", "text": TEXT}
        signed = {"type": "signature_delta", "signature": signature}
        events = [
            {"type": "message_start", "message": head},
            *_block(0, thought | {"signature": ""}, [signed]),
            *_block(1, start, [piece]),
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
        return call.stream(events)

    def _objection(self, request, betas):
        binding = request.get("thinking", {}).get("block_binding")
        if binding and BINDING_BETA not in betas.split(","):
            return "thinking.adaptive.block_binding: Extra inputs are not permitted"
        if binding == {"prefix_mismatch_behavior": "drop_block"}:
            return None
        for at, turn in enumerate(request["messages"]):
            for index, block in enumerate(_blocks(turn["content"])):
                if "signature" in block and not block["signature"].startswith(_prefix(request, at)):
                    return f"messages.{at}.content.{index}: {BOUND_ELSEWHERE}"
        return None


def _blocks(content):
    """Marks for caching are no part of a prefix, and a string is the same as one block."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]


def _prefix(request, turns):
    said = [(turn["role"], _blocks(turn["content"])) for turn in request["messages"][:turns]]
    prefix = [_blocks(request.get("system", [])), _blocks(request.get("tools", [])), said]
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def _block(index, start, deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
    yield {"type": "content_block_stop", "index": index}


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

    words = [{"type": "text_delta", "text": word} for word in WORDS]
    arguments = [{"type": "input_json_delta", "partial_json": ARGUMENTS}]
    events = [
        {"type": "message_start", "message": empty},
        *_block(0, {"type": "text", "text": ""}, words),
        *(_block(1, call | {"input": {}}, arguments) if tools else ()),
        {"type": "message_stop"},
    ]
    return empty | {"content": [{"type": "text", "text": text}] + [call] * tools}, events
