"""A team, its registry and its project. Built once, and copied for each episode."""

import copy
import shutil
from collections import Counter

from tests.harness import Repo, skill_md, write
from tests.simulation import commands, leaks, marks, sheets, spreading
from tests.simulation.people import LOCK, MANIFEST, Person
from tests.simulation.registry import OPEN, ROOT, VAULT, Registry
from tests.simulation.server import Server

ON_GIT = ("ann", "bob", "cy")
TEAM = (*ON_GIT, "dee", "eve")
"""Dee and Eve come through the server. Dee owns everything, and Eve only the open folder."""
_WITH_TOKENS = ("dee", "eve", "robot")
_REPLICAS = ("replica1", "replica2")
_GRANTS = (
    *((name, "owner", ROOT) for name in (*ON_GIT, "dee")),
    *((name, "owner", OPEN) for name in ("dee", "eve")),
    ("robot", "reader", ROOT),
    ("reader", "reader", OPEN),
)
FIRST_GROUP = "canary"
SKILLS = ("alpha", "beta", "gamma", "delta")
IGNORED = "credentials.json"
_WRITE_THE_LOCK = ("install", "uninstall", "update")
_NOTES = "One.\nTwo.\nThree.\n"


class Template:
    """The first state of a world. It holds absolute paths, so it is restored in the same place."""

    def __init__(self, folder, host_type, proxy):
        self.root, self._saved = folder / "world", folder / "template"
        self.host = host_type(self.root)
        self._proxy, self._tokens = proxy, self.root / "tokens.json"
        names = (*TEAM, "ci", "robot", *_REPLICAS)
        self.people = {name: Person(self.root / name, name) for name in names}

    def build(self):
        self._build_registry(self.people["ci"])
        for name in (*ON_GIT, "ci", *_REPLICAS):
            self._run(self.people[name], "registry", "add", "team", self.host.url)
        self._add_server()
        self._build_projects(self.people["ci"])
        self.token = self.new_token("reader")
        shutil.copytree(self.root, self._saved, symlinks=True)
        return self

    def restore(self):
        if self.host.outage:
            self.host.recover()
        shutil.rmtree(self.root)
        shutil.copytree(self._saved, self.root, symlinks=True)

    def server(self, people):
        return Server(self._proxy, map(people.get, _REPLICAS), self._tokens)

    def operate(self, *arguments):
        """Run `skillsync token`, as whoever runs the server."""
        return self._run(self.people[_REPLICAS[0]], "token", *arguments, "--tokens", self._tokens)

    def new_token(self, name):
        return self.operate("create", f"{name}@example.com").out.split()[0]

    def _add_server(self):
        """Give some people a token and the server's address, and turn their Git from the host."""
        self.people["dee"].stores_token = True
        people, server = [self.people[name] for name in _WITH_TOKENS], self.server(self.people)
        for person in people:
            person.take_token(self.new_token(person.name))
            person.git("config", "--global", f"url.{person.home}/no-way.insteadOf", self.host.url)
        try:
            server.prepare()
            for person in people:
                option = ["--token-stdin"] if person.stores_token else []
                adding = "registry", "add", "team", self._proxy.url, *option
                self._run(person, *adding, stdin=person.token)
        finally:
            server.stop(kill=True)

    def _build_registry(self, admin):
        policy = "format = 1\n" + "".join(
            f'\n[[grants]]\nwho = "{who}@example.com"\nrole = "{role}"\nfolder = "{folder}"\n'
            for who, role, folder in _GRANTS
        )
        policy += f'\n[groups.{FIRST_GROUP}]\nmembers = ["ann@example.com", "eve@example.com"]\n'
        files = {"registry.toml": policy, f"{OPEN}/beta/run.sh": "#!/bin/sh\necho hi\n"}
        for number, path in enumerate((f"{OPEN}/alpha", f"{OPEN}/beta", f"{VAULT}/gamma")):
            files[f"{path}/SKILL.md"] = first_text(path.split("/")[1], f"line-0{number}x")
            files[f"{path}/notes.md"] = _NOTES
        work = Repo(self.root / "founding", admin)
        work.commit(files)
        work.git("clone", "-q", "--bare", "--template=", ".", self.host.path)
        shutil.rmtree(work.path)
        admin.git("config", "receive.autogc", "false", cwd=self.host.path)

    def _build_projects(self, admin):
        self._run(admin, "install", "alpha", "beta")
        admin.git("add", MANIFEST, LOCK)
        admin.git("commit", "-qm", "Use skills")
        for person in map(self.people.get, TEAM):
            shutil.rmtree(person.project)
            person.git("clone", "-q", "--template=", admin.project, "project", cwd=person.home)
            person.git("branch", "side")
            write(person.home / "work", {".gitignore": f"{IGNORED}\n"})
            person.git("init", "-q", "--template=", "work", cwd=person.home)

    def _run(self, person, *arguments, stdin=""):
        ran = commands.run(person, arguments, stdin=stdin)
        assert ran.code == 0, ran.err
        return ran


