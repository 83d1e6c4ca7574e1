"""Results of evals on their way from a runner's machine to a reviewer's."""

from tests.harness import write
from tests.registry.evals.results import DAY, keep, plant, result, share


def refs(machine, bare):
    return machine.git("for-each-ref", "--format=%(refname)", "refs/skillsync", cwd=bare).split()


def tree_of(machine, folder):
    return machine.json("publish", folder, "--dry-run")[0]["tree"]


def test_a_kept_result_goes_with_its_tree_and_grows_stale(ann, bob, team, tmp_path):
    first = ann.publish("a")["tree"]
    draft = ann.skill("a", "Better.")
    ran = result("a", tree_of(ann, draft), baseline_tree=first, errors=2, too_few_cases=True)
    keep(ann, ran._replace(verdict="worse"), ran, result("a", "1" * 40))
    ann.run("publish", draft, "--dry-run")
    assert refs(ann, team) == []

    proposed = ann.run("publish", draft, "--propose", "--json")
    assert "a: shared your 1 eval result with team" in proposed.err
    assert refs(ann, team) == [ran._replace(run_by=ann.author).ref]
    id = proposed.json[0]["proposal"]["id"]
    assert (
        "Eval of a: better than r1. It passed 90% (80% to 96%) of checks against 50% (35% to 65%), "
        "in 12 cases of 3 runs each. Note: too few cases to tell, 2 runs ended in an error. "
        "Claimed by Ann <ann@example.com> on 2026-03-01, with claude and sonnet.\n"
    ) in bob.run("proposals", "show", id).out
    assert "shared your" not in ann.run("publish", draft).err  # it is there already

    share(bob, ran._replace(date=DAY(2)))
    share(bob, ran._replace(date=DAY(3), verdict="worse"))
    share(bob, ran._replace(date=DAY(2), model="haiku"))
    told = [(e["run_by"], e["model"], e["verdict"]) for e in ann.json("show", "a")["evals"]]
    assert told == [
        (bob.author, "sonnet", "worse"),
        (bob.author, "haiku", "better"),
        (ann.author, "sonnet", "better"),
    ]

    ann.run("rename", "a", "b")
    ann.run("registry", "move", "team", moved := tmp_path / "moved.git")
    assert len(refs(ann, moved)) == 3
    assert "stale: worse than r1. That was r2, which passed" in ann.run("show", "b").out


def test_a_refused_result_fails_no_publish(ann, team):
    ann.publish("a")
    draft = ann.skill("a", "Better.")
    keep(ann, result("a", tree_of(ann, draft)))
    write(team, {"hooks/pre-receive": "#!/bin/sh\n! grep -q refs/skillsync\n"})
    said = ann.run("publish", draft).err
    assert "your eval of a stays on this machine" in said and "newer skillsync" in said
    [own] = ann.json("show", "a")["evals"]
    assert (own["shared"], own["stale"], own["label"]) == (False, False, "r2")


def test_records_are_untrusted_and_are_fetched_once(ann, team):
    ran = result("a", ann.publish("a")["tree"], run_by=ann.author)
    damage = [
        {"candidate": {"pass_rate": float("nan"), "low": 0, "high": 1}},
        {"note": "x" * 9000},
        {"run_by": "Bob <bob@example.com>"},
        {"format": 2},
    ]
    for number, changes in enumerate(damage):
        plant(ann, team, ran._replace(agent=f"agent{number}"), **changes)
    ann.git("update-ref", ran._replace(agent="a tree").ref, ran.tree, cwd=team)
    cleaned = ran._replace(judge="\ufffd[2J" + "x" * 296)
    plant(ann, team, cleaned, judge="\x1b[2J" + "x" * 5000)
    shown = ann.run("show", "a", "--json")
    assert [one["judge"] for one in shown.json["evals"]] == [cleaned.judge]
    assert shown.err.count("an eval was skipped") == 5

    trace = ann.home / "trace"
    assert "better than no skill" in ann.run("show", "a", env={"GIT_TRACE": str(trace)}).out
    requests = [trace.read_text().count(f"built-in: git {one} ") for one in ("fetch", "ls-remote")]
    assert requests == [1, 1]  # the branch, and the refs of outcomes and evals together
