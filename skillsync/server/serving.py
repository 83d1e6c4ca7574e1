"""The team server: MCP, the catalogue and the registry's routes on one port."""

import gc
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from skillsync.git import source
from skillsync.hosting import tokens
from skillsync.hosting.fork_watch import ForkWatch
from skillsync.hosting.gateway import lessons
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.gateway.learning import Learner
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.tokens import Keyring
from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.server import middleware, registry_routes, web
from skillsync.server.gateway.proxy import Gateway
from skillsync.server.gateway.upstream import Upstream
from skillsync.server.mcp import app
from skillsync.server.middleware import AccessMiddleware, Site
from skillsync.server.settings import Settings
from skillsync.support.errors import Error
from skillsync.support.hosts import is_loopback

_GRACE_SECONDS = 30
_MOST_FILES = 1 << 16
_NO_GATEWAY = middleware.error_response(404, "this server was started without --upstream")


def serve(settings: Settings, ready: Callable[[str], None], log: Callable[[str], None]) -> None:
    """Serve until SIGTERM or Ctrl-C. Requests under way are finished first."""
    keyring = _keyring(settings)
    _allow_many_connections()
    upstream = None
    if settings.upstream is not None:
        upstream = Upstream(settings.upstream, settings.upstream_key_env)
    with _listen(settings) as listener:
        served = ServedRegistry(settings.registry)
        agents = AgentCache(served, lessons.folder_beside(keyring.path))
        site = Site(settings, keyring, agents, ForkWatch(served))
        gateway: ASGIApp = _NO_GATEWAY
        learner = None
        if upstream:
            model, every = settings.learn_model, settings.learn_every
            learner = Learner(agents, model, every, upstream.post, read_only=settings.read_only)
            gateway = Gateway(upstream, agents, learner, log)
        folder = served.source.path
        if folder and keyring.path.resolve().is_relative_to(folder.resolve()):
            raise Error(f"{keyring.path} is inside the registry", "Keep the tokens somewhere else.")
        application = _application(site, gateway, lambda: server.should_exit)
        config = uvicorn.Config(
            AccessMiddleware(application, site, log),
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            http="h11",  # httptools, which is taken if installed, puts no limit on headers
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server: uvicorn.Server = uvicorn.Server(config)
        gc.collect()
        gc.freeze()
        gc.set_threshold(10_000)
        # While a new commit is read in, a request waits this long after each system call.
        sys.setswitchinterval(0.0005)
        # uvicorn raises the signal again once it has stopped, and there is more to finish.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        with served.following(settings.interval), learner.running() if learner else nullcontext():
            served.repeat("follow the agents", agents.refresh, served.interval, served.changed)
            site.forks.start()
            host, port = listener.getsockname()[:2]
            ready(f"http://{f'[{host}]' if ':' in host else host}:{port}")
            with source.aliased(served.source, served.snapshot.registry.name):
                server.run([listener])


def _application(site: Site, gateway: ASGIApp, is_stopping: Callable[[], bool]) -> Starlette:
    settings = site.settings
    tools = app.build(
        middleware.backend_for,
        stdio=False,
        read_only=settings.read_only,
        agent_tools=settings.agent_tools,
    )
    # With no sessions, any replica can answer any request. The middleware checks Host and Origin.
    transport = tools.streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    routes = [
        Route(middleware.HEALTH, _health),
        *transport.routes,
        *registry_routes.routes(site.agents.served, is_stopping),
        Route("/v1/{rest:path}", gateway),
        Mount("", web.application(settings)),
    ]
    return Starlette(routes=routes, lifespan=lambda _: tools.session_manager.run())


async def _health(request: Request) -> Response:
    """Answer 200 even when stale: taking a replica out would not bring the Git host back."""
    since = request.scope["site"].agents.served.stale_since
    return JSONResponse({"status": "stale" if since else "ok", "stale_since": since})


def _keyring(settings: Settings) -> Keyring:
    path = (settings.tokens or tokens.default_file()).absolute()
    if settings.oidc:  # the first person to sign in creates the file
        tokens.list_all(path)  # raises if it is damaged
        return Keyring(path, required=True)
    flag = f" --tokens {settings.tokens}" if settings.tokens else ""
    hint = f"Create one with `skillsync token create EMAIL{flag}`."
    if settings.tokens and not path.exists():
        raise Error(f"there is no {path}", hint)
    # A name means a proxy, which opens even a loopback port to others.
    outside = [name for name in (settings.host, *settings.names) if not is_loopback(name)]
    if not tokens.list_all(path) and outside:
        raise Error(f"without tokens, anyone who reaches {outside[0]} could publish", hint)
    return Keyring(path, required=path.exists())


def _allow_many_connections() -> None:
    """Raise the limit of open files, often 1,024, since each daemon holds a connection open."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    # asyncio turns off Nagle's delay only on a socket that names its protocol.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((settings.host, settings.port))
        listener.listen(2048)
    except OSError as error:
        listener.close()
        raise Error(
            f"cannot listen on {settings.host}:{settings.port}: {error.strerror}",
            "Choose another --host or --port.",
        ) from None
    return listener
