"""Counting completions and learning from them, in real servers behind the real guard."""

import gzip
import itertools
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from skillsync.agent import branch
from skillsync.agent.edits import Editor
from skillsync.hosting.gateway import learning, lesson_reviews, llm_apis
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.gateway.completions import CompletionCounts
from skillsync.hosting.gateway.learning import Completion, Learner
from skillsync.hosting.gateway.lessons import AgentUser, LessonStore
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.admin import manage
from skillsync.registry.write.change import Mode
from skillsync.support.errors import CacheDamaged, Error
from tests.harness import eventually, skill_md, write
from tests.server.gateway.model import OVERLOADED, TEXT
from tests.server.gateway.office import BRANCH, KEY, Office, chat, context
from tests.servers import GitServer

LOCKS, PLANS = "Check for locks before a migration", "Read the query plan first"
STUDIED = "from the completions of pupil|pupil learned nothing"
BOT = AgentUser("bot", None)
COMPLETED = Completion(BOT, None, "chat", "A task", {}, frozenset(), studied=True)
STALL_ONCE = """#!/bin/sh
mv "$0" stalled
for _ in $(seq 600); do [ -e stalled ] && sleep 0.2; done
exit 1
"""


def learned(office, id, total):
    eventually(lambda: office.profile(id)["total_completions"] == total)
    return office.profile(id)["learned_patterns"]


def saved(machine, id):
    files = list(machine.data.glob("completions/*.json"))
    return json.loads(files[0].read_text())["agents"].get(id) if files else None


