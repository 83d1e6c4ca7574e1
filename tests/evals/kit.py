"""Skills with evals, and shell commands that stand in for an agent and a judge."""

import json

from tests.harness import skill_md, write

WORDS = ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot")
SAY_ALL = " ".join(f"Say {word}." for word in WORDS)
FOLLOW = "echo run >>$LOG; cat .claude/skills/*/SKILL.md 2>/dev/null; true"
"""An agent that answers with whatever its skills say, and logs that it ran."""
_CLAUDE = r"""#!/bin/sh
[ "$1" = --version ] && exec echo 1.0
printf '{"type": "system", "subtype": "init", "model": "%s"}\n' "$DEFAULT"
printf '{"type": "result", "subtype": "success", "is_error": false, "result": "%s", %s}\n' \
    "$(cat .claude/skills/*/SKILL.md | tr -d '\n')" '"modelUsage": {"any": {"inputTokens": 42}}'
"""


def with_claude(person):
    """Return a PATH with a `claude` that answers with whatever its skills say."""
    programs = write(person.home / "bin", {"claude": _CLAUDE})
    return {"PATH": f"{programs}:{person.env['PATH']}"}


def contains(word):
    return {"text": f"It says {word}", "type": "contains_pattern", "pattern": word}


def case(word, **more):
    return {"id": word, "prompt": f"Ask for {word}", "assertions": [contains(word)]} | more


def evals(cases=None):
    """Return an evals.json, which by default has a case for each word."""
    cases = [case(word) for word in WORDS] if cases is None else cases
    return {"evals/evals.json": json.dumps({"evals": cases}, indent=2)}


def requiring(name, other, body="Do the thing."):
    return skill_md(name, body).replace("---\n\n", f"metadata:\n  requires: {other}\n---\n\n")


def evaluate(person, target, *args, agent=FOLLOW, runs=1, code=0, env=None):
    """Run an eval with --json, and return what it printed with the number of runs that it made."""
    log = person.home / "agent.log"
    log.write_text("")
    ran = person.run(
        *("eval", target, "--agent-command", agent, "--runs", runs, "--yes", "--json", *args),
        env={"LOG": str(log)} | (env or {}),
        code=code,
    )
    ran.made = len(log.read_text().splitlines())
    return ran
