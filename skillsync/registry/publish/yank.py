"""Withdrawing a revision, by listing it in `registry.toml`."""

import shlex
from contextlib import suppress
from typing import NamedTuple

from skillsync.git.forge import Review
from skillsync.registry import cache, identity, registry_toml
from skillsync.registry.publish import retract
from skillsync.registry.publish.yank_forecast import Forecast, forecast
from skillsync.registry.read import which
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.write import former_names, restoring, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.registry.write.toml_editor import TomlEditor, check_may_have_settings
from skillsync.registry.yanks import TITLE, YankKey, Yanks
from skillsync.skill.reference import Reference
from skillsync.support import events
from skillsync.support.errors import UsageError


class YankResult(NamedTuple):
    registry: Registry
    revision: Revision
    changed: bool
    review: Review | None
    restored: Revision | None
    """The revision whose content was put back on the branch."""
    restored_as: Revision | None = None
    """The new revision that holds that content."""
    reason: str | None = None
    """The reason that stands, which is the first one if it was yanked already."""
    identical: tuple[Revision, ...] = ()
    """The other revisions with the same content, which share its fate. Oldest first."""
    lands: Forecast | None = None
    """None for an undoing."""


@cache.self_mending
def yank(
    reference: Reference, reason: str | None, mode: Mode, *, to: str | None = None
) -> YankResult:
    """List a revision as yanked, or with no `reason` undo that, and restore the branch to suit.

    `to` is the registry's name or address, if the reference and the default do not give it.
    """
    skill = shlex.quote(str(reference._replace(which=None)))
    if reference.which is None:
        raise UsageError(
            f"say which revision of {reference.name}",
            f"Write it as {skill}@rN; `skillsync log {skill}` lists them.",
        )
    pool = Pool(reviving=True, preferences=None)
    source = pool.source(to) if to else retract.writable(pool, reference)
    registry, last = pool.find(reference, source)
    author = identity.person_for(registry.source)
    revision = which.exactly(registry, last, reference.which).revision
    check_may_have_settings(
        registry,
        f"Choose a good revision from `skillsync log {skill}`, and bring it back with "
        f"`skillsync revert {skill}@rN`.",
    )
    result = YankResult(registry, revision, False, None, None)

    def prepare() -> Change | None:
        nonlocal result
        current = registry.policy()
        newest, restored = pool.find(reference, registry.source).revision, None
        identical = former_names.same_content(registry, newest, revision)
        keys = _keys(registry, [revision, *identical])
        listed = [key in current.yanks for key in keys]
        toml, title = TomlEditor(current), f"{revision.name} {revision.label}"
        for position, one in reversed(list(enumerate(current.table.tables("yanked")))):
            if (one.data["name"], one.data["tree"]) in keys:
                toml.remove("yanked", position)
        for (name, tree), number in keys.items() if reason is not None else ():
            toml.append_revision("yanked", name, number, tree, reason=reason, by=author)
        message = f"{TITLE} {title}\n\n{reason}\n" if reason else f"Undo the yank of {title}\n"
        change = toml.as_change(message)
        yanks = registry_toml.parse(toml.render(), registry.name).yanks
        if any(listed) or reason is not None:
            change, restored = _with_restoration(registry, change, newest, yanks, mode, skill)
        changed = (reason is None) in listed or restored is not None
        restored_as = restored and _as_next(registry, restored, newest, message)
        standing = revision.yank_in(yanks if changed else current.yanks)
        result = YankResult(
            *(registry, revision, changed, None, restored, restored_as),
            reason=standing.reason if standing else None,
            identical=tuple(identical),
            lands=forecast(registry, revision, restored_as or newest, yanks) if reason else None,
        )
        return change if changed else None

    review = writer.commit(registry, prepare, mode).review
    return result._replace(review=review)


def _keys(registry: Registry, revisions: list[Revision]) -> dict[YankKey, int | None]:
    """Return each tree under every name that a lock may have for it, and its revision number."""
    keys: dict[YankKey, int | None] = {}
    for revision in revisions:
        for name in revision.names:
            had = (one.tree for one in registry.index.revisions(name))
            if name == revision.name or revision.tree in had:
                keys.setdefault((name, revision.tree), revision.number)
    return keys


def _as_next(registry: Registry, restored: Revision, newest: Revision, message: str) -> Revision:
    """Return the revision that putting old content back will make."""
    number, position = registry.next_number(newest), newest.position + 1
    return restored._replace(
        number=number, id=0, previous=newest.id, position=position, message=message
    )


def _with_restoration(
    registry: Registry, change: Change, newest: Revision, yanks: Yanks, mode: Mode, skill: str
) -> tuple[Change, Revision | None]:
    """Add to `change` the content that the branch should now hold, and return its revision too.

    Nothing may keep a yank from happening, so content that would be refused is not restored.
    """
    is_yanked = newest.yank_in(yanks) is not None
    if newest.tree is None or not (is_yanked or restoring.is_restoration(registry, newest)):
        return change, None
    good = restoring.last_good(registry, newest, yanks)
    if good and good.tree != newest.tree:
        both = change._replace(trees=dict.fromkeys(newest.locations, good.tree))
        with suppress(Refused):
            writer.check_allowed(registry, both, mode)
            return both, good
    if is_yanked:
        events.warn(
            f"the branch still holds the text of {newest.name} {newest.label}, since no earlier "
            "revision can be put back unasked, and any commit to it with plain Git would deliver "
            f"that text again. Publish a mended {newest.name}, or run "
            f"`skillsync revert {skill}@rN` or `skillsync unpublish {skill}`."
        )
    return change, None
