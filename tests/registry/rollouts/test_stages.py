"""Who gets a new revision when."""

import pytest

from tests.harness import skill_md
from tests.registry.roles.world import requiring
from tests.workspace.scenes import pull


def test_the_first_group_and_the_author_get_it_at_once_and_the_rest_after_the_delay(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    ann.install("a")
    assert (
        "a r2 is with the first group until"
        in ann.do("publish", ann.skill("a", "two"), "--replace").err
    )
    assert (ann.synced(), cy.synced(), bob.synced()) == (2, 2, 1)
    assert "r2 is with the first group until" in bob.do("status").out
    assert [bob.do("apply", "a").out.strip(), cy.do("apply", "a").out.strip()] == ["one", "two"]
    staged.wait(1.9)
    assert bob.synced() == 1
    staged.wait(0.2)
    assert bob.synced() == 2


def test_a_lock_gets_only_what_is_released_unless_the_revision_is_named(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    staged.revise("two", version="2.0.0")
    cy.do("sync")
    said = cy.do("update").err
    assert "a is locked at r1, as r2 is with the first group" in said and "once released" in said
    ann.install("a")
    assert (cy.locked()["a"]["revision"], cy.has(), ann.has()) == (1, 2, 1)
    cy.install("a@r1")
    assert cy.has() == 1
    for way in ("2.0.0", "^2", staged.work.git("rev-parse", "HEAD")):
        assert "ask for a@r2" in ann.install(f"a@{way}", code=1).err
    assert "taking a r2 ahead of its roll-out" in ann.install("a@r2").err
    pull(bob, ann)
    bob.do("install", "--frozen")
    assert bob.has() == 2
    bob.install("a@latest")
    assert bob.synced() == 2


def test_a_new_skill_installs_by_name_but_waits_in_a_subscription(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    for person in (bob, cy):
        person.install("--all")
    staged.revise("one", "c")
    assert "c r1 is with the first group" in bob.do("sync").err
    assert cy.synced("c") == 1 and not bob.installed("c").exists()
    for person in (bob, cy):
        assert "skipped c r1 is with" in person.do("update").err and "c" not in person.locked()
    assert cy.has("c") == 1
    assert "ahead of its roll-out" in ann.install("c").err
    staged.revise("two", "c")
    ann.do("update")
    assert ann.has("c") == 1


def test_quick_publishes_do_not_starve_the_rest(staged):
    arrived = []
    for day in range(4):
        staged.revise(f"day-{day}")
        staged.wait(0.9)
        arrived.append(staged.bob.synced())
    assert arrived == [1, 1, 2, 3]


def test_a_revert_to_released_content_never_waits_and_what_it_undid_never_spreads(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    staged.revise("two")
    staged.wait(3)
    assert bob.synced() == 2
    staged.revise("three")
    ann.do("revert", "a@r1")
    assert (bob.synced(), cy.synced()) == (4, 4)
    staged.wait(3)
    ann.do("revert", "a@r3")
    assert bob.synced() == 4
    assert ann.stages() == {1: "released", 2: "released", 3: "reverted", 4: "released", 5: "staged"}


@pytest.mark.parametrize(("is_halted", "left_with"), [(False, "two"), (True, None)])
def test_a_yank_never_waits_but_spreads_nothing_that_was_halted(staged, is_halted, left_with):
    ann, bob = staged.ann, staged.bob
    staged.revise("two")
    if is_halted:
        ann.do("rollout", "a@r2", "--halt")
    said = ann.do("yank", "a@r1", "--reason", "Leaks").out
    assert ("will remove a" in said, "r2 came later" in said) == (is_halted, not is_halted)
    bob.do("sync", code=int(is_halted))
    assert (bob.body("a") if bob.installed("a").exists() else None) == left_with


def test_yanking_a_staged_revision_does_not_release_the_one_before(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    staged.revise("two")
    staged.revise("three")
    bob.install("a@r3")
    cy.do("sync")
    ann.do("yank", "a@r3", "--reason", "Leaks")
    assert (bob.synced(), cy.synced(), cy.body("a")) == (1, 4, "two")


def test_the_delay_counts_from_the_branch_and_not_from_the_authors_date(staged):
    dev = staged.work.machine
    dev.env["GIT_AUTHOR_DATE"] = "2020-01-01T00:00:00Z"
    staged.revise("two")
    dev.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    staged.revise("three")
    assert staged.bob.synced() == 1
    dev.env["GIT_COMMITTER_DATE"] = "2090-01-01T00:00:00Z"
    staged.revise("four")
    staged.wait(0)
    staged.revise("five")
    staged.wait(3)
    assert staged.bob.synced() == 5


def test_a_changed_rule_neither_takes_back_nor_releases(staged):
    ann = staged.ann
    staged.revise("two")
    staged.wait(3)
    staged.revise("three")
    ann.do("rollout", "--delay", "9d")
    assert ann.stages() == {1: "released", 2: "released", 3: "staged"}
    ann.do("rollout", "--folder", "skills/a", "--delay", "30d", "--first", "bob@example.com")
    assert ann.stages() == {1: "released", 2: "released", 3: "staged"}
    assert (staged.bob.synced(), staged.cy.synced()) == (3, 2)
    ann.do("rollout", "--folder", "skills/a", "--off")
    assert "This releases a r3 to everyone" in ann.do("rollout", "--off").err
    assert ann.stages()[3] == "released" and ann.do("rollout", "--json").json["rules"] == []


def test_a_longer_delay_does_not_take_back_what_was_released_and_then_reverted(staged):
    staged.revise("two")
    staged.wait(2.1)
    staged.ann.do("revert", "a@r1")
    staged.wait(9)
    staged.ann.do("rollout", "--delay", "5d")
    assert set(staged.ann.stages().values()) == {"released"}


def test_a_rule_covers_only_its_folder(office):
    office.ann.do("access", "group", "add", "canary", "cy@example.com")
    ran = office.ann.do(
        "rollout", "--delay", "1h", "--first", "canary", "x@example.com", "--folder", "ops"
    )
    assert "Older releases of skillsync ignore stages" in ran.err
    assert 'first = ["group:canary", "x@example.com"]' in office.settings()
    office.push({"ops/c/SKILL.md": skill_md("c")})
    office.revise("two")
    assert (office.ann.stages("a")[2], office.ann.stages("c")[1]) == ("released", "staged")
    assert "no roll-out rule delays a r2" in office.ann.do("rollout", "a@r2", "--halt", code=1).err


def test_a_rename_and_a_dependency_wait_like_any_revision(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    staged.push({"skills/b/SKILL.md": requiring("b", "a")})
    ann.do("rollout", "b@r2", "--release")
    staged.revise("two")
    bob.do("uninstall", "a")
    bob.install("b")
    assert bob.synced("a") == 1
    cy.install("b")
    ann.do("rename", "b", "c")
    assert bob.synced("b") == 2 and not bob.installed("c").exists()
    cy.do("sync")
    cy.do("update")
    assert cy.has("c") == 3 and not cy.installed("b").exists()
    staged.wait(3)
    assert (bob.synced("c"), bob.has("a")) == (3, 2)


def test_a_revision_is_not_released_ahead_of_what_it_requires(staged):
    staged.revise("two", version="2.0.0")
    staged.push({"skills/b/SKILL.md": requiring("b", "a@^2")})
    assert "Release what it requires" in staged.ann.do("rollout", "b@r2", "--release", code=1).err
    for one in ("a@r2", "b@r2"):
        staged.ann.do("rollout", one, "--release")


def test_a_fork_takes_only_what_is_released(staged):
    bob, own = staged.bob, staged.bare.with_name("own.git")
    staged.work.git("init", "-q", "--bare", own)
    staged.revise("two")
    bob.do("fork", "team:a", "--to", own)
    assert staged.work.git("--git-dir", own, "grep", "-hE", "^(one|two)$", "HEAD") == "one"
    bob.do("fork", "--update", "a", "--to", own)
    assert staged.work.git("--git-dir", own, "rev-list", "--count", "HEAD") == "1"


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        *(
            (["--delay", bad], 2, "is not a delay")
            for bad in ("2", "0s", "-1d", "1.5d", "366d", "")
        ),
        (["--delay", "2d", "--first", "nobody"], 1, "nobody is not an email, a recorded login or"),
        (["--delay", "2d", "--first", "everyone"], 2, "cannot be a first group"),
        (["--delay", "2d", "--first", "*@example.com"], 2, "cannot be a first group"),
        (["--first", "cy@example.com"], 2, "needs a delay"),
        (["a", "--delay", "2d"], 2, "A rule is for a folder"),
        (["a", "--release"], 2, "say which revision"),
        (["a@r1"], 2, "Add --release or --halt"),
    ],
)
def test_bad_input_changes_nothing(office, arguments, code, said):
    tip = office.ann.there("rev-parse", "main")
    assert said in office.ann.do("rollout", *arguments, code=code).err
    assert office.ann.there("rev-parse", "main") == tip


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"2d"', '"2 days"', "`rollouts.delay` must be a duration"),
        ("cy@example.com", "group:gone", "names group:gone, which is not"),
        ("delay =", "dealy =", "Did you mean delay?"),
        ('after = "', 'after = "main', "must be the full id of a commit"),
    ],
)
def test_a_damaged_rule_moves_nothing_but_what_is_yanked(staged, old, new, said):
    ann, bob = staged.ann, staged.bob
    staged.revise("two")
    bob.install("a@r2")
    staged.wait(3)
    staged.push({"registry.toml": staged.settings().replace(old, new)})
    assert said in staged.cy.do("sync", code=1).err and staged.cy.has() == 1
    assert said in ann.install("a", code=1).err
    bob.do("install", "--frozen")
    ann.do("yank", "a@r2", "--reason", "Leaks")
    bob.do("sync", code=1)
    assert bob.body("a") == "one"
