"""`eval` from a change to its verdict, and from the verdict to the reviewer."""

import json
import subprocess

import yaml

from tests.evals.kit import FOLLOW, SAY_ALL, WORDS, case, evals, evaluate, requiring, with_claude
from tests.harness import ROOT, command_for_scripts, skill_md, write


def test_a_change_is_judged_against_the_published_revision_and_its_result_follows_it(
    ann, bob, team
):
    folder = ann.skill("greet", SAY_ALL, evals())
    first = evaluate(ann, folder)
    assert (first.json["verdict"], first.made) == ("better", 12)
    assert (first.json["candidate"]["pass_rate"], first.json["baseline"]["pass_rate"]) == (1, 0)
    assert first.json["baseline"]["label"] is None
    assert ann.git("for-each-ref", cwd=team) == ""

    published = ann.json("publish", folder)[0]
    assert first.json["candidate"]["tree"] == published["tree"]
    [shown] = bob.json("show", "greet")["evals"]
    assert (shown["verdict"], shown["run_by"], shown["stale"]) == ("better", ann.author, False)

    ann.skill("greet", "Say alpha.")
    cut = evaluate(ann, folder, code=1)
    assert (cut.json["verdict"], cut.json["p_value"], cut.made) == ("worse", 1 / 32, 6)
    assert [one["id"] for one in cut.json["cases"] if one["change"]] == list(WORDS[1:])
    assert "will make 6 runs, reusing 6 earlier runs" in cut.err
    words = ann.run(
        "eval", folder, "--agent-command", FOLLOW, "-y", env={"LOG": "/dev/null"}, code=1
    )
    assert "candidate  17%        3% to 56%     3 of 18" in words.out
    assert "case bravo, 100% -> 0%: Ask for bravo\n    3/3 -> 0/3  It says bravo" in words.out
    assert words.out.endswith("worse. Of 6 cases, 5 got worse and none better (p = 0.031).\n")

    ann.skill("greet", SAY_ALL.replace("Say", "Mention"))
    reworded = evaluate(ann, folder, "--fresh", "--share")
    assert (reworded.json["verdict"], reworded.made) == ("no difference", 12)
    ann.publish("greet", "Never tried.")
    assert [(one["stale"], one["label"]) for one in bob.json("show", "greet")["evals"]] == [
        (True, "r1")
    ]

    theirs = evaluate(bob, "greet", "--against", "r1", code=1).json
    assert (theirs["verdict"], theirs["shared"]) == ("worse", True)
    assert [one["run_by"] for one in ann.json("show", "greet")["evals"]] == [bob.author]


def test_too_few_cases_are_said_to_be_so_and_a_fall_among_them_is_not_passed(ann, team):
    two = evals([case("alpha"), case("bravo")])
    rise = evaluate(ann, ann.skill("greet", SAY_ALL, two)).json
    assert (rise["verdict"], rise["too_few_cases"]) == ("no difference", True)
    evaluate(ann, ann.home / "work/greet", "--no-share", "--model", "private")
    ann.publish("greet", SAY_ALL)
    assert [one["model"] for one in ann.json("show", "greet")["evals"]] == [None]
    fall = evaluate(ann, ann.skill("greet", "Be quiet.", evals([case("alpha")])), code=1)
    assert fall.json["verdict"] == "unknown"
    assert "too few cases to tell" in fall.json["reason"]
    assert "dropped or changed the case bravo of greet r1" in fall.err


