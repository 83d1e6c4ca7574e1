"""A team whose commands run in this process, on a clock that the test moves."""

import json
import time

from skillsync.support.clock import DAY
from tests.harness import MARKER, Machine, Repo, skill_md
from tests.registry.outcomes.people import Person


class Colleague(Person):
    def install(self, *references, code=0):
        return self.do("install", *references, "--target", "claude", code=code)

    def has(self, name="a"):
        """Return the revision of an installed copy."""
        return json.loads((self.installed(name) / MARKER).read_text())["revision"]

    def synced(self, name="a"):
        self.do("sync")
        return self.has(name)

    def rate(self, successes, failures, reference="a"):
        for result in ["--success"] * successes + ["--fail"] * failures:
            self.do("outcome", reference, result)
        self.do("outcome", "--push")

    def rollout(self, name="a"):
        return self.do("rollout", name, "--json").json

    def stages(self, name="a"):
        return {one["revision"]: one["stage"] for one in self.rollout(name)["revisions"]}

    def holders(self, name="a"):
        """Return the people who hold each revision that anyone does."""
        held = (one for one in self.rollout(name)["revisions"] if one["holders"])
        return {r["revision"]: [h["person"].split("@")[0] for h in r["holders"]] for r in held}


class Office:
    def __init__(self, folder, capsys, monkeypatch):
        self.bare, self._ahead = folder / "team.git", 0
        self.work = Repo(folder / "work", Machine(folder / "dev", "dev"))
        self.work.commit({f"skills/{name}/SKILL.md": skill_md(name, "one") for name in "ab"})
        self.work.git("clone", "-q", "--bare", "--template=", ".", self.bare)
        self.ann, self.bob, self.cy = (
            Colleague(folder / name, name, self.bare, capsys).join(self.bare)
            for name in ("ann", "bob", "cy")
        )
        monkeypatch.setattr(time, "time", lambda real=time.time: real() + self._ahead)

    def wait(self, days):
        self._ahead += days * DAY
        for machine in (self.ann, self.bob, self.cy, self.work.machine):
            machine.env["GIT_COMMITTER_DATE"] = f"{time.time():.0f} +0000"

    def push(self, files, author=None):
        """Commit and push with plain Git, as someone outside the first group."""
        self.work.git("pull", "-q", self.bare, "main")
        self.work.commit(files, author=author)
        self.work.git("push", "-q", self.bare, "main")

    def revise(self, body, name="a", version=None, author=None):
        self.push({f"skills/{name}/SKILL.md": skill_md(name, body, version)}, author)

    def settings(self):
        return self.ann.there("show", "main:registry.toml") + "\n"
