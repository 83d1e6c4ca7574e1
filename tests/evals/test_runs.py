"""What a run is given, what it costs, and what is kept of it."""

import signal
from pathlib import Path

from tests.evals.kit import FOLLOW, SAY_ALL, WORDS, case, evals, evaluate, requiring, with_claude
from tests.harness import eventually, finish, skill_md, write


def transcripts(report, side):
    return [Path(run["transcript"]).read_text() for run in report["cases"][0][side]["runs"]]


def test_a_project_holds_the_skill_its_dependencies_and_the_cases_files_and_no_more(ann, team):
    ann.publish("style", files=evals())
    ann.publish("unrelated")
    write(ann.home, {".claude/skills/mine/SKILL.md": skill_md("mine")})
    ann.skill("beside")
    prompt = "-x $(id) 'Grüße' from evals/files/in.txt"
    checks = [
        {"type": "file_contains", "path": "out.txt", "value": "input"},
        {"type": "file_not_exists", "path": "evals"},
    ]
    files = evals([case("alpha", prompt=prompt, files=["evals/files/in.txt"], assertions=checks)])
    files |= {"SKILL.md": requiring("greet", "style, beside"), "evals/files/in.txt": "input"}
    folder = ann.skill("greet", files=files | {".skillignore": "evals/\n"})
    agent = "cat; echo; find . -type f | sort; ls ~/.claude/skills; cp files/in.txt out.txt"
    report = evaluate(ann, folder, agent=agent, runs=2).json

    skills = ["beside/SKILL.md", "greet/.skillignore", "greet/SKILL.md", "style/SKILL.md"]
    held = [f"./{target}/skills/{path}" for target in (".agents", ".claude") for path in skills]
    asked = "-x $(id) 'Grüße' from files/in.txt"
    for side, listed in (("candidate", held), ("baseline", [])):
        for transcript in transcripts(report, side):
            answer, _, errors = transcript.partition("\n[standard error]\n")
            assert answer.splitlines() == [asked, *listed, "./files/in.txt"]
            assert "No such file" in errors
    assert (report["candidate"]["passed"], report["candidate"]["checks"]) == (4, 4)


def test_it_says_what_it_will_run_and_asks_first(ann):
    folder, log = ann.skill("greet", SAY_ALL, evals()), ann.home / "log"
    command, env = ("eval", folder, "--agent-command", FOLLOW), {"LOG": str(log)}
    assert "Pass --yes" in ann.run(*command, env=env, code=1).err
    assert "will make 36 runs" in ann.on_terminal(*command, typed="n\n", env=env, code=1)
    assert not log.exists()
    assert "Verdict: better" in ann.on_terminal(*command, typed="y\n", env=env)


def test_an_interrupted_eval_carries_on_and_leaves_nothing_running(ann):
    folder = ann.skill("greet", SAY_ALL, evals())
    agent = f'grep -q "$STALL" && {{ pwd >$LOG.place; echo $$ >$LOG.pid; sleep 60; }}; {FOLLOW}'
    log = ann.home / "first"
    command = ("eval", folder, "--agent-command", agent, "--runs", 1, "--jobs", 1, "--yes")
    child = ann.start(*command, env={"LOG": str(log), "STALL": WORDS[5]})
    eventually(lambda: log.with_suffix(".pid").read_text())
    child.send_signal(signal.SIGINT)
    assert "Run the same command to carry on" in finish(child, 130).err
    assert not Path(log.with_suffix(".place").read_text().strip()).exists()

    damaged = min(ann.data.glob("evals/greet/*/*alpha*/1/run.json"))
    damaged.write_text("{")
    resumed = evaluate(ann, folder, agent=agent, env={"STALL": "nothing"})
    assert (resumed.json["verdict"], resumed.json["errors"], resumed.made) == ("better", 0, 2 + 1)
    assert f"{damaged} is damaged" in resumed.err


def test_a_baseline_is_reused_only_for_the_same_content_case_and_model(ann, team):
    ann.publish("greet", SAY_ALL, evals([case("alpha"), case("bravo")]))
    folder = ann.skill("greet", f"{SAY_ALL} More.")
    assert [evaluate(ann, folder).made for _ in range(2)] == [4, 2]
    assert evaluate(ann, folder, "--model", "other").made == 4
    write(folder, evals([case("alpha", prompt="Ask again"), case("bravo"), case("bravo")]))
    assert evaluate(ann, folder).made == 3 + 2


def test_a_baseline_is_run_again_when_the_agents_default_model_has_changed(ann):
    folder = ann.skill("greet", files=evals([case("alpha")]))

    def run(model):
        env = with_claude(ann) | {"DEFAULT": model}
        return ann.run("eval", folder, "--agent", "claude", "--yes", "--json", env=env)

    assert run("old").json["candidate"]["tokens"] == 42
    changed = run("new")
    assert "made with another model" in changed.err
    assert changed.json["model"] == "new"


def test_a_name_means_the_users_edit_if_they_have_one(ann, team):
    ann.publish("greet", SAY_ALL, evals())
    ann.run("install", "greet", "--target", "claude")
    same = evaluate(ann, "greet")
    assert (same.json["verdict"], same.made) == ("no difference", 6)
    ann.run("edit", "greet")
    write(ann.installed("greet"), {"SKILL.md": skill_md("greet", "Be quiet.")})
    assert evaluate(ann, "greet", code=1).json["verdict"] == "worse"
