"""A registry that suddenly shows nothing is unreachable, not empty."""

import shutil

import pytest

from tests.harness import Repo, eventually, skill_md
from tests.servers import GitServer
from tests.serving import Server
from tests.workspace.scenes import bodies, install, pull, revise

DOWN = b"<html><body>Down</body></html>"
COMMANDS = (["update"], ["sync"], ["outdated"], ["doctor"], ["install", "--frozen"])


def fails_and_removes_nothing(person, commands=COMMANDS):
    before = bodies(person), person.locked()
    for command in commands:
        assert person.run(*command, code=None).code, command
        assert (bodies(person), person.locked()) == before, command


@pytest.fixture
def host(ann, tmp_path):
    with GitServer(tmp_path / "host") as server:
        revise(Repo(server.root / "team", ann), "one", "a", "b")
        ann.run("registry", "add", "team", server.url("team"))
        yield server


@pytest.mark.parametrize("asked", [["a", "b"], ["--all"]])
def test_a_proxys_page_is_no_registry(ann, bob, host, asked):
    install(ann, "team", *asked)
    pull(bob, ann)
    host.page = DOWN
    fails_and_removes_nothing(ann)
    fails_and_removes_nothing(bob, [["update"], ["outdated"], ["install", "--frozen"]])
    assert "unreachable" in ann.run("publish", ann.skill("c"), code=1).err
    shutil.rmtree(ann.cache)
    fails_and_removes_nothing(ann)
    host.page = None
    for command in COMMANDS:
        ann.run(*command)


def test_the_server_says_that_it_is_stale(ann, host):
    with Server(ann) as server:
        host.page = DOWN
        eventually(lambda: server.request("/healthz").json["status"] == "stale")
        assert server.request("/skills/a").status == 200
        host.page = None
        eventually(lambda: server.request("/healthz").json["status"] == "ok")


@pytest.mark.parametrize("is_git", [True, False])
def test_an_unmounted_disk_is_no_registry(ann, repo, is_git):
    revise(repo, "one", "a")
    if not is_git:
        shutil.rmtree(repo.path / ".git")
    ann.run("registry", "add", "team", repo)
    install(ann, "team", "--all")
    repo.path.rename(repo.path.with_name("away"))
    repo.path.mkdir()
    fails_and_removes_nothing(ann)


def test_a_folder_that_has_gone_is_no_registry(ann, repo):
    repo.commit({"team/a/SKILL.md": skill_md("a"), "other/b/SKILL.md": skill_md("b")})
    ann.run("registry", "add", "team", f"{repo}#:team")
    install(ann, "team", "--all")
    repo.git("mv", "team", "renamed")
    repo.commit()
    fails_and_removes_nothing(ann)
