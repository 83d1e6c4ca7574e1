"""A project's lock holds against the user's own copies, and what still hides a copy is named."""

import json
import shutil

import pytest

from tests.harness import eventually, skill_md, write


@pytest.fixture
def moved_on(ann, repo):
    """A registry whose `notes` is at r2, and a project that locks r1 but has not installed it."""
    repo.commit({f"{name}/SKILL.md": skill_md(name, "first") for name in ("notes", "other")})
    ann.run("install", "notes", "--from", repo)
    for folder in (ann.data, ann.project / ".claude", ann.project / ".agents"):
        shutil.rmtree(folder)
    repo.commit({"notes/SKILL.md": skill_md("notes", "second")})
    return repo


def own(person, target=".claude", name="notes"):
    return person.home / target / "skills" / name


def told(person, agent="claude", **options):
    answer = json.loads(person.run("session-start", "--agent", agent, **options).out)
    return answer["hookSpecificOutput"]["additionalContext"]


def test_the_users_copy_yields_for_as_long_as_a_project_differs(ann, moved_on):
    ann.run("join", moved_on, "--no-daemon")
    write(own(ann), {"saved.txt": "kept"})
    assert "would have to make way" in ann.run("install", "--frozen", "--dry-run").err
    assert own(ann).exists()
    assert f"hide a different one in {ann.project}" in ann.run("install", "--frozen").err
    ann.project = ann.project.rename(ann.home / "moved")
    ann.run("sync", "-g")
    assert not own(ann).exists() and ann.body("notes") == "first"
    assert own(ann, ".agents").exists() and own(ann, name="other").exists()
    assert [row["shadowed_by"] for row in ann.json("status", "--check")] == [[], []]
    yielded = [row for row in ann.json("status", "-g", "--check") if row["yielded_to"]]
    assert [(row["location"], row["yielded_to"]) for row in yielded] == [
        (str(own(ann)), [str(ann.project)])
    ]
    assert "- notes (user, not loaded" in told(ann, cwd=ann.home)

    ann.run("sync")
    assert ann.body("notes") == "second" and (own(ann) / "saved.txt").read_text() == "kept"
    # An edit would be hidden too, and Codex offers both namesakes to whoever uses it.
    (ann.home / ".codex").mkdir()
    ann.run("edit", "notes", "--target", "agents")
    assert own(ann).exists() and not own(ann, ".agents").exists()


def test_joining_later_and_the_daemon_leave_the_lock_in_force(ann, moved_on):
    ann.run("install", "--frozen")
    assert "Leaving notes out of" in ann.run("join", moved_on, "--no-daemon").err
    with ann.daemon():
        moved_on.commit({f"{n}/SKILL.md": skill_md(n, "third") for n in ("notes", "other")})
        eventually(lambda: "third" in (own(ann, name="other") / "SKILL.md").read_text())
        assert not own(ann).exists() and ann.body("notes") == "first"
        shutil.rmtree(ann.project)
        eventually(lambda: "third" in (own(ann) / "SKILL.md").read_text())


def test_what_cannot_yield_is_left_alone_and_named(ann, moved_on):
    write(own(ann), {"SKILL.md": skill_md("notes", "first")})
    ann.run("install", "-g", "other", "--from", moved_on)
    ann.run("install", "--frozen")
    ann.run("status", "--check")  # the same content hides nothing
    write(own(ann), {"SKILL.md": skill_md("notes", "mine")})
    shown = ann.run("status", "--check", code=1).out
    assert f"shadowed  Claude Code will load {own(ann)} (unmanaged) instead" in shown
    [hidden] = (row for row in ann.json("status") if row["shadowed_by"])
    assert (hidden["target"], hidden["state"]) == ("claude", "ok")
    facts = {"location": str(own(ann)), "managed": False, "revision": None, "certain": True}
    assert hidden["shadowed_by"] == [{"agent": "claude", **facts}]
    [failed] = (check for check in ann.json("doctor", code=1) if check["status"] == "failed")
    assert failed["name"] == "shadowing" and str(own(ann)) in failed["detail"]
    assert f'(project, shadowed: you load "{own(ann)}" (unmanaged) instead)' in told(ann)
    assert "mine" in (own(ann) / "SKILL.md").read_text()