class World:
    def __init__(self, template):
        template.restore()
        self.root, self.host, self.token = template.root, template.host, template.token
        self.template, self.people = template, copy.deepcopy(template.people)
        self.server = template.server(self.people)
        self.team = [self.people[name] for name in TEAM]
        self.registry = Registry(self.host.repository())
        self.authors = {}
        """Who wrote each mark."""
        self.number = 0
        """The number of the step under way."""
        self.fatal_write = None
        """The write at which this step's next command is killed."""
        self.transcript = []
        self.exits = Counter()

    def begin(self):
        for person in self.team:
            assert self.run(person, "install").code == 0

    def obstacle(self, person):
        """Say what keeps this person from the registry's newest state, if anything."""
        if person.token and self.server.is_away:
            return "the server was away"
        if person.is_revoked:
            return "the token was revoked"
        return self.host.outage and f"the host was {self.host.outage}"

    def sees_all(self, person):
        return not person.token or ROOT in self.registry.folders[person.name]

    def sees(self, person, name, tree=None):
        """Return whether a person may see this revision of a skill, or without `tree` any."""
        if self.sees_all(person):
            return True
        shown = self.registry.trees_shown(person.name, name)
        return tree in shown if tree else bool(shown)

    def prepare_server(self):
        self.server.prepare(self.registry.tip, self.host.outage, sheets.commits(self.registry))

    def pass_time(self, seconds):
        """Move every clock forward. The replicas stop, to start again by the new time."""
        self.server.stop(kill=True)
        self.registry.elapsed += seconds
        for person in self.people.values():
            person.elapsed = self.registry.elapsed

    def run(self, person, *arguments, cwd=None, stdin=""):
        if person.token:
            self.prepare_server()
        fatal, self.fatal_write = self.fatal_write, None
        self.log(f"{person.name}$ skillsync {' '.join(map(str, arguments))}")
        before = spreading.look(person)
        ran = commands.run(person, arguments, cwd, stdin, fatal_write=fatal)
        killed = ran.code == commands.KILLED and fatal
        said = ran.err if "--json" in arguments else ran.out + ran.err
        for line in [
            *said.splitlines(),
            f"killed at write {fatal}" if killed else f"exit {ran.code}",
        ]:
            self.log(f"    {line}")
        assert killed or ran.code in (0, 1), f"the command exited {ran.code}"
        self._check_blame(person, ran, is_local="--discard" in arguments)
        self.exits["killed" if killed else f"exit {ran.code}"] += 1
        person.was_killed |= bool(killed)
        person.lock_may_be_stale |= bool(killed) and arguments[0] in _WRITE_THE_LOCK
        person.read_project()
        self.registry.refresh()
        leaks.check_text(self, person, "the output", ran.stdout + ran.err.encode())
        spreading.check(self, person, before, arguments[0], ran)
        return ran

    def _check_blame(self, person, ran, *, is_local):
        """Check that a command blames no sound cache or server, and reports a refused token.

        A local one, which only puts back files from the cache, works whatever the server answers.
        """
        server = self.server
        if person.is_revoked and server.proxy.tokens and not (server.is_away or is_local):
            assert ran.code != 0, f"false ok: a revoked token was sent in {server.proxy.requests}"
        if self.obstacle(person):
            return
        errors = "\n".join(line for line in ran.err.splitlines() if line.startswith("error"))
        assert str(person.cache) not in errors, "only Git: a damaged cache was not rebuilt"
        if person.token and not server.is_losing:
            blames_server = server.proxy.url in errors or "answering from the cache" in ran.err
            assert not blames_server, "dead end: it blames a server that is sound"

    def log(self, text):
        self.transcript.append("      " + text.replace(f"{self.root}/", ""))

    def mark(self, kind, person):
        self.authors[mark := f"{kind}-{self.number}x"] = person.name
        return mark

    def write(self, person, kind, path):
        """Add a mark to a file. From now on it must never be lost."""
        marks.append(path, mark := self.mark(kind, person))
        person.written[mark] = path
        self.log(f"{mark} >> {path}")

    def forget_deleted(self, person, keep=()):
        """Stop looking for what the person has just deleted with their own hands."""
        found = person.locate_marks()
        person.written = {m: p for m, p in person.written.items() if m in found or m in keep}


def first_text(name, mark):
    return skill_md(name, "Do the thing.").replace(f"Use for {name}.", f"Use for {name}, {mark}.")
