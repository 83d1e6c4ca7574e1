"""The official clients, given only a base URL and a token."""

import json

import pytest

from tests.server.gateway.model import ARGUMENTS, TEXT, delta, spelled
from tests.server.gateway.office import KEY

ASKED = [{"role": "user", "content": "How long was that vacuum?"}]
TOOL = {"name": "lock", "description": "Look at a lock"}
CACHED = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
NOVEL = {"novel": {"seed": 2**70}}
CONTEXT = ("[Agent Soul]\nYou are dba.", "Never drop a table", "Measure before", "nine hours")


@pytest.fixture(scope="module")
def token(office):
    return office.token("dba")


@pytest.fixture(scope="module")
def gpt(openai, server, token):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=token, max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def claude(anthropic, server, token):
    with anthropic.Anthropic(base_url=server.url, api_key=token, max_retries=0) as client:
        yield client


def check(seen, injected):
    assert sorted(CONTEXT, key=injected.index) == list(CONTEXT)
    assert seen.json["novel"] == NOVEL["novel"] and "lock" in json.dumps(seen.json["tools"])
    assert [v.removeprefix("Bearer ") for v in seen.headers.values() if KEY in v] == [KEY]
    assert "sksy_" not in repr(seen)


@pytest.mark.parametrize("stream", [False, True])
def test_chat(gpt, model, stream):
    turns = [
        {"role": "system", "content": "Be brief."},
        *ASKED,
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c0", "type": "function"}]},
        {"role": "tool", "tool_call_id": "c0", "content": "free"},
    ]
    tools = [{"type": "function", "function": TOOL}]
    answer = gpt.chat.completions.create(
        model="m", messages=turns, tools=tools, stream=stream, extra_body=NOVEL
    )
    parts = [c.choices[0].delta for c in answer] if stream else [answer.choices[0].message]
    assert "".join(part.content or "" for part in parts) == TEXT
    assert parts[-1].tool_calls[0].function.arguments == ARGUMENTS
    (seen,) = model.seen
    system, *rest = seen.json["messages"]
    assert rest == turns[1:] and system["content"].startswith("Be brief.\n\n[Agent Soul]")
    check(seen, system["content"])


@pytest.mark.parametrize("stream", [False, True])
def test_responses(gpt, model, stream):
    tools = [{"type": "function", **TOOL}]
    answer = gpt.responses.create(
        model="m", input=ASKED, tools=tools, stream=stream, extra_body=NOVEL
    )
    if stream:
        *words, last = answer
        assert "".join(word.delta for word in words) == TEXT
        answer = last.response
    assert (answer.output_text, answer.output[1].arguments, answer.novel) == (TEXT, ARGUMENTS, 1)
    (seen,) = model.seen
    assert seen.json["input"] == ASKED
    check(seen, seen.json["instructions"])


@pytest.mark.parametrize("stream", [False, True])
def test_messages(claude, model, stream):
    request = {"model": "m", "max_tokens": 9, "messages": ASKED, "extra_body": NOVEL}
    request |= {"system": [CACHED], "tools": [TOOL | {"input_schema": {"type": "object"}}]}
    if stream:
        with claude.messages.stream(**request) as events:
            answer = events.get_final_message()
    else:
        answer = claude.messages.create(**request)
    assert (answer.content[0].text, answer.content[1].input) == (TEXT, json.loads(ARGUMENTS))
    (seen,) = model.seen
    own, added = seen.json["system"]
    assert own == CACHED == added | {"text": "Be brief."} and seen.json["messages"] == ASKED
    assert seen.headers["anthropic-version"]
    check(seen, added["text"])


@pytest.mark.parametrize("status", [400, 429, 529])
def test_an_upstream_error_is_raised_as_it_came(openai, anthropic, gpt, claude, model, status):
    body = b'{"error": {"message": "Not now"}}'
    model.script = lambda call: call.answer(body, status, {"Retry-After": "7"})
    for create in (gpt.chat.completions.create, claude.messages.create):
        with pytest.raises((openai.APIStatusError, anthropic.APIStatusError)) as raised:
            create(model="m", messages=ASKED, max_tokens=9)
        answer = raised.value.response
        assert (answer.status_code, answer.content) == (status, body)
        assert answer.headers["retry-after"] == "7"


def test_a_stream_that_the_upstream_drops_does_not_end_cleanly(gpt, model):
    model.script = lambda c: (c.begin(), c.chunk(spelled(delta({"content": "Half"}))), c.die())
    stream = gpt.chat.completions.create(model="m", messages=ASKED, stream=True)
    assert next(stream).choices[0].delta.content == "Half"
    with pytest.raises(Exception, match=r"Connection error|incomplete chunked read"):
        next(stream)


def test_a_redirect_does_not_lead_a_client_to_show_its_token_to_the_upstream(
    openai, gpt, token, model
):
    def redirect(call):
        moved = {"Location": f"{model.url}/moved{call.path}"}
        call.complete() if "moved" in call.path else call.answer(b"{}", 307, moved)

    model.script = redirect
    assert gpt.chat.completions.create(model="m", messages=ASKED).choices
    older = {"Authorization": openai.omit, "X-Api-Key": token}  # which a redirect would keep
    with pytest.raises(openai.APIStatusError):
        gpt.chat.completions.create(model="m", messages=ASKED, extra_headers=older)
    assert len(model.seen) == 3 and "sksy_" not in repr(model.seen)
