"""Show an agent learning from a real model, in a scratch home that is deleted afterwards."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

AGENT = "dba"
SOUL = """\
# Database assistant

Domain: PostgreSQL operations

You help engineers to change a busy database safely. Answer in one or two sentences.
"""
TASKS = (
    "CREATE INDEX blocked all writes to orders, and CREATE INDEX CONCURRENTLY did not. Why?",
    "Our migration made every query queue up, until we set lock_timeout first. Why did that help?",
    "One huge UPDATE left the replicas an hour behind, but small batches were fine. Why?",
    "A query was slow after a bulk import, and running ANALYZE fixed it. Why?",
    "Dropping a column broke the running code. Deploying the code first worked. Is that the rule?",
)
NEXT_TASK = "We need a new index on the payments table today. What should we watch out for?"
SKILLSYNC = [sys.executable, "-m", "skillsync"]
TIMEOUT_SECONDS = 600


class Home:
    def __init__(self, folder: Path, key: str | None) -> None:
        self.folder, self.log = folder, folder / "serve.log"
        theirs = ("XDG_", "SKILLSYNC_", "GIT_")
        self._env = {name: v for name, v in os.environ.items() if not name.startswith(theirs)}
        self._env |= {"HOME": str(folder)} | ({"UPSTREAM_KEY": key} if key else {})
        (folder / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n")

    def start(self, *args: str, **streams: object) -> subprocess.Popen[str]:
        command = [*SKILLSYNC, *args]
        return subprocess.Popen(command, cwd=self.folder, env=self._env, text=True, **streams)

    def show(self, *args: str) -> None:
        print(f"$ skillsync {shlex.join(args)}", flush=True)
        if self.start(*args).wait():
            sys.exit(1)

    def profile(self) -> dict:
        asked = self.start("agent", "show", AGENT, "--json", stdout=subprocess.PIPE)
        return json.loads(asked.communicate()[0])

    @contextmanager
    def serving(self, *args: str) -> Iterator[str]:
        print(f"$ skillsync serve {shlex.join(args)}", flush=True)
        with self.log.open("w") as log:
            server = self.start("serve", *args, stdout=subprocess.PIPE, stderr=log)
        with server:
            try:
                yield (server.stdout.readline() or sys.exit(self.log.read_text())).split()[-1]
            finally:
                server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="an OpenAI-compatible service, such as http://127.0.0.1:8080")
    parser.add_argument("model", help="the model that answers, and learns")
    parser.add_argument("--key-env", metavar="VAR", help="the variable that holds its key")
    options = parser.parse_args()
    key = options.key_env and (os.environ.get(options.key_env) or parser.error("the key is unset"))
    with tempfile.TemporaryDirectory(prefix="skillsync-demo-") as scratch:
        home = Home(Path(scratch), key)
        step("Seed an agent")
        (home.folder / "SOUL.md").write_text(SOUL)
        home.show("init", "team.git")
        home.show("agent", "seed", AGENT, "--soul", "SOUL.md")
        flags = ["--port", "0", "--upstream", options.url, "--learn-model", options.model]
        if key:
            flags += ["--upstream-key-env", "UPSTREAM_KEY"]
        with home.serving(*flags) as url:
            return learn(home, url, options.model)


def learn(home: Home, url: str, model: str) -> int:
    step("Five completions through the gateway")
    for task in TASKS:
        complete(url, model, task)

    step("After the fifth, the model is asked what to remember, and that is committed")
    said = wait(home, lambda: re.search("(usable patterns|warning: ).*", home.log.read_text()))[0]
    print(said)
    if said.startswith("warning") or said.endswith(" 0"):
        return 1
    learned = wait(home, lambda: home.profile()["learned_patterns"])
    home.show("agent", "history", AGENT)

    step("The next completion carries the patterns")
    home.show("context", AGENT, "--prompt", NEXT_TASK)
    carried = complete(url, model, NEXT_TASK)
    return 0 if carried == len(learned) else 1


def wait(home: Home, condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (found := condition()):
        if time.monotonic() > deadline:
            sys.exit(f"Nothing was learned in time. The server said:\n{home.log.read_text()}")
        time.sleep(1)
    return found


def complete(url: str, model: str, task: str) -> int:
    """Send a task through the gateway, and return how many patterns the agent had."""
    print(f"User: {task}", flush=True)
    response = httpx2.post(
        f"{url}/v1/chat/completions",
        json={"model": model, "messages": [{"role": "user", "content": task}]},
        headers={"X-Skillsync-Agent": AGENT},
        timeout=TIMEOUT_SECONDS,
        trust_env=False,
    )
    if not response.is_success:
        sys.exit(f"The answer was {response.status_code}: {response.text[:500]}")
    answer = response.json()["choices"][0]["message"]["content"] or ""
    print("Agent:", "".join(c if c.isprintable() else " " for c in answer))
    version, patterns, tokens = (
        response.headers[f"x-skillsync-{name}"]
        for name in ("skill-version", "skill-patterns", "tokens-total")
    )
    print(f"(profile version {version}, {patterns} patterns, {tokens} tokens of context)\n")
    return int(patterns)


def step(title: str) -> None:
    print(f"\n# {title}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
