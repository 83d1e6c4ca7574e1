"""A team, its registry and its project. Built once, and copied for each episode."""

import copy
import shutil
from collections import Counter

from tests.harness import Repo, skill_md, write
from tests.simulation import commands, marks
from tests.simulation.people import LOCK, MANIFEST, Person
from tests.simulation.registry import OPEN, VAULT, Registry

TEAM = ("ann", "bob", "cy")
SKILLS = ("alpha", "beta", "gamma", "delta")
IGNORED = "credentials.json"
_WRITE_THE_LOCK = ("install", "uninstall", "update")
_NOTES = "One.\nTwo.\nThree.\n"


class Template:
    """The first state of a world. It holds absolute paths, so it is restored in the same place."""

    def __init__(self, folder, host_type):
        self.root, self._saved = folder / "world", folder / "template"
        self.host = host_type(self.root)
        self.people = {name: Person(self.root / name, name) for name in (*TEAM, "ci", "server")}

    def build(self):
        self._build_registry(self.people["ci"])
        for person in self.people.values():
            self._run(person, "registry", "add", "team", self.host.url)
        self._build_projects(self.people["ci"])
        made = self._run(self.people["server"], "token", "create", "reader@example.com")
        self.token = made.out.split()[0]
        shutil.copytree(self.root, self._saved, symlinks=True)
        return self

    def restore(self):
        if self.host.outage:
            self.host.recover()
        shutil.rmtree(self.root)
        shutil.copytree(self._saved, self.root, symlinks=True)

    def _build_registry(self, admin):
        grants = [(name, "owner", ".") for name in TEAM] + [("reader", "reader", OPEN)]
        policy = "format = 1\n" + "".join(
            f'\n[[grants]]\nwho = "{who}@example.com"\nrole = "{role}"\nfolder = "{folder}"\n'
            for who, role, folder in grants
        )
        files = {"registry.toml": policy, f"{OPEN}/beta/run.sh": "#!/bin/sh\necho hi\n"}
        for number, path in enumerate((f"{OPEN}/alpha", f"{OPEN}/beta", f"{VAULT}/gamma")):
            files[f"{path}/SKILL.md"] = first_text(path.split("/")[1], f"line-0{number}")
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

    def _run(self, person, *arguments):
        ran = commands.run(person, arguments)
        assert ran.code == 0, ran.err
        return ran


class World:
    def __init__(self, template):
        template.restore()
        self.root, self.host, self.token = template.root, template.host, template.token
        self.people = copy.deepcopy(template.people)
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
        for person in self.team:
            assert self.run(person, "install").code == 0

    def run(self, person, *arguments, cwd=None):
        fatal, self.fatal_write = self.fatal_write, None
        self.log(f"{person.name}$ skillsync {' '.join(map(str, arguments))}")
        ran = commands.run(person, arguments, cwd, fatal_write=fatal)
        killed = ran.code == commands.KILLED and fatal
        said = ran.err if "--json" in arguments else ran.out + ran.err
        for line in [
            *said.splitlines(),
            f"killed at write {fatal}" if killed else f"exit {ran.code}",
        ]:
            self.log(f"    {line}")
        assert killed or ran.code in (0, 1), f"the command exited {ran.code}"
        errors = [line for line in ran.err.splitlines() if line.startswith("error")]
        blames_cache = any(str(person.cache) in line for line in errors)
        assert self.host.outage or not blames_cache, "only Git: a damaged cache was not rebuilt"
        self.exits["killed" if killed else f"exit {ran.code}"] += 1
        person.was_killed |= bool(killed)
        person.lock_may_be_stale |= bool(killed) and arguments[0] in _WRITE_THE_LOCK
        person.read_project()
        self.registry.refresh()
        return ran

    def log(self, text):
        self.transcript.append("      " + text.replace(f"{self.root}/", ""))

    def mark(self, kind, person):
        self.authors[mark := f"{kind}-{self.number}"] = person.name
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
