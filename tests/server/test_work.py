"""Long jobs hold up neither the loop nor the jobs beside them."""

import asyncio
import threading

import pytest

from skillsync.server import work


def test_brief_reads_pass_long_ones_and_slow_pushes():
    go = threading.Event()

    def held(count, **how):
        return [asyncio.create_task(work.run(lambda: go.wait(60), **how)) for _ in range(count)]

    async def session():
        waiting = held(3) + held(20, slow=True)
        brief = await asyncio.gather(*(work.run(lambda n=n: n) for n in range(40)))
        assert brief == [(n, []) for n in range(40)]
        with pytest.raises(IndexError):
            await work.run([].pop)
        waiting += held(3)
        dropped, queued = (asyncio.create_task(work.run(lambda: 1)) for _ in range(2))
        await asyncio.sleep(0.05)
        dropped.cancel()
        assert not any(task.done() for task in (*waiting, queued))
        go.set()
        assert await asyncio.gather(*waiting, queued) == [(True, [])] * 26 + [(1, [])]

    try:
        asyncio.run(session())
    finally:
        go.set()
