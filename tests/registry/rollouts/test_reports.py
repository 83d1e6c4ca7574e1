"""What machines tell the registry of the skills that they hold and load."""

import json
import shutil

from skillsync.registry.outcomes import spool
from tests.harness import write
from tests.registry.outcomes.people import REFS


def load(person, name, times=1):
    for _ in range(times):
        with person.acting():
            spool.add(name, str(person.registry), person.project)


def sheet_of(person):
    [ref] = [one for one in person.refs() if person.home.name in one.removeprefix(REFS)]
    return json.loads(person.there("show", f"{ref}:outcomes.json"))


def test_an_owner_sees_who_holds_a_yanked_revision_until_it_is_gone(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy
    staged.revise("two")
    bob.do("sync")
    cy.do("sync")
    assert ann.holders() == {1: ["bob"], 2: ["cy"]}
    ann.install("b")
    ann.do("sync")
    ann.plant("old@example.com/1", {"main:skills/a": [1, 0]})
    staged.wait(0.1)
    ann.do("yank", "a@r2", "--reason", "Leaks")
    shown = ann.do("rollout", "a").out
    assert shown.startswith("r2 is yanked, and still on 1 machine:\n  cy@example.com (machine")
    assert "report no inventory: old@example.com" in shown
    assert ann.rollout()["yanked_gone"] is False
    cy.do("sync")
    bob.do("sync")
    assert ann.holders() == {1: ["bob", "cy"], 3: ["bob", "cy"]}
    # Ann's last report did not have the skill, but she may have installed it since.
    assert [one["person"] for one in ann.rollout()["unconfirmed"]] == ["ann@example.com"]
    assert ann.do("rollout", "a").out.startswith("Whether the yanked revisions are gone is not")
    assert ann.rollout()["yanked_gone"] is None
    ann.do("sync")
    assert ann.do("rollout", "a").out.startswith("No machine reports a yanked revision (3 machines")
    assert ann.rollout()["yanked_gone"] is True
    ann.do("rollout", "--no-inventory")
    assert ann.rollout()["yanked_gone"] is None


def test_only_names_and_trees_travel_and_the_user_is_told_once(staged):
    bob = staged.bob
    assert "takes an inventory" in bob.do("sync").err
    before = bob.there("for-each-ref", REFS)
    assert bob.do("sync").err == "" and bob.there("for-each-ref", REFS) == before
    sheet = sheet_of(bob)
    assert sheet.pop("report") | {"time": 0} == {
        "time": 0,
        "loads": {},
        "inventory": {"a": [bob.there("rev-parse", "main:skills/a")]},
    }
    assert sheet == {"format": 1, "counts": {}, "batches": []}
    staged.wait(1.1)
    bob.do("sync")
    assert bob.there("for-each-ref", REFS) != before


def test_nothing_travels_without_the_rule_or_past_an_opt_out(office):
    ann, bob, cy = office.ann, office.bob, office.cy
    ann.do("rollout", "--delay", "2d", "--first", "cy@example.com")
    bob.install("a")
    assert bob.do("sync").err == "" and ann.refs() == []
    assert "Who holds what is not known" in ann.do("rollout", "a").err
    ann.do("rollout", "--inventory")
    bob.join(office.bare, "share_outcomes = false")
    cy.join(office.bare, trusted=False).install("a")
    for person in (bob, cy):
        load(person, "a")
        assert person.do("sync").err == ""
    office.push({"registry.toml": f"share_outcomes = false\n{office.settings()}"})
    ann.install("a")
    assert ann.do("sync").err == "" and ann.refs() == []


def test_a_folder_can_be_left_out_and_an_inventory_is_taken_back(staged):
    ann, bob = staged.ann, staged.bob
    bob.install("b")
    ann.do("rollout", "--folder", "skills/b", "--no-inventory")
    bob.do("sync")
    assert list(sheet_of(bob)["report"]["inventory"]) == ["a"]
    bob.do("uninstall", "a")
    bob.do("sync")
    assert "inventory" not in sheet_of(bob)["report"] and ann.holders() == {}


def test_a_copy_that_sync_cannot_move_or_read_still_counts(staged):
    ann, bob = staged.ann, staged.bob
    other = bob.home / "other"
    shutil.copytree(bob.project, other, ignore=shutil.ignore_patterns(".claude"))
    bob.do("-C", other, "install")
    staged.revise("two")
    ann.do("rollout", "a@r2", "--release")
    bob.do("sync")
    assert ann.holders() == {1: ["bob"], 2: ["bob"]}
    other.rename(bob.home / "moved")
    bob.do("sync")
    assert ann.holders() == {1: ["bob"], 2: ["bob"]}
    bob.do("sync", "--all")
    assert ann.holders() == {2: ["bob"]}


def test_a_deleted_ref_is_written_again(staged):
    staged.bob.do("sync")
    staged.bob.there("update-ref", "-d", *staged.bob.refs())
    staged.bob.do("sync")
    assert staged.ann.holders() == {1: ["bob"]}


def test_a_damaged_inventory_is_named_and_the_halt_beside_it_stands(staged):
    ann, bob = staged.ann, staged.bob
    staged.revise("two")
    trees = [ann.there("rev-parse", f"{one}:skills/a") for one in ("main~", "main")]
    counts = {"a": dict(zip(trees, ([9, 0], [0, 9]), strict=True))}
    report = {"time": 1, "inventory": {"a": ["../../etc"]}}
    ann.plant("cy@example.com/1", json.dumps({"format": 1, "counts": counts, "report": report}))
    ann.plant("dee@example.com/2", "{")
    staged.wait(3)
    assert bob.synced() == 1
    for _ in range(2):
        ran = ann.do("rollout", "a")
        assert f"skipped the report on {REFS}cy@example.com/1: " in ran.err
        assert f"skipped the report on {REFS}dee@example.com/2: " in ran.err
    assert ann.holders() == {1: ["bob"]}


def test_loads_are_counted_apart_from_successes(staged):
    ann, bob, cy = staged.ann, staged.bob, staged.cy

    def seen_by(person):
        [row] = person.do("stats", "--json").json
        return row["loads"], row["people"], row["uses"]

    load(bob, "a", 2)
    assert seen_by(bob) == (2, 1, 0)
    backup = shutil.copytree(bob.data, bob.home / "backup")
    load(bob, "a")
    load(cy, "a")
    for person in (bob, cy):
        person.do("sync")
    assert seen_by(ann) == seen_by(bob) == (4, 2, 0)
    shutil.rmtree(bob.data)
    backup.rename(bob.data)
    bob.do("sync")
    assert seen_by(ann) == (4, 2, 0)
    assert "Used by 2 people, with 4 loads, the last at 20" in ann.do("stats", "a").out
    write(bob.data, {"loads/broken.json": "{"})
    assert "broken.json is damaged" in bob.do("sync").err


def test_unused_skills_are_those_that_are_installed_and_not_loaded(staged):
    ann, bob = staged.ann, staged.bob

    def unused(time):
        return {
            one["name"]: one["machines"] for one in ann.do("stats", "--unused", time, "--json").json
        }

    staged.revise("Nobody has it.", "c")
    bob.install("b")
    load(bob, "a")
    bob.do("sync")
    assert unused("30d") == {"b": 1}
    staged.wait(31)
    staged.cy.do("sync")
    assert unused("30d") == {"a": 2, "b": 1}
    assert "is not a duration" in ann.do("stats", "--unused", "30", code=2).err