def test_errors_are_not_failures_and_only_they_are_run_again(ann):
    folder = ann.skill("greet", SAY_ALL, evals())
    agent = f'grep -Eq "$FAILING" && {{ echo 429 >&2; exit 3; }}; {FOLLOW}'
    few = evaluate(ann, folder, agent=agent, env={"FAILING": "alpha"}).json
    assert (few["verdict"], few["candidate"]["pass_rate"], few["errors"]) == ("better", 1, 2)
    assert few["cases"][0]["candidate"]["runs"][0]["error"] == "failed with exit code 3: 429"

    many = evaluate(ann, folder, "--fresh", agent=agent, env={"FAILING": "alpha|bravo"}, code=1)
    assert (many.json["verdict"], many.json["candidate"]["pass_rate"]) == ("unknown", 1)
    assert "the same command without --fresh" in many.json["reason"]
    anew = evaluate(ann, folder, "--fresh", "--dry-run", agent=agent).json
    assert (anew["runs"], anew["reused"]) == (12, 0)
    again = evaluate(ann, folder, agent=agent, env={"FAILING": "nothing"})
    assert (again.json["verdict"], again.made) == ("better", 4)

    broken = evaluate(ann, folder, "--jobs", 1, agent="echo run >>$LOG; exit 1", runs=3, code=1)
    assert (broken.json["candidate"]["pass_rate"], broken.made) == (None, 8)


def test_the_baseline_is_not_a_halted_revision_and_is_found_after_a_rename(ann, team):
    def baseline():
        return evaluate(ann, ann.skill("greet", "Hush."), code=1).json["baseline"]["label"]

    ann.publish("greet", SAY_ALL, evals())
    ann.run("rollout", "--delay", "2d")
    ann.publish("greet", "Be quiet.")
    ann.run("rollout", "greet@r2", "--halt", "--reason", "Silent")
    assert baseline() == "greet r1"
    ann.publish("greet", f"{SAY_ALL} Really.")
    ann.run("rename", "greet", "hail")
    assert baseline() == "hail r4"


def test_a_check_that_cannot_be_applied_to_one_side_counts_for_neither_and_is_unknown(ann):
    checks = [{"type": "file_contains", "path": "o", "value": "alpha"}]
    checks += [{"type": "file_not_exists", "path": "node_modules"}]
    folder = ann.skill("greet", files=evals([case("alpha", assertions=checks)]))
    agent = r"mkdir node_modules; echo alpha >o; [ -d .claude ] && printf '\0' >o; true"
    report = evaluate(ann, folder, agent=agent, code=1).json
    assert (report["verdict"], report["unchecked"]) == ("unknown", 1)
    assert (report["baseline"]["passed"], report["baseline"]["checks"]) == (0, 1)


def test_a_case_that_cannot_be_read_is_named_and_fails_the_command(ann):
    folder = ann.skill("greet", SAY_ALL, evals([{"id": "x"}, *map(case, WORDS)]))
    ran = evaluate(ann, folder, code=1)
    assert "evals/evals.json:3: case 1 (id x) has no text as its `prompt`" in ran.err
    assert (ran.json["candidate"]["checks"], len(ran.json["unreadable"])) == (6, 1)


def test_prose_goes_to_a_judge_that_is_not_told_the_side_or_else_stays_unchecked(ann):
    cases = [case(word, assertions=["It follows the rule."]) for word in WORDS]
    folder = ann.skill("greet", "Zebra.", evals(cases))
    agent = "echo run >>$LOG; grep -ho Zebra .claude/skills/*/SKILL.md; true"
    alone = evaluate(ann, folder, agent=agent, code=1).json
    assert (alone["verdict"], alone["unchecked"]) == ("unknown", 6)
    assert alone["candidate"]["pass_rate"] is None

    seen = ann.home / "seen"
    seen.mkdir()
    judge = (
        f'f=$(mktemp {seen}/XXXXXX); {{ cat; ls -A; }} >"$f"; '
        'grep -q Zebra "$f" && echo "**1.** PASS - it does" || echo "1: FAIL"'
    )
    judged = evaluate(ann, folder, "--judge-command", judge, agent=agent)
    assert (judged.json["verdict"], judged.made) == ("better", 6)
    prompts = [path.read_text().replace("Zebra\\n", "") for path in seen.iterdir()]
    assert (len(prompts), len(set(prompts))) == (12, 6)

    vague = evaluate(ann, folder, "--judge-command", "echo It looks fine", agent=agent, code=1)
    assert (vague.json["verdict"], vague.json["candidate"]["checks"]) == ("unknown", 0)
    assert "the judge did not answer each check" in vague.err


