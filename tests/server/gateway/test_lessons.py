"""What one person says reaches no other person, and no registry, until it is accepted."""

import json
import re

import pytest

from tests.harness import eventually
from tests.server.gateway.office import BRANCH, FILES, POLICY, Office, chat, context
from tests.server.web.client import Visitor, words
from tests.servers import GitServer
from tests.serving import Server

AWS_KEY = "AKIA" + "QZ7MW3KD5RT2NB6V"
SETTINGS = {
    "registry.toml": "review = true\n" + POLICY,
    "agents/pupil/agent.toml": "",
    "agents/tally/agent.toml": "",
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Ann edits the agents, and the reader only uses them. Only twin accepts lessons unread."""
    folder = tmp_path_factory.mktemp("lessons").resolve()
    with GitServer(folder / "host", users={"server": "secret"}) as host:
        yield Office(folder, host, FILES | SETTINGS)


def serve(team, name, service):
    """With no key of its own, so that each caller sends theirs."""
    team.token(None)
    options = ("--registry", team.host.url("skills.git"), "--tokens", team.tokens)
    learning = ("--upstream", service.url, "--learn-model", "cheap", "--learn-every", 2)
    return Server(team.machine(name), *options, *learning, interval=60)


@pytest.fixture(scope="module")
def gateway(team, service):
    with serve(team, "first", service) as running:
        yield running


@pytest.fixture(autouse=True)
def teacher(model):
    """It draws a lesson from each word of the conversation that starts with `topic`."""

    def answer(call):
        work = call.seen.json["messages"][0]["content"].partition("</work>")[0]
        call.complete(json.dumps([f"Mind {word}" for word in re.findall(r"topic\w+", work)]))

    model.teacher = answer


def told(server, token):
    """The patterns in this token's context. Asking is not a completion."""
    agent = server.call(token, "list_agent_skills")["agents"][0]["id"]
    text = server.call(token, "get_agent_context", agent_id=agent)["text"]
    return re.findall(r"Mind (topic\w+)", text)


def teach(server, token, topic):
    for _ in range(2):
        assert chat(server, token, topic).status == 200
    eventually(lambda: topic in told(server, token))


def listed(server, token):
    """The id of each lesson on this person's page, by its topic."""
    page = Visitor(server, token).get("/lessons").text
    return dict(re.findall(r'Mind (topic\w+).*?name="lesson" value="(\w+)"', page, re.DOTALL))


def decide(server, token, verdict, lesson, status=303):
    visitor = Visitor(server, token)
    csrf = visitor.hidden("/lessons")["csrf"]
    return visitor.post("/lessons", status, csrf=csrf, lesson=lesson, verdict=verdict)


def in_git(team):
    """Every object, whether or not a branch or a proposal holds it."""
    blobs = team.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    return team.git("show", *blobs)


def test_people_are_studied_apart_and_only_an_editor_shares_a_lesson(gateway, team, model):
    ann, reader, root = (team.token("pupil", who) for who in ("ann", "reader", "root"))
    for _ in range(2):
        for token, who in ((ann, "ann"), (reader, "reader")):
            chat(gateway, token, f"topic{who}", headers={"X-Api-Key": f"key-of-{who}"})
    eventually(lambda: len(model.asked) == 2)
    asked = {
        one.headers["x-api-key"]: re.findall(r"topic\w+", repr(one.body)) for one in model.asked
    }
    assert asked == {"key-of-ann": ["topicann"], "key-of-reader": ["topicreader"]}
    eventually(lambda: told(gateway, reader) == ["topicreader"])
    assert re.findall(r"topic\w+", context(gateway, model, ann)) == ["topicann"]
    assert "topic" not in context(gateway, model, root)
    assert told(gateway, team.token("pupil", "ann")) == ["topicann"]
    assert told(gateway, team.token("other", "ann")) == []
    eventually(lambda: team.profile("pupil")["total_completions"])
    assert "topic" not in in_git(team) + gateway.log

    lessons = listed(gateway, team.token(None, "ann"))
    assert lessons.keys() >= {"topicann", "topicreader"}
    assert listed(gateway, reader) == {"topicreader": lessons["topicreader"]}
    for stranger in (team.token(None, "nobody"), team.token("shaky", "root")):
        assert listed(gateway, stranger) == {}
        decide(gateway, stranger, "accept", lessons["topicann"], 404)
    decide(gateway, reader, "reject", lessons["topicann"], 404)
    decide(gateway, reader, "accept", lessons["topicreader"], 403)
    Visitor(gateway, ann).post("/lessons", 403, lesson=lessons["topicann"], verdict="accept")
    assert "topic" not in in_git(team)

    decide(gateway, root, "accept", lessons["topicreader"])
    assert team.profile("pupil")["learned_patterns"] == ["Mind topicreader"]
    assert team.git("log", "-1", "--format=%ae", "-Stopicreader", BRANCH) == "root@example.com"
    assert told(gateway, root) == ["topicreader"] and listed(gateway, reader) == {}
    decide(gateway, root, "reject", lessons["topicann"])
    decide(gateway, root, "accept", lessons["topicann"], 404)
    assert told(gateway, ann) == ["topicreader"] and "topicann" not in in_git(team)


def test_a_lesson_outlasts_its_server_and_its_person_can_drop_it_anywhere(gateway, team, model):
    reader = team.token("tally", "reader")
    with serve(team, "second", model) as replica:
        teach(replica, reader, "topickept")
    assert told(gateway, reader) == ["topickept"] and "topickept" not in in_git(team)
    (file,) = (one for one in team.folder.glob("lessons/*/*") if "topickept" in one.read_text())
    good = file.read_text()
    assert file.parent.stat().st_mode & 0o777 == 0o700

    file.write_text(good[:-9])
    assert [context(gateway, model, reader) for _ in "12"] == ["[Agent Soul]\nYou are tally."] * 2
    eventually(lambda: f"tally learned nothing this time: {file.name} is damaged" in gateway.log)
    assert f"{file.name} is damaged" in words(Visitor(gateway, reader).get("/lessons"))
    assert file.read_text() == good[:-9]

    file.write_text(good)
    decide(gateway, reader, "reject", listed(gateway, reader)["topickept"])
    assert told(gateway, reader) == [] and not file.exists()


def test_an_agent_that_accepts_lessons_unread_commits_none_in_anothers_name(gateway, team, model):
    ann, reader = team.token("twin", "ann"), team.token("twin", "reader")
    teach(gateway, ann, "topicshared")
    eventually(lambda: told(gateway, reader) == ["topicshared"])
    assert team.git("log", "-1", "--format=%ae", "-Stopicshared", BRANCH) == "ann@example.com"

    teach(gateway, reader, "topicwaits")  # neither the reader nor the server is an editor
    eventually(lambda: "what twin learned waits for an editor" in gateway.log)
    assert "topicwaits" in listed(gateway, ann) and "topicwaits" not in in_git(team)

    grant = '[[grants]]\nwho = "server@example.com"\nrole = "editor"\nfolder = "agents/twin"\n'
    team.plant({"registry.toml": SETTINGS["registry.toml"] + grant})
    teach(gateway, reader, "topicunread")
    eventually(lambda: told(gateway, ann) == ["topicshared", "topicunread"])
    assert team.git("log", "-1", "--format=%ae", "-Stopicunread", BRANCH) == "server@example.com"


def test_credentials_are_redacted_before_the_learning_model_sees_them(gateway, team, model):
    token, own, other = team.token("odd", "reader"), "plain-words-as-key", "another-plain-one"
    headers = {"X-Api-Key": own, "X-Goog-Api-Key": other}
    model.script = lambda call: call.complete(f"{'y' * 1480} {AWS_KEY}")
    chat(gateway, token, f"Try {own}, {other} or {token} today", headers=headers)
    chat(gateway, token, f"{AWS_KEY} {'x' * 1489}")  # each cut falls inside a key
    eventually(lambda: model.asked)
    question = model.asked[0].json["messages"][0]["content"]
    assert "Try [redacted], [redacted] or [redacted] today" in question
    assert AWS_KEY[:8] not in question and AWS_KEY[-8:] not in question
