"""Importing skills with their history into a registry, in one push."""

import heapq
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillsync.git.forge import Review
from skillsync.registry import cache
from skillsync.registry.publish import drafts
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.write import destination, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.support import events, words
from skillsync.support.errors import Failure, UsageError
from skillsync.workspace.browse import browse
from skillsync.workspace.importing import states
from skillsync.workspace.importing.copies import Copy
from skillsync.workspace.importing.plan import ImportOptions, Planner, SkillPlan


class Settled(NamedTuple):
    """A copy whose skill is in the registry."""

    copy: Copy
    revision: Revision
    """The revision that the copy has, or if none can be installed, the newest."""
    newest: Revision


class ImportResult(NamedTuple):
    registry: Registry
    skills: list[SkillPlan]
    settled: list[Settled]
    review: Review | None


@cache.self_mending
def run(copies: Sequence[Copy], options: ImportOptions, mode: Mode) -> ImportResult:
    """Import the copies, or with a dry run say what that would do."""
    pool = browse.pool(stale_ok=False) if options.to else Pool()
    registry = destination.choose(pool, options.to, [None])
    _check_choices(registry, copies, options)
    destination.prepare(registry, dry_run=mode.dry_run)
    planner, skills = Planner(registry, options), list[SkillPlan]()

    def prepare() -> Change | None:
        skills[:] = planner.plan(copies)
        for remarks in (skill.source.remarks for skill in skills if skill.source):
            for note in remarks.notes if remarks else ():
                events.note(note)
            for warning in remarks.warnings if remarks else ():
                events.warn(warning)
        return _change([skill for skill in skills if skill.changes])

    written = writer.commit(registry, prepare, mode)
    for skill in skills:
        if skill.changes and skill.revision and written.review:
            skill.revision = skill.revision._replace(number=None)
        elif skill.changes and skill.revision and written.commit and written.is_cached:
            skill.revision = planner.published.current(skill.name, skill.revision.path)
    # What waits for review, or is not in the cache, cannot be installed yet.
    waits = bool(written.review) or not written.is_cached
    arrived = [skill for skill in skills if not (skill.changes and waits)]
    settled = _settle(registry, planner, arrived, remember=not mode.dry_run)
    return ImportResult(registry, skills, settled, written.review)


def _change(skills: list[SkillPlan]) -> Change | None:
    """Return one change with every skill's revisions, interleaved by their dates."""
    if not skills:
        return None
    changes = (skill.changes for skill in skills)
    history = list(heapq.merge(*changes, key=lambda step: states.age(step.author)))
    trees = {place: tree for step in history for place, tree in step.trees.items()}
    names = [skill.name for skill in skills]
    what = words.some(names) if len(names) <= 3 else words.count(len(names), "skill")
    return Change(trees, f"Import {what}\n", history=history)


def _settle(
    registry: Registry, planner: Planner, skills: list[SkillPlan], *, remember: bool
) -> list[Settled]:
    """Find the revision that each copy has, and record it as that folder's base."""
    settled, bases = [], []
    for skill in skills:
        if skill.error or skill.rivals or skill.revision is None:
            continue
        newest = skill.revision
        for copy, relation in skill.copies:
            own = planner.published.like(newest, copy.history[-1]) if newest.commit else None
            if own and relation != "overruled":
                bases.append((copy, own))
            stays = own and relation == "older" and own.is_usable(registry.known.yanks)
            settled.append(Settled(copy, own if own and stays else newest, newest))
    try:
        planner.published.remember(bases if remember else [])
    except (Failure, OSError) as error:  # the import itself stands
        events.warn(f"could not record what each folder's next import starts from: {error}")
    return settled


def _check_choices(registry: Registry, copies: Sequence[Copy], options: ImportOptions) -> None:
    """Refuse a pick or a rename of something that is not being imported: it may be a typo."""
    known = {str(copy.folder) for copy in copies}
    for chosen in (*options.picks, *options.renames):
        place = Path(chosen)
        # An earlier run may have turned it over, under either name.
        since = (place, place.parent / options.renames.get(chosen, place.name))
        is_registry = chosen in options.picks and chosen.startswith(f"{registry.name}:")
        if not (chosen in known or is_registry or any(map(drafts.is_managed, since))):
            raise UsageError(
                f"{chosen} is not one of the skills that are being imported",
                "Give a skill's own folder, as --dry-run shows it.",
            )
