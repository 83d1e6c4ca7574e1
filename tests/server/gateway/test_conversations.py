"""A conversation keeps the context that it began with, and a new one gets the newest."""

import json
import os
import shutil
from unittest import mock

import pytest

from skillsync.hosting.gateway import pins
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.gateway.answers import Answer
from skillsync.hosting.gateway.injection import Injection
from skillsync.hosting.gateway.lessons import AgentUser
from skillsync.hosting.served_registry import ServedRegistry
from tests.harness import Machine, Repo, skill_md
from tests.server.gateway.model import BOUND_ELSEWHERE, Thinker, delta, spelled

FILES = {
    "agents/bot/SOUL.md": "You help.",
    "agents/bot/memory/past.md": "The vacuum took nine hours.\n\nThe replica lags at noon.\n",
    "agents/bot/agent.toml": 'skills = ["vault"]',
    "open/vault/SKILL.md": skill_md("vault"),
}
MARKED = {"type": "text", "text": "Own", "cache_control": {"type": "ephemeral"}}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conversations").resolve()
    repo = Repo(folder / "work", Machine(folder / "machine", "root"))
    repo.commit(FILES)
    return repo


@pytest.fixture(scope="module")
def served(repo):
    with mock.patch.dict(os.environ, repo.machine.env, clear=True):
        return ServedRegistry(str(repo))


@pytest.fixture
def start(repo, served, tmp_path):
    """Starts a replica. Those with one name for their folder share it."""
    with mock.patch.dict(os.environ, repo.machine.env, clear=True):

        def replica(folder="shared"):
            (tmp_path / folder).mkdir(exist_ok=True)
            return AgentCache(served, tmp_path / folder / "lessons")

        yield replica


def user(text):
    return {"role": "user", "content": text}


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


def turn(agents, api, turns, response=b"", *, who="ann", visible=None, **fields):
    """Pass one completion through, and return it as it would be sent."""
    request = {"input" if api == "responses" else "messages": turns, **fields}
    injection = Injection(agents, AgentUser("bot", who), visible, api, json.dumps(request).encode())
    answer = Answer()
    answer.feed(response if isinstance(response, bytes) else json.dumps(response).encode())
    injection.remember(answer)
    return injection


def learn(agents, text, who="ann"):
    agents.lessons.add(AgentUser("bot", who), None, [text], accepted=False)


def in_words(n):
    events = [delta({"content": one}) for one in ("\n", "Answer ", str(n))]
    return "chat", b"".join(map(spelled, events)), [said(f"Answer {n}"), user("And the replica?")]


def with_a_call(n):
    message = said(None, tool_calls=[{"id": f"c{n}", "type": "function"}])
    return "chat", {"choices": [{"message": message}]}, [message, {"role": "tool"}]


def with_thinking(n):
    message = said([{"type": "thinking", "signature": f"s{n}"}, {"type": "text", "text": "Done."}])
    return "messages", message, [message, user("And the replica?")]


def with_items(n):
    calls = [{"type": "function_call", "call_id": f"c{n}{rest}"} for rest in ("", *range(9))]
    items = [{"type": "reasoning"}, said("Wait."), *calls]
    added = ({"type": "response.output_item.added", "item": item} for item in items)
    result = {"type": "function_call_output", "call_id": f"c{n}"}
    return "responses", b"".join(map(spelled, added)), [*items, result]


@pytest.mark.parametrize("answered", [in_words, with_a_call, with_thinking, with_items])
def test_conversations_that_open_alike_each_keep_their_own_on_every_replica(start, answered):
    first, opening, begun = start(), [user("Why the vacuum?")], []
    for number, who in enumerate(("ann", "ann", "bob")):
        learn(first, f"Lesson {number}", who)
        api, response, following = answered(number % 2)
        begun.append((who, following, turn(first, api, opening, response, who=who).pin))
    assert [pin.text.count("- Lesson") for *_, pin in begun] == [1, 2, 1]
    learn(first, "Lesson 3")
    second = start()
    for _ in range(3):
        second.upstream_failed(AgentUser("bot", "ann"))
    for who, following, pin in begun:
        assert "nine hours" in pin.text and "noon" not in pin.text
        assert turn(second, api, opening + following, who=who).pin == pin


