"""Sync moves a skill together with what it requires, or not at all."""

import pytest

FIRST = {"report": "1.0.0", "pdf": "1.0.0", "style": "1.0.0"}
MOVED = {"report": "1.1.0", "pdf": "2.0.0", "fonts": "1.0.0"}


@pytest.fixture(autouse=True)
def report(project):
    project.push("pdf 1.0.0", "style 1.0.0", "report 1.0.0 pdf@^1, style")
    project("install", "report")


def move(project):
    project.push("pdf 2.0.0", "fonts 1.0.0", "report 1.1.0 pdf@^2, fonts")
    project("sync")


def test_they_move_and_go_back_together_and_the_lock_stays(project):
    move(project)
    assert project.is_at_rest()
    assert (project.copies(), project.locked()) == (MOVED, FIRST)
    assert "dependency of report" in project("uninstall", "fonts", code=1).err
    project("install", "--frozen")
    assert project.copies() == FIRST
    project("sync")
    project.push("old 1.0.0 pdf@^1")
    project("install", "old")
    assert project.is_at_rest() and project.copies() == FIRST | {"old": "1.0.0"}
    assert "r2 does not fit" in project.held()["report"]


@pytest.mark.parametrize("name", MOVED)
def test_updating_any_of_them_locks_them_all(project, name):
    move(project)
    project("update", name)
    assert project.copies() == project.locked() == MOVED
    assert project.is_at_rest()


def test_a_new_skill_can_need_what_sync_has_moved(project):
    project.push("pdf 1.1.0", "slides 1.0.0 pdf@^1")
    project("sync")
    project("install", "slides")
    assert project.copies()["pdf"] == "1.1.0"
    project("uninstall", "slides")
    move(project)
    project.push("charts 1.0.0 pdf@^2")
    project.follow(project("install", "charts", code=1).err)
    project("install", "charts")
    assert project.copies() == project.locked() == MOVED | {"charts": "1.0.0"}
    project("uninstall", "report", "charts")
    assert project.copies() == {}


@pytest.mark.parametrize(
    ("requires", "said"), [("gone@1", "not in team"), ("report", "cycle"), ("a:b", "wrong dep")]
)
def test_one_that_cannot_move_keeps_no_other_back(project, requires, said):
    project.push("pdf 1.1.0", f"report 1.1.0 {requires}")
    project("sync")
    assert project.copies() == FIRST | {"pdf": "1.1.0"}
    assert said in project.held()["report"]
    assert "report stays at r1" in project("update", code=1).err


def test_untrusted_scripts_in_a_dependency_wait_for_a_person(project):
    config = project.machine.config / "config.toml"
    config.write_text(config.read_text().replace(f'["{project.repo}"]', "[]"))
    project.push("pdf 1.1.0", files={"skills/pdf/run.sh": "true"})
    project("sync")
    assert project.copies() == FIRST
    project.follow(project.held()["pdf"])
    project.push("tool 1.0.0", "report 1.1.0 pdf, tool", files={"skills/tool/run.sh": "true"})
    project("sync")
    assert project.copies() == FIRST | {"pdf": "1.1.0"}
    assert "waits for you" in project.held()["report"]
    project.follow(project.held()["report"])
    assert project.is_at_rest() and not project.held()
    assert project.copies() == {"report": "1.1.0", "pdf": "1.1.0", "tool": "1.0.0"}


def test_a_yanked_dependency_gives_way_within_its_range(project):
    project.push("pdf 1.1.0")
    project.push("pdf 2.0.0")
    project("update")
    project("yank", "pdf@r2", "--reason", "Bad")
    project("sync")
    assert project.copies() == FIRST
    project.follow(project("install", "--frozen", code=1).err)
    assert project.is_at_rest() and project.copies() == project.locked() == FIRST
