"""Sync moves a skill together with what it requires, or not at all."""

import pytest

FIRST = {"report": "1.0.0", "pdf": "1.0.0", "style": "1.0.0"}
MOVED = {"report": "1.1.0", "pdf": "2.0.0", "fonts": "1.0.0"}


@pytest.fixture(autouse=True)
def report(desk):
    desk.push("pdf 1.0.0", "style 1.0.0", "report 1.0.0 pdf@^1, style")
    desk("install", "report")


def move(desk):
    desk.push("pdf 2.0.0", "fonts 1.0.0", "report 1.1.0 pdf@^2, fonts")
    desk("sync")


def test_they_move_and_go_back_together_and_the_lock_stays(desk):
    move(desk)
    assert desk.is_at_rest()
    assert (desk.copies(), desk.locked()) == (MOVED, FIRST)
    assert "dependency of report" in desk("uninstall", "fonts", code=1).err
    desk("install", "--frozen")
    assert desk.copies() == FIRST
    desk("sync")
    desk.push("old 1.0.0 pdf@^1")
    desk("install", "old")
    assert desk.is_at_rest() and desk.copies() == FIRST | {"old": "1.0.0"}
    assert "r2 does not fit" in desk.held()["report"]


@pytest.mark.parametrize("name", MOVED)
def test_updating_any_of_them_locks_them_all(desk, name):
    move(desk)
    desk("update", name)
    assert desk.copies() == desk.locked() == MOVED
    assert desk.is_at_rest()


def test_a_new_skill_can_need_what_sync_has_moved(desk):
    desk.push("pdf 1.1.0", "slides 1.0.0 pdf@^1")
    desk("sync")
    desk("install", "slides")
    assert desk.copies()["pdf"] == "1.1.0"
    desk("uninstall", "slides")
    move(desk)
    desk.push("charts 1.0.0 pdf@^2")
    desk.follow(desk("install", "charts", code=1).err)
    desk("install", "charts")
    assert desk.copies() == desk.locked() == MOVED | {"charts": "1.0.0"}
    desk("uninstall", "report", "charts")
    assert desk.copies() == {}


@pytest.mark.parametrize(
    ("requires", "said"), [("gone", "not in team"), ("report", "cycle"), ("a:b", "wrong dep")]
)
def test_one_that_cannot_move_keeps_no_other_back(desk, requires, said):
    desk.push("pdf 1.1.0", f"report 1.1.0 {requires}")
    desk("sync")
    assert desk.copies() == FIRST | {"pdf": "1.1.0"}
    assert said in desk.held()["report"]
    assert "report stays at r1" in desk("update", code=1).err


def test_untrusted_scripts_in_a_dependency_wait_for_a_person(desk):
    config = desk.machine.config / "config.toml"
    config.write_text(config.read_text().replace(f'["{desk.repo}"]', "[]"))
    desk.push("pdf 1.1.0", files={"skills/pdf/run.sh": "true"})
    desk("sync")
    assert desk.copies() == FIRST
    desk.follow(desk.held()["pdf"])
    desk.push("tool 1.0.0", "report 1.1.0 pdf, tool", files={"skills/tool/run.sh": "true"})
    desk("sync")
    assert desk.copies() == FIRST | {"pdf": "1.1.0"}
    assert "waits for you" in desk.held()["report"]
    desk.follow(desk.held()["report"])
    assert desk.is_at_rest() and not desk.held()
    assert desk.copies() == {"report": "1.1.0", "pdf": "1.1.0", "tool": "1.0.0"}


def test_a_yanked_dependency_gives_way_within_its_range(desk):
    desk.push("pdf 1.1.0")
    desk.push("pdf 2.0.0")
    desk("update")
    desk("yank", "pdf@r2", "--reason", "Bad")
    desk("sync")
    assert desk.copies() == FIRST
    desk.follow(desk("install", "--frozen", code=1).err)
    assert desk.is_at_rest() and desk.copies() == desk.locked() == FIRST
