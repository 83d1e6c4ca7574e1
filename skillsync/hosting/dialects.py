"""The three completion APIs: where context goes in a request, and where the words are."""

import json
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


def inject(dialect: Dialect, request: dict[str, Any], context: str) -> bytes:
    """After the caller's own instructions, whose place in a prompt cache it leaves alone.

    Many chat templates take only one system message, so it joins the one that is there. Raises
    for a request of another shape, which is for the upstream to refuse.
    """
    if dialect == "chat":
        first, *rest = request["messages"]
        if first["role"] in ("system", "developer"):
            lead = [first | {"content": _joined(first["content"], context)}]
        else:
            lead = [{"role": "system", "content": context}, first]
        changed = request | {"messages": [*lead, *rest]}
    else:
        key = "system" if dialect == "messages" else "instructions"
        changed = request | {key: _joined(request.get(key), context)}
    # A lone surrogate can only be inside a string, where this spells it as JSON does.
    text = json.dumps(changed, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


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


def _joined(own: Any, context: str) -> Any:
    if isinstance(own, list):
        return [*own, {"type": "text", "text": context}]
    return context if own in (None, "") else own + f"\n\n{context}"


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
