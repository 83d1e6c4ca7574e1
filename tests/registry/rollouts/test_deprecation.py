"""Retiring a skill."""

from tests.harness import skill_md

NOTICE = "deprecated: Too slow; use b instead"


def retire(office):
    office.ann.do("deprecate", "a", "--reason", "Too slow.", "--successor", "b")


def test_whoever_has_it_keeps_it_and_hears_of_the_successor(office):
    bob = office.bob
    bob.install("--all")
    retire(office)
    assert bob.synced() == 1
    for command in (["status"], ["outdated"], ["show", "a"], ["list"]):
        assert NOTICE in bob.do(*command).out, command
    assert NOTICE in bob.do("update").err and "a" in bob.locked()
    office.ann.do("rename", "b", "c")
    [row] = [one for one in bob.do("outdated", "--json").json if one["name"] == "a"]
    assert (row["status"], row["deprecated"]["successor"]) == ("deprecated", "c")
    office.ann.do("deprecate", "a", "--undo")
    bob.do("sync")
    assert "deprecated" not in bob.do("status").out + office.settings()


def test_it_installs_by_name_with_the_notice_but_not_with_all(office):
    retire(office)
    assert "This leaves out what is deprecated: a." in office.bob.install("--all").err
    assert f"a is {NOTICE}" in office.cy.install("a").err
    assert (list(office.bob.locked()), list(office.cy.locked())) == (["b"], ["a"])


def test_search_ranks_it_last_however_well_it_fits(office):
    def found(*more):
        return [one["name"] for one in office.bob.do("search", "ledger", "--json", *more).json]

    mention = {f"skills/{name}/SKILL.md": skill_md(name, "See the ledger.") for name in "ab"}
    office.push(mention | {"skills/ledger/SKILL.md": skill_md("ledger")})
    assert found() == ["ledger", "a", "b"]
    office.ann.do("deprecate", "ledger", "--reason", "Old")
    assert (found(), found("--limit", 2)) == (["a", "b", "ledger"], ["a", "b"])


def test_the_mark_follows_a_rename_and_spares_a_namesake(office):
    office.push({"other/a/SKILL.md": skill_md("a", "Another.")})
    office.ann.do("deprecate", "skills/a", "--reason", "Old")
    office.ann.do("deprecate", "b", "--reason", "Old")
    office.ann.do("rename", "b", "c")
    listed = office.bob.do("list", "--json").json
    assert {one["path"] for one in listed if one["deprecated"]} == {"skills/a", "skills/c"}


def test_a_successor_must_be_another_skill(office):
    for successor, code, said in (("a", 2, "its own successor"), ("z", 1, "there is no skill z")):
        arguments = "deprecate", "a", "--reason", "Old", "--successor", successor
        assert said in office.ann.do(*arguments, code=code).err
    assert "Give either --reason" in office.ann.do("deprecate", "a", code=2).err
