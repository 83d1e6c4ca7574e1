import pytest

from tests.harness import finish, skill_md, write


def files(machine, registry):
    return machine.git("ls-tree", "-r", "--name-only", "HEAD", cwd=registry).splitlines()


def test_a_publish_is_one_commit_that_replaces_the_package(ann, team):
    ann.publish("a", "One", {"old.txt": "Old"}, None, "--folder", "web")
    second = ann.publish("a", "Two", {"old.txt": None, "run": "#!/bin/sh\n"}, "1.0", "-m", "Why")
    again = ann.publish("a", "Two", None, "1.0")
    assert (second["action"], second["revision"], second["version"]) == ("updated", 2, "1.0")
    assert again == second | {"action": "unchanged"}
    assert files(ann, team) == ["web/a/SKILL.md", "web/a/run"]
    assert ann.git("log", "--format=%s: %an", cwd=team) == "Why: Ann\nPublish a: Ann"
    assert ann.git("ls-tree", "HEAD", "web/a/run", cwd=team).startswith("100755")


def test_junk_stays_out_and_is_named(ann, team):
    junk = {".env": "KEY=1", ".git/HEAD": "", "__pycache__/x.pyc": "", "a.log": "", "draft.md": ""}
    rules = {".gitignore": "*.log\n", ".skillignore": "draft.md\n"}
    ran = ann.run("publish", ann.skill("a", files=junk | rules))
    assert "left out .env, a.log, draft.md, .git/, __pycache__/" in ran.err
    assert files(ann, team) == [f"skills/a/{name}" for name in (*rules, "SKILL.md")]


def test_a_folder_of_many_is_one_commit_without_the_broken_ones(ann, team):
    ann.skill("a"), ann.skill("b")
    work = write(
        ann.home / "work", {"bad/SKILL.md": "No front matter", "x/SKILL.md": skill_md("a")}
    )
    ann.run("publish", work / "a", work / "bad", code=1)
    ran = ann.run("publish", work, "--json", code=1)
    assert [skill["name"] for skill in ran.json] == ["a", "b"]
    assert "bad/SKILL.md" in ran.err
    assert ann.git("log", "--format=%s", cwd=team) == "Publish a, b"


def test_a_dry_run_predicts_and_changes_nothing(ann, team):
    ann.publish("a")
    assert "Would publish a r2" in ann.run("publish", ann.skill("a", "Two"), "--dry-run").out
    assert "Would unpublish a r1" in ann.run("unpublish", "a", "--dry-run").out
    assert ann.git("rev-list", "--count", "HEAD", cwd=team) == "1"


def test_publishing_needs_a_git_identity(ann, team):
    ann.git("config", "--global", "--remove-section", "user")
    assert "user.email" in ann.run("publish", ann.skill("a"), code=1).err


@pytest.mark.parametrize(
    ("name", "folder", "cause"),
    [
        ("new", "skills/a", "inside the skill a"),
        ("skills", ".", "around other skills"),
        ("a", "elsewhere", "already at"),
        ("taken", "skills", "holds a different skill, other"),
        ("docs", ".", "not a skill"),
        ("new", "Skills", "differs only by case"),
        ("new", "../out", "cannot be used"),
    ],
)
def test_a_place_that_is_not_free_is_refused(ann, repo, name, folder, cause):
    skills = {"skills/a/SKILL.md": skill_md("a"), "skills/taken/SKILL.md": skill_md("other")}
    head = repo.commit(skills | {"docs/page.md": "Text"})
    ran = ann.run("publish", ann.skill(name), "--to", repo, "--folder", folder, code=None)
    assert ran.code != 0
    assert cause in ran.err
    assert repo.git("rev-parse", "HEAD") == head


def test_a_skill_without_a_name_is_not_renamed_by_its_place(ann, repo):
    repo.commit({"other/SKILL.md": skill_md("a")})
    folder = ann.skill("a", files={"SKILL.md": "---\ndescription: Nameless.\n---\n"})
    assert "Add `name: a`" in ann.run("publish", folder, "--to", repo, code=1).err


def test_twins_are_updated_together(ann, repo):
    repo.commit({"x/a/SKILL.md": skill_md("a"), "y/a/SKILL.md": skill_md("a")})
    assert ann.publish("a", "Two", None, None, "--to", repo)["revision"] == 2
    assert repo.git("rev-parse", "HEAD:x") == repo.git("rev-parse", "HEAD:y")


def test_sixteen_racing_publishers_all_land_without_force(machine, ann, team):
    ann.git("config", "receive.denyNonFastForwards", "true", cwd=team)
    people = [machine(f"racer{n}") for n in range(8)] * 2
    folders = [person.skill(f"s{n}") for n, person in enumerate(people)]
    racing = [p.start("publish", f, "--to", team) for p, f in zip(people, folders, strict=True)]
    assert [finish(child).err for child in racing] == [""] * 16
    assert len(files(ann, team)) == 16
    assert ann.git("rev-list", "--count", "HEAD", cwd=team) == "16"


def test_a_mirror_whose_refs_were_packed_still_publishes(ann, team):
    ann.publish("a")
    ann.git("--git-dir", next(ann.cache.glob("registries/*/mirror.git")), "gc", "-q")
    assert ann.publish("a", "two")["revision"] == 2
