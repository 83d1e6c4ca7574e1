"""Skills beside the project's own Git repository: tracked files, vendoring and merged locks."""

import shutil

import pytest

from tests.harness import read, skill_md, write
from tests.registry.roles.world import requiring
from tests.workspace.scenes import bodies, configure, install, revise, status


def commit(person, *paths):
    person.git("add", *(paths or ["-A"]))
    person.git("commit", "-q", "-m", "Change")


def merge(person, branch):
    """Merge a branch that conflicts, and keep both sides of the manifest."""
    with pytest.raises(AssertionError):
        person.git("merge", branch)
    manifest = person.project / "skillsync.toml"
    lines = manifest.read_text().splitlines(keepends=True)
    manifest.write_text("".join(line for line in lines if line[0] not in "<=>"))


def clone(person, colleague):
    person.git("pull", "-q", colleague.project, "main")


def test_a_skill_that_became_the_projects_own_is_left_alone(ann, bob, repo):
    revise(repo, "one", "a", "b")
    install(ann, repo, "a", "b")
    commit(ann)
    clone(bob, ann)
    bob.run("install")
    ann.run("uninstall", "b")
    write(ann.installed("b"), {"SKILL.md": skill_md("b", "ours"), "more.md": "More"})
    commit(ann)
    clone(bob, ann)
    for command in ("install", "sync", "install"):
        bob.run(command)
        assert read(bob.installed("b")) == read(ann.installed("b"))
    assert not bob.git("status", "--porcelain") and list(status(bob)) == ["a"]


@pytest.mark.parametrize("body", ["one", "ours"])
def test_a_tracked_skill_is_not_adopted(ann, repo, body):
    revise(repo, "one", "a")
    write(ann.installed("a"), {"SKILL.md": skill_md("a", body)})
    commit(ann)
    refusal = ann.run("install", "a", "--from", repo, "--target", "claude", "--adopt", code=1).err
    assert "git rm -r --cached" in refusal and not ann.git("status", "--porcelain")
    ann.git("rm", "-rq", "--cached", ".claude/skills/a")
    install(ann, repo, "a", "--adopt")
    assert ann.body("a") == "one"


def test_a_tracked_file_in_a_copy_is_never_written(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    commit(ann, "-f", ".claude/skills/a/SKILL.md")
    revise(repo, "two", "a")
    for command in (["update"], ["sync"], ["edit", "a"]):
        assert "tracks" in ann.run(*command, code=1).err
        assert ann.body("a") == "one"


def test_a_copy_that_was_committed_by_mistake_is_named_and_still_installs(ann, bob, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    commit(ann, "-f", ".claude/skills/a", "skillsync.toml", "skillsync.lock")
    assert "git rm -r --cached" in status(ann, code=1)["a"]["problem"]
    clone(bob, ann)
    bob.run("install", "--frozen")
    assert not bob.git("status", "--porcelain")


def test_a_vendored_file_is_committed_whatever_the_project_ignores(ann, bob, repo):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/dist/x.js": "x", "a/b c.log": "log"})
    write(ann.project, {".gitignore": "dist/\n*.log\n"})
    install(ann, repo, "a")
    configure(ann, "vendor = true")
    ann.run("install")
    write(ann.installed("a"), {"dist/saved.json": "{}"})
    commit(ann)
    clone(bob, ann)
    assert sorted(read(bob.installed("a"))) == ["SKILL.md", "b c.log", "dist/x.js"]
    assert status(ann)["a"]["state"] == status(bob)["a"]["state"] == "ok"


def test_a_vendored_file_that_git_still_ignores_is_not_ok(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/.gitignore": "x.js\n", "a/x.js": "x"})
    install(ann, repo, "a")
    configure(ann, "vendor = true")
    ann.run("install")
    assert "Git ignores x.js" in status(ann, code=1)["a"]["problem"]
    commit(ann, "-f", ".claude/skills/a/x.js")
    status(ann)


@pytest.mark.parametrize("has_index", [True, False])
def test_install_merges_a_lock_and_moves_no_pin(ann, repo, has_index):
    revise(repo, "one", "a", "b", "c")
    install(ann, repo, "a")
    commit(ann)
    pins = {}
    for name in ("b", "c"):
        ann.git("switch", "-q", "-c", name, "main")
        install(ann, repo, name)
        commit(ann)
        pins |= ann.locked()
    revise(repo, "two", "a", "b", "c")
    merge(ann, "b")
    if not has_index:
        ann.git("add", "-A")
    assert "conflict" in ann.run("install", "--frozen", code=1).err
    assert "Merged both sides" in ann.run("install").err
    assert ann.locked() == pins and set(bodies(ann).values()) == {"one"}
    status(ann)


def test_a_check_names_the_workspaces_that_it_left_out(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    (inner := ann.project / "apps/web").mkdir(parents=True)
    shutil.copy(ann.project / "skillsync.toml", inner)
    assert "apps/web" in ann.run("status", "--check").err


def test_branches_that_have_merged_each_other_merge_again(ann, repo):
    revise(repo, "one", *"abcde")
    install(ann, repo, "a")
    commit(ann)
    for name in "bc":
        ann.git("switch", "-q", "-c", name, "main")
        install(ann, repo, name)
        commit(ann)
        ann.git("tag", f"first-{name}")
    for name, other, added in ("bcd", "cbe"):
        ann.git("switch", "-q", name)
        merge(ann, f"first-{other}")
        install(ann, repo, added)
        commit(ann)
    merge(ann, "b")
    (ann.project / "skillsync.toml").write_text(ann.git("show", "c:skillsync.toml") + '\nd = "*"\n')
    ann.run("install")
    assert list(ann.locked()) == list("abcde")


def test_a_merged_dependency_is_the_one_that_suits_both_sides(ann, repo):
    repo.commit({"a/SKILL.md": requiring("a", "h@~1.0"), "b/SKILL.md": requiring("b", "h@^1")})
    for version in ("1.0.0", "1.1.0"):
        revise(repo, version, "h", "base", version=version)
    install(ann, repo, "base")
    commit(ann)
    for name in ("a", "b"):
        ann.git("switch", "-q", "-c", name, "main")
        install(ann, repo, name)
        commit(ann)
    revise(repo, "unlocked", "h", version="1.0.1")
    merge(ann, "a")
    ann.run("install")
    assert ann.body("h") == "1.0.0"


def test_a_vendored_skill_that_both_branches_updated_is_mended(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    configure(ann, "vendor = true")
    ann.run("install")
    commit(ann)
    for body in ("two", "three"):
        ann.git("switch", "-q", "-c", body, "main")
        revise(repo, body, "a")
        ann.run("update")
        commit(ann)
    merge(ann, "two")
    ann.run("install")
    assert ann.body("a") == "three" and status(ann)["a"]["revision"] == 3
