"""Reading and writing registries. `registry` is a registry's name, a Git URL or a path."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from skillsync.api.edge import Registry, as_text, public
from skillsync.api.values import Hit, Package, Skill, build
from skillsync.registry import cache
from skillsync.registry.outcomes import sharing
from skillsync.registry.publish import drafts, saving
from skillsync.registry.publish import publish as publishing
from skillsync.registry.publish.selection import Selector
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.search.searcher import Query
from skillsync.skill import package
from skillsync.skill.metadata import front_matter, traits
from skillsync.support import events
from skillsync.support.errors import Error, UsageError
from skillsync.workspace.browse import browse, ranking, revision_log, searching, using
from skillsync.workspace.browse.browse import Rated, Scope
from skillsync.workspace.browse.ranking import Order


@public
def publish(
    path: str | os.PathLike[str],
    *,
    message: str | None = None,
    folder: str | None = None,
    registry: Registry = None,
    replace: bool = False,
    request_id: str | None = None,
    base: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Skill:
    """Publish one skill's folder. Its `revision` is None while it waits for review."""
    found = drafts.candidates([Path(path)])
    if len(found) != 1:
        raise UsageError(f"{path} holds {len(found)} skills", "Publish each one's own folder.")
    options = PublishOptions(
        message,
        folder,
        as_text(registry),
        base=base,
        replace=replace,
        request_id=request_id,
        include=[include] if isinstance(include, str) else include,
        exclude=[exclude] if isinstance(exclude, str) else exclude,
    )
    Selector(options.include, options.exclude).check_typed([found[0].folder])
    return _published(publishing.publish([found[0].folder], options))


@public
def save(
    name: str,
    description: str,
    template: str,
    *,
    tags: Sequence[str] = (),
    category: str | None = None,
    params: Sequence[str] | None = None,
    message: str | None = None,
    folder: str | None = None,
    registry: Registry = None,
    replace: bool = False,
) -> Skill:
    """Publish a procedure. Each `{placeholder}` becomes a parameter, or only those in `params`."""
    chosen = None if params is None else _several(params)
    written = saving.Template(name, description, template, _several(tags), category, chosen)
    options = PublishOptions(message, folder, as_text(registry), replace=replace)
    return _published(saving.save(written, options))


@public
@cache.self_mending
def get(ref: str, *, registry: Registry = None, offline: bool = False) -> Package:
    """Return a skill and its files. `ref` is `[REGISTRY:][FOLDER/]NAME[@WHICH]`."""
    found, files = browse.show(Scope(as_text(registry), offline), ref)
    return build(
        Package,
        browse.rated([found], ask=True)[0].as_json(),
        message=found.revision.message,
        text=front_matter.body(files[package.skill_file(files) or ""].data),
        files={path: file.data for path, file in files.items()},
        executables=frozenset(path for path, file in files.items() if file.executable),
    )


@public
def list_skills(
    *,
    tags: Sequence[str] = (),
    category: str | None = None,
    folder: str | None = None,
    order: Order = "name",
    registry: Registry = None,
    offline: bool = False,
) -> list[Skill]:
    """Return the current skills that have all of `tags`."""
    if order not in ranking.ORDERS:
        raise UsageError(f"{order!r} is not an order", f"Use {', '.join(ranking.ORDERS)}.")
    scope = Scope(as_text(registry), offline)
    found = ranking.skills(
        scope, folder=folder, tags=_several(tags), category=category, order=order
    )
    return [_rated(one) for one in found]


@public
def search(
    text: str,
    *,
    tags: Sequence[str] = (),
    category: str | None = None,
    folder: str | None = None,
    limit: int = 10,
    registry: Registry = None,
    offline: bool = False,
) -> list[Hit]:
    """Return the best matches for any text, best first."""
    query = Query(text, _several(tags), category, folder, limit)
    hits = searching.search(Scope(as_text(registry), offline), query)
    return [build(Hit, hit.as_json(), message=hit.revision.message) for hit in hits]


@public
@cache.self_mending
def log(ref: str, *, registry: Registry = None, offline: bool = False) -> list[Skill]:
    """Return a skill's revisions, newest first, each with its own counts."""
    logged = revision_log.log(Scope(as_text(registry), offline), ref)
    entries = [entry for entry in logged if entry.found.revision.tree]
    browse.rated([entry.found for entry in entries[:1]], ask=True)  # fetches the counts
    return [build(Skill, entry.as_json()) for entry in entries]


@public
def apply(
    ref: str,
    params: Mapping[str, object] | None = None,
    *,
    registry: Registry = None,
    offline: bool = False,
) -> str:
    """Return a skill's text with its parameters filled in."""
    values = {key: str(value) for key, value in (params or {}).items()}
    return using.apply(Scope(as_text(registry), offline), ref, values)[1]


@public
def outcome(ref: str, *, success: bool, push: bool = False, registry: Registry = None) -> Skill:
    """Record a use of the revision last applied or installed, and return that revision.

    A push that fails is only a warning: the next one shares the count.
    """
    if success not in (True, False):
        raise UsageError(f"success is {success!r}", "Give True or False.")
    used = using.record(Scope(as_text(registry)), ref, success=bool(success))
    sharing.tell(used.source)
    if push and isinstance(result := using.share_with(used.source, named=used.is_named), Error):
        events.warn(str(result))
    return build(Skill, used.as_json(), message=used.revision.message)


def _several(items: Sequence[str]) -> tuple[str, ...]:
    """Return the items as a tuple. A lone string is one item, not its letters."""
    return traits.listed(items if isinstance(items, str) else list(items))


def _rated(found: Rated) -> Skill:
    return build(Skill, found.as_json(), message=found.revision.message)


def _published(result: PublishResult) -> Skill:
    if not result.outcomes:
        raise result.skipped[0]
    if result.review:
        events.note(f"proposed for review: {result.review.url or result.review.branch}")
    revision = result.outcomes[0].revision
    return build(Skill, result.registry.as_json(revision), message=revision.message)
