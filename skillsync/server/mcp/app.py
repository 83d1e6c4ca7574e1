"""Which tools a server has."""

import logging
from functools import partial

from mcp.server import MCPServer

from skillsync.hosting.backend import SkillBackend
from skillsync.server.mcp import agents, local, reading, registrar, schemas, writing
from skillsync.server.mcp.extension import SkillsExtension
from skillsync.server.mcp.registrar import BackendFactory
from skillsync.support.version import __version__

_INSTRUCTIONS = (
    "The team's shared skills. Before working out a procedure, call search_skills. Tell the person "
    "which skill, revision and author you used, then call record_outcome. Publish only when asked. "
    'get_skill("skillsync") explains the whole loop.'
)


def build(
    backend_for: BackendFactory,
    *,
    stdio: bool,
    read_only: bool,
    agent_tools: bool,
    allow_run: bool = False,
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
    add = partial(registrar.add_tool, server, backend_for, local=stdio)
    add(reading.search_skills, schemas.Hits)
    add(reading.list_skills, schemas.Skills)
    add(reading.get_skill, schemas.Fetched)
    add(reading.skill_history, schemas.History)
    add(reading.apply_skill, schemas.Applied)
    for tool, result in agents.READING:
        add(tool, result)
    if not agent_tools:
        registrar.list_only_if(server, backend_for, agents.NAMES, lambda one: one.has_agents())
    if read_only:
        return server
    # Each publishes to the team for good, and can overwrite or remove what everyone's agents read.
    for tool, result in agents.WRITING:
        add(tool, result, "publishes")
    add(writing.publish_skill, schemas.Published, "publishes")
    add(writing.save_skill, schemas.Published, "publishes")
    add(writing.record_outcome, schemas.Recorded, "counts")
    if stdio:
        add(local.install_skill, schemas.Installed, "acts here")
        if allow_run:
            add(local.run_skill, schemas.Ran, "acts here")
    return server


def run_on_stdio(*, read_only: bool, agent_tools: bool, allow_run: bool) -> None:
    server = build(
        lambda _: SkillBackend(),
        stdio=True,
        read_only=read_only,
        agent_tools=agent_tools,
        allow_run=allow_run,
    )
    server.run("stdio")
