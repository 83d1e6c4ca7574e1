"""The three completion APIs: where context goes in a request, and where the words are."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

Api = Literal["chat", "responses", "messages"]
PATHS: dict[str, Api] = {
    "/v1/chat/completions": "chat",
    "/v1/responses": "responses",
    "/v1/messages": "messages",
}
_ANSWER_TOKENS = 400
# No number's value is used, and Python refuses an integer of over 4,300 digits.
_DECODE = json.JSONDecoder(parse_int=float).raw_decode
_PARSE_ERRORS = (ValueError, LookupError, TypeError, RecursionError)
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")


class UnexpectedBody(Exception):
    """A request of another shape, which is for the upstream to refuse."""


class _Member(NamedTuple):
    value: Any
    start: int
    end: int


class RequestBody:
    """A request, parsed once. Raises UnexpectedBody."""

    def __init__(self, api: Api, body: bytes) -> None:
        self._api = api
        try:
            self._text = text = body.decode("utf-8-sig")
            self._members = _members(text, _next_token(text, 0))
        except _PARSE_ERRORS:
            raise UnexpectedBody from None

    @property
    def prompt(self) -> str:
        """What the user last said, not counting turns that hold only tool results."""
        member = self._members.get("input" if self._api == "responses" else "messages")
        if not (member and isinstance(member.value, list)):
            return _text(member and member.value)
        for turn in reversed(member.value):
            is_users = isinstance(turn, dict) and turn.get("role") == "user"
            if is_users and (said := _text(turn.get("content"))):
                return said
        return ""

    def with_context(self, context: str) -> str:
        """Return the body with `context` after the caller's instructions, for prompt caches.

        It is spliced into the text, so that numbers and all else stay as they were written. Many
        chat templates take only one system message, so it joins the one that is there.
        """
        try:
            return self._spliced(context)
        except _PARSE_ERRORS:
            raise UnexpectedBody from None

    def _spliced(self, context: str) -> str:
        text = self._text
        if self._api != "chat":
            key = "system" if self._api == "messages" else "instructions"
            return _append_context(text, _next_token(text, 0), key, self._members.get(key), context)
        messages, opening, _ = self._members["messages"]
        if messages[0]["role"] in ("system", "developer"):
            first = _next_token(text, opening + 1)
            content = _members(text, first).get("content")
            return _append_context(text, first, "content", content, context)
        added = _to_json({"role": "system", "content": context})
        return f"{text[: opening + 1]}{added},{text[opening + 1 :]}"


def answer_of(body: bytes) -> str:
    """Return the text of any API's response, streamed or not, even if it is cut short."""
    with suppress(ValueError, RecursionError):
        return "".join(_response_text(json.loads(body)))
    pieces: list[str] = []
    for line in body.splitlines():
        with suppress(ValueError, RecursionError):
            pieces += _event_text(json.loads(line[5:])) if line.startswith(b"data:") else ()
    return "".join(pieces)


def is_cut(body: bytes) -> bool:
    """Return whether a response that is not streamed ends at a limit on its tokens."""
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case (
                {"choices": [{"finish_reason": "length"}, *_]}
                | {"status": "incomplete"}
                | {"stop_reason": "max_tokens"}
            ):
                return True
    return False


def question(api: Api, model: str, text: str) -> tuple[str, dict[str, Any]]:
    """Return the path and body that ask `text`, in the API that the upstream is known to speak."""
    path = next(path for path, spoken in PATHS.items() if spoken == api)
    # A client that cuts text by UTF-16 units leaves half a character, which cannot be sent.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if api == "responses":
        return path, {"model": model, "input": text, "store": False}
    # Chat models disagree about what the limit is called, and refuse the other name.
    limit = {"max_tokens": _ANSWER_TOKENS} if api == "messages" else {}
    return path, {"model": model, "messages": [{"role": "user", "content": text}], **limit}


def _append_context(text: str, start: int, key: str, member: _Member | None, context: str) -> str:
    """Return `text` with `context` at the end of a member of the object that opens at `start`."""
    if member is None:
        return f'{text[: start + 1]}"{key}":{_to_json(context)},{text[start + 1 :]}'
    own, first, end = member
    if own in (None, ""):
        return f"{text[:first]}{_to_json(context)}{text[end:]}"
    if isinstance(own, list):
        added = ("," if own else "") + _to_json({"type": "text", "text": context})
    elif isinstance(own, str):
        added = _to_json(f"\n\n{context}")[1:-1]
    else:
        raise TypeError(f"{key} is not text")
    return f"{text[: end - 1]}{added}{text[end - 1 :]}"


def _members(text: str, start: int) -> dict[str, _Member]:
    """Return the members of the object that opens at `start`. The last of a repeated key wins."""
    members, end = {}, start + 1
    while text[start] == "{" and text[at := _next_token(text, end)] != "}":
        key, end = _DECODE(text, at)
        value, end = _DECODE(text, at := _next_token(text, end))
        members[key] = _Member(value, at, end)
    if not members:
        raise ValueError("there is no object with members")
    return members


def _next_token(text: str, position: int) -> int:
    gap = _SEPARATORS.match(text, position)
    return gap.end() if gap else position


def _to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _text(content: Any) -> str:
    if isinstance(content, list):
        texts = (part.get("text") for part in content if isinstance(part, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def _response_text(response: Any) -> Iterator[str]:
    match response:
        case {"choices": [{"message": {"content": content}}, *_]} | {"content": content}:
            yield _text(content)
        case {"output": list(items)}:
            for item in items:
                yield from _response_text(item)


def _event_text(event: Any) -> list[str]:
    match event:
        case (
            {"choices": [{"delta": {"content": str(text)}}, *_]}
            | {"type": "response.output_text.delta", "delta": str(text)}
            | {"type": "content_block_delta", "delta": {"text": str(text)}}
        ):
            return [text]
    return []
