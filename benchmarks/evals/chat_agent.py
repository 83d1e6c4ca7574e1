"""The least of agents, for `--agent-command`: one request to a chat model, and no tools.

Usage: chat_agent.py URL

With one skill in the project, the model follows it. With several, it only says which it would load.
"""

import json
import os
import re
import sys
import urllib.request
from pathlib import Path


def main(url: str) -> None:
    prompt = sys.stdin.read()
    skills = {one.parent.name: one.read_text() for one in Path().glob(".agents/skills/*/SKILL.md")}
    loads = list(skills)
    if len(skills) > 1:
        listed = (f"- {name}: {_description(skills[name])}" for name in sorted(skills))
        system = "\n".join(["Name the one skill that fits the request, or say none.", *listed])
        answer = _ask(url, system, f"Request: {prompt}\nWhich skill fits? Give its name.", 20)
        loads = sorted((name for name in skills if name in answer), key=answer.index)[:1]
    else:
        bodies = [text.split("---", 2)[2].strip() for text in skills.values()]
        answer = _ask(url, bodies[0] if bodies else "You are a helpful assistant.", prompt, 120)
    Path(os.environ["SKILLSYNC_EVAL_LOADS"]).write_text("\n".join(loads))
    print(answer)


def _description(skill: str) -> str:
    found = re.search("^description: (.*)", skill, re.MULTILINE)
    return found[1] if found else ""


def _ask(url: str, system: str, user: str, most_tokens: int) -> str:
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    body = json.dumps({"messages": messages, "temperature": 0.3, "max_tokens": most_tokens})
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/chat/completions", body.encode(), headers)
    with urllib.request.urlopen(request) as response:
        return str(json.load(response)["choices"][0]["message"]["content"])


if __name__ == "__main__":
    main(sys.argv[1])
