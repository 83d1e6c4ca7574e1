"""A guarded registry with one person in each role, and the three places that enforce them."""

import os
import shutil
import subprocess
from contextlib import chdir
from unittest import mock

from skillsync.cli import main
from skillsync.registry.admin import guard, hook, pull_request
from tests.harness import Ran, Repo, fork_guard, skill_md

PEOPLE = ("none", "reader", "editor", "owner", "root")
"""By rising role on team/. Each is a login too."""
USERS = (*PEOPLE, "member", "robot")
SCRIPT = "#!/bin/sh\necho hi\n"
ZERO = "0" * 40
MAIN = "refs/heads/main"


def email(person):
    return f"{person}@example.com"


def author(person):
    return f"{person.title()} <{email(person)}>"


def grant(who, role, folder="."):
    return f'\n[[grants]]\nwho = "{who}"\nrole = "{role}"\nfolder = "{folder}"\n'


def yank(name, tree):
    return f'\n[[yanked]]\nname = "{name}"\ntree = "{tree}"\nreason = "Wrong"\n'


def requiring(name, requirement):
    return skill_md(name).replace("\n---", f'\nmetadata:\n  requires: "{requirement}"\n---')


LOGINS = "[people]\n" + "".join(f'"{email(one)}" = ["{one}"]\n' for one in (*PEOPLE, "member"))
POLICY = (
    f'format = 1\ndelegates = ["robot"]\n\n{LOGINS}'
    '\n[groups.writers]\nmembers = ["member@example.com"]\n'
    + grant(email("root"), "owner")
    + grant(email("owner"), "owner", "team")
    + grant(email("editor"), "editor", "team")
    + grant(email("editor"), "editor", "agents/helper")
    + grant(email("reader"), "reader")
    + grant("group:writers", "editor", "other")
)
EARLIER = {
    "registry.toml": POLICY,
    "README.md": "Skills\n",
    "team/loose/notes.txt": "Outside any skill\n",
    "team/prose/SKILL.md": skill_md("prose"),
    "team/prose/notes.txt": "echo hi\n",
    "team/tool/SKILL.md": skill_md("tool"),
    "team/tool/run.sh": SCRIPT,
    "team/tamed/SKILL.md": skill_md("tamed"),
    "team/tamed/run.sh": SCRIPT,
    "other/theirs/SKILL.md": skill_md("theirs"),
    "other/middle/SKILL.md": requiring("middle", "tool"),
    "other/gone/SKILL.md": skill_md("gone"),
}
LATER = {
    "team/tamed/run.sh": None,
    "other/gone/SKILL.md": None,
    "team/prose/SKILL.md": skill_md("prose", "Second."),
}


class World:
    """`work` is a clone at `base`, which is also the tip of `bare`."""

    def __init__(self, folder, machine, server, capsys):
        self.folder, self.machine, self._server, self._capsys = folder, machine, server, capsys
        self.bare, self.work = folder / "skills.git", Repo(folder / "work", machine)

    def build(self):
        self.work.commit(EARLIER)
        self.work.commit(LATER)
        self.machine.git("clone", "-q", "--bare", "--template=", self.work, self.bare)
        with mock.patch.dict(os.environ, self.machine.env, clear=True):
            hook.install(self.bare, None, ())
        fork_guard(self.bare)

    def copy(self, template):
        shutil.copytree(template, self.folder, dirs_exist_ok=True)
        self.base = self.tip()
        return self

    def tip(self, ref="main"):
        return self.machine.git("rev-parse", ref, cwd=self.bare)

    def policy(self):
        return self.machine.git("show", "main:registry.toml", cwd=self.bare)

    def tree(self, path):
        return self.work.git("rev-parse", f"HEAD:{path}")

    def plant(self, ref=MAIN):
        """Put the clone's HEAD on the server as its administrator would, past the hook."""
        self.machine.git("fetch", "-q", self.work, f"+HEAD:{ref}", cwd=self.bare)
        self.base = self.tip()

    def given(self, files):
        self.work.commit(files)
        self.plant()

    def url(self, person):
        address = self._server.url(self.bare.relative_to(self._server.root))
        return address.replace("://", f"://{person}:secret@")

    def command(self, person, *args):
        """In this process, on the registry without its guard, so only the command can refuse."""
        (self.bare / "hooks/pre-receive").unlink(missing_ok=True)
        self.machine.config.mkdir(exist_ok=True)
        (self.machine.config / "config.toml").write_text(
            f'default = "team"\ntrusted = ["{self.bare}"]\n[registries]\nteam = "{self.bare}"\n'
        )
        self.machine.git("config", "--global", "user.email", email(person))
        return self.run(*args)

    def run(self, *args, cwd=None):
        self._capsys.readouterr()
        with chdir(cwd or self.machine.project):
            code = main.run([*map(str, args)])
        out, err = self._capsys.readouterr()
        assert "a bug in skillsync" not in err, err
        return Ran(code, out.encode(), err)

    def push(self, person, *refspecs):
        """With plain Git over HTTP. The guard's words, or nothing if it let the push in."""
        done = subprocess.run(
            ["git", "push", "-q", self.url(person), *(refspecs or ["HEAD:main"])],
            cwd=self.work.path,
            env=self.machine.env,
            capture_output=True,
            text=True,
        )
        assert not done.returncode or "pre-receive hook declined" in done.stderr, done.stderr
        assert "a bug in skillsync" not in done.stderr, done.stderr
        return done.stderr if done.returncode else ""

    def guard(self, person, ref=MAIN, old=None, new=None, *, env=None, variables=()):
        """As `push`, but in this process, and nothing moves."""
        old = old or (self.base if ref == MAIN else ZERO)
        line = f"{old} {new or self.work.git('rev-parse', 'HEAD')} {ref}\n"
        env = {"GIT_QUARANTINE_PATH": str(self.work.path / ".git/objects")} | (env or {})
        env |= {"REMOTE_USER": person} if person else {}
        return "\n".join(guard.refusals(line, self.bare, "main", variables, env))

    def check(self, person, *approvers):
        with chdir(self.work.path):
            return "\n".join(pull_request.check(self.base, "HEAD", person, approvers).reasons)
