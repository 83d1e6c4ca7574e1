"""`outcome`, `list` and `stats`."""

import shlex

from tests.harness import write


def test_the_default_revision_is_the_last_applied_or_installed_else_the_newest(ann, bob, registry):
    def meant(who, *args):
        return who.do("outcome", "a", "--success", "--json", *args).json["revision"]

    assert meant(ann) == 2
    ann.do("install", "a@r1")
    assert meant(ann) == 1
    ann.do("apply", "a@r2")
    assert meant(ann) == 2
    ann.do("uninstall", "a")
    ann.do("install", "a@r1")
    assert meant(ann) == meant(ann, "--dry-run") == 1
    assert [one["uses"] for one in ann.do("log", "a", "--json").json] == [2, 2]
    assert ann.do("show", "a@r1", "--json").json["uses"] == 4
    (bob.config / "config.toml").unlink()
    bob.do("apply", "a@r1", "--from", registry)
    assert meant(bob, "--from", registry) == 1


def test_wrong_arguments_record_nothing(ann):
    for args in ((), ("a",), ("--fail",), ("a", "--success", "--fail"), ("a", "--push")):
        assert "either --success or --fail" in ann.do("outcome", *args, code=2).err
    assert "no skill c" in ann.do("outcome", "c", "--fail", code=1).err
    assert {one["success_rate"] for one in ann.do("list", "--json").json} == {None}


def test_list_filters_and_orders(ann):
    for name, metadata in (("c", "tags: x, y\n  category: ops"), ("d", "tags: x")):
        text = f"---\nname: {name}\ndescription: Use it.\nmetadata:\n  {metadata}\n---\nDo.\n"
        ann.do("publish", write(ann.home / name, {"SKILL.md": text}))
    ann.plant("x", {"main:skills/a": [0, 200], "main:skills/b": [1, 0], "main:skills/c": [86, 14]})

    def listed(*args):
        return "".join(one["name"] for one in ann.do("list", "--json", *args).json)

    orders = {"name": "abcd", "updated": "dcab", "uses": "acbd", "successes": "cbad"}
    for order, names in (orders | {"reliability": "cbda"}).items():
        assert listed("--order", order) == names
    assert (listed("--tag", "x"), listed("--tag", "x", "--tag", "y")) == ("cd", "c")
    assert listed("--category", "ops") == "c"


def test_stats_flags_a_worse_revision_with_a_revert_that_works(ann):
    ann.plant("x", {"main~:skills/a": [18, 2], "main:skills/a": [1, 1]})
    assert "worse" not in ann.do("stats", "a").out
    ann.plant("y", {"main:skills/a": [4, 14]})
    shown = ann.do("stats", "a").out
    assert f"20 90% {'█' * 18}░░ r2" in " ".join(shown.split())
    assert "a r2 is significantly worse than r1" in shown and "▇▃" in ann.do("stats").out
    (trend,) = ann.do("stats", "--json").json
    assert [(r["uses"], r["worse_than"]) for r in trend["revisions"]] == [(20, None), (20, 1)]
    assert trend["revert"] == shown.splitlines()[-1].strip() == "skillsync revert a@r1"
    ann.do(*shlex.split(trend["revert"])[1:])
    (trend,) = ann.do("stats", "a", "--json").json
    assert (trend["revert"], trend["uses"], trend["revisions"][2]["same_as"]) == (None, 40, 1)
