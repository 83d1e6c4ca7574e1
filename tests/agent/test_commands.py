"""The commands, from seeding an agent to promoting what it learned."""

import json
import os
import shutil
from unittest import mock

import skillsync
from skillsync.agent import attributes
from tests.harness import ROOT, finish, skill_md, write

BRANCH = "skillsync/agents"
SOUL = "# Reviewer\n\n## Expertise\n- Python\n\n## Standards\n- Be kind\n"
LONG = "Weigh every word. " * 300


def seed(run, soul=SOUL, *more, **options):
    return run("agent", "seed", "bot", "--soul", "-", *more, stdin=soul, **options)


def test_the_example_agent(run, ann):
    made = run("init", "team.git", "--from", ROOT / "example-repo")
    assert "and 1 agent" in made.out
    plain = run("context", "on-call", "--json")
    asked = run("context", "on-call", "--prompt", "checkout is timing out, queries look blocked")
    assert plain.err == asked.err == "" and asked.out.startswith(plain.json["text"])
    assert "- incident-review r1 by Ann: " in plain.json["text"]
    assert "Rolling back a deploy (rollback.md)" in plain.json["text"]
    for related in ("CONCURRENTLY", "pg_blocking_pids"):
        assert related in asked.out and related not in plain.json["text"]
    assert "idempotency" not in asked.out and "Announce the rollback" not in asked.out
    parts = plain.json["attributes"]
    assert list(parts) == ["soul", "memory", "skill", "heartbeat", "workspace", "reference"]
    assert plain.json["tokens"] == sum(part["tokens"] for part in parts.values())
    with mock.patch.dict(os.environ, ann.env, clear=True):
        context = skillsync.context("on-call", registry="team", offline=True)
    assert (context.text, context.tokens) == (plain.json["text"], plain.json["tokens"])


def test_a_program_that_asks_again_indexes_only_what_has_changed(run, ann, team):
    seed(run)
    with (
        mock.patch.dict(os.environ, ann.env, clear=True),
        mock.patch.object(attributes, "archive", wraps=attributes.archive) as indexed,
    ):
        skillsync.context("bot")
        indexed.reset_mock()
        assert "flaky" not in skillsync.context("bot", "zebra").text and not indexed.called
        run("agent", "remember", "bot", "The zebra is flaky")
        assert "flaky" in skillsync.context("bot", "zebra").text


def test_init_takes_only_agents_files_and_replaces_no_agent(run, ann):
    files = {"s/SKILL.md": skill_md("s"), "agents/tool/SKILL.md": skill_md("tool")}
    files |= {"agents/tool/references/a.md": "A", "agents/My Bot/SOUL.md": "First"}
    files |= {"agents/My Bot/.gitignore": "*.log", "agents/My Bot/workspace/a.log": "Private"}
    folder = write(ann.home / "start", files)
    assert run("init", "team.git", "--from", folder, "--json").json["agents"] == ["my-bot"]
    write(folder, {"agents/My Bot/SOUL.md": "Second"})
    assert "stays as it is" in run("init", "team.git", "--from", folder).err
    assert run("context", "my-bot", "--from", "team").out == "[Agent Soul]\nFirst\n"
    assert [one["id"] for one in run("agent", "list", "--json").json] == ["my-bot"]
    write(folder, {"agents/wordy/SOUL.md": LONG})
    assert "over its budget" in run("init", "team.git", "--from", folder, code=1).err


def test_a_profile_over_its_life(run, ann, bob, team):
    assert seed(run, SOUL, "--json").json == {
        "id": "bot",
        "domain": "Reviewer",
        "core_knowledge": ["Python"],
        "learned_patterns": [],
        "project_context": [],
        "standards": ["Be kind"],
        "total_completions": 0,
        "version": 1,
        "changed": True,
        "proposal": None,
    }
    main = ann.git("rev-parse", "main", cwd=team)
    assert "Unchanged" in seed(run).out
    patterns = [f"--pattern=Try way {letter}" for letter in "abcdefghijklmnopqrstuv"]
    facts = [f"--{kind}=Item {n}" for kind in ("context", "standard") for n in range(11)]
    updated = run("agent", "update", "bot", *patterns, *facts, "--json", by=bob)
    assert "oldest 2 made room" in updated.err
    assert updated.json["learned_patterns"] == [one[10:] for one in patterns[2:]]
    newest = [f"Item {n}" for n in range(1, 11)]
    assert updated.json["project_context"] == updated.json["standards"] == newest
    assert "Unchanged" in run("agent", "update", "bot", "--pattern", " TRY  way v.").out
    assert "Give more of it" in run("agent", "forget", "bot", "try way", code=1).err
    run("agent", "forget", "bot", "1", "way d")
    shown = run("agent", "show", "bot", by=bob).out
    assert "bot, version 3" in shown and " 1. Try way e" in shown

    history = run("agent", "history", "bot", "--json").json
    assert [(one["version"], one["trigger"], one["author"]) for one in history] == [
        (3, "manual", ann.author),
        (2, "manual", bob.author),
        (1, "seed", ann.author),
    ]
    assert run("agent", "history", "bot", "-n", 1).out.splitlines()[1:] == [
        "    - learned_patterns: Try way c",
        "    - learned_patterns: Try way d",
    ]
    assert run("agent", "list").out.split()[-5:] == ["bot", "3", "0", "18", "Reviewer"]

    proposed = run("agent", "promote", "bot", "--json").json[0]["proposal"]
    assert ann.git("rev-parse", "main", cwd=team) == main
    assert ann.git("rev-list", "--max-parents=0", BRANCH, cwd=team) == history[-1]["commit"]
    run("proposals", "accept", proposed["id"])
    assert "- Try way e\n" in run("show", "bot-patterns").out

    again = seed(run, "# Reviewer\n\n## Expertise\n- Rust\n", "--json").json
    assert (again["core_knowledge"], len(again["learned_patterns"])) == (["Rust"], 18)