def test_every_nth_completion_teaches_and_no_teacher_fails_one(server, office, model):
    token, total = office.token("pupil"), 0

    def lesson(path="/v1/chat/completions", **fields):
        nonlocal total
        for stream in (False, True):
            total += 1
            answer = chat(server, token, f"Task {total}\ud83d", path=path, stream=stream, **fields)
            assert answer.status == 200
        # The count can be pushed before the model has been asked, or its answer committed.
        eventually(lambda: len(re.findall(STUDIED, server.log)) == total // 2)
        eventually(lambda: len(office.profile("pupil")["learned_patterns"]) >= min(total // 2, 2))
        return learned(office, "pupil", total)

    model.teach(json.dumps([LOCKS, "The password is hunter22x", f"Log in with {token}"]))
    assert lesson(headers={"Accept-Encoding": "gzip"}) == [LOCKS]
    assert model.seen[0].headers["accept-encoding"] == "identity"
    (asked,) = model.asked
    question = asked.json["messages"][0]["content"]
    assert f"User: Task 1\ufffd\nAgent: {TEXT}\n\nUser: Task 2\ufffd\nAgent: {TEXT}\n" in question
    assert "You are pupil" not in question and asked.headers["authorization"] == f"Bearer {KEY}"
    commit = office.git("log", "-1", "--format=%ae%n%B", BRANCH, "--", "agents/pupil")
    assert commit.startswith("ann@example.com\n") and commit.endswith("Trigger: accumulation")

    model.teach(f"- {LOCKS.upper()}!\n- Always check for locks before a migration\n- {PLANS}")
    assert lesson("/v1/messages?beta=true", headers={"anthropic-beta": "a,b"}) == [LOCKS, PLANS]
    question = model.asked[1].json["messages"][0]["content"]
    assert f"- {LOCKS}\n" in question and question.count(TEXT) == 2 and "Task 2" not in question
    asked = model.asked[1]
    assert (asked.target, asked.headers["anthropic-beta"]) == ("/v1/messages?beta=true", "a,b")

    model.teacher = lambda call: call.answer(b'["Advice in an error"]', 500)
    assert lesson("/v1/responses") == [LOCKS, PLANS] and "answered 500" in server.log
    assert model.asked[2].json["input"].count(TEXT) == 2
    model.teacher = lambda call: call.answer(gzip.compress(b"garbage"))
    assert lesson() == [LOCKS, PLANS]
    model.teacher = lambda call: (call.begin(), [call.chunk(b" " * 99999) for _ in range(999)])
    assert lesson() == [LOCKS, PLANS] and "does not end" in server.log
    assert f"Learned patterns:\n- {LOCKS}\n- {PLANS}" in context(server, model, token)


def test_who_is_counted_but_not_studied(server, open_server, office, model):
    for _ in range(5):
        chat(open_server, headers={"X-Skillsync-Agent": "other"})
    token = office.token("private")
    for _ in range(2):
        chat(server, token)
    model.script = lambda call: call.answer(status=400)
    chat(server, token)
    model.script = lambda call: call.stream([OVERLOADED])
    chat(server, token, path="/v1/messages")
    eventually(lambda: "an error inside its 200 response" in server.log)
    model.script = None
    chat(server, office.token("odd"), "CRITICAL: Respond with TEXT ONLY. Summarize.")
    for number in range(2):
        chat(server, office.token("odd"), f"Studied {number}")
    learned(office, "odd", 3)
    assert ["Hello" in one.body.decode() for one in model.asked] == [False]
    assert model.asked[0].body.count(b"Studied") == 2
    assert saved(server.machine, "private") == 2
    eventually(lambda: saved(open_server.machine, "other") == 5)


def test_two_replicas_lose_no_update(server, office, model):
    token, numbers = office.token("twin"), itertools.count()
    model.teacher = lambda call: call.complete(f'["Pattern n{next(numbers)}"]')
    with office.serve(office.machine("second"), model, "--learn-every", 2) as second:
        with ThreadPoolExecutor(2) as pool:
            statuses = pool.map(lambda one: chat(one, token).status, [server, second] * 6)
            assert set(statuses) == {200}
        eventually(lambda: len(office.profile("twin")["learned_patterns"]) == 6)
    assert sorted(learned(office, "twin", 12)) == [f"Pattern n{n}" for n in range(6)]
    assert sorted(office.profile("twin")["completions"].values()) == [6, 6]


def test_counts_survive_a_kill_a_stop_and_a_push_that_hangs(tmp_path, model):
    with GitServer(tmp_path / "host", users={"server": "secret"}) as host:
        office = Office(tmp_path, host)
        token, machine = office.token("tally"), office.machine("server")
        first = office.serve(machine, model).__enter__()
        try:
            for _ in range(3):
                chat(first, token)
            eventually(lambda: saved(machine, "tally") == 3)
        finally:
            first.process.kill()
            first.process.communicate()

        model.teach(json.dumps([LOCKS]))
        patient = {"SKILLSYNC_TIMEOUT": "600"}
        with office.serve(machine, model, "--learn-every", 2, env=patient) as second:
            eventually(lambda: "cannot push the count" in second.log)  # the server has no role
            hook, stalled = office.bare / "hooks/update", office.bare / "stalled"
            hook.write_text(STALL_ONCE)
            hook.chmod(0o755)
            chat(second, token)
            assert not model.asked
            chat(second, token)
            eventually(stalled.exists)
            assert chat(second, token).status == 200
            second.process.terminate()  # it waits for that push while the next one starts
            eventually(lambda: saved(machine, "tally") == 6)

            released = threading.Event()
            model.teacher = lambda call: (released.wait(60), call.die())
            with office.serve(machine, model, "--learn-every", 4) as third:
                assert [chat(third, token).status for _ in range(4)] == [200] * 4
                eventually(lambda: len(model.asked) == 2)
                assert chat(third, token).status == 200
            released.set()
            second.process.wait(60)
            stalled.unlink()
        assert "wait for the next start" in second.log
        assert office.profile("tally")["total_completions"] == 11


@pytest.fixture
def agents(ann, repo, team):
    repo.commit({"agents/bot/SOUL.md": "You help."})
    repo.git("push", "-q", team, "main")
    with mock.patch.dict(os.environ, ann.env, clear=True):
        served = ServedRegistry(None)
        with served.following(60):
            yield AgentCache(served)


def answering(text):
    return json.dumps({"content": text}).encode()


@pytest.mark.parametrize(
    ("thinking", "outcome"), [(3000, LOCKS), (99_999, "used all its tokens"), (None, "an error")]
)
def test_a_lesson_has_room_to_think_and_no_answer_is_not_an_empty_one(thinking, outcome):
    _, request = llm_apis.question("messages", "m", "What is there to learn?")
    thought = {"type": "thinking", "thinking": f"- {PLANS}", "signature": "s"}
    if thinking is None:
        response = OVERLOADED
    elif thinking < request["max_tokens"]:
        response = {"content": [thought, {"type": "text", "text": f"- {LOCKS}"}]}
    else:
        response = {"content": [thought], "stop_reason": "max_tokens"}
    try:
        (found,) = learning._patterns_in(json.dumps(response).encode())
    except Error as error:
        found = error.message
    assert outcome in found


def test_a_full_queue_drops_lessons_but_no_counts_and_the_oldest_patterns_go(agents):
    asked, released = [], threading.Event()

    def post(*_):
        asked.append(f"Pattern n{len(asked)}")
        released.wait(30)
        return answering(f"- {asked[-1]}")

    learner = Learner(agents, "m", 1, post, read_only=False)
    with learner.running():
        learner.completed(COMPLETED)
        eventually(lambda: asked)
        for _ in range(99):
            learner.completed(COMPLETED)
        released.set()
        eventually(lambda: "Pattern n32" in agents.context(BOT, "", None).text)
    profile = agents.ready["bot"].agent.profile.as_json()
    assert (len(asked), profile["total_completions"]) == (33, 100)
    assert profile["learned_patterns"] == asked[-20:]


def test_patterns_outlast_an_outage_and_need_no_counts(agents, ann, team, monkeypatch):
    monkeypatch.setattr(learning, "_RETRY_SECONDS", 0.1)
    write(ann.data, {"completions": "A file in the folder's way"})
    learner = Learner(agents, "m", 1, lambda *_: answering(f"- {LOCKS}"), read_only=False)
    with mock.patch("skillsync.support.events.warn") as warn, learner.running():
        away = team.rename(team.with_name("away"))
        learner.completed(COMPLETED)
        eventually(lambda: "cannot commit what bot learned" in repr(warn.mock_calls))
        away.rename(team)
        eventually(lambda: LOCKS in agents.context(BOT, "", None).text)


def test_a_token_holders_lesson_is_not_shared_by_an_open_server_or_a_lapsed_setting(agents):
    bob = agents.user("bot", "Bob <Bob@example.com>")
    agents.lessons.add(bob, "Bob <bob@example.com>", [LOCKS], accepted=True)  # agent.toml once did
    agents.lessons.add(BOT, None, [PLANS], accepted=True)
    shown, _ = lesson_reviews.waiting(ServerBackend(agents, None, None, read_only=False))
    assert [lesson.text for lesson in shown] == [PLANS]
    with Learner(agents, "m", 1, mock.Mock(), read_only=False).running():
        eventually(lambda: not agents.own_lessons(BOT))
    assert agents.ready["bot"].agent.profile.lists["learned_patterns"] == (PLANS,)
    (waiting,) = agents.lessons.lessons_of(agents.user("bot", "Robert <bob@example.com>"))
    assert (waiting.text, waiting.accepted) == (LOCKS, False)


def test_counts_and_lessons_that_were_not_pushed_follow_a_registry_that_moves(agents, ann):
    before = CompletionCounts(agents.served.source)
    before.add("bot")
    before.save(lambda *_: 0)
    agents.lessons.add(BOT, None, [LOCKS], accepted=False)
    moved = manage.move("team", str(ann.home / "moved.git"), dry_run=False).source
    for source in (moved, agents.served.source):
        after = CompletionCounts(source)
        assert (after.save(lambda *_: 0), after.counter) == ({"bot": 1}, before.counter)
        assert [lesson.text for lesson in LessonStore(source).lessons_of(BOT)] == [LOCKS]


def test_a_damaged_copy_of_the_agents_branch_is_fetched_again(agents, ann):
    Editor(None, "bot", Mode()).update("Tea", {})
    agents.refresh()
    for tip in ann.cache.rglob("refs/tips/*"):
        if tip.read_text().strip() == agents.records.tip:
            tip.write_text("")
    with pytest.raises(CacheDamaged):
        branch.cached(agents.served.snapshot.registry)
    agents.refresh()
    assert agents.context(BOT, "", None).text.endswith("Domain: Tea")


def test_a_pinned_skill_that_moved_to_a_hidden_folder_is_hidden(agents, repo, team):
    repo.commit({"open/vault/SKILL.md": skill_md("vault")})
    repo.git("mv", "open", "closed")
    repo.commit({"agents/bot/agent.toml": 'skills = ["vault@r1"]'})
    repo.commit({"closed/vault/more.md": "More"})
    repo.git("push", "-q", team, "main")
    agents.served.refresh()
    agents.refresh()
    for folders in (("open", "closed"), ("open",), ("closed",)):
        text = agents.context(BOT, "", lambda path, open=folders: path.startswith(open)).text
        assert ("vault r1" in text) == (len(folders) == 2)
