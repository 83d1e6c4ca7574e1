"""The three completion APIs: where context goes in a request, and where the words are."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

Dialect = Literal["chat", "responses", "messages"]
PATHS: dict[str, Dialect] = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/messages": "messages",
}
_ANSWER_TOKENS = 400
_DECODE = json.JSONDecoder().raw_decode
_BETWEEN = re.compile(r"[ \t\r\n,:]*")


def prompt_of(request: dict[str, Any]) -> str:
    """What the user last said. A turn of tool results is not that."""
    turns = request.get("messages", request.get("input"))
    if not isinstance(turns, list):
        return _text(turns)
    said = (
        _text(t.get("content"))
        for t in turns[::-1]
        if isinstance(t, dict) and t.get("role") == "user"
    )
    return next(filter(None, said), "")


def inject(dialect: Dialect, request: str, context: str) -> str:
    """After the caller's own instructions, whose place in a prompt cache it leaves alone.

    It is spliced into the text, which must be a JSON object, so that numbers and all else stay as
    they were written. Many chat templates take only one system message, so it joins the one that
    is there. Raises for a request of another shape, which is for the upstream to refuse.
    """
    start = request.index("{")
    if dialect != "chat":
        key = "system" if dialect == "messages" else "instructions"
        return _joined(request, start, key, context)
    messages, opening, _ = _member(request, start, "messages")
    if messages[0]["role"] in ("system", "developer"):
        return _joined(request, request.index("{", opening), "content", context)
    added = _spelled({"role": "system", "content": context})
    return f"{request[: opening + 1]}{added},{request[opening + 1 :]}"


def answer_of(body: bytes) -> str:
    """The text of a response in any dialect, streamed or not, even if it is cut short."""
    with suppress(ValueError, RecursionError):
        return "".join(_whole(json.loads(body)))
    pieces: list[str] = []
    for line in body.splitlines():
        with suppress(ValueError, RecursionError):
            pieces += _delta(json.loads(line[5:])) if line.startswith(b"data:") else ()
    return "".join(pieces)


def question(dialect: Dialect, model: str, text: str) -> tuple[str, dict[str, Any]]:
    """A path and a request, in the dialect that the upstream is known to speak."""
    path = next(path for path, spoken in PATHS.items() if spoken == dialect)
    if dialect == "responses":
        return path, {"model": model, "input": text, "store": False}
    # Chat models disagree about what the limit is called, and refuse the other name.
    limit = {"max_tokens": _ANSWER_TOKENS} if dialect == "messages" else {}
    return path, {"model": model, "messages": [{"role": "user", "content": text}], **limit}


def _joined(text: str, start: int, key: str, context: str) -> str:
    """With `context` at the end of a member of the object that opens at `start`."""
    own, first, end = _member(text, start, key)
    if not end:
        return f'{text[: start + 1]}"{key}":{_spelled(context)},{text[start + 1 :]}'
    if own in (None, ""):
        return text[:first] + _spelled(context) + text[end:]
    if isinstance(own, list):
        added = "," * bool(own) + _spelled({"type": "text", "text": context})
    elif isinstance(own, str):
        added = _spelled(f"\n\n{context}")[1:-1]
    else:
        raise TypeError(f"{key} is not text")
    return text[: end - 1] + added + text[end - 1 :]


def _member(text: str, start: int, wanted: str) -> tuple[Any, int, int]:
    """Its value, and where that starts and ends. Of two with one key, parsers take the last."""

    def following(position: int) -> int:
        gap = _BETWEEN.match(text, position)
        return gap.end() if gap else position

    found, end = (None, 0, 0), start + 1
    if text[following(end)] == "}":
        raise ValueError("the object is empty")
    while text[at := following(end)] != "}":
        key, end = _DECODE(text, at)
        value, end = _DECODE(text, at := following(end))
        if key == wanted:
            found = value, at, end
    return found


def _spelled(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _text(content: Any) -> str:
    if isinstance(content, list):
        texts = (part.get("text") for part in content if isinstance(part, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _whole(response: Any) -> Iterator[str]:
    match response:
        case {"choices": [{"message": {"content": content}}, *_]} | {"content": content}:
            yield _text(content)
        case {"output": list(items)}:
            for item in items:
                yield from _whole(item)


def _delta(event: Any) -> list[str]:
    match event:
        case (
            {"choices": [{"delta": {"content": str(text)}}, *_]}
            | {"type": "response.output_text.delta", "delta": str(text)}
            | {"type": "content_block_delta", "delta": {"text": str(text)}}
        ):
            return [text]
    return []
