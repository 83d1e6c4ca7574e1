"""The tools that act on this machine, and so exist only on stdio."""

from typing import Annotated, Any

from pydantic import Field

from skillsync.hosting import session_sharing
from skillsync.hosting.backend import SkillBackend, checked_reference
from skillsync.runtime import running
from skillsync.server.mcp.schemas import Name
from skillsync.support import events
from skillsync.workspace.commands import copy_json, operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location


def install_skill(
    backend: SkillBackend,
    name: Name,
    user: Annotated[bool, Field(description="For all of the person's projects.")] = False,
) -> dict[str, Any]:
    """Install a skill and its dependencies into this project, where agents read them, and record
    it in skillsync.toml and skillsync.lock. A skill that the person wrote is never overwritten."""
    workspace = location.find(is_global=user)
    report = operations.install(workspace, InstallOptions(), [checked_reference(name)])
    for problem in report.problems:
        if problem.fails:
            raise problem.error
        events.warn(str(problem.error))
    return {
        "copies": [
            copy_json.as_json(step, report.manifest, step.wanted) | {"action": step.action}
            for step in report.steps
        ]
    }


def run_skill(
    backend: SkillBackend,
    name: Name,
    input: Annotated[
        dict[str, Any] | list[Any] | None, Field(description="As its schema says.")
    ] = None,
    key: Annotated[str | None, Field(description="Whose state a stateful skill uses.")] = None,
) -> dict[str, Any]:
    """Run a skill that has an entry point, on this machine, and return its JSON output. Its
    skill.toml, from get_skill, has the schemas. Only skills that the person trusts are run.
    It records the outcome itself: do not call record_outcome."""
    value = {} if input is None else input
    names, options = [checked_reference(name)], running.RunOptions(key)
    try:
        return {"output": running.run(backend.scope, names, value, options)}
    finally:
        session_sharing.share_soon()
