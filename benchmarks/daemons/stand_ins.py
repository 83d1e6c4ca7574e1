"""Stand-ins for idle daemons: each makes a daemon's requests of a team server, and writes nothing.

A thousand real ones would need some 50 GB. As a real one does, each opens a new connection for each
request, holds one open for news, and asks for the listing and the team's counts every five minutes.
"""

import asyncio
import gzip
import json
import random
import time
from typing import NamedTuple

from benchmarks.common.sandbox import RunError
from skillsync.registry.remote.listing import Head

ROUND_SECONDS = 300


class Answer(NamedTuple):
    status: int
    body: bytes


class Seen(NamedTuple):
    """What a machine's cache holds."""

    tip: str
    version: str


class StandIn:
    def __init__(self, port: int, token: str, seen: Seen) -> None:
        self._port, self._token, self.seen = port, token, seen
        self.requests = 0
        self.heard_of_yank: float | None = None
        """When it had both the yank and the files that came with it."""

    async def follow(self) -> None:
        await asyncio.gather(self._hold(), self._ask_now_and_then())

    async def first_listing(self) -> Seen:
        sent = json.loads(gzip.decompress((await self._ask("listing")).body))
        return Seen(Head(*_facts(sent, "head")[0]).tip or "", sent["version"])

    async def _hold(self) -> None:
        while True:
            answer = await self._ask(f"tip?seen={self.seen.tip}")
            if answer.status == 200:
                await self._fetch()

    async def _ask_now_and_then(self) -> None:
        await asyncio.sleep(random.uniform(0, ROUND_SECONDS))
        while True:
            await self._fetch()
            await self._ask("outcomes/refs", {"machine": None, "known": {}})
            await asyncio.sleep(ROUND_SECONDS)

    async def _fetch(self) -> None:
        answer = await self._ask(f"listing?after={self.seen.tip}", version=self.seen.version)
        if answer.status == 304:
            return
        sent = json.loads(gzip.decompress(answer.body))
        head = Head(*_facts(sent, "head")[0])
        pack = await self._ask("trees", {"want": [head.root], "have": [], "after": head.tip})
        if not pack.body.startswith(b"PACK"):
            raise RunError(f"the server sent no pack: {pack.body[:200]!r}")
        self.seen = Seen(head.tip or "", sent["version"])
        if _facts(sent, "yanks"):
            self.heard_of_yank = time.monotonic()

    async def _ask(self, route: str, question: object = None, version: str = "") -> Answer:
        body = "" if question is None else json.dumps(question)
        condition = f'If-None-Match: "{version}"\r\n' if version else ""
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            writer.write(
                f"{'POST' if body else 'GET'} /registry/{route} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                f"Authorization: Bearer {self._token}\r\nConnection: close\r\n{condition}"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            self.requests += 1
            head, _, content = (await reader.read()).partition(b"\r\n\r\n")
        finally:
            writer.close()
        if head[9:12] not in (b"200", b"304"):
            raise RunError(f"{route} was answered with {head[:40]!r} {content[:200]!r}")
        return Answer(int(head[9:12]), content)


def _facts(sent: dict, kind: str) -> list:
    return [json.loads(line)[1] for line in sent["added"] if line.startswith(f'["{kind}"')]
