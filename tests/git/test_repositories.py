"""Unusual repositories, and the user's own Git settings."""

import subprocess

import pytest

from skillsync.git import failures
from skillsync.git.source import Source
from tests.harness import skill_md, snapshot, write


def test_ssh_uses_the_users_command(ann, team):
    script = '#!/bin/sh\nfor last; do :; done\nexec sh -c "git ${last#git-}"\n'
    ann.git("config", "core.sshCommand", write(ann.home, {"ssh": script}) / "ssh")
    ann.publish("a", "One", None, None, "--to", f"git@host.invalid:{team}")
    assert ann.json("show", "a", "--from", f"ssh://git@host.invalid{team}")["revision"] == 1


def test_commits_are_signed_when_the_users_settings_say_so(ann, team):
    key = ann.home / "key"
    for name, value in {
        "gpg.format": "ssh",
        "user.signingKey": key,
        "commit.gpgSign": "on",
    }.items():
        ann.git("config", name, value)
    assert "could not sign" in ann.run("publish", ann.skill("a"), code=1).err
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    ann.publish("a")
    write(ann.home, {"signers": f"ann@example.com {key.with_suffix('.pub').read_text()}"})
    signers = f"gpg.ssh.allowedSignersFile={ann.home / 'signers'}"
    assert ann.git("-c", signers, "log", "--format=%G? %GS", cwd=team) == "G ann@example.com"


@pytest.mark.parametrize("objection", ["file too large", "corrupt: fetch first"])
def test_a_local_registrys_hook_runs_and_is_quoted(ann, team, objection):
    write(team, {"hooks/pre-receive": f"#!/bin/sh\necho '{objection}'\nexit 1\n"})
    ran = ann.run("publish", ann.skill("a"), code=1)
    assert "refused the push" in ran.err
    assert objection in ran.err
    assert ann.git("for-each-ref", cwd=team) == ""


def test_the_guard_seeing_a_race_first_is_still_a_race():
    output = (
        "remote: skillsync: refs/heads/main: it has moved; fetch first\n"
        "!\t1234567:refs/heads/main\t[remote rejected] (pre-receive hook declined)"
    )
    assert isinstance(failures.explain(Source("/srv/team.git"), output), failures.PushRaced)


def test_a_hooks_variables_do_not_aim_git_at_its_repository(ann, team, repo):
    repo.commit({"README": "Mine"})
    before, git_dir = snapshot(repo.path), repo.path / ".git"
    hook = {
        "DIR": git_dir,
        "INDEX_FILE": git_dir / "index",
        "OBJECT_DIRECTORY": git_dir / "objects",
    }
    ann.run("publish", ann.skill("a"), env={f"GIT_{k}": str(v) for k, v in hook.items()})
    assert ann.git("log", "--format=%s", cwd=team) == "Publish a"
    assert snapshot(repo.path) == before


def test_a_sha256_repository_is_named_as_the_cause(ann):
    ann.git("init", "-q", "--object-format=sha256", "new")
    assert "SHA-256" in ann.run("publish", ann.skill("a"), "--to", "./new", code=1).err
    ann.git("-C", "new", "commit", "--allow-empty", "-m", "First")
    assert "SHA-256" in ann.run("list", "--from", "./new", code=1).err


def test_revisions_are_never_counted_from_shallow_history(ann, repo):
    for body in ("One", "Two"):
        repo.commit({"a/SKILL.md": skill_md("a", body)})
    ann.git("clone", "-q", "--depth=1", f"file://{repo}", "shallow")
    assert "shallow clone" in ann.run("list", "--from", "./shallow", code=1).err
    ann.git("-C", "shallow", "fetch", "--unshallow")
    assert ann.json("list", "--from", "./shallow")[0]["revision"] == 2


def test_a_head_that_names_no_branch_falls_back_to_the_only_one(ann, team, repo):
    repo.commit({"a/SKILL.md": skill_md("a")})
    repo.git("push", "-q", team, "main:trunk")
    assert ann.publish("a", "Two")["revision"] == 2
    assert ann.git("branch", "--format=%(refname:short)", cwd=team) == "trunk"


def test_a_repositorys_name_is_not_read_as_a_cause(ann):
    write(ann.project, {"corrupt-disk quota/.git": "not a repository"})
    ran = ann.run("list", "--from", "./corrupt-disk quota", code=1)
    assert "damaged" not in ran.err
    assert "no room" not in ran.err


def test_git_settings_change_neither_history_nor_bytes(ann, bob, team):
    write(bob.home, {"order": "*.md\n", "attributes": "* text eol=crlf\n"})
    with (bob.home / ".gitconfig").open("a") as settings:
        settings.write(
            "[log]\nshowRoot = false\nshowSignature = true\ndecorate = full\nfollow = true\n"
            f"[diff]\nrenames = copies\nnoPrefix = true\norderFile = {bob.home}/order\n"
            "external = false\n[color]\nui = always\n[format]\npretty = oneline\n"
            f"[core]\nautocrlf = true\nabbrev = 5\nattributesFile = {bob.home}/attributes\n"
            "[fetch]\nprune = true\npruneTags = true\n[push]\ndefault = nothing\n"
            "[i18n]\nlogOutputEncoding = UTF-16\n[safe]\nbareRepository = explicit\n"
        )
    ann.publish("a", "One")
    bob.publish("a", "Two", {"dos.txt": b"one\r\ntwo\n"}, None, "-m", "Caf\u00e9", "--base", "r1")
    assert bob.json("log") == bob.json("log", "a") == ann.json("log")
    assert bob.run("show", "a", "--file", "dos.txt").stdout == b"one\r\ntwo\n"
