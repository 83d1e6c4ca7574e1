"""The gateway at /v1/: check roles, inject, forward. A failed injection fails no request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import anyio
import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from skillsync.agent.context import AssembledContext
from skillsync.agent.profile import PATTERNS, Profile
from skillsync.hosting.gateway import learning, llm_apis, upstream_key
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.gateway.learning import Completion, Learner
from skillsync.hosting.gateway.llm_apis import Api
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.roles.judge import Refused
from skillsync.server import middleware
from skillsync.server.gateway import upstream
from skillsync.server.gateway.upstream import Headers, Upstream
from skillsync.support.errors import Failure

AGENT_HEADER = "x-skillsync-agent"
_CHECKSUMS = frozenset((b"content-md5", b"content-digest", b"repr-digest", b"digest"))
_LARGE_BYTES = 256 << 10
_PRINTABLE = "".join(map(chr, range(32, 127))).replace("%", "")


class _Injected(NamedTuple):
    body: bytes
    prompt: str = ""
    headers: Sequence[tuple[bytes, bytes]] = ()


@dataclass(eq=False)
class Gateway:
    service: Upstream
    agents: AgentCache
    learner: Learner
    log: Callable[[str], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            backend = middleware.backend_for(request)
            agent = backend.agent_of_completion(_claimed_agent(request))
            if self.service.has_key:
                upstream_key.check_use(backend, request.method, scope["path"])
            injected = _Injected(await request.body())
        except Failure as error:
            status = 403 if isinstance(error, Refused) else 400
            await middleware.error_response(status, str(error))(scope, receive, send)
            return
        except ClientDisconnect:
            return
        api = llm_apis.PATHS.get(scope["path"].rstrip("/")) if request.method == "POST" else None
        headers = self.service.headers(scope["headers"], anthropic=api == "messages")
        call = None
        if agent and api:
            body = injected.body
            injected = await self._inject(request, backend, agent, api, body)
            if injected.body is not body:
                headers = [header for header in headers if header[0] not in _CHECKSUMS]
            if agent in self.agents.ready:
                call = Completion(
                    self.agents.user(agent, backend.person),
                    backend.person,
                    api,
                    injected.prompt,
                    credentials=upstream.credentials(headers),
                    keys=upstream.keys_in([*scope["headers"], *headers], scope["query_string"]),
                    studied=self.learner.listens_to(agent),
                )
        if call and call.studied:  # so that the answer can be read
            headers = [header for header in headers if header[0] != b"accept-encoding"]
            headers.append((b"accept-encoding", b"identity"))
        await self._forward(request, send, headers, injected, call)

    async def _inject(
        self, request: Request, backend: ServerBackend, agent: str, api: Api, body: bytes
    ) -> _Injected:
        def injected() -> _Injected:
            user = self.agents.user(agent, backend.person)
            lessons = self.agents.own_lessons(user)
            profile = self.agents.ready[agent].agent.profile.with_lessons(lessons)
            parsed = llm_apis.RequestBody(api, body)
            prompt = parsed.prompt
            context = self.agents.context(user, prompt, backend.view.visible, lessons)
            changed = parsed.with_context(context.text).encode() if context.text else body
            return _Injected(changed, prompt, _context_headers(profile, context))

        try:
            large = len(body) > _LARGE_BYTES
            return await anyio.to_thread.run_sync(injected) if large else injected()
        except Exception as error:  # noqa: BLE001 - the completion goes on without its context
            cause = _why_skipped(error, request) if agent in self.agents.ready else "no such agent"
            self.log(f"no context was injected for {agent}: {cause}")
            return _Injected(body, "", ((b"x-skillsync-skipped", cause.encode()),))

    async def _forward(
        self,
        request: Request,
        send: Send,
        headers: Headers,
        body: _Injected,
        call: Completion | None,
    ) -> None:
        scope, receive = request.scope, request.receive
        query = scope["query_string"]
        target = scope["raw_path"] + (b"?" + query if query else b"")
        try:
            outgoing = self.service.request(request.method, target, headers, body.body)
        except ValueError as error:
            await middleware.error_response(400, str(error))(scope, receive, send)
            return
        async with anyio.create_task_group() as tasks:

            async def hang_up_with_the_caller() -> None:
                while (await receive())["type"] != "http.disconnect":
                    pass
                tasks.cancel_scope.cancel()

            tasks.start_soon(hang_up_with_the_caller)
            try:
                response = await self.service.client.send(outgoing, stream=True)
            except httpx2.HTTPError as error:
                self._failed(call)
                message = f"the upstream did not answer ({type(error).__name__})"
                await middleware.error_response(502, message)(scope, receive, send)
            else:
                passed = [*upstream.response_headers(response, scope["headers"]), *body.headers]
                await self._relay(response, passed, send, call)
            tasks.cancel_scope.cancel()

    async def _relay(
        self, response: httpx2.Response, headers: Headers, send: Send, call: Completion | None
    ) -> None:
        status, kept, broken = response.status_code, bytearray(), False
        try:
            await send({"type": "http.response.start", "status": status, "headers": headers})
            async for chunk in response.aiter_raw():
                if call and call.studied and len(kept) < learning.KEPT_BYTES:
                    kept += chunk
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        except httpx2.HTTPError as error:
            broken = True  # left unfinished, the response ends as the upstream's did: cut off
            self.log(f"the upstream broke off its answer ({type(error).__name__})")
        finally:
            # A client often hangs up once it has the last event, and that still was a completion.
            if broken or status >= 500 or status == 429:
                self._failed(call)
            elif call and response.is_success:
                self.learner.completed(call._replace(response=bytes(kept)))
            with anyio.CancelScope(shield=True):
                await response.aclose()

    def _failed(self, call: Completion | None) -> None:
        if call:
            self.agents.upstream_failed(call.user)


def _claimed_agent(request: Request) -> str:
    """Return the agent's id from its header, percent-decoded, as most clients send only ASCII."""
    written = request.headers.get(AGENT_HEADER, "")
    try:
        return unquote_to_bytes(written.encode("latin-1")).decode()
    except UnicodeError:
        return written


def _why_skipped(error: Exception, request: Request) -> str:
    if not isinstance(error, llm_apis.UnexpectedBody):
        return f"a bug in skillsync ({type(error).__name__})"
    is_compressed = request.headers.get("content-encoding", "identity") != "identity"
    return "the body is compressed" if is_compressed else "the body is not this API's JSON"


def _context_headers(profile: Profile, context: AssembledContext) -> Headers:
    facts = {
        "skill-domain": quote(profile.domain[:200].strip(), _PRINTABLE, errors="replace"),
        "skill-version": profile.version,
        "skill-patterns": len(profile.lists[PATTERNS]),
        **{f"tokens-{name}": part.tokens for name, part in context.attributes.items()},
        "tokens-total": context.tokens,
        "cut": ",".join(name for name, part in context.attributes.items() if part.cut) or "none",
    }
    return [(f"x-skillsync-{name}".encode(), str(v).encode()) for name, v in facts.items()]
