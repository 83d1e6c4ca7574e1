"""Splicing context into a request, and reading what a model answers."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsync.agent import patterns
from skillsync.hosting.gateway import llm_apis
from skillsync.server.gateway.upstream import Upstream
from skillsync.support.errors import Error

A, B = "Check the lock first", "Don't use [brackets], {ever}"
AWS_KEY = "AKIA" + "QZ7MW3KD5RT2NB6V"
BLOCK = {"type": "text", "text": "Own"}
JSON = st.recursive(
    st.none() | st.integers() | st.text('"\\{}[],:é\n '),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["system", "content"]), inner),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (json.dumps([A, B]), [A, B]),
        (f"Sure [1]:\n```json\n{json.dumps([A, B], indent=2)}\n```\nMore?", [A, B]),
        (json.dumps({"why": "Because it helps", "patterns": [A, B]}), [A, B]),
        (json.dumps([{"name": "Locking rule", "pattern": A}, 7, None]), [A]),
        (json.dumps({"1": A, "2": B}), [A, B]),
        (f'{{"patterns": ["{A}", "{B}", "Cut sh', [A, B]),
        (f'["{A}",]', [A]),
        (f'[{{"name": "locking", "description": "{A}"}},\n {{"text": "{B}"}}, {{"te', [A, B]),
        ('[{"name": "locking", "parameters": {"description": "When to apply it"}, "de', []),
        (f"['{A}', '{B}']", [A, B]),
        (f"Patterns:\n1. **{A}**\n2) Things to avoid:\n  \u2022 {B}\r\n", [A, B]),
        ('- Pass ["--dry-run", "--verbose"] first', ['Pass ["--dry-run", "--verbose"] first']),
        (f'<think>{"- Is this one?" * 9000}</think>["{A}"]', [A]),
        (f'["Is this one?"]</think>["{A}"]', [A]),
        (f'<think>["{A}"]', []),
        (json.dumps([A, f" {A.lower()}. ", "先检查锁"]), [A, "先检查锁"]),
        (json.dumps([f"Pattern {n}" for n in range(50)]), [f"Pattern {n}" for n in range(3)]),
        (json.dumps(["x " * 200, "ok", "Ring \x07 the bell", "Half \ud83d pair", A]), [A]),
        (json.dumps(["Use sk-" + "a1" * 12, "Go to postgres://u:otter@db", AWS_KEY]), []),
        ("- Nothing worth keeping\n- No new patterns.\n- None found", []),
        ("- Nothing ships on a Friday", ["Nothing ships on a Friday"]),
        ('{"error": "Rate limit exceeded"}', []),
        (f'Here they are:\n```json\n[\n  "{A}",\n  "{A}",\n]\n```', [A]),
        (f"{' ' * 7985}\n- {A}", []),
        ("[]", []),
        ("I cannot help with that.", []),
        ("[" * 99_999, []),
        ('["' + '\\"' * 99_999, []),
    ],
    ids=lambda value: value[:30].encode("ascii", "replace") if isinstance(value, str) else "",
)
def test_patterns_are_read_tolerantly_and_only_fit_ones_are_kept(answer, expected):
    assert patterns.read(answer) == expected


@pytest.mark.parametrize(
    "end",
    [
        {"choices": [{"finish_reason": "length"}]},
        {"status": "incomplete"},
        {"stop_reason": "max_tokens"},
    ],
)
def test_the_item_in_which_a_model_was_stopped_is_not_a_pattern(end):
    cut = llm_apis.is_cut(json.dumps(end).encode())
    assert patterns.read(f"* {A}\n* When it is used to", cut=cut) == [A]
    assert patterns.read(f"* {A}\n* {B}\n\nThese are", cut=cut) == [A, B]
    assert not llm_apis.is_cut(b'{"stop_reason": "end_turn"}')


@given(
    st.sampled_from([..., None, "", 'Own \\"', [], [BLOCK]]),
    st.text(min_size=1),
    JSON,
    st.sampled_from([None, 0, 2]),
)
def test_context_joins_the_callers_instructions_and_changes_nothing_else(own, text, other, indent):
    if isinstance(own, list):
        joined = [*own, BLOCK | {"text": text}]
    else:
        joined = text if own in (..., None, "") else f"{own}\n\n{text}"
    shapes = {
        "chat": lambda part: {"messages": [{"x": other, "role": "developer", **part}, other]},
        "responses": lambda part: {"x": other, **part, "y": other},
        "messages": lambda part: {"x": other, **part},
    }
    for api, key in zip(shapes, ("content", "instructions", "system"), strict=True):
        request = json.dumps(shapes[api]({} if own is ... else {key: own}), indent=indent)
        changed = llm_apis.RequestBody(api, f" {request}\n".encode()).with_context(text)
        assert json.loads(changed) == shapes[api]({key: joined})


def test_of_two_equal_keys_the_last_counts_however_it_is_spelled():
    changed = llm_apis.RequestBody("messages", b'{"system":"a","\\u0073ystem":"b"}').with_context(
        "c"
    )
    assert changed == '{"system":"a","\\u0073ystem":"b\\n\\nc"}'


def test_the_prompt_is_what_the_user_last_said():
    result = {"role": "user", "content": [{"type": "tool_result", "content": "Output"}]}
    turns = [{"role": "user", "content": "Old"}, {"role": "user", "content": [BLOCK]}, result, 7]
    for api, request in (("messages", {"messages": turns}), ("responses", {"input": "Own"})):
        assert llm_apis.RequestBody(api, json.dumps(request).encode()).prompt == "Own"


@pytest.mark.parametrize(
    ("base", "openai", "anthropic"),
    [
        ("", "/v1", "/v1"),
        ("/v1/", "/v1", "/v1"),
        ("/vendor", "/vendor/v1", "/vendor/v1"),
        ("/v1beta/openai/", "/v1beta/openai", "/v1beta/openai/v1"),
        ("/api/v4", "/api/v4", "/api/v4/v1"),
    ],
)
def test_the_upstream_is_the_base_url_that_a_client_would_be_given(base, openai, anthropic):
    service = Upstream(f"http://[::1]:1{base}", None)
    for prefix, path in ((openai, "/models"), (anthropic, "/messages")):
        request = service.request("GET", f"/v1{path}".encode(), [], b"")
        assert request.extensions["target"].decode() == prefix + path


def test_the_key_goes_in_the_header_that_the_caller_used(monkeypatch):
    monkeypatch.setenv("KEY", "k")
    service = Upstream("http://127.0.0.1:1", "KEY")
    bearer, plain = (b"authorization", b"Bearer k"), (b"x-api-key", b"k")
    for anthropic, usual in ((False, bearer), (True, plain)):
        assert service.headers([], anthropic=anthropic) == [usual]
        for header in (bearer, plain):
            assert service.headers([(header[0], b"theirs")], anthropic=anthropic) == [header]


def test_a_wrong_upstream_or_key_is_refused_without_being_repeated(monkeypatch):
    monkeypatch.setenv("BROKEN", "secret\nkey")
    urls = (
        "",
        "127.0.0.1:1",
        "ftp://127.0.0.1",
        "http://u:secret@127.0.0.1",
        "http://[",
        "http://127.0.0.1:99999",
        "/?secret",
    )
    keys = ("BROKEN", "sk-secret")
    for url, key in (*((url, None) for url in urls), *(("http://127.0.0.1", key) for key in keys)):
        with pytest.raises(Error, match="--upstream") as raised:
            Upstream(url, key)
        assert "secret" not in str(raised.value)
    for proxy in ("ftp://u:secret@127.0.0.1:1", "http://127.0.0.1:secret"):
        monkeypatch.setenv("all_proxy", proxy)
        monkeypatch.setenv("no_proxy", "localhost")
        with pytest.raises(Error, match="ALL_PROXY") as raised:
            Upstream("http://127.0.0.1:1", None)
        assert "secret" not in str(raised.value)
