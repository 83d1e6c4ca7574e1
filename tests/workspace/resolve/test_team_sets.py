"""Subscriptions to folders and collections."""

from tests.harness import write
from tests.workspace.scenes import bodies, install, revise, status, sync


def test_arrivals_come_by_sync_and_leave_by_uninstall(ann, repo):
    revise(repo, "one", "a", folder="platform")
    revise(repo, "one", "b", "outside")
    repo.commit({"registry.toml": '[collections]\nbackend = ["a", "b"]\n'})
    install(ann, repo, "platform/*", "--collection", "backend")
    revise(repo, "one", "new", "unwanted", folder="platform")
    sync(ann)
    assert status(ann)["new"]["ahead"] and ann.locked().keys() == {"a", "b"}
    ann.run("uninstall", "unwanted")
    sync(ann)
    assert bodies(ann).keys() == {"a", "b", "new"}
    ann.run("uninstall", "platform/*")
    assert status(ann).keys() == {"a", "b"}
    ann.run("uninstall", "--collection", "backend")
    assert bodies(ann) == {}


def test_a_skill_that_leaves_one_set_follows_through_another(ann, repo):
    revise(repo, "one", "a", "b", folder="platform")
    repo.commit({"registry.toml": '[collections]\nbackend = ["a"]\n'})
    install(ann, repo, "platform/*", "--collection", "backend")
    repo.git("mv", "platform/a", "a")
    repo.commit()
    revise(repo, "two", "a", folder=".")
    assert sync(ann).err == "" and ann.body("a") == "two"


def test_update_keeps_an_arrival_whose_newest_revision_is_broken(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "--all")
    revise(repo, "one", "new")
    sync(ann)
    repo.commit({"skills/new/SKILL.md": "---\nname: new\n---"})
    assert "skipped" in ann.run("update").err and ann.body("new") == "one"


def test_status_warns_when_descriptions_outgrow_what_agents_show(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    for number in range(9):
        write(ann.installed(f"s{number}"), {"SKILL.md": f"---\ndescription: {'x' * 1000}\n---\n"})
    assert "total 9,010 characters" in ann.run("status", "--check").err
