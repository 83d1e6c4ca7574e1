"""The gateway at /v1/: check roles, inject, forward. A failed injection fails no request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote, unquote_to_bytes

import anyio
import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from skillsync.hosting.gateway import llm_apis, upstream_key
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.gateway.answers import Answer
from skillsync.hosting.gateway.injection import Injection
from skillsync.hosting.gateway.learning import Completion, Learner
from skillsync.hosting.gateway.llm_apis import Api
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.roles.refusals import Refused
from skillsync.server import middleware
from skillsync.server.gateway import upstream
from skillsync.server.gateway.upstream import Headers, Upstream
from skillsync.support.errors import Failure

AGENT_HEADER = "x-skillsync-agent"
_CHECKSUMS = frozenset((b"content-md5", b"content-digest", b"repr-digest", b"digest"))
_LARGE_BYTES = 256 << 10
_PRINTABLE = "".join(map(chr, range(32, 127))).replace("%", "")


@dataclass
class _Call:
    """A request on its way to the upstream."""

    method: str
    target: bytes
    headers: Headers
    body: bytes
    added: Headers = field(default_factory=list)
    """Our own headers, for the response."""
    injection: Injection | None = None
    completion: Completion | None = None
    """What is counted, if the request is an agent's completion."""


@dataclass(eq=False)
class Gateway:
    service: Upstream
    agents: AgentCache
    learner: Learner
    log: Callable[[str], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, query = Request(scope, receive), scope["query_string"]
        target = scope["raw_path"] + (b"?" + query if query else b"")
        try:
            backend = middleware.backend_for(request)
            agent = backend.agent_of_completion(_claimed_agent(request))
            if self.service.has_key:
                upstream_key.check_use(backend, request.method, scope["path"])
            body = await request.body()
            upstream.check_target(target)
        except Failure as error:
            status = 403 if isinstance(error, Refused) else 400
            await middleware.error_response(status, str(error))(scope, receive, send)
            return
        except ClientDisconnect:
            return
        path = scope["path"].rstrip("/") if request.method == "POST" else None
        api = llm_apis.PATHS.get(path or "")
        headers = self.service.headers(scope["headers"], anthropic=api == "messages")
        call = _Call(request.method, target, headers, body)
        if agent and api:
            _use(call, await self._inject(call, request, backend, agent, api))
            if agent in self.agents.ready:
                self._watch(call, scope, backend, agent, api)
        elif agent and path == llm_apis.COUNT_TOKENS:
            # Clients also count a file or a tool by itself, and that is no conversation.
            injection = await self._inject(call, request, backend, agent, "messages")
            _use(call, injection if injection and injection.is_known else None)
        await self._forward(call, scope, receive, send)

    async def _inject(
        self, call: _Call, request: Request, backend: ServerBackend, agent: str, api: Api
    ) -> Injection | None:
        def injection() -> Injection:
            user = self.agents.user(agent, backend.person)
            return Injection(self.agents, user, backend.view.visible, api, call.body)

        try:
            large = len(call.body) > _LARGE_BYTES
            return await anyio.to_thread.run_sync(injection) if large else injection()
        except Exception as error:  # noqa: BLE001 - the completion goes on without its context
            cause = _why_skipped(error, request) if agent in self.agents.ready else "no such agent"
            self.log(f"no context was injected for {agent}: {cause}")
            call.added = [(b"x-skillsync-skipped", cause.encode())]
            return None

    def _watch(
        self, call: _Call, scope: Scope, backend: ServerBackend, agent: str, api: Api
    ) -> None:
        """Make a call one whose answer is read and counted."""
        query = scope["query_string"]
        conversation = call.injection.conversation if call.injection else None
        is_summary = conversation is not None and conversation.wants_summary
        call.completion = Completion(
            self.agents.user(agent, backend.person),
            backend.person,
            api,
            conversation.prompt if conversation else "",
            credentials=upstream.credentials(call.headers),
            keys=upstream.keys_in([*scope["headers"], *call.headers], query),
            studied=self.learner.listens_to(agent) and not is_summary,
            query=f"?{query.decode('latin-1')}" if query else "",
        )
        call.headers = [header for header in call.headers if header[0] != b"accept-encoding"]
        call.headers.append((b"accept-encoding", b"identity"))

    async def _forward(self, call: _Call, scope: Scope, receive: Receive, send: Send) -> None:
        async with anyio.create_task_group() as tasks:

            async def hang_up_with_the_caller() -> None:
                while (await receive())["type"] != "http.disconnect":
                    pass
                tasks.cancel_scope.cancel()

            tasks.start_soon(hang_up_with_the_caller)
            try:
                response = await self._send(call)
            except httpx2.HTTPError as error:
                self._failed(call.completion)
                message = f"the upstream did not answer ({type(error).__name__})"
                await middleware.error_response(502, message)(scope, receive, send)
            else:
                passed = [*upstream.response_headers(response, scope["headers"]), *call.added]
                await self._relay(response, passed, send, call)
            tasks.cancel_scope.cancel()

    async def _send(self, call: _Call) -> httpx2.Response:
        """Send a call, and again without its old thinking if our context may have voided that."""
        response = await self.service.send(call.method, call.target, call.headers, call.body)
        if response.status_code != 400 or not (call.injection and call.injection.pin.is_late):
            return response
        response, refusal = await upstream.buffered(response)
        body = call.injection.after_refusal(refusal)
        if body is None:
            return response
        self.log("a conversation's first context is gone, so its earlier thinking is dropped")
        headers = upstream.with_beta(call.headers, llm_apis.DROP_THINKING_BETA)
        return await self.service.send(call.method, call.target, headers, body)

    async def _relay(
        self, response: httpx2.Response, headers: Headers, send: Send, call: _Call
    ) -> None:
        status, answer, broken = response.status_code, Answer(), False
        completion = call.completion if response.is_success else None
        unsaved = call.injection if completion else None
        try:
            await send({"type": "http.response.start", "status": status, "headers": headers})
            async for chunk in response.aiter_raw():
                if completion:
                    answer.feed(chunk)
                if unsaved and answer.is_complete:  # before the caller can take its next turn
                    unsaved.remember(answer)
                    unsaved = None
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            answer.feed(b"\n")  # a stream's last line may have no end
            await send({"type": "http.response.body"})
        except httpx2.HTTPError as error:
            broken = True  # left unfinished, the response ends as the upstream's did: cut off
            self.log(f"the upstream broke off its answer ({type(error).__name__})")
        finally:
            if unsaved:  # a caller may go on from half an answer
                unsaved.remember(answer)
            if answer.has_failed:
                self.log(f"the upstream reported an error inside its {status} response")
            # A client often hangs up once it has the last event, and that still was a completion.
            if broken or answer.has_failed or status >= 500 or status == 429:
                self._failed(call.completion)
            elif completion:
                self.learner.completed(completion._replace(answer=answer.text))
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


def _use(call: _Call, injection: Injection | None) -> None:
    """Give a call its context, and its response the headers that describe that."""
    if injection is None:
        return
    if injection.body is not call.body:
        call.headers = [header for header in call.headers if header[0] not in _CHECKSUMS]
    call.injection, call.body = injection, injection.body
    facts = injection.pin.facts
    domain = {"skill-domain": quote(facts["skill-domain"], _PRINTABLE, errors="replace")}
    call.added = [(f"x-skillsync-{n}".encode(), v.encode()) for n, v in (facts | domain).items()]
