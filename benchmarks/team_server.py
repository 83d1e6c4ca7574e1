"""Time searches and gets from concurrent MCP clients of `skillsync serve`, on a large registry."""

import asyncio
import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from itertools import chain, cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple

from benchmarks.common.options import positive
from benchmarks.common.report import met_or_missed, paragraph, progress, table
from benchmarks.registries.repository import git
from benchmarks.search import datasets
from benchmarks.search.datasets import Skill

TARGET_RATIO = 2.5
"""Of the p95 to the baseline's, for clients that never pause."""
PACED_TARGET_MILLISECONDS = 100
PAUSE_SECONDS = 0.25
RECORDED_ANSWERS = 400
TOOLS = ("get_skill", "search_skills")
PROTOCOL = "2026-07-28"
OWNER, READER = "owner@example.com", "reader@example.com"
SKILLSYNC = [sys.executable, "-m", "skillsync"]
BASELINE = [sys.executable, "-m", "benchmarks.team_server", "--baseline"]


class Call(NamedTuple):
    tool: str
    arguments: dict
    expected: bytes
    """Part of a right answer."""


class Client:
    """One kept-alive connection. The SDK's client would take more processor than the server."""

    def __init__(self, port: int, token: str) -> None:
        self._port, self._token = port, token

    async def __aenter__(self) -> "Client":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._writer.close()

    async def ask(self, call: Call) -> bytes:
        meta = {
            "io.modelcontextprotocol/protocolVersion": PROTOCOL,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params = {"name": call.tool, "arguments": call.arguments, "_meta": meta}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self._writer.write(
            f"POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self._token}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {PROTOCOL}\r\nMcp-Method: tools/call\r\n"
            f"Mcp-Name: {call.tool}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self._reader.readuntil(b"\r\n\r\n")
        answer = await self._reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if b'"structuredContent"' not in answer or call.expected not in answer:
            sys.exit(f"{call.tool} {call.arguments} was answered wrongly: {answer[:500]!r}")
        return answer


class Load(NamedTuple):
    label: str
    endpoints: list[Client]
    """Not yet connected, one for each server. The simulated clients are shared out among them."""
    calls: Callable[[], Call]
    paced: bool = False
    write: bool = False


def main() -> int:
    if sys.argv[1:2] == ["--baseline"]:
        return _serve_nothing(*map(Path, sys.argv[2:]))
    parser = datasets.parser(__doc__)
    for flag, default in (("--skills", 10_000), ("--clients", 32), ("--seconds", 10)):
        parser.add_argument(flag, type=positive, default=default, help="(default: %(default)s)")
    options = parser.parse_args()
    real = datasets.real_skills(options.data)
    if not real:
        parser.error(f"{options.data} has no skills in skill-repos/*.tar.gz")
    progress("Building the registry")
    skills = datasets.grown(real, options.skills)
    with tempfile.TemporaryDirectory(prefix="skillsync-serve-") as scratch:
        home, registry = Path(scratch), Path(scratch, "skills.git")
        git(registry, "init", "--quiet", "--bare", "--initial-branch=main")
        datasets.commit(registry, skills, first=True)
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "GIT_CONFIG_NOSYSTEM": "1"}
        env |= {"SKILLSYNC_CACHE_DIR": str(home / "cache"), "SKILLSYNC_SEARCH_MODEL": "none"}
        file = ["--tokens", str(home / "tokens.json")]
        readable = _grant(registry, skills)
        tokens = [
            subprocess.run(
                [*SKILLSYNC, "token", "create", email, *file],
                env=env,
                capture_output=True,
                check=True,
            ).stdout.decode()
            for email in (OWNER, READER)
        ]
        progress("Starting the server, which indexes it")
        serve = [*SKILLSYNC, "serve", "--port", "0", "--registry", f"file://{registry}", *file]
        with ExitStack() as stack:
            ours, theirs = (stack.enter_context(_running(c, env, home)) for c in (serve, BASELINE))
            # A copy of the cache spares the second replica the indexing.
            own = {f"SKILLSYNC_{kind}_DIR": f"{home}/second/{kind}" for kind in ("CACHE", "DATA")}
            shutil.copytree(home / "cache", own["SKILLSYNC_CACHE_DIR"])
            second = stack.enter_context(_running(serve, env | own, home))
            owner, reader = ([Client(ours, token.strip())] for token in tokens)
            both = [*owner, Client(second, tokens[0].strip())]
            _slow_pushes(registry, options.seconds / 2)
            idle, mixed = lambda: Call("nothing", {}, b"done"), _mixed(skills)
            loads = [
                Load("Baseline, flat out", [Client(theirs, "")], idle),
                Load("Paced", owner, mixed, paced=True),
                Load("Paced, half hidden", reader, _mixed(readable), paced=True),
                Load("Paced, slow push", owner, mixed, paced=True, write=True),
                Load("Flat out", owner, mixed),
                Load("Flat out, slow push", owner, mixed, write=True),
                Load("Flat out, two replicas", both, mixed),
            ]
            floor = _replayed(owner[0], mixed, env, home)
            compare(chain(loads, floor), options.clients, options.seconds)
    paragraph(
        f"{len(skills):,} skills; {options.clients} clients, for {options.seconds} s a load. "
        f"Paced ones pause {PAUSE_SECONDS} s on average between calls. The Git host holds a push "
        f"for {options.seconds / 2:g} s. No call failed. Times are milliseconds."
    )
    return 0


def compare(loads: Iterable[Load], clients: int, seconds: int) -> None:
    """Run each load and print a table. The first load is the baseline."""
    rows, baseline = [], None
    for load in loads:
        progress(load.label)
        times = asyncio.run(_run(load, clients, seconds))
        rate = f"{sum(map(len, times.values())) / seconds:.0f}"
        for tool, taken in sorted(times.items()):
            p95 = quantiles(taken, n=20)[-1]
            figures = (f"{figure:.0f}" for figure in (median(taken), p95, max(taken)))
            baseline = baseline or p95
            most = PACED_TARGET_MILLISECONDS if load.paced else TARGET_RATIO * baseline
            met = met_or_missed(p95 <= most) if tool in TOOLS else ""
            rows.append([load.label, f"`{tool}`", rate, *figures, f"{p95 / baseline:.1f}", met])
    header = ("Load", "Tool", "All calls a second", "Median", "p95", "Most", "p95 ÷ baseline")
    target = f"Target: {TARGET_RATIO}, or paced, a p95 of {PACED_TARGET_MILLISECONDS}"
    table((*header, target), rows)


def _replayed(
    client: Client, calls: Callable[[], Call], env: dict[str, str], home: Path
) -> Iterator[Load]:
    """Yield a load on the baseline's server as it replays real answers, which is the SDK's share.

    They are recorded only when this load's turn comes, so that it warms the server for no other.
    """

    async def record() -> list[dict]:
        async with copy(client) as connected:
            answers = [await connected.ask(calls()) for _ in range(RECORDED_ANSWERS)]
        return [json.loads(answer)["result"]["structuredContent"] for answer in answers]

    recording = home / "answers.json"
    recording.write_text(json.dumps(asyncio.run(record())))
    replay = Call("replay", {}, b'"name":')
    with _running([*BASELINE, str(recording)], env, home) as port:
        yield Load("Baseline, replaying real answers", [Client(port, "")], lambda: replay)


def _grant(registry: Path, skills: list[Skill]) -> list[Skill]:
    """Open every other folder to the reader, and return the skills there."""
    folders = sorted({skill.name[:3] for skill in skills})[::2]
    grants = [(OWNER, "owner", ""), *((READER, "reader", folder) for folder in folders)]
    lines = (f'[[grants]]\nwho = "{w}"\nrole = "{r}"\nfolder = "{f}"\n' for w, r, f in grants)
    policy = f"format = 1\n{''.join(lines)}".encode()
    stream = (
        b"commit refs/heads/main\ncommitter A <a@example.com> 1600000000 +0000\ndata 0\n"
        b"from refs/heads/main^0\nM 100644 inline registry.toml\ndata %d\n%b\n"
    )
    git(registry, "fast-import", "--quiet", stdin=stream % (len(policy), policy))
    return [skill for skill in skills if skill.name[:3] in folders]


def _slow_pushes(registry: Path, seconds: float) -> None:
    hook = registry / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nsleep {seconds}\n")
    hook.chmod(0o755)


def _mixed(skills: list[Skill]) -> Callable[[], Call]:
    """Return a maker of calls: half gets, half searches for up to three words of a description."""
    rng = random.Random(3)

    def call() -> Call:
        skill = rng.choice(skills)
        words = re.findall(r"[A-Za-z]{5,}", skill.description)
        name = "-".join(re.findall(r"[^\W_]+", skill.name.lower()))
        if not words or rng.random() < 0.5:
            return Call("get_skill", {"name": name}, f'"name":"{name}"'.encode())
        start = rng.randrange(len(words))
        query = " ".join(words[start : start + rng.randint(1, 3)])
        return Call("search_skills", {"query": query}, b'"skills":[{')

    return call


async def _run(load: Load, clients: int, seconds: int) -> dict[str, list[float]]:
    times, end = defaultdict(list), time.monotonic() + seconds

    async def read(number: int) -> None:
        rng = random.Random(number)
        async with copy(load.endpoints[number % len(load.endpoints)]) as client:
            while time.monotonic() < end:
                if load.paced:
                    await asyncio.sleep(rng.uniform(0, 2 * PAUSE_SECONDS))
                start = time.monotonic()
                await client.ask(call := load.calls())
                times[call.tool].append(1000 * (time.monotonic() - start))

    async def publish() -> None:
        name = f"pushed-{time.time_ns()}"
        skill = {"name": name, "description": "Slow to arrive.", "template": "Wait."}
        async with copy(load.endpoints[0]) as client:
            await client.ask(Call("save_skill", skill, b'"created"'))
            if time.monotonic() > end:
                progress("The publish outlasted the readers; raise --seconds to cover all of it")
            await client.ask(Call("search_skills", {"query": name}, f'"name":"{name}"'.encode()))

    await asyncio.gather(*map(read, range(clients)), *([publish()] if load.write else []))
    return times


@contextmanager
def _running(command: list[str], env: dict[str, str], home: Path) -> Iterator[int]:
    with (home / "log").open("a") as log:
        child = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True)
    try:
        said = child.stdout.readline() or sys.exit((home / "log").read_text())
        yield int(said.rpartition(":")[2])
    finally:
        child.terminate()
        child.wait()


def _serve_nothing(recording: Path | None = None) -> int:
    """Serve the baseline: the same SDK and web server, with a tool that does nothing.

    Given a `recording`, another tool returns the answers in that file, one after another.
    """
    import uvicorn
    from mcp.server import MCPServer
    from mcp.server.transport_security import TransportSecuritySettings

    server = MCPServer("baseline", log_level="WARNING")

    @server.tool()
    async def nothing() -> str:
        return "done"

    if recording:
        answers = cycle(json.loads(recording.read_text()))

        @server.tool()
        async def replay() -> dict[str, Any]:
            return next(answers)

    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(
        json_response=True, stateless_http=True, transport_security=unchecked
    )
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen(128)
        print(f"Serving on :{listener.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
    return 0


if __name__ == "__main__":
    sys.exit(main())
