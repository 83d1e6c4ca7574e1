"""Running the content checks on demand."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git import work_tree
from skillsync.registry import cache, config
from skillsync.registry.read.pool import Found, Pool
from skillsync.registry.roles import roles
from skillsync.skill import folder, paths
from skillsync.skill.checks import findings
from skillsync.skill.checks.findings import Finding
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill, Error, RemoteError
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Scope


class AuditRow(NamedTuple):
    name: str
    path: str
    finding: Finding
    allowed: str | None = None
    """The reason, if an owner of a trusted registry has allowed it."""

    def as_json(self) -> dict[str, Any]:
        finding = self.finding._asdict()
        return {"name": self.name, "path": self.path, **finding, "allowed": self.allowed}


class Audit(NamedTuple):
    checked: list[str]
    rows: list[AuditRow]
    unchecked: list[Error]


@cache.self_mending
def audit(scope: Scope, arguments: Sequence[str]) -> Audit:
    """Check folders and references, or with none every skill in the registries."""
    result, find_checkout = Audit([], [], []), work_tree.finder()
    for path in _local_skills(arguments):
        checkout = find_checkout(path.resolve())
        try:
            skill = folder.read(
                path, folder.Selection(boundary=checkout.boundary if checkout else None)
            )
        except BadSkill as error:
            result.unchecked.append(Error(f"{path}: {error.message}", error.hint))
            continue
        result.checked.append(skill.summary.name)
        for finding in findings.scan(skill.files):
            result.rows.append(AuditRow(skill.summary.name, str(path), finding))
    # What the cache holds may be out of date, so unlike a listing this does not make do with it.
    pool = browse.pool(offline=scope.offline, stale_ok=False)
    for reference in (one for one in arguments if not _is_local(one)):
        found, files = browse.show(scope, reference)
        pool.open(found.registry.source)
        _add(result, found, files)
    everything = [] if arguments else list(_all_skills(pool, scope, result.unchecked))
    for found in events.track("Auditing", everything):
        try:
            _add(result, found, found.registry.files(found.revision))
        except BadSkill as error:
            result.unchecked.append(error)
    return result


def _all_skills(pool: Pool, scope: Scope, unchecked: list[Error]) -> Iterator[Found]:
    for source in [pool.source(scope.source)] if scope.source else pool.known() or [pool.default()]:
        try:
            registry = pool.open(source)
        except RemoteError as error:
            unchecked.append(error)
        else:
            yield from (Found(registry, skill) for skill in registry.skills())


def _is_local(argument: str) -> bool:
    """Return whether an argument means a folder. One with no skill hides no skill's name."""
    path = Path(argument)
    if argument.startswith((".", "/")):
        return True
    is_skill_path = path.is_dir() or paths.is_skill_file(path.name)
    return is_skill_path and path.exists() and bool(folder.discover(path))


def _local_skills(arguments: Sequence[str]) -> Iterator[Path]:
    for start in [Path(one) for one in arguments if _is_local(one)]:
        found = folder.discover(start)
        if not found:
            raise Error(f"there is no SKILL.md in or under {start}", "Give a folder of skills.")
        yield from found


def _add(result: Audit, found: Found, files: Package) -> None:
    registry, skill = found
    result.checked.append(skill.name)
    flagged = findings.scan(files)
    trusted = flagged and config.load().trusts(registry.source)
    known = roles.read(registry.policy().table) if trusted else None
    for finding in flagged:
        allowance = known.allows(finding.id, skill.location) if known else None
        reason = allowance and allowance.reason
        result.rows.append(AuditRow(skill.name, skill.location, finding, reason))
