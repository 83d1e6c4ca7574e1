"""Who changed which skill: its revisions, with their stages and who pushed them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from skillsync.registry import cache, pushers
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read.pool import Found
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.stages import Stage
from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.workspace.browse import authors, browse
from skillsync.workspace.browse.browse import Scope


class LogEntry(NamedTuple):
    found: Found
    files: dict[str, str]
    stage: Stage
    pushed_by: str | None
    """Who was seen to push it, if that was not its author."""

    def as_json(self) -> dict[str, Any]:
        registry, revision = self.found
        yank = registry.yank_of(revision)
        return (
            registry.facts(revision)
            | Scores(registry.source).revision(revision).as_json()
            | self.stage.as_json()
            | {
                "yanked": yank and yank.reason,
                "pushed_by": self.pushed_by,
                "action": "published" if revision.tree else "unpublished",
                "message": revision.message,
                "files": list(self.files),
                "changes": self.files,
            }
        )


@cache.self_mending
def log(
    scope: Scope, text: str | None, most: int | None = None, by: Sequence[str] = ()
) -> list[LogEntry]:
    """Return the history of one skill, or of all, newest first. `by` names the authors to keep."""
    if text is None:
        entries = [
            Found(registry, revision)
            for registry in browse.registries(scope)
            for revision in registry.recent(None if by else most)
        ]
        if len({entry.registry for entry in entries}) > 1:
            entries.sort(key=lambda entry: entry.revision.time or 0, reverse=True)
    else:
        known = scope.pool()
        wanted, source = browse.parse_reference(known, scope, text)
        registry, last = (
            browse.resolve_even_if_yanked(known, wanted, source)
            if wanted.which
            else known.find(wanted, source)
        )
        entries = [Found(registry, revision) for revision in registry.history(last)]
    fits = authors.matcher(by)
    entries = [entry for entry in entries if fits(entry.revision.authors)]
    describe = {one: _describer(one) for one in {found.registry for found in entries[:most]}}
    return [
        describe[registry](revision)
        for registry, revision in events.track("Reading changes", entries[:most])
    ]


def _describer(registry: Registry) -> Callable[[Revision], LogEntry]:
    """Return a function that makes the log's entry for one of a registry's revisions."""
    try:
        if not registry.offline:
            pushers.fetch(registry)
    except Error as error:
        events.warn(f"who pushed the latest revisions is not known: {error.message}")
    if damage := registry.rollouts.damage:
        events.warn(f"the stages of revisions are not known: {damage}")
    notes, staged = pushers.recorded(registry), browse.stages(registry)

    def describe(revision: Revision) -> LogEntry:
        pusher, files = pushers.other_than_author(revision, notes), registry.changed_files(revision)
        return LogEntry(Found(registry, revision), files, staged.of(revision), pusher)

    return describe
