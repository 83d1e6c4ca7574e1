"""Run whole evals with a real model, such as one that `llama-server` serves.

Usage: python -m benchmarks.evals.real_model URL

A small skill is compared with no skill, then with a sentence removed, and then reworded. Last comes
an example skill, with its prose checks and its trigger tests.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "example-repo"
ROLE = "You answer customers of a bicycle shop, in one or two short sentences."
RULE = "Always finish by telling them to call 555-0142."
REWORDED = (
    "Reply to the bicycle shop's customers briefly, using at most two sentences. "
    "End every reply by asking them to phone 555-0142."
)
QUESTIONS = (
    "My chain keeps slipping. What should I do?",
    "Do you sell helmets for children?",
    "How often should I pump my tyres?",
    "Can I return a saddle that I bought last week?",
    "My brakes squeak when it rains.",
    "Which bike is best for commuting?",
    "Do you repair electric bikes?",
    "I lost the key to my lock.",
)
CHECKS = [
    {"text": "It gives the number.", "type": "contains", "value": "555-0142"},
    {"text": "It is short.", "type": "not_contains_pattern", "pattern": "(?s).{400}"},
]


def main(url: str) -> None:
    agent = shlex.join([sys.executable, str(HERE / "chat_agent.py"), url])
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        skill = home / "shop-replies"

        def skillsync(*arguments: str | Path) -> None:
            env = {"HOME": scratch, "PATH": os.environ["PATH"]}
            command = [sys.executable, "-m", "skillsync", *map(str, arguments)]
            subprocess.run(command, cwd=home, env=env, check=False)

        def evaluate(*arguments: str | Path) -> None:
            skillsync("eval", *arguments, "--agent-command", agent, "--jobs", "1", "--yes")

        skillsync("init", home / "team.git", "--from", EXAMPLES)
        _write(skill, f"{ROLE} {RULE}")
        evaluate(skill)
        skillsync("publish", skill)
        for body in (ROLE, REWORDED):
            _write(skill, body)
            evaluate(skill)
        evaluate("commit-messages", "--against", "none", "--judge-command", agent, "--runs", "2")


def _write(skill: Path, body: str) -> None:
    (skill / "evals").mkdir(parents=True, exist_ok=True)
    head = f"---\nname: {skill.name}\ndescription: Answer the shop's customers.\n---\n"
    (skill / "SKILL.md").write_text(f"{head}\n{body}\n")
    cases = [{"prompt": question, "assertions": CHECKS} for question in QUESTIONS]
    (skill / "evals/evals.json").write_text(json.dumps({"evals": cases}))


if __name__ == "__main__":
    main(sys.argv[1])
