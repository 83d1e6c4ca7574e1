"""Running the content checks on demand."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.registry import cache, config
from skillsync.registry.access import roles
from skillsync.registry.pool import Found
from skillsync.skill import findings, folder
from skillsync.skill.findings import Finding
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill, Error
from skillsync.workspace import browse
from skillsync.workspace.browse import Scope


class Row(NamedTuple):
    name: str
    path: str
    finding: Finding
    allowed: str | None = None
    """The reason, if an owner of a trusted registry has allowed it."""

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "path": self.path,
            **self.finding._asdict(),
            "allowed": self.allowed,
        }


class Audit(NamedTuple):
    checked: list[str]
    rows: list[Row]
    unchecked: list[Error]


@cache.self_mending
def audit(scope: Scope, arguments: Sequence[str]) -> Audit:
    """Of folders and references, or with none of every skill in the registries."""
    result = Audit([], [], [])
    folders = [Path(one) for one in arguments if Path(one).is_dir()]
    for path in (path for start in folders for path in _skills_under(start)):
        try:
            skill = folder.read(path)
        except BadSkill as error:
            result.unchecked.append(Error(f"{path}: {error.message}", error.hint))
            continue
        result.checked.append(skill.summary.name)
        result.rows.extend(
            Row(skill.summary.name, str(path), f) for f in findings.scan(skill.files)
        )
    for reference in (one for one in arguments if not Path(one).is_dir()):
        _add(result, *browse.show(scope, reference))
    everything = (
        [] if arguments else [Found(r, s) for r in browse.registries(scope) for s in r.skills()]
    )
    for found in events.track("Auditing", everything):
        try:
            _add(result, found, found.registry.files(found.revision))
        except BadSkill as error:
            result.unchecked.append(error)
    return result


def _skills_under(start: Path) -> Iterator[Path]:
    found = folder.discover(start)
    if not found:
        raise Error(f"there is no SKILL.md in or under {start}", "Give a folder of skills.")
    yield from found


def _add(result: Audit, found: Found, files: Package) -> None:
    registry, skill = found
    result.checked.append(skill.name)
    for finding in findings.scan(files):
        trusted = config.load().trusts(registry.source)
        allowance = (
            roles.read(registry.policy().table).allows(finding.id, skill.location)
            if trusted
            else None
        )
        result.rows.append(Row(skill.name, skill.location, finding, allowance and allowance.reason))