def test_a_conversation_that_the_provider_stores_is_known_by_its_id(start):
    agents = start()
    created = spelled({"type": "response.created", "response": {"id": "r1"}})
    chained = turn(agents, "responses", "The vacuum?", created).pin
    named = turn(agents, "responses", "The replica?", conversation="c1").pin
    learn(agents, "Lesson")
    assert turn(agents, "responses", [], {"id": "r2"}, previous_response_id="r1").pin == chained
    assert turn(agents, "responses", "More", previous_response_id="r2").pin == chained
    assert turn(agents, "responses", "More", conversation={"id": "c1"}).pin == named != chained


def test_what_a_caller_does_to_its_history(start):
    agents, (_, response, following) = start(), with_thinking(0)
    opening, system = [user("Why the vacuum?")], [MARKED, {"type": "text", "text": "Today"}]
    first = turn(agents, "messages", opening, response, system=system)
    learn(agents, "Lesson")
    unmarked = [{"type": "text", "text": block["text"]} for block in system]
    for turns, is_same in (
        ([*opening, said("Rewritten"), user("More")], True),
        ([user("A summary"), *following], True),  # compacted, but for its last answer
        ([*opening, response], True),  # paused, and taken up again
        ([user("A summary"), user("More")], False),
        ([*opening, said("Start your answer so")], False),
    ):
        sent = json.loads(turn(agents, "messages", turns, system=unmarked).body)["system"]
        assert ([one["text"] for one in sent] == ["Own", first.pin.text, "Today"]) == is_same
        assert ("- Lesson" in repr(sent)) != is_same


def test_an_example_is_not_taken_for_a_conversation_of_hours_ago(start, tmp_path):
    agents, opening = start(), [user("Status?")]
    first = turn(agents, "chat", opening, in_words(0)[1]).pin
    learn(agents, "Lesson")
    for file in tmp_path.glob("shared/conversations/*/*/*"):
        os.utime(file, (file.stat().st_mtime - 3700,) * 2)
    assert "- Lesson" in turn(agents, "chat", [*opening, said("Example"), user("Go")]).pin.text
    assert turn(agents, "chat", opening + in_words(0)[2]).pin == first


def test_the_first_request_is_matched_by_its_last_words_even_after_a_greeting(start):
    agents = start()
    turn(agents, "chat", [user([{"type": "image_url"}])])
    for before in (said("How can I help?"), user("About the replica")):
        text = turn(agents, "chat", [before, user("Why the vacuum?")]).pin.text
        assert "nine hours" in text and "noon" not in text


def test_a_replica_that_shares_nothing_assembles_the_same_and_then_keeps_it(start):
    first, other, turns = start(), start("other"), [user("Why the vacuum?")]
    text = turn(first, "chat", turns, in_words(0)[1]).pin.text
    for number, agents in enumerate((other, first, other, first)):
        turns += in_words(number)[2]
        pin = turn(agents, "chat", turns, in_words(number + 1)[1]).pin
        assert pin.text == text and pin.is_late
        learn(agents, f"Lesson {number}")


def test_a_changed_agent_waits_for_the_next_conversation_but_withdrawn_access_does_not(
    start, repo, served
):
    agents, opening = start(), [user("Hello")]
    later = opening + in_words(0)[2]

    def told(turns, *folders):
        return turn(agents, "chat", turns, visible=lambda path: path.startswith(folders)).pin.text

    before = told(opening, "open")
    repo.git("mv", "open", "closed")
    repo.commit({"agents/bot/SOUL.md": "You advise."})
    served.refresh()
    agents.refresh()
    assert "vault" in before and told(later, "open", "closed") == before
    without = told(later, "open")
    assert "vault" not in without and "You advise." in without
    assert "vault" in told(opening, "closed") and "vault" not in told(later, "elsewhere")


