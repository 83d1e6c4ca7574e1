"""Run a command beside a model service that calls one tool, and print what the service was sent.

Usage: scripted_model.py PORT CALL COMMAND...

CALL is JSON with the tool's `name` and `input`, or `null` for a model that only talks. The service
speaks Anthropic's API and Gemini's. The exit code is the command's.
"""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Json = dict[str, Any]


class Scripted(BaseHTTPRequestHandler):
    call: Json | None = None

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        print(json.dumps(request), flush=True)
        call = None
        # An agent also asks for such things as a title, and offers no tools then.
        if self.call and f'"name": "{self.call["name"]}"' in json.dumps(request.get("tools")):
            call, Scripted.call = self.call, None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (_gemini if "contents" in request else _anthropic)(call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def _gemini(call: Json | None) -> Iterator[Json]:
    part = call and {"functionCall": {"name": call["name"], "args": call["input"]}}
    content = {"role": "model", "parts": [part or {"text": "Done."}]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


def _anthropic(call: Json | None) -> Iterator[Json]:
    block: Json = {"type": "text", "text": ""}
    delta, reason = {"type": "text_delta", "text": "Done."}, "end_turn"
    if call:
        block = {"type": "tool_use", "id": "t1", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
        reason = "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"m-{reason}", "type": "message", "role": "assistant", "model": "mock"}
    yield {"type": "message_start", "message": head | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


if __name__ == "__main__":
    _, port, script, *command = sys.argv
    Scripted.call = json.loads(script)
    with HTTPServer(("127.0.0.1", int(port)), Scripted) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sys.exit(subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr))
