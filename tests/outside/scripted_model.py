"""A model service that follows a script, in Anthropic's API, Gemini's or OpenAI's Responses.

`serving(script)` serves any number of agents at once. A script is a function from an `Asked` to
what the model does: a text to answer with, a `Call`, or an HTTP status to fail with.

As a program, it runs a command beside a model that calls one tool, and prints what it was sent.

Usage: scripted_model.py PORT CALL COMMAND...

CALL is JSON with the tool's `name` and `input`, or `null` for a model that only talks. The exit
code is the command's.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
_SKILL_TOOLS = {"Skill": "skill", "activate_skill": "name", "skill": "name"}
_SHELL_TOOLS = {
    "Bash": "command",
    "run_shell_command": "command",
    "bash": "command",
    "exec_command": "cmd",
}


class Call(NamedTuple):
    name: str
    input: Json


class Asked(NamedTuple):
    """One request, which holds the whole conversation so far."""

    body: Json
    authorization: str = ""

    @property
    def text(self) -> str:
        """All of it, as JSON."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def has_tools(self) -> bool:
        """An agent also asks for such things as a title, and offers no tools then."""
        return bool(self.body.get("tools"))

    @property
    def has_called(self) -> bool:
        """Whether the model has already had a tool's result."""
        marks = ('"type": "tool_result"', '"functionResponse":', '"type": "function_call_output"')
        return any(mark in self.text for mark in marks)

    def offers(self, tool: str) -> bool:
        return f'"name": "{tool}"' in json.dumps(self.body.get("tools"))

    def load(self, name: str, folder: str | None = None) -> Call:
        """Return the call by which this agent loads a skill of its project."""
        for tool, key in _SKILL_TOOLS.items():
            if self.offers(tool):
                return Call(tool, {key: name})
        return self.shell(f"cat .agents/skills/{folder or name}/SKILL.md")

    def shell(self, command: str) -> Call:
        """Return the call by which this agent runs a command, even if it does not offer to."""
        tool = next(filter(self.offers, _SHELL_TOOLS), "run_shell_command")
        return Call(tool, {_SHELL_TOOLS[tool]: command})


Move = str | Call | int
Script = Callable[[Asked], Move]


class Model(ThreadingHTTPServer):
    def __init__(self, script: Script, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = script
        self.requests: list[Asked] = []
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def serving(script: Script, port: int = 0) -> Iterator[Model]:
    with Model(script, port) as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def by_rules(loads: dict[str, str], answers: dict[str, str], otherwise: str = "Done.") -> Script:
    """Return a script with no state, which goes by the first phrase that the request holds.

    `loads` gives the skill to load for a phrase of the prompt, and `answers` the text to end with
    for a phrase of the prompt or of a skill. Choose phrases that no agent's own prompt has.
    """

    def script(asked: Asked) -> Move:
        skill = next((name for phrase, name in loads.items() if phrase in asked.text), None)
        if skill and asked.has_tools and not asked.has_called:
            return asked.load(skill)
        return next((text for phrase, text in answers.items() if phrase in asked.text), otherwise)

    return script


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(body, self.headers.get("Authorization", ""))
        self.server.requests.append(asked)
        move = self.server.script(asked)
        with suppress(ConnectionError):  # the agent may have ended
            if isinstance(move, int):
                self._fail(move)
            else:
                self._stream(asked, move)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _fail(self, status: int) -> None:
        error = {"type": "rate_limit_error", "code": status, "message": f"Scripted {status}."}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def _stream(self, asked: Asked, move: str | Call) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        speak = _gemini if "contents" in asked.body else _anthropic
        for event in (_responses if "input" in asked.body else speak)(move):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def _gemini(move: str | Call) -> Iterator[Json]:
    part: Json = {"text": move}
    if isinstance(move, Call):
        part = {"functionCall": {"name": move.name, "args": move.input}}
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    content = {"role": "model", "parts": [part]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


def _anthropic(move: str | Call) -> Iterator[Json]:
    block: Json = {"type": "text", "text": ""}
    delta, reason = {"type": "text_delta", "text": move}, "end_turn"
    if isinstance(move, Call):
        block = {"type": "tool_use", "id": "t1", "name": move.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.input)}
        reason = "tool_use"
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": f"m-{reason}", "type": "message", "role": "assistant", "model": "mock"}
    yield {"type": "message_start", "message": head | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(move: str | Call) -> Iterator[Json]:
    content = [{"type": "output_text", "text": move}]
    item: Json = {"type": "message", "id": "m1", "role": "assistant", "content": content}
    if isinstance(move, Call):
        arguments = json.dumps(move.input)
        item = {"type": "function_call", "call_id": "c1", "name": move.name, "arguments": arguments}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield {"type": "response.created", "response": {"id": "r1"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "r1", "usage": usage}}


def _calling_once(call: Json | None) -> Script:
    def script(asked: Asked) -> Move:
        if call and asked.offers(call["name"]) and not asked.has_called:
            return Call(**call)
        return "Done."

    return script


if __name__ == "__main__":
    _, port, call, *command = sys.argv
    with serving(_calling_once(json.loads(call)), int(port)) as model:
        code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    for asked in model.requests:
        print(json.dumps(asked.body))
    sys.exit(code)