def test_a_yanked_revision_leaves_a_running_conversation(ann, tmp_path):
    repo, opening = Repo(tmp_path / "work", ann), [user("Hello")]
    repo.commit(FILES)
    repo.commit({"open/vault/SKILL.md": skill_md("vault").replace("Use for", "Harm")})
    with mock.patch.dict(os.environ, ann.env, clear=True):
        served = ServedRegistry(str(repo))
        agents = AgentCache(served, tmp_path / "lessons")
        assert "Harm" in turn(agents, "chat", opening, in_words(0)[1]).pin.text
        ann.run("registry", "add", "team", str(repo))
        ann.run("yank", "vault@r2", "--reason", "Harmful")
        served.refresh()
        agents.refresh()
        text = turn(agents, "chat", opening + in_words(0)[2]).pin.text
    assert "Use for vault" in text and "Harm" not in text


def test_a_pin_that_is_damaged_or_cannot_be_stored_fails_nothing(start, tmp_path):
    agents, opening, (_, response, following) = start(), [user("Hello")], in_words(0)
    text = turn(agents, "chat", opening, response).pin.text
    (file,) = tmp_path.glob("shared/conversations/*/*/*.json")
    assert file.parent.parent.stat().st_mode & 0o777 == 0o700
    file.write_text(file.read_text().replace("You", "We"))
    with mock.patch("skillsync.support.events.warn") as warn:
        assert turn(agents, "chat", opening + following).pin.text == text
        assert "was damaged" in repr(warn.mock_calls) and not file.exists()
        shutil.rmtree(file.parent)
        file.parent.write_text("A file in the folder's way")
        assert [turn(agents, "chat", opening).pin.text for _ in "12"] == [text] * 2
    assert repr(warn.mock_calls).count("cannot be kept") == 1


def test_the_unused_and_each_persons_oldest_are_forgotten(start, tmp_path, monkeypatch):
    monkeypatch.setattr(pins, "_MOST_BYTES", 3 * 4096)
    store, pin = start().pins, pins.Pin("Text", {}, {}, {}, 0, False)
    ann, bob = AgentUser("bot", "ann"), AgentUser("bot", "bob")
    days = {"a1": (ann, 3), "a2": (ann, 2), "a3": (ann, 1), "b1": (bob, 31), "b2": (bob, 29)}
    for mark, (who, age) in days.items():
        store.save(who, [mark], pin)
        (file,) = tmp_path.rglob(mark)
        os.utime(file, (file.stat().st_mtime - age * 86400,) * 2)
    assert store.has_grown.is_set()
    store.prune()
    kept = [mark for mark, (who, _) in days.items() if store.find(who, [mark])]
    assert kept == ["a2", "a3", "b2"]


def test_anthropic_takes_back_its_thinking_in_every_turn(anthropic, server, office, model):
    model.script = thinker = Thinker({"name": "lock", "input": {}})
    turns, asked = [], {"model": "m", "system": [MARKED]}
    with anthropic.Anthropic(base_url=server.url, api_key=office.token("dba")) as claude:

        def say(content, **more):
            request = asked | {"messages": [*turns, user(content)], "max_tokens": 9} | more
            with claude.messages.stream(**request) as events:
                blocks = [block.to_dict() for block in events.get_final_message().content]
            turns.extend([user(content), said(blocks)])

        say("Hello")
        say([{"type": "tool_result", "tool_use_id": "t0"}])
        say("How long was that vacuum?")
        claude.messages.count_tokens(messages=turns, **asked)
        assert thinker.refusals == [] and len({repr(s.json["system"]) for s in model.seen}) == 1
        claude.messages.count_tokens(messages=turns[:1], **asked)
        assert model.seen[-1].json["system"] == [MARKED]

        with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
            say("More", system="The caller's own change")
        assert thinker.refusals == [f"messages.1.content.0: {BOUND_ELSEWHERE}"]

        # As after an upgrade: the thinking was done with a context that no server has kept.
        turns[:] = [user("Old"), said([{"type": "thinking", "thinking": "", "signature": "old"}])]
        say("More")
        say("More", thinking={"type": "adaptive"}, extra_headers={"anthropic-beta": "theirs"})
        assert model.seen[-1].headers["anthropic-beta"].startswith("theirs,")
        strict = {"type": "adaptive", "block_binding": {}}
        with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
            say("More", extra_body={"thinking": strict})
    assert "its earlier thinking is dropped" in server.log
