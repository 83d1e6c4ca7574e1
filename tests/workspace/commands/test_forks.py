"""Forking a skill, and merging upstream's changes into the fork."""

import json
import shutil

import jsonschema
import pytest

from tests.harness import ROOT, Repo, eventually, read, skill_md, snapshot, write
from tests.server.web.client import Visitor, words
from tests.servers import GitServer
from tests.serving import Server

RECORD = ".skillsync-fork.json"
HIDDEN = "Fine\u202eevil"


def text(first="One", last="Nine", name="tool"):
    return skill_md(name, f"{first}\n2\n3\n4\n5\n{last}").replace(f"for {name}", "it")


def published(machine, team, path, ref="main"):
    return machine.git("show", f"{ref}:skills/{path}", cwd=team) + "\n"


def states(ran):
    return {one["name"]: (one["state"], one["behind"]) for one in ran.json}


def actions(ran):
    return {one["name"]: one["action"] for one in ran.json}


def change_by_git(machine, team, files):
    clone = Repo(machine.home / "clone", machine)
    clone.git("pull", "-q", team, "main")
    clone.commit(files)
    clone.git("push", "-q", team, "main")


@pytest.fixture
def oss(repo):
    repo.commit({"kit/tool/SKILL.md": text(), "LICENSE": "MIT\n", "kit/NOTICE.md": "Ours\n"})
    return repo


def test_a_renamed_fork_is_edited_and_then_updated_on_a_fresh_machine(ann, bob, team, oss):
    taken = oss.git("rev-parse", "HEAD")
    ann.run("registry", "add", "oss", oss, "--public")
    assert ann.json("fork", "oss:tool", "--as", "ours")[0]["upstream"]["commit"] == taken
    record = json.loads(published(ann, team, f"ours/{RECORD}"))
    jsonschema.validate(record, json.loads((ROOT / "schemas/fork.schema.json").read_text()))
    assert (record["upstream"]["source"], record["upstream"]["path"]) == (str(oss), "kit/tool")
    assert "already a fork" in ann.run("fork", "oss:tool", "--as", "ours", code=1).err
    assert "never written" in ann.run("fork", "oss:tool", "--as", "x", "--to", "oss", code=1).err

    # A folder that lacks the record keeps it, and a copy under another name loses it.
    edited = {"SKILL.md": text("Mine", name="ours"), "LICENSE": "MIT\n", "NOTICE.md": "Ours\n"}
    copy = {"SKILL.md": text(name="copy"), RECORD: json.dumps(record)}
    ann.run("publish", write(ann.home / "ours", edited), write(ann.home / "copy", copy))
    assert ann.git("ls-tree", "--name-only", "main:skills/copy", cwd=team) == "SKILL.md"

    oss.commit({"kit/tool/SKILL.md": text(last="Ten"), "kit/tool/run": "#!/bin/sh\n"})
    oss.git("mv", "kit/tool", "kit/moved")
    oss.commit()
    oss.commit({"kit/moved/SKILL.md": text(last="Fixed", name="renamed")})
    oss.commit({"LICENSE": "MIT, 2027\n"})
    before = snapshot(oss.path)
    assert states(bob.run("fork", "--list", "--json")) == {"ours": ("behind", 2)}
    assert "2 revisions behind" in bob.run("show", "ours").out

    assert "+Fixed" in bob.on_terminal("fork", "--update", typed="n\n")
    assert "Would publish ours r3" in bob.run("fork", "--update", "--dry-run").out
    ran = bob.run("fork", "--update")
    assert "+Fixed" in ran.out and "Published ours r3" in ran.out and "can run: run" in ran.err
    assert published(bob, team, "ours/SKILL.md") == text("Mine", "Fixed", "ours")
    assert published(bob, team, "ours/LICENSE") == "MIT, 2027\n"
    assert published(bob, team, "ours/NOTICE.md") == "Ours\n"
    assert bob.run("fork", "--update").out == "ours: up to date\n"

    bob.run("revert", "ours@r2")
    assert bob.json("show", "ours")["fork"]["behind"] == 2
    assert snapshot(oss.path) == before


def test_a_conflict_publishes_nothing_and_is_settled_as_an_edit(ann, bob, team, oss):
    ann.run("fork", "tool", "--from", oss)
    bob.run("install", "tool", "--target", "claude")  # it stays at r1
    change_by_git(ann, team, {"skills/tool/SKILL.md": text("Mine")})
    tip, copy = ann.git("rev-parse", "main", cwd=team), bob.installed("tool")

    oss.commit({"kit/tool/SKILL.md": text(HIDDEN)})
    assert "bidirectional" in bob.run("fork", "--update", code=1).err
    assert (copy / "SKILL.md").read_text() == text()

    oss.commit({"kit/tool/SKILL.md": text("Theirs"), "kit/tool/new.md": "New\n"})
    assert "skillsync install tool --from team" in ann.run("fork", "--update", code=1).err
    write(copy, {"saved.txt": "by the skill"})
    assert actions(bob.run("fork", "--update", "--json", code=1)) == {"tool": "conflict"}
    assert "<<<<<<< your edit\nMine\n=======\nTheirs\n" in (copy / "SKILL.md").read_text()
    assert "conflict markers" in bob.run("publish", "tool", code=1).err
    write(copy, {"SKILL.md": text("Both")})
    assert "left alone" in bob.run("fork", "--update", code=1).err
    assert ann.git("rev-parse", "main", cwd=team) == tip

    bob.run("publish", "tool")
    assert published(ann, team, "tool/SKILL.md") == text("Both")
    assert published(ann, team, "tool/new.md") == "New\n"
    assert "saved.txt" in read(copy)
    assert "saved" not in ann.git("ls-tree", "-r", "main", cwd=team)
    assert states(ann.run("fork", "--list", "--json")) == {"tool": ("current", 0)}


