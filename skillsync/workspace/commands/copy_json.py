"""A copy as the skill object that `--json` and MCP give."""

from typing import TYPE_CHECKING, Any

from skillsync.registry import config
from skillsync.skill.pin import Pin
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.state.manifest import Manifest

if TYPE_CHECKING:
    from skillsync.skill.checks.loading import Miss


def as_json(
    step: Step, wanted: Manifest, pin: Pin | None, misses: "list[Miss] | None" = None
) -> dict[str, Any]:
    """Return a copy as a skill object. `pin` and `misses` may be of a revision still to come."""
    from skillsync.skill.checks import loading  # these load YAML, which the hook does not need
    from skillsync.workspace.commands import agent_view

    seen = agent_view.of_skill(step.target, step.name)
    known = pin.as_json() if pin else dict.fromkeys(Pin._fields) | {"authors": []}
    found, registry = step.found, pin and wanted.registry_at(pin.registry)
    return known | {
        **usage(wanted, registry, step.name),
        "name": step.name,
        "description": seen.description,
        "missed_by": loading.as_json(seen.misses if misses is None else misses),
        "registry": pin and (registry or pin.registry),
        "target": step.target.name,
        "location": str(step.path),
        "changed": found.changed if found else [],
        "foreign": found.foreign if found else [],
        "problem": str(step.refusal) if step.refusal else None,
    }


def usage(wanted: Manifest, registry: str | None, name: str) -> dict[str, Any]:
    from skillsync.registry.outcomes.scores import Scores
    from skillsync.registry.outcomes.tally import Tally

    if registry is None or registry not in wanted.registries:
        return Tally().as_json()
    return Scores(config.load().current(wanted.source(registry))).named(name).as_json()
