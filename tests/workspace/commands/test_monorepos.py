"""-C, --here and --recursive."""

import shutil

from tests.harness import skill_md, write
from tests.workspace.scenes import revise


def start(person, folder, *arguments):
    (person.project / folder).mkdir(parents=True, exist_ok=True)
    return person.run("-C", folder, "install", "--here", *arguments, "--target", "claude")


def asked(person, *arguments, code=0):
    """Run a command, and return its rows and how often Git contacted a registry."""
    trace = write(person.home, {"trace": ""}) / "trace"
    rows = person.json(*arguments, "--recursive", env={"GIT_TRACE": str(trace)}, code=code)
    return rows, trace.read_text().count("built-in: git upload-pack")


def test_every_workspace_is_reached_and_one_that_fails_stops_no_other(ann, bob, repo):
    revise(repo, "one", "tidy", "lint")
    # A manifest that comes inside a skill or a package is not the project's.
    repo.commit({"skills/tidy/example/skillsync.toml": "not toml"})
    write(ann.project, {"node_modules/x/skillsync.toml": "not toml"})
    assert "no skillsync.toml" in ann.run("status", "--check", "--recursive", code=1).err
    start(ann, "web", "tidy", "--from", repo)
    start(ann, "web/admin", "tidy", "lint", "--from", repo)
    web, admin, api = (str(ann.project / name) for name in ("web", "web/admin", "api"))
    (ann.project / "web/.claude/skills/.gitignore").unlink()

    shutil.copytree(ann.project / "web", bob.project / "web", ignore=lambda *_: [".claude"])
    assert len(bob.json("install", "--frozen", "--recursive")) == 3
    rows, contacts = asked(bob, "install", "--frozen")
    assert ({row["action"] for row in rows}, contacts) == ({"none"}, 1)
    assert not (bob.project / "skillsync.toml").exists() and not (bob.project / ".claude").exists()

    revise(repo, "two", "tidy", "lint")
    write(ann.project, {"api/skillsync.toml": "not toml"})
    rows, contacts = asked(ann, "outdated", code=1)
    found = [(row["workspace"], row["name"]) for row in rows]
    assert found == [(api, "*"), (web, "tidy"), (admin, "lint"), (admin, "tidy")]
    assert contacts == 1 and "api/skillsync.toml" in rows[0]["problem"]

    ran = ann.run("update", "lint", "--recursive", code=1)
    assert "In web/admin:\nUpdated lint r1 -> r2" in ran.out and "tidy" not in ran.out
    assert "error: [api] " in ran.err and "1 of 2 workspaces failed: api" in ran.err
    assert "Did you mean lint?" in ann.run("-C", "web", "update", "lnt", "-r", code=1).err

    ann.run("-C", "web", "status", "--check", "--recursive")
    write(ann.project, {"web/admin/.claude/skills/lint/SKILL.md": "edited"})
    assert "failed: admin" in ann.run("-C", "web", "status", "--check", "-r", code=1).err
    assert "does not check admin" in ann.run("-C", "web", "status", "--check").err


def test_a_source_in_the_same_checkout_is_recorded_for_every_clone(ann):
    write(ann.project, {"skills/tidy/SKILL.md": skill_md("tidy")})
    assert not start(ann, "apps/web", "../../skills").err
    assert '"../../skills"' in (ann.project / "apps/web/skillsync.toml").read_text()
    # Outside any checkout, the folders are searched, and then each checkout among them.
    [row] = ann.json("-C", "..", "status", "--check", "--recursive")
    assert row["workspace"] == str(ann.project / "apps/web")


def test_flags_that_name_no_one_place_are_refused(ann):
    for arguments, said in (
        ("-C missing status", "cannot change to the folder missing"),
        ("status -C .", "-C goes before the command"),
        ("status -g --recursive", "cannot go with -g"),
        ("install --here", "name its first skills"),
        ("-C .. install --here tidy", "Pass -g instead"),
    ):
        assert said in ann.run(*arguments.split(), code=2).err


def test_the_folder_of_dash_c_is_known_by_the_name_that_was_typed(ann, team):
    write(ann.home, {".claude/skills/diary": ann.skill("diary")})
    arguments = ("-C", "..", "-C", ".claude/skills/diary", "publish")
    assert "agents' folders" in ann.run(*arguments, env={"PWD": str(ann.project)}, code=1).err
