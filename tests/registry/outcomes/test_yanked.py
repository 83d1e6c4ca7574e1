"""What a yank says of where people land, and the figures that are shown after it."""

import pytest

from tests.harness import Repo, skill_md, write


def history(person, tmp_path, revisions):
    """Give the registry a skill `c` with these bodies and versions, and yield each number."""
    work = Repo(tmp_path.resolve() / "clone", person)
    work.git("pull", "-q", person.registry, "main")
    for number, (body, version) in enumerate(revisions, 1):
        work.commit({"skills/c/SKILL.md": skill_md("c", body, version)})
        work.git("push", "-q", person.registry, "HEAD:main")
        yield number


@pytest.mark.parametrize(
    ("revisions", "yanked", "identical", "lands"),
    [
        (
            [("bad", None), ("good", None), ("bad", None)],
            3,
            [1],
            {"follower": 4, "pin": 2, "ranges": {}},
        ),
        (
            [("good", "1.0.0"), ("bad", "1.1.0"), ("next", "2.0.0")],
            2,
            [],
            {"follower": 3, "pin": 1, "ranges": {"^1.0.0": 1, "^1.1.0": None}},
        ),
        ([("bad", None)], 1, [], {"follower": None, "pin": None, "ranges": {}}),
    ],
)
def test_sync_lands_where_the_yank_said(ann, bob, tmp_path, revisions, yanked, identical, lands):
    expected = {"*": lands["follower"], f"r{yanked}": lands["pin"], **lands["ranges"]}
    projects = {asked: bob.home / f"project{n}" for n, asked in enumerate(expected)}
    for number in history(ann, tmp_path, revisions):
        for asked, bob.project in projects.items() if number == yanked else ():
            write(bob.project, {"README": ""})
            bob.do("install", f"c@{asked}", "--target", "claude")
    yank = ("yank", f"c@r{yanked}", "--reason", "Wrong")
    plan = ann.do(*yank, "--dry-run", "--json").json
    assert (plan["lands"], plan["identical"]) == (lands, identical)
    said = ann.do(*yank).out
    assert ("will remove c" if lands["pin"] is None else f"move to r{lands['follower']}") in said
    assert ("lose c, if it asks for ^1.1.0" in said) == bool(lands["ranges"])
    assert ("goes for r1" in said) == bool(identical)
    again = ann.do(*yank[:-1], "Another reason", "--json").json
    assert (again["lands"], again["yanked"], again["changed"]) == (lands, "Wrong", False)
    for asked, bob.project in projects.items():
        synced = bob.do("sync", "--json").json[0]
        assert (synced["revision"] if bob.installed("c").exists() else None) == expected[asked]


def test_a_yanked_revisions_failures_are_not_the_good_ones(ann):
    ann.plant("x", {"main~:skills/a": [9, 1], "main:skills/a": [0, 10], "main:skills/b": [1, 0]})
    ann.do("yank", "a@r2", "--reason", "Wrong")
    for command in (("list",), ("search", "a"), ("stats",)):
        shown = " ".join(ann.do(*command).out.split())
        assert "USES SUCCESS ALL REVISIONS" in shown and " 10 90% 45% of 20 " in shown
        assert "100% of" not in shown
    assert "90% in 10 uses of this revision; 45% in 20 uses of all" in ann.do("show", "a").out
    for facts in (ann.do("list", "--json").json[0], ann.do("show", "a", "--json").json):
        assert (facts["success_rate"], facts["this_revision"]["success_rate"]) == (0.45, 0.9)
