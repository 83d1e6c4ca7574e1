"""What an agent or a page may ask, answered from the registries of the user at this machine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from skillsync.agent import branch
from skillsync.agent.edits import Editor
from skillsync.agent.roster import Roster, open_roster
from skillsync.git.hosts import source_syntax
from skillsync.hosting import file_chunks, session_sharing
from skillsync.registry.outcomes.trend import Trend
from skillsync.registry.publish import saving, uploads
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.read.pool import Found, NoRegistry
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import repeats
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query
from skillsync.registry.write.change import Mode
from skillsync.skill import diff, paths, reference, requirements
from skillsync.skill.diff import FileDiff
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill, UsageError
from skillsync.workspace.browse import browse, ranking, revision_log, searching, using
from skillsync.workspace.browse.browse import Rated, Scope
from skillsync.workspace.browse.revision_log import LogEntry


class OpenedSkill(NamedTuple):
    skill: Rated
    files: Package
    requires: list[str]
    """The requirements that the reader can see."""


class SkillBackend:
    def __init__(self, scope: Scope | None = None) -> None:
        self.scope = scope or Scope()

    def search(self, query: Query) -> list[Hit]:
        return searching.search(self.scope, query, wait=False)

    def skills(
        self,
        folder: str | None = None,
        tags: Sequence[str] = (),
        category: str | None = None,
        order: str = "name",
    ) -> list[Rated]:
        return ranking.skills(self.scope, folder=folder, tags=tags, category=category, order=order)

    def skills_to_use(self) -> list[Found]:
        """Return of each skill the revision that has come to this person, if one has."""
        return browse.skills(self.scope, to_use=True)

    def open(self, text: str, *, to_use: bool = False) -> OpenedSkill:
        found, files = browse.show(self.scope, checked_reference(text), to_use=to_use)
        requires = [one for one in found.revision.traits.requires if _is_there(found, one)]
        return OpenedSkill(browse.rated([found], ask=True)[0], files, requires)

    def history(self, text: str, most: int | None = None) -> list[LogEntry]:
        return revision_log.log(self.scope, checked_reference(text), most)

    def last(self, text: str) -> Revision:
        """Return the newest entry in a skill's history, which may be yanked or its unpublishing."""
        return self.history(text, 1)[0].found.revision

    def changes(self, text: str) -> list[FileDiff]:
        """Return what one revision changed."""
        registry, new = browse.lookup(self.scope.pool(), self.scope, checked_reference(text))
        old = next((one for one in registry.history(new)[1:] if one.tree), None)
        return diff.compare(registry.files(old) if old else {}, registry.files(new))

    def neighbours(self, text: str, revision: Revision) -> tuple[Revision | None, Revision | None]:
        """Return the revisions of a skill just before and just after one of its own."""
        pool = self.scope.pool()
        registry, last = pool.find(
            *browse.parse_reference(pool, self.scope, checked_reference(text))
        )
        history = [one for one in registry.history(last) if one.tree]
        earlier = (one for one in history if one.position < revision.position)
        later = (one for one in reversed(history) if one.position > revision.position)
        return next(earlier, None), next(later, None)

    def trend(self, text: str) -> Trend:
        return ranking.trends(self.scope, checked_reference(text))[0]

    def apply(self, text: str, values: Mapping[str, str]) -> tuple[Found, str]:
        return using.apply(self.scope, checked_reference(text), values)

    def record(self, text: str, *, success: bool) -> dict[str, Any]:
        """Count a use, share it in the background, and return the skill with its counts."""
        used = using.record(self.scope, checked_reference(text), success=success)
        session_sharing.share_soon()
        return used.as_json()

    def publish(self, files: Package, options: PublishOptions) -> PublishResult:
        return repeats.noticed(uploads.publish_files(files, options))

    def publish_from_agent(self, files: Package, options: PublishOptions) -> PublishResult:
        """Publish an agent's files. An omitted file is removed only if the agent saw them all."""
        content = [path for path in files if not paths.is_junk(path)]

        def is_partial(registry: Registry, published: Revision) -> bool:
            is_patch = len(content) == 1 or bool(options.remove)
            return is_patch or file_chunks.needs_chunks(registry, published)

        return self.publish(files, replace(options, is_partial=is_partial))

    def save(self, template: saving.Template, options: PublishOptions) -> PublishResult:
        return self.publish(*saving.prepared(template, options))

    def roster(self) -> Roster:
        return open_roster(self.scope)

    def has_agents(self) -> bool:
        """Return whether the default registry had an agent when it was last fetched.

        This is asked as every session starts, so it neither waits for a host nor contacts one.
        """
        try:
            source = self.scope.pool().default()
        except NoRegistry:
            return False
        registry = self.scope.pool(cached=not source.path).open(source)
        return registry.has_history and bool(Roster(registry, branch.cached(registry)).ids())

    def own_lessons(self, id: str) -> list[str]:
        """Return what an agent has learned from this person alone. Only a server keeps that."""
        return []

    @contextmanager
    def editing(self, written: str, propose: bool | None = None) -> Iterator[Editor]:
        yield Editor(self.scope.source, written, Mode(propose=propose))


def checked_reference(text: str) -> str:
    """Return `text` unless it names a source. A skill's text can steer an agent to a bad one."""
    if source_syntax.looks_like_source(text):
        raise UsageError(
            "give a skill's name, not a URL or a path",
            "A person adds a source with `skillsync registry add`.",
        )
    reference.parse(text)
    return text


def _is_there(found: Found, written: str) -> bool:
    try:
        return bool(found.registry.skills(requirements.parse(written).name))
    except BadSkill:
        return False
