"""Which tools a server has."""

import logging

from mcp.server import MCPServer

from skillsync.hosting.backend import SkillBackend
from skillsync.server.mcp import agents, local, reading, writing
from skillsync.server.mcp.extension import SkillsExtension
from skillsync.server.mcp.registrar import BackendFactory, ToolRegistrar
from skillsync.support.version import __version__

_INSTRUCTIONS = (
    "The team's shared skills. Before working out a procedure, call search_skills. Tell the person "
    "which skill, revision and author you used, then call record_outcome. Publish only when asked. "
    'get_skill("skillsync") explains the whole loop.'
)


def build(
    backend_for: BackendFactory, *, stdio: bool, read_only: bool, allow_run: bool = False
) -> MCPServer:
    # Otherwise the SDK installs a handler that wraps every line to a narrow column.
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    server = MCPServer(
        "skillsync",
        instructions=_INSTRUCTIONS,
        version=__version__,
        extensions=[SkillsExtension(backend_for, local=stdio)],
        log_level="WARNING",
        subscriptions=False,
    )
    tools = ToolRegistrar(server, backend_for, local=stdio)
    reading.register(tools)
    agents.register(tools, read_only=read_only)
    if not read_only:
        writing.register(tools)
        if stdio:
            local.register(tools, allow_run=allow_run)
    return server


def run_on_stdio(*, read_only: bool, allow_run: bool) -> None:
    server = build(lambda _: SkillBackend(), stdio=True, read_only=read_only, allow_run=allow_run)
    server.run("stdio")
