import shutil

import pytest

from tests.git.downloads.hosts import WELL_KNOWN, WebHost, tarred
from tests.harness import eventually, read, skill_md, write
from tests.servers import GitServer
from tests.serving import Server


@pytest.fixture
def host(tmp_path):
    with WebHost(tmp_path / "host") as server:
        yield server


def test_a_site_is_installed_verified_and_followed(ann, bob, host):
    packed = tarred({"SKILL.md": skill_md("packed"), "run": "#!/bin/sh\n"})
    skills = {"plain": skill_md("plain", "one"), "packed": packed}
    wrong = {"forged": {"digest": f"sha256:{'0' * 64}"}, "local": {"url": "file:///SKILL.md"}}
    host.publish("/docs", skills | {name: skill_md(name) for name in wrong}, **wrong)
    ran = ann.run("install", "--all", "--from", host.url("docs/"), code=None)
    assert ann.locked().keys() == {"plain", "packed"}
    assert "does not have the digest" in ran.err and "no web address" in ran.err
    assert read(ann.installed("packed"))["run"][1]
    assert "digest" in ann.run("install", "forged", "--offline", code=1).err

    write(bob.project, {path.name: path.read_bytes() for path in ann.project.glob("skillsync.*")})
    bob.run("install", "--frozen")
    assert bob.body("plain") == "one"

    host.publish("/docs", skills | {"plain": skill_md("plain", "two")})
    host.seen.clear()
    ann.run("registry", "add", "docs", host.url("docs"))
    asked = [path.removeprefix(f"/docs{WELL_KNOWN}/") for path, *_ in host.seen]
    assert asked == ["index.json", "plain/content"]
    shutil.rmtree(ann.cache)
    with ann.daemon():
        eventually(lambda: ann.body("plain") == "two")
        host.publish("/docs", skills | {"plain": skill_md("plain", "three")})
        eventually(lambda: ann.body("plain") == "three")

    host.files[f"/docs{WELL_KNOWN}/index.json"] = b"<html>Back soon</html>"
    assert "a web page" in ann.run("update", code=1).err
    assert ann.body("plain") == "three"


def test_a_site_takes_its_token_from_a_credential_helper(ann, host):
    host.publish("", {"a": skill_md("a")})
    host.login = "Bearer secret"
    refusal = ann.run("install", host.address, code=1).err
    assert "credentials that Git could not supply" in refusal and "tried as a site" in refusal
    helper = "!f() { echo username=ann; echo password=secret; }; f"
    ann.git("config", "--global", "credential.helper", helper)
    ann.run("install", host.address)
    assert list(ann.locked()) == ["a"]


def test_a_repository_is_never_asked_for_an_index(ann, repo):
    repo.commit({"SKILL.md": skill_md("a")})
    with GitServer(repo.path.parent / "host") as server:
        repo.git("clone", "-q", "--bare", ".", server.root / "a.skill")
        assert ann.json("list", "--from", server.url("a.skill"))[0]["revision"] == 1
        assert all("git-upload-pack" in request for request in server.requests)
        assert "no Git repository" in ann.run("list", "--from", server.url("b"), code=1).err


def test_our_own_server_is_such_a_site(ann, bob, repo):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/run": "#!/bin/sh\n"})
    with Server(ann, "--registry", repo) as server:
        bob.run("install", "a", "--from", server.url)
    assert bob.locked()["a"]["tree"] == repo.git("rev-parse", "HEAD:a")


def test_a_refused_entry_keeps_its_skill_and_an_earlier_index_is_named(ann, host):
    host.publish("", {"entry": skill_md("other-name"), "b": skill_md("b")})
    ann.run("install", "--all", "--from", host.url(""))
    dead = {"entry": {"url": "gone", "digest": f"sha256:{'0' * 64}"}}
    host.publish("", {"entry": skill_md("other-name"), "b": skill_md("b")}, **dead)
    for _ in range(2):
        assert "other-name stays" in ann.run("update", code=1).err
    host.files = {"/old/.well-known/skills/index.json": b'{"skills": []}'}
    ann.run("install", "--frozen")
    assert "earlier kind of index" in ann.run("install", host.url("old"), code=1).err