def test_loading_is_tested_beside_the_registrys_skills_and_a_loss_there_is_worse(ann, team):
    queries = [{"query": word, "should_trigger": True} for word in WORDS]
    queries += [{"query": word, "should_trigger": False} for word in ("golf", "hotel")]
    files = evals() | {"evals/trigger-evals.json": json.dumps(queries)}
    ann.skill("rival", " ".join(WORDS))
    ann.skill("outsider")
    folder = ann.skill("greet", f"{SAY_ALL} Topics: {' '.join(f'[{w}]' for w in WORDS)}", files)
    ann.run("publish", folder.parent)
    agent = (
        'q=$(cat); cd .claude/skills; cat greet/SKILL.md; { grep -lF "[$q]" */SKILL.md || '
        'grep -l "$q" rival/SKILL.md; } | cut -d/ -f1 >"$SKILLSYNC_EVAL_LOADS"'
    )
    ann.skill("greet", f"{SAY_ALL} Topics: [golf]")
    worse = evaluate(ann, folder, agent=agent, code=1).json
    assert (worse["verdict"], worse["candidate"]["pass_rate"]) == ("worse", 1)
    found = worse["triggers"]
    assert (found["precision"], found["recall"], found["winners"]) == (0, 0, {"rival": 6})
    assert (found["neighbours"], found["baseline"]["recall"]) == (2, 1)

    ann.skill("greet", f"{SAY_ALL} Topics: [alpha] [bravo] [charlie] [golf]")
    words = ann.run("eval", folder, "--agent-command", agent, "--runs", 1, "-y", code=1).out
    assert "unknown. Of 6 cases, none got worse and none better. Of 8 cases of loading, 4" in words
    assert "candidate  75%        50%     rival (3 runs)" in words
    assert "Lost to rival: delta" in words
    assert "Loaded when it should not: golf" in words

    silent = evaluate(ann, folder, "--jobs", 1)
    assert (silent.json["triggers"]["unchecked"], silent.json["triggers"]["recall"]) == (8, None)
    assert silent.made == 12


def test_the_starter_and_the_examples_have_evals_that_can_be_read(ann):
    ann.run("new", "fresh")
    write(ann.project, {"plain/SKILL.md": "---\nname: plain\ndescription: Plain.\n---\n"})
    assert "has no case to run" in evaluate(ann, "plain", code=1).err
    examples = sorted(path.parent for path in ROOT.glob("example-repo/skills/*/evals"))
    planned = [evaluate(ann, one, "--dry-run") for one in ("fresh", *examples)]
    assert [(one.json["runs"], one.made, one.err) for one in planned] == [
        (runs, 0, "") for runs in (2, 22, 18)
    ]


def test_the_example_job_fails_on_a_change_that_makes_a_dependent_worse(ann, repo, tmp_path):
    [job] = yaml.safe_load((ROOT / "docs/ci/eval.yml").read_text())["jobs"].values()
    [script] = [step["run"] for step in job["steps"] if "skillsync eval" in step.get("run", "")]
    write(ann.home / "bin", {"skillsync": f'#!/bin/sh\nexec {command_for_scripts()} "$@"\n'})
    files = {"SKILL.md": requiring("greet", "style")} | evals([case(word) for word in WORDS[1:]])
    write(repo.path / "my skills/greet", files)
    repo.commit(
        {
            "plain/SKILL.md": skill_md("plain"),
            "my skills/style/SKILL.md": skill_md("style", SAY_ALL),
        }
    )

    def run(change):
        temp = tmp_path / repo.commit(change)
        env = ann.env | with_claude(ann) | {"RUNNER_TEMP": str(temp), "MODEL": "any"}
        shell = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(shell, cwd=repo.path, env=env, capture_output=True, text=True)

    untouched = run({"plain/SKILL.md": skill_md("plain", "More.")})
    assert (untouched.returncode, untouched.stdout, untouched.stderr) == (0, "", "")
    worse = run({"my skills/style/SKILL.md": skill_md("style", "Say alpha.")})
    assert (worse.returncode, "Verdict: worse" in worse.stdout) == (1, True), worse.stderr
    gone = run({"my skills/greet/evals/evals.json": None})
    assert (gone.returncode, "has no case to run" in gone.stderr) == (1, True)
