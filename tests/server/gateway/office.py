"""A guarded registry of agents on a Git host, and the machines that serve it."""

import json
import os
from unittest import mock

import pygit2

from skillsync.git.hosts import source_syntax
from skillsync.hosting import tokens
from skillsync.hosting.gateway.completions import CompletionCounts
from skillsync.hosting.gateway.lessons import AgentUser, LessonStore
from skillsync.hosting.gateway.pins import Pin, PinStore
from skillsync.registry.admin import hook
from tests.harness import Machine, Repo, fork_guard
from tests.registry.roles.world import email, grant
from tests.serving import Server

CHAT = "/v1/chat/completions"
BRANCH = "skillsync/agents"
KEY = "the-upstream-key"
AGENTS = ("dba", "other", "odd", "shaky", "pupil", "twin", "tally")
"""Each learns, and each is one test's, since the servers are shared."""
UNREVIEWED = ("pupil", "twin", "tally")
ODD_DOMAIN = "数据库 100%\r\nX-Evil: 1"
POLICY = (
    'format = 1\ndelegates = ["server"]\n'
    + grant(email("root"), "owner")
    + grant(email("ann"), "editor", "agents")
    + grant(email("reader"), "reader", "agents")
)


def profile(domain, *patterns):
    return json.dumps({"format": 1, "version": 7, "domain": domain, "learned_patterns": patterns})


FILES = {f"agents/{id}/SOUL.md": f"You are {id}.\n" for id in (*AGENTS, "private", "café")} | {
    "registry.toml": POLICY,
    "agents/dba/MEMORY.md": "## Rules\n- Never drop a table.\n",
    "agents/dba/memory/past.md": "The vacuum of 2019 took nine hours.\n",
    "agents/dba/workspace/big.md": "A line of the plan.\n" * 2000,
    "agents/dba/agent.toml": "learn = false\n",
    "agents/private/agent.toml": "learn = false\n",
    **{f"agents/{id}/agent.toml": "auto_accept_lessons = true\n" for id in UNREVIEWED},
}
PROFILES = {
    "agents/dba/profile.json": profile("Databases", "Measure before indexing"),
    "agents/odd/profile.json": profile(ODD_DOMAIN),
}


class Office:
    def __init__(self, folder, host, files=FILES, profiles=PROFILES):
        self.folder, self.host, self.bare = folder, host, host.root / "skills.git"
        self.root = Machine(folder / "root", "root")
        self.work, self.records = (Repo(folder / name, self.root) for name in ("work", "records"))
        self.root.git("init", "-q", "--bare", "--template=", self.bare)
        self.plant(files, profiles)
        with mock.patch.dict(os.environ, self.root.env, clear=True):
            hook.install(self.bare, None, ())
        fork_guard(self.bare)
        self.tokens = folder / "tokens.json"

    def plant(self, files=None, profiles=None):
        """As the host's administrator would, past the guard."""
        for repo, branch, changes in ((self.work, "main", files), (self.records, BRANCH, profiles)):
            if changes:
                repo.commit(changes)
                self.git("fetch", "-q", repo, f"+HEAD:refs/heads/{branch}")

    def token(self, agent, person="ann"):
        return tokens.create(self.tokens, email(person), person.title(), agent=agent)[1]

    def machine(self, name):
        """One that the Git host knows as the delegate."""
        machine = Machine(self.folder / name, "server")
        helper = "!f() { echo username=server; echo password=secret; }; f"
        machine.git("config", "--global", "credential.helper", helper)
        return machine

    def serve(self, machine, model, *more, interval=60, env=None):
        """With tokens, the upstream's key, and learning."""
        self.token(None)
        return Server(
            machine,
            *("--registry", self.host.url("skills.git"), "--tokens", self.tokens),
            *("--upstream", model.url, "--upstream-key-env", "KEY", "--learn-model", "cheap"),
            *more,
            interval=interval,
            env={"KEY": KEY} | (env or {}),
        )

    def git(self, *args):
        return self.root.git(*args, cwd=self.bare)

    def profile(self, id):
        path = f"agents/{id}/profile.json"
        stored = pygit2.Repository(self.bare).revparse_single(BRANCH).tree
        empty = {"learned_patterns": [], "total_completions": 0}
        return empty | (json.loads(stored[path].data) if path in stored else {})


def counted(machine, registry):
    """The file of counts that one completion leaves on `machine`."""
    with mock.patch.dict(os.environ, machine.env, clear=True):
        counts = CompletionCounts(source_syntax.parse(str(registry), machine.home))
        counts.add("a")
        counts.save(lambda *_: 0)
    return next(machine.data.glob("completions/*.json"))


def taught(machine, registry):
    """The file that one waiting lesson leaves on `machine`."""
    with mock.patch.dict(os.environ, machine.env, clear=True):
        store = LessonStore(source_syntax.parse(str(registry), machine.home))
        store.add(AgentUser("a", email("ann")), machine.author, ["A lesson"], accepted=False)
    return next(machine.data.glob("lessons/*/*.json"))


def pinned(machine, registry):
    """The file that keeps one conversation's context on `machine`."""
    with mock.patch.dict(os.environ, machine.env, clear=True):
        store = PinStore(source_syntax.parse(str(registry), machine.home))
        pin = Pin("Text", {"cut": "none"}, {"a": ["a"]}, {"a": "0" * 40}, 0, False)
        store.save(AgentUser("a", None), [], pin)
    return next(machine.data.glob("conversations/*/*/*.json"))


def chat(server, token=None, prompt="Hello", *, headers=None, path=CHAT, **fields):
    key = "input" if path == "/v1/responses" else "messages"
    request = {"model": "m", key: [{"role": "user", "content": prompt}]} | fields
    return server.request(path, json.dumps(request), token=token, headers=headers)


def context(server, model, token):
    """What the upstream was told, in a completion that must succeed."""
    assert chat(server, token).status == 200
    first = model.seen[-1].json["messages"][0]
    return first["content"] if first["role"] == "system" else ""
