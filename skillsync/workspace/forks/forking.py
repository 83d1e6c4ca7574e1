"""Copying a skill into one's own registry as a fork, and listing the forks that it holds."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from skillsync.git import transport
from skillsync.registry import cache, contact
from skillsync.registry.forks import licences, record, taking
from skillsync.registry.forks.record import ForkRecord
from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import NameTaken, PublishOptions, PublishResult
from skillsync.registry.read.pool import Found, Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.write import destination
from skillsync.skill import names
from skillsync.skill.checks import risks
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import Error, UsageError
from skillsync.workspace.browse import browse, upstreams
from skillsync.workspace.browse.browse import Scope
from skillsync.workspace.browse.upstreams import Standing, Upstreams


class Listing(NamedTuple):
    registry: Registry
    forks: list[tuple[Revision, Standing]]


@cache.self_mending
def create(
    text: str, source: str | None, name: str | None, options: PublishOptions
) -> tuple[PublishResult, ForkRecord]:
    """Publish the skill that `text` refers to as a fork, under `name` if one is given."""
    if name is not None and not names.is_valid(name):
        raise UsageError(
            f"{name!r} cannot be a skill's name",
            "Use lower-case letters, digits and hyphens, such as `acme-tool`.",
        )
    pool = browse.pool(stale_ok=False)
    upstream, revision = _find(pool, text, source)
    name = name or revision.name
    registry = destination.choose(pool, options.to, [None])
    upstreams.check_forkable(upstream.source, registry.source, upstream)
    files, fork = taking.take(upstream, revision, name)
    destination.prepare(registry, dry_run=options.dry_run)
    if taken := registry.skills(name):
        raise _name_taken(registry, taken[0], fork)
    taking.check_dependencies(upstream, registry, name, files)
    _point_out(fork, files, registry)
    message = options.message or f"Fork {name} from {fork.source} at {fork.commit[:7]}"
    options = replace(options, message=message, new=True)
    result = publish(name, files | {record.FILE: record.render(fork)}, options, pool)
    if not options.dry_run:
        contact.mark_used(upstream.source)
    return result, fork


@cache.self_mending
def listing(to: str | None) -> Listing:
    """Return the forks of the registry `to`, or of the default one, with how each stands."""
    pool = browse.pool(stale_ok=False)
    registry = open_home(pool, to)
    asked = Upstreams(registry, vouched=bool(to) or pool.trusts(registry.source))
    found = ((skill, asked.standing(skill)) for skill in upstreams.forks_in(registry))
    return Listing(registry, [(skill, standing) for skill, standing in found if standing])


def open_home(pool: Pool, to: str | None) -> Registry:
    """Open the forks' registry: the one that `to` means to a publish, or the default."""
    return pool.open(destination.choose(pool, to, []).source if to else pool.default())


def publish(name: str, files: Package, options: PublishOptions, pool: Pool) -> PublishResult:
    """Publish exactly these files, whatever their ignore rules say, or raise why not."""
    result = uploads.publish_package(name, files, options, pool, keep=files)
    if not result.outcomes:
        raise result.skipped[0]
    return result


def _find(pool: Pool, text: str, source: str | None) -> Found:
    """Return the revision to start from, in the registry at the branch that the fork follows."""
    wanted, named = browse.parse_reference(pool, Scope(source), text)
    upstream, revision = pool.resolve(wanted, named)
    if not upstream.has_history:
        return Found(upstream, revision)
    asked = wanted.which
    revision = browse.for_anyone(upstream, revision, asked)
    if asked and asked.kind != "ref" and asked.allows(revision.number, revision.version):
        asked = None  # it is a revision or a version, not a branch called `v2`
    ref = asked.removeprefix("ref:") if asked else upstream.source.branch
    if not ref:
        return Found(upstream, revision)
    refs = transport.list_refs(upstream.source, "HEAD", f"refs/heads/{ref}", f"refs/tags/{ref}")
    is_branch = ref in refs.branches and f"refs/tags/{ref}" not in refs.ids
    if asked and is_branch:
        branch = replace(upstream.source, branch="" if ref == refs.head else ref)
        return pool.resolve(wanted._replace(registry=None, which=None), branch)
    if not (asked or is_branch):
        events.warn(
            f"{ref} is not a branch, so this fork will get no updates; to start there and follow "
            f"the default branch, fork {revision.name}@{ref} from {upstream.source.location}"
        )
    return Found(upstream, revision)


def _name_taken(registry: Registry, skill: Revision, wanted: ForkRecord) -> NameTaken:
    with suppress(Error):
        fork = record.read(registry, skill.name, skill.tree)
        if fork and (fork.source.repository, fork.name) == (wanted.source.repository, wanted.name):
            return NameTaken(
                f"{registry.describe(skill)} is already a fork of that skill",
                f"`skillsync fork --update {skill.name}` brings in upstream's changes.",
            )
    return NameTaken(
        f"the name {skill.name} is taken in {registry.name}, by {skill.label} of {skill.author}",
        "Give the fork another with --as NAME.",
    )


def _point_out(fork: ForkRecord, files: Package, registry: Registry) -> None:
    if not licences.has_licence(files):
        events.warn(
            f"{fork.source} has no licence file in or above {fork.name}; check that you may copy it"
        )
    if fork.source.path and not registry.source.path:
        events.warn(f"{fork.source} is on this machine, so the fork can be updated only here")
    if remark := risks.describe({}, files):
        events.warn(f"{fork.fork} {remark}")
