"""Time searches and gets from concurrent MCP clients of `skillsync serve`, on a large registry."""

import asyncio
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from benchmarks import search_data
from benchmarks.options import positive
from benchmarks.report import paragraph, progress, table, verdict
from benchmarks.repository import git
from benchmarks.search_data import Skill

TARGET_MILLISECONDS = 100
PROTOCOL = "2026-07-28"
SKILLSYNC = [sys.executable, "-m", "skillsync"]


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

    async def ask(self, call: Call) -> None:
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


def main() -> int:
    if sys.argv[1:] == ["--baseline"]:
        return _serve_nothing()
    parser = search_data.parser(__doc__)
    for flag, default in (("--skills", 10_000), ("--clients", 32), ("--seconds", 10)):
        parser.add_argument(flag, type=positive, default=default, help="(default: %(default)s)")
    options = parser.parse_args()
    real = search_data.real_skills(options.data)
    if not real:
        parser.error(f"{options.data} has no skills in skill-repos/*.tar.gz")
    progress("Building the registry")
    skills = search_data.grown(real, options.skills)
    with tempfile.TemporaryDirectory(prefix="skillsync-serve-") as scratch:
        home, registry = Path(scratch), Path(scratch, "skills.git")
        git(registry, "init", "--quiet", "--bare", "--initial-branch=main")
        search_data.commit(registry, skills, first=True)
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "GIT_CONFIG_NOSYSTEM": "1"}
        create = [*SKILLSYNC, "token", "create", "reader@example.com"]
        token = subprocess.run(create, env=env, capture_output=True, text=True).stdout.strip()
        serve = [*SKILLSYNC, "serve", "--port", "0", "--registry", f"file://{registry}"]
        nothing = [sys.executable, "-m", "benchmarks.team_server", "--baseline"]
        with _running(serve, env, home) as ours, _running(nothing, env, home) as theirs:
            compare(ours, theirs, token, registry, skills, options.clients, options.seconds)
    return 0


def compare(
    ours: int, theirs: int, token: str, registry: Path, skills: list, clients: int, seconds: int
) -> None:
    mixed, rows = _mixed(skills), []

    def measure(label: str, port: int, calls: Callable[[], Call], write: bool = False) -> None:
        progress(label)
        times = asyncio.run(_load(port, token, calls, clients, seconds, write))
        rate = f"{sum(map(len, times.values())) / seconds:.0f}"
        for tool, taken in sorted(times.items()):
            p95 = quantiles(taken, n=20)[-1]
            figures = (f"{figure:.0f}" for figure in (median(taken), p95, max(taken)))
            ratio = p95 / float(rows[0][4]) if rows else 1
            met = verdict(p95 < TARGET_MILLISECONDS) if rows else ""
            rows.append([label, f"`{tool}`", rate, *figures, f"{ratio:.1f}", met])

    measure("Baseline", theirs, lambda: Call("nothing", {}, b"done"))
    measure("Reading", ours, mixed)
    hook = registry / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nsleep {seconds / 2}\n")
    hook.chmod(0o755)
    measure("With a slow push", ours, mixed, write=True)
    paragraph(
        f"{len(skills):,} skills; {clients} clients that never pause, for {seconds} s a load. "
        f"The push takes {seconds / 2:g} s. Every answer was right. Times are milliseconds."
    )
    header = ("Load", "Tool", "All calls a second", "Median", "p95", "Most", "p95 ÷ baseline")
    table((*header, f"p95 under {TARGET_MILLISECONDS}"), rows)


def _mixed(skills: list[Skill]) -> Callable[[], Call]:
    """Half are gets, and half are searches for one to three words of a description."""
    chance = random.Random(3)

    def call() -> Call:
        skill = chance.choice(skills)
        words = re.findall(r"[A-Za-z]{5,}", skill.description)
        name = "-".join(re.findall(r"[^\W_]+", skill.name.lower()))
        if not words or chance.random() < 0.5:
            return Call("get_skill", {"name": name}, f'"name":"{name}"'.encode())
        start = chance.randrange(len(words))
        query = " ".join(words[start : start + chance.randint(1, 3)])
        return Call("search_skills", {"query": query}, b'"skills":[')

    return call


async def _load(
    port: int, token: str, calls: Callable[[], Call], clients: int, seconds: int, write: bool
) -> dict[str, list[float]]:
    times, end = defaultdict(list), time.monotonic() + seconds

    async def read() -> None:
        async with Client(port, token) as client:
            while (start := time.monotonic()) < end:
                await client.ask(call := calls())
                times[call.tool].append(1000 * (time.monotonic() - start))

    async def publish() -> None:
        name = f"pushed-{time.time_ns()}"
        skill = {"name": name, "description": "Slow to arrive.", "template": "Wait."}
        async with Client(port, token) as client:
            await client.ask(Call("save_skill", skill, b'"created"'))
            await client.ask(Call("search_skills", {"query": name}, name.encode()))

    await asyncio.gather(*(read() for _ in range(clients)), *([publish()] if write else []))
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


def _serve_nothing() -> int:
    """The baseline: the same SDK and web server, with a tool that does nothing."""
    import uvicorn
    from mcp.server import MCPServer
    from mcp.server.transport_security import TransportSecuritySettings

    server = MCPServer("baseline", log_level="WARNING")

    @server.tool()
    async def nothing() -> str:
        return "done"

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
