"""A model service that takes no time to think, so that all that is timed is the way to it."""

import asyncio
import json
import re
import time

CHUNKS, GAP_SECONDS = 100, 0.05
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nX-Context: %d\r\n%b\r\n\r\n"
_PATTERNS = json.dumps(["Check for locks before a migration"])
_ANSWER = json.dumps({"choices": [{"message": {"content": _PATTERNS}}]}).encode()


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            injected = b"[Agent Soul]" in body
            if b'"stream": true' in body:
                framing = b"Transfer-Encoding: chunked"
                writer.write(_HEAD % (b"text/event-stream", injected, framing))
                await _stream(writer)
            else:
                framing = b"Content-Length: %d" % len(_ANSWER)
                writer.write(_HEAD % (b"application/json", injected, framing) + _ANSWER)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def _stream(writer: asyncio.StreamWriter) -> None:
    """Each event says when it was written, by a clock that all processes share."""
    for number in range(CHUNKS):
        event = {"choices": [{"delta": {"content": "word "}}], "n": number, "at": time.monotonic()}
        data = f"data: {json.dumps(event)}\n\n".encode()
        writer.write(b"%x\r\n%b\r\n" % (len(data), data))
        await asyncio.sleep(GAP_SECONDS)
    writer.write(b"0\r\n\r\n")


async def _serve() -> None:
    server = await asyncio.start_server(_answer, "127.0.0.1", 0, backlog=1024)
    print(f"Serving on :{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
