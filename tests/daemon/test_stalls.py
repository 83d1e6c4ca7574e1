"""The daemon neither waits nor fights for ever, and says when it is not checking."""

import os
import time

from tests.daemon.helpers import becomes, falls_asleep, install, problems, registry, release
from tests.harness import eventually


def test_a_lock_of_gits_from_the_future_holds_nothing_up(ann, tmp_path):
    repo = registry(ann, tmp_path / "registry", "a")
    ann.run("registry", "add", "team", repo)
    install(ann, "team", "a")
    (lock := ann.project / ".git/index.lock").touch()
    with ann.daemon():
        eventually(lambda: "waiting for Git" in "".join(problems(ann).values()))
        os.utime(lock, (time.time() + 86400,) * 2)
        release(repo, "a", "two")
        becomes(ann.installed("a") / "SKILL.md", "two")
        eventually(lambda: not problems(ann))


def test_two_daemons_on_one_workspace_come_to_rest(ann, bob, tmp_path):
    repo = registry(ann, tmp_path / "registry", "a")
    ann.run("registry", "add", "team", repo)
    install(ann, "team", "a")
    bob.project = ann.project
    bob.run("install")
    with ann.daemon(interval=600) as host, bob.daemon(interval=600) as container:
        release(repo, "a", "two")
        becomes(ann.installed("a") / "SKILL.md", "two")
        falls_asleep(host)
        falls_asleep(container)
        assert ann.body("a") == "two"