def test_an_update_waits_in_one_proposal_whoever_asks(ann, bob, team, oss):
    ann.run("fork", "tool", "--from", oss)
    policy = '[[grants]]\nwho = "ann@example.com"\nrole = "owner"\n'
    policy += '[[grants]]\nwho = "bob@example.com"\nrole = "reader"\n'
    change_by_git(ann, team, {"registry.toml": policy})
    oss.commit({"kit/tool/SKILL.md": text(last="Ten")})
    assert "Pass --propose" in bob.run("fork", "--update", code=1).err
    proposal = bob.json("fork", "--update", "--propose")[0]["proposal"]
    oss.commit({"kit/tool/SKILL.md": text(last="Eleven")})
    again = ann.json("fork", "--update", "--propose")[0]
    assert (again["action"], again["proposal"]["id"]) == ("waiting", proposal["id"])
    assert len(ann.git("branch", "--list", "proposals/*", cwd=team).splitlines()) == 1
    ann.run("proposals", "accept", proposal["id"])
    assert states(bob.run("fork", "--list", "--json")) == {"tool": ("behind", 1)}


def test_trouble_with_one_fork_stops_no_other(ann, team, repo):
    names = ("damaged", "fine", "gone", "hiding", "yanked")
    repo.commit({f"{name}/SKILL.md": text(name=name) for name in names})
    repo.commit({"yanked/SKILL.md": text("Harmful", name="yanked")})
    for name in names:
        assert "no licence file" in ann.run("fork", name, "--from", repo).err
    change_by_git(ann, team, {f"skills/damaged/{RECORD}": "{"})
    tree = repo.git("rev-parse", "HEAD:yanked")
    repo.commit(
        {
            "fine/SKILL.md": text("New", name="fine"),
            "gone/SKILL.md": None,
            "hiding/SKILL.md": text(HIDDEN, name="hiding"),
            "registry.toml": f'[[yanked]]\nname = "yanked"\ntree = "{tree}"\nreason = "Bad"\n',
        }
    )
    ran = ann.run("fork", "--update", "--json", code=1)
    assert [(one["state"], one["action"]) for one in ran.json] == [
        ("unknown", "failed"),
        ("behind", "updated"),
        ("gone", "unchanged"),
        ("behind", "failed"),
        ("yanked", "updated"),
    ]
    assert published(ann, team, "yanked/SKILL.md") == text(name="yanked")
    shutil.rmtree(repo.path)
    assert set(states(ann.run("fork", "--list", "--json", code=1)).values()) == {("unknown", None)}


def test_a_branch_is_followed_and_rewritten_history_needs_a_name(ann, bob, team, oss):
    oss.git("switch", "-qc", "stable")
    needing = text().replace("---\n\n", "metadata:\n  requires: helper\n---\n\n")
    oss.commit({"kit/tool/SKILL.md": needing, "helper/SKILL.md": skill_md("helper")})
    oss.git("switch", "-q", "main")
    refused = ann.run("fork", "tool@stable", "--from", oss, code=1)
    assert f"skillsync fork helper --from '{oss}#stable'" in refused.err
    ann.run("fork", "helper", "--from", f"{oss}#stable")
    ann.run("fork", "tool@stable", "--from", oss)
    change_by_git(ann, team, {"skills/tool/SKILL.md": needing.replace("One", "Mine")})

    oss.git("checkout", "-q", "stable")
    write(oss.path, {"kit/tool/SKILL.md": needing.replace("Nine", "Ten")})
    oss.git("commit", "-qa", "--amend", "-m", "Rewritten")
    oss.git("reflog", "expire", "--expire=now", "--all")
    oss.git("gc", "-q", "--prune=now")
    assert "`skillsync fork --update tool`" in bob.run("fork", "--update", code=1).err
    bob.run("fork", "--update", "tool")
    assert published(bob, team, "tool/SKILL.md").endswith("Mine\n2\n3\n4\n5\nTen\n")


def test_a_server_asks_only_the_upstreams_that_its_user_knows(ann, bob, team, oss, tmp_path):
    with GitServer(tmp_path / "host") as host:
        inner = Repo(host.root / "inner", ann)
        inner.commit({"other/SKILL.md": skill_md("other")})
        ann.run("fork", "tool", "--from", oss)
        ann.run("fork", "other", "--from", host.url("inner").replace("://", "://ann:s3cret@"))
        assert "s3cret" not in ann.git("log", "-p", "main", cwd=team)
        oss.commit({"kit/tool/SKILL.md": text("New")})
        bob.run("registry", "add", "oss", oss, "--public")
        host.requests.clear()
        with Server(bob) as server:
            visitor = Visitor(server)

            def page(path):
                return words(visitor.get(path))

            eventually(lambda: "Could not be checked" in page("/skills/other"))
            eventually(lambda: "1 revision behind, as of" in page("/skills/tool"))
            assert "fork: 1 revision behind" in page("/") and "fork: unknown" in page("/")
            upload = {"tool/SKILL.md": text(last="Ours"), "tool/LICENSE": "MIT\n"}
            visitor.submit("/publish", files=upload, replace="on")
            eventually(lambda: "1 revision behind" in page("/skills/tool?rev=r2"))
            oss.path.rename(tmp_path / "away")
            eventually(lambda: "Could not be checked" in page("/skills/tool"))
        # Nor does `show`, for a registry that is not trusted.
        (bob.config / "config.toml").unlink()
        assert bob.json("show", "other", "--from", team)["fork"]["state"] == "unknown"
        assert host.requests == []
