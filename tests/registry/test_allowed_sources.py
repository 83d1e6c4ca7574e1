"""A company's list of allowed sources, on a machine and in CI."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from skillsync.git.hosts import source_syntax
from skillsync.registry import allowed_sources
from skillsync.support.errors import Error
from skillsync.support.formats import Table
from tests.harness import skill_md, write
from tests.servers import GitServer


def parsed(*entries):
    return allowed_sources.read(Table({"allowed_sources": list(entries)}, "file", ""), "file")


def allow(machine, *entries):
    listed = ", ".join(f'"{entry}"' for entry in entries)
    write(machine.home, {"system/config.toml": f"allowed_sources = [{listed}]\n"})


def test_one_repository_has_many_spellings_and_no_trick_passes():
    allowed = parsed("github.com/acme/*", "git@git.acme.com:team/skills.git", "/srv/skills/*")
    good = (
        "acme/skills",
        "https://GitHub.com/Acme/skills.git#next:team",
        "git@github.com:acme/skills.git",
        "ssh://git@github.com/acme/skills",
        "https://ci:secret@git.acme.com/team/skills",
        "/srv/skills/team.git",
    )
    bad = (
        "acme-evil/skills",
        "https://github.com.evil.example/acme/skills",
        "https://github.com@evil.example/acme/skills",
        "https://evil.example/github.com/acme/skills",
        "https://evil.example\\@github.com/acme/skills",
        "ssh://evil.example%2f@github.com/acme/skills",
        "git@github.com:acme/../evil/skills",
        "ssh://git@github.com/acme/%2e%2e/evil/skills",
        "ssh://git@github.com/acme/%252e%252e/evil/skills",
        "https://github.com:8443/acme/skills",
        "http://github.com/acme/skills",
        "https://git.acme.com/team/skills-evil",
        "https://git.acme.com/team/skills/more",
        "/srv/skills/../evil",
        "/srv/skills-evil/a",
    )
    admitted = [one for one in good + bad if allowed.admits(source_syntax.parse(one, Path("/")))]
    assert admitted == list(good)
    for entry in ("", "*", "acme*", "github.com/*/skills", "./skills", "acme/skills#main", 7):
        with pytest.raises(Error, match="allowed_sources"):
            parsed(entry)


def test_a_machine_takes_nothing_from_a_source_that_is_not_listed(ann, team, repo):
    runnable = {"tool/SKILL.md": skill_md("tool"), "tool/skill.toml": 'entry = ["echo", "1"]\n'}
    repo.commit(runnable | {"spare/SKILL.md": skill_md("spare")})
    ann.publish("good")
    ann.run("registry", "add", "other", repo)
    ann.run("install", "good", "tool", "spare", "--target", "claude")
    allow(ann, team)
    mine = ann.config / "config.toml"
    mine.write_text(f'allowed_sources = ["/*"]\n{mine.read_text()}')
    for command in (
        ("install",),
        ("install", "--frozen", "--offline"),
        ("update",),
        ("run", "tool"),
        ("search", "tool", "--from", repo),
        ("fork", "spare", "--from", repo),
        ("registry", "add", "again", repo, "--offline"),
        ("registry", "move", "team", ann.home / "elsewhere.git"),
        ("join", repo, "--no-daemon"),
    ):
        assert str(ann.home / "system/config.toml") in ann.run(*command, code=1).err, command

    repo.commit({"tool/SKILL.md": skill_md("tool", "Newer")})
    ann.publish("good", "Newer")
    shutil.rmtree(ann.installed("spare"))
    assert "system/config.toml" in ann.run("sync", code=1).err
    assert (ann.body("good"), ann.body("tool")) == ("Newer", "thing.")
    assert not ann.installed("spare").exists()
    reported = ann.json("status", "--check", code=1)
    assert [one["name"] for one in reported if one["not_allowed"]] == ["spare", "tool"]
    assert "spare, tool may not be used" in ann.run("doctor", code=1).out
    assert [one["name"] for one in ann.json("list")] == ["good"]
    assert ann.run("run", write(ann.home / "draft", runnable) / "tool", "--trust").json == 1

    ann.run("uninstall", "tool")
    write(ann.home, {"system/config.toml": 'allowed_source = ["/*"]\n'})
    assert "Did you mean allowed_sources" in ann.run("install", code=1).err
    ann.run("uninstall", "spare")
    allow(ann)
    assert "good may not be used" in ann.run("install", code=1).err
    ann.publish("mine", "Mine", None, None, "--to", "personal")
    ann.run("install", "personal:mine")


def test_a_host_cannot_redirect_to_a_source_that_is_not_listed(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("a")})

    class Moved(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(301)
            self.send_header("Location", new.url("repo") + self.path.removeprefix("/old.git"))
            self.end_headers()

        def log_message(self, *_):
            pass

    with GitServer(repo.path.parent) as new, HTTPServer(("127.0.0.1", 0), Moved) as host:
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        try:
            old = f"http://127.0.0.1:{host.server_port}/old.git"
            allow(ann, old, new.url("repo"))
            ann.run("install", "a", "--from", old)
            allow(ann, old)
            assert "has moved" in ann.run("update", code=1).err
            shutil.rmtree(ann.cache)
            assert "has moved" in ann.run("install", "--frozen", code=1).err
        finally:
            host.shutdown()


def test_ci_holds_a_lock_to_the_list_of_a_registry(ann, bob, repo):
    repo.commit({"a/SKILL.md": skill_md("a")})
    own = write(ann.project / "company", {"b/SKILL.md": skill_md("b")})
    write(own, {"registry.toml": 'allowed_sources = ["/*"]\n'})
    ann.run("install", "a", "--from", repo)
    ann.run("install", "b", "--from", own)
    shutil.rmtree(ann.project / ".claude", ignore_errors=True)

    def check(named, code=1):
        return bob.run("check", "--allowed-by", named, "--json", cwd=ann.project, code=code)

    assert "no registry is named company" in check("company").err
    assert "has no list" in check(repo).err
    repo.commit({"registry.toml": f'allowed_sources = ["{repo}"]\n'})
    assert [(one["name"], one["source"]) for one in check(repo).json["skills"]] == [("b", str(own))]
    ann.run("uninstall", "b")
    assert check(repo, 0).json["allowed"]
    shutil.rmtree(repo.path)
    assert "does not exist" in check(repo).err
