"""A company whose people come through its server, and one colleague who has Git."""

import json
import subprocess

from skillsync.hosting import tokens
from tests.harness import Machine, eventually, skill_md
from tests.registry.roles.world import email
from tests.server.company import Company

GIT_USERS = {"server": "secret", email("root"): "secret"}


class Team(Company):
    """`server` polls the Git host often. `laggard` never does by itself."""

    server = laggard = None

    @property
    def git_url(self):
        return self.host.url("skills.git")

    def commit(self, files=None, message="Change", *, move=None, wait=True):
        """Change the registry with plain Git, and wait until the server has it."""
        self.work.git("pull", "-q", "--ff-only", self.bare, "main")
        if move:
            (self.work.path / move[1]).parent.mkdir(parents=True, exist_ok=True)
            self.work.git("mv", *move)
        made = self.work.commit(files, message)
        self.git("fetch", "-q", self.work, "main:main")
        if wait:
            self.settle()
        return made

    def settle(self):
        tip, token = self.git("rev-parse", "main"), self.token["root"]
        eventually(lambda: self.server.request("/registry/tip", token=token).json["tip"] == tip)

    def add(self, place, body="Do the thing.", message="Change"):
        return self.commit({f"{place}/SKILL.md": skill_md(place.split("/")[-1], body)}, message)

    def set_policy(self, more):
        self.commit({"registry.toml": self.git("show", "main:registry.toml") + "\n" + more})

    def new_token(self, who, lifetime=None):
        return tokens.create(self.tokens, email(who), who.title(), lifetime)[1]

    def ask(self, who, route, **body):
        """Send what no honest client would."""
        return self.server.request(f"/registry/{route}", json.dumps(body), token=self.token[who])

    def without_git(self, home):
        """Return a machine that has no password for the Git host, and no Git identity."""
        machine = Machine(home, "unknown")
        machine.git("config", "--global", "--remove-section", "user")
        return machine

    def through_server(self, home, who, url=None, token=None):
        machine, token = self.without_git(home), token or self.token[who]
        machine.feed(
            token.encode(), "registry", "add", "team", url or self.server.url, "--token-stdin"
        )
        return machine

    def with_git(self, home):
        machine = Machine(home, "root")
        helper = f"!f() {{ echo username={email('root')}; echo password=secret; }}; f"
        machine.git("config", "--global", "credential.helper", helper)
        machine.run("registry", "add", "team", self.git_url)
        return machine


def everything_on(machine):
    """Return the bytes of every file, path and Git object in a machine's home."""
    found = []
    for path in machine.home.rglob("*"):
        found.append(str(path.relative_to(machine.home)).encode())
        if path.is_file():
            found.append(path.read_bytes())
        elif path.name == "mirror.git":
            dump = ["git", f"--git-dir={path}", "cat-file", "--batch-all-objects", "--batch"]
            found.append(subprocess.run(dump, capture_output=True, check=True).stdout)
    return b"\n".join(found)


def share_project(source, target):
    for name in ("skillsync.toml", "skillsync.lock"):
        (target.project / name).write_bytes((source.project / name).read_bytes())
