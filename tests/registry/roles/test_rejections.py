"""The record of a rejection, behind the guard."""

import json

from tests.harness import skill_md
from tests.registry.roles.world import POLICY, ZERO, author

TOKEN = "ghp_" + "k3Jx9Qw2LmZ8vB4nT7yR1cD5fG6hP0sAeUoI"


def propose(world, id, body="Mine."):
    world.work.git("reset", "-q", "--hard", world.base)
    commit = world.work.commit(
        {"team/prose/SKILL.md": skill_md("prose", body)}, "Try", author("reader")
    )
    world.machine.git("fetch", "-q", world.work, f"+HEAD:refs/heads/proposals/{id}", cwd=world.bare)
    return commit


def test_only_someone_who_may_close_a_proposal_records_a_verdict_and_in_their_own_name(world):
    commit = propose(world, "one")
    ref = f"refs/skillsync/rejected/one/{commit}"

    def record(by, of="reader"):
        fields = {"format": 1, "author": author(of), "date": "", "message": "", "kept": False}
        fields |= {"rejected_by": author(by), "rejected_at": ""}
        blob = world.work.git("hash-object", "-w", "--stdin", stdin=json.dumps(fields).encode())
        tree = world.work.git("mktree", stdin=f"100644 blob {blob}\trejection.json\n".encode())
        return world.work.git("commit-tree", "-m", "Reject", tree)

    assert "someone who could accept it" in world.guard("member", ref, new=record("member"))
    assert "did not push it" in world.guard("reader", ref, new=record("root"))
    assert "author" in world.guard("editor", ref, new=record("editor", of="root"))
    assert not world.guard("robot", ref, new=record("editor"))  # a server, acting for the editor
    assert "open proposal" in world.guard("root", ref.replace("one", "two"), new=record("root"))

    world.run("proposals", "reject", "one", "--reason", "No", "--registry", world.url("editor"))
    stored = world.tip(ref)
    assert world.tip(f"{ref}^") == commit
    assert "needs an owner" in world.guard("editor", ref, stored, ZERO)
    assert not world.guard("root", ref, stored, ZERO)


def test_a_rejected_credential_is_left_on_no_ref(world):
    commit = propose(world, "leak", TOKEN)
    reject = ("proposals", "reject", "leak", "-m")
    assert "holds a credential" in world.command("editor", *reject, f"Drop {TOKEN}").err
    assert "only the verdict is kept" in world.command("editor", *reject, "It leaks").err
    assert commit not in world.machine.git("rev-list", "--all", cwd=world.bare)
    shown = world.command("reader", "proposals", "show", "leak").out
    assert "It leaks" in shown and TOKEN not in shown
    assert "was not kept" in world.command("reader", "proposals", "restore", "leak").err


def test_only_an_owner_of_the_root_changes_the_allowed_sources(world):
    world.work.commit({"registry.toml": f"allowed_sources = []\n{POLICY}"})
    assert "changing allowed_sources" in world.guard("owner") and not world.guard("root")