def test_observations_and_heartbeats_reach_the_context(run, team):
    seed(run)
    healthy = run("context", "bot").out
    run("agent", "remember", "bot", "Redis evicts sessions on Mondays")
    run("agent", "remember", "bot", "数据库迁移需要先备份")
    assert "Unchanged" in run("agent", "remember", "bot", "redis evicts sessions on mondays.").out
    assert run("context", "bot", "--prompt", "what is for lunch?").out == healthy
    assert "Mondays" in run("context", "bot", "--prompt", "-", stdin="session evicted").out
    assert "备份" in run("context", "bot", "--prompt", "如何迁移").out

    report = ("agent", "heartbeat", "bot", "--status", "degraded", "--note", "No\nlogs", "--json")
    first = run(*report).json
    assert first.keys() == {"id", "status", "note", "date", "changed"} and first["changed"]
    assert run(*report).json == run(*report[:3], "--json").json == first | {"changed": False}
    assert run("context", "bot").out == f"{healthy}\n[Agent Heartbeat] Degraded: No logs\n"
    run("agent", "heartbeat", "bot", "--status", "ok")
    assert run("context", "bot").out == healthy

    shutil.move(team, team.with_name("away"))
    assert "registry cannot be reached" in run("context", "bot").out
    assert run("context", "bot", "--offline").out == healthy


def test_refusals_and_dry_runs_change_nothing(run, ann, team):
    seed(run)
    run("agent", "update", "bot", "--pattern", "Look twice")
    refs = ann.git("for-each-ref", cwd=team)
    assert "over its budget of 800" in seed(run, LONG, code=1).err
    assert "is empty" in seed(run, " \n", code=2).err
    assert "Would seed" in seed(run, "Another", "--dry-run").out
    for args, code, said in (
        (("update", "bot", "--pattern", "Use password: hunter22x"), 1, "credential"),
        (("update", "bot", "--pattern", "x" * 301), 2, "limit of 300"),
        (("update", "bot", "--pattern", "a\x1b[2J"), 2, "control characters"),
        (("update", "bot"), 2, "nothing to update"),
        (("update", "bots", "--domain", "x"), 1, "Did you mean bot?"),
        (("show", "../bot"), 2, "not an agent's id"),
        (("forget", "bot", "1", "7"), 1, "nothing like '7'"),
        (("forget", "bot", "1", "--dry-run"), 0, "Would update"),
        (("remember", "bot", "A fact", "--dry-run"), 0, "Would add"),
        (("heartbeat", "bot", "--status", "degraded", "--dry-run"), 0, "Would record"),
        (("promote", "bot", "--dry-run"), 0, "Would propose"),
    ):
        ran = run("agent", *args, code=code)
        assert said in ran.err + ran.out
    assert ann.git("for-each-ref", cwd=team) == refs


def test_a_long_soul_that_arrives_by_git_stays_whole(run, push):
    soul = LONG * 2 + "Weigh every word. " * 150
    files = {"SOUL.md": soul, "MEMORY.md": "- A fact\n" * 500, "workspace/a.md": "Work"}
    push({f"agents/bot/{name}": text for name, text in files.items()})
    ran = run("context", "bot", "--json")
    assert "give way" in ran.err and soul.strip() in ran.json["text"] and ran.json["tokens"] <= 4000
    parts = ran.json["attributes"]
    assert parts["memory"]["cut"] and 0 < parts["memory"]["tokens"] < 1100
    assert parts["workspace"] == {"tokens": 0, "cut": True}


def test_a_damaged_layer_is_left_out_and_never_written_over(run, ann, team, push):
    seed(run)
    push({"agents/bot/MEMORY.md": b"caf\xe9", "agents/bot/agent.toml": 'skills = ["gone"]'})
    for content, cause in (("{", "is damaged"), ('{"format": 2}', "format 2")):
        push({"agents/bot/profile.json": content}, BRANCH)
        ran = run("context", "bot")
        assert ran.out == f"[Agent Soul]\n{SOUL}"
        assert all(one in ran.err for one in (cause, "line 1 is not UTF-8", "skill gone is not"))
        assert cause in run("agent", "update", "bot", "--domain", "x", code=1).err
    push({"agents/bot/profile.json": '{"format": 1, "version": 7, "later": [1]}'}, BRANCH)
    run("agent", "update", "bot", "--domain", "x")
    stored = json.loads(ann.git("show", f"{BRANCH}:agents/bot/profile.json", cwd=team))
    assert (stored["version"], stored["later"]) == (8, [1])


def test_two_machines_at_once_lose_nothing(run, ann, bob, push):
    push({"agents/bot/SOUL.md": SOUL})  # so that they also race to make the branch
    work = [(ann, "From Ann"), (bob, "From Bob"), (ann, "Ann again"), (bob, "Bob again")]
    for child in [who.start("agent", "update", "bot", "--pattern", text) for who, text in work]:
        finish(child)
    shown = run("agent", "show", "bot", "--json").json
    assert shown["version"] == 4 and {*shown["learned_patterns"]} == {text for _, text in work}


def test_any_locale_prints_the_context(run, ann, team):
    seed(run, "Café 数据")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert ann.run("context", "bot", env=ascii_only).out == "[Agent Soul]\nCafé 数据\n"
