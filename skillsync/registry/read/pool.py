"""The registries that one command can see, each asked at most once."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from skillsync.git import transport
from skillsync.git.failures import IsTeamServer, NoDefaultBranch, TokenRefused, Vanished
from skillsync.git.hosts import source_syntax
from skillsync.git.partial.mirror import PartialMirror
from skillsync.git.source import Source
from skillsync.registry import config, contact
from skillsync.registry.finding import by_reference
from skillsync.registry.read import which
from skillsync.registry.read.git_registry import GitRegistry
from skillsync.registry.read.large_files import LargeFiles
from skillsync.registry.read.layout import Preferences
from skillsync.registry.read.registry import Registry, full_mirror
from skillsync.registry.revision import Revision
from skillsync.skill.reference import Reference
from skillsync.support import events
from skillsync.support.errors import Error, NotFound, RemoteError


class NoRegistry(Error):
    """A command needs the default registry, and there is none."""


class Found(NamedTuple):
    registry: Registry
    revision: Revision


class Pool:
    """Opens registries by name or source, and finds skills in them.

    With `stale_ok`, an unreachable registry answers from the cache, with a warning.
    `offline` still reads registries on this machine; `cached` asks none and waits for nobody.
    `had_skills` tells of a registry that shows nothing whether it is known to have held more.
    `reviving` opens one whose folder has gone, to put something back there.
    `preferences` say how to choose between a registry's namesakes. With None, nothing is chosen.
    """

    def __init__(
        self,
        project: Mapping[str, Source] | None = None,
        *,
        offline: bool = False,
        stale_ok: bool = False,
        cached: bool = False,
        had_skills: Callable[[Source], bool] = lambda source: False,
        reviving: bool = False,
        preferences: Callable[[Source], Preferences] | None = lambda source: Preferences(),
    ) -> None:
        self.config = config.load()
        self.trusts = cache(self.config.trusts)
        self.offline = offline or cached
        self.cached = cached
        self._stale_ok = stale_ok
        self._had_skills = had_skills
        self._reviving = reviving
        self._preferences = preferences
        self._project = {name: self.config.current(one) for name, one in (project or {}).items()}
        self._opened: dict[str, Registry | RemoteError] = {}
        self._given: dict[str, Source] = {}

    def known(self) -> list[Source]:
        """Return the default registry, then the user's others, then the project's."""
        default = [self.config.registries[self.config.default]] if self.config.default else []
        unique: dict[str, Source] = {}
        for source in (*default, *self.config.registries.values(), *self._project.values()):
            unique.setdefault(source.identity, source)
        return list(unique.values())

    def default(self) -> Source:
        if own := self._own():
            return own[0]
        raise NoRegistry(
            "no registry of your own is set up" if self.known() else "no registry is set up",
            "Run `skillsync registry add NAME URL`, name one in the command, or publish a skill.",
        )

    def destination(self, named: str | None) -> Source:
        """Return the registry to write to: the one that is named, or else a trusted default."""
        if named:
            return self.source(named)
        source = self.default()
        self.require_trust(source)
        return source

    def require_trust(self, source: Source) -> None:
        """Refuse to push to a source that the command did not name and the user does not trust."""
        if not self.trusts(source):
            name = self.name_of(source) or source.location
            raise Error(
                f"you do not trust {name} ({source.location}), so nothing was sent there",
                f"To write to it all the same, name it in the command, as `publish --to {name}` "
                f"does. If it is your team's, run `skillsync registry trust {name}`.",
            )

    def source(self, text: str) -> Source:
        """Return the source for a registry's name, or for a URL or path as typed."""
        is_known = text in self._project or text in self.config.registries
        is_name = config.is_name(text) and not source_syntax.looks_like_source(text)
        if is_known or (is_name and not Path(text).exists()):
            return self.named(text)
        source = source_syntax.parse(text, Path.cwd(), typed=True)
        if source.user_info:
            events.warn(
                f"the credential in the URL of {source.location} is used this once and never "
                "stored; give it to a Git credential helper for next time"
            )
        if source.signature:
            events.warn(
                f"the query in the URL of {source.location} may be a credential, so it is used "
                "this once and never stored; other machines and `update` ask without it"
            )
        if not source.tree and (current := self.config.current(source)).server:
            source = replace(current, user_info=source.user_info if source.may_be_download else "")
        self._given[source.repository] = source
        if source.tree:
            self.config.require_allowed(source)
        return transport.split_tree_url(source, offline=self.offline)

    def named(self, name: str) -> Source:
        return self._project.get(name) or self.config.named(name)

    def name_of(self, source: Source) -> str | None:
        identity = source.identity
        in_project = (name for name, one in self._project.items() if one.identity == identity)
        mine = self.config.name_of(source)
        return next(in_project, None) or (None if mine in self._project else mine)

    def reachable(self, source: Source) -> Source:
        """Return `source` with the transport that this user picked for it."""
        source = self.config.current(source)
        repository = source.repository
        for mine in (*self._given.values(), *self.config.registries.values()):
            if mine.repository == repository:
                view = replace(mine, branch=source.branch, folder=source.folder, tree=source.tree)
                return replace(
                    view, server=source.server, user_info=source.user_info or view.user_info
                )
        return source

    def open(self, source: Source, *, whole: bool = False, sparing: bool = False) -> Registry:
        """Open a registry. `whole` says that all its skills are about to be installed.

        With `sparing`, a cache that holds only some folders stays so, and gets files as they are
        read. That suits a caller who needs the index, the settings or a few skills.
        """
        part = self._folder_in_use(source) if sparing and not source.folder else ""
        return self._open(source, source.identity, whole=whole, part=part)

    def open_default_branch(self, source: Source) -> Registry:
        """Open the default branch for its settings or its index, without fetching other folders."""
        if server := self.reachable(source).server:  # it serves one branch
            return self.open(self.config.current(Source(server)))
        whole, folder = source.whole, source.folder
        if not folder:
            return self.open(whole, sparing=True)
        known = self.opened(whole) or self.opened(replace(whole, folder=folder))
        return known or self._open(whole, f"{whole.identity} for {folder}", part=folder)

    def _folder_in_use(self, source: Source) -> str:
        """Return a folder of a repository, if this machine uses only some of its folders."""
        mirror = full_mirror(self.reachable(source))
        if mirror.source.server:
            return ""
        if mirror.has_packs:
            return PartialMirror(mirror, "").any_folder()
        known = (one.folder for one in self.known() if one.repository == source.repository)
        return min(known, default="")

    def _open(self, source: Source, key: str, *, whole: bool = False, part: str = "") -> Registry:
        if key not in self._opened:
            if refused := self._refusal(source):
                raise refused
            try:
                self._opened[key] = registry = self._refreshed(source, whole, part)
                registry.read_settings()
            except RemoteError as error:
                self._opened[key] = error
        if isinstance(opened := self._opened[key], RemoteError):
            raise opened
        return opened

    def check_redirect(self, source: Source) -> None:
        """Refuse an allowed source whose host has moved it to a place that is not allowed."""
        if source.server or not self.config.source_lists:
            return
        from skillsync.git.hosts import redirects

        if (moved := redirects.destination(source)) and (refused := self.config.refusal(moved)):
            raise type(refused)(f"{source.label} has moved, and {refused.message}", refused.hint)

    def _refusal(self, source: Source) -> Error | None:
        """Return why a source is not allowed. Authors may still read and run a folder they name."""
        refused = self.config.refusal(self.reachable(source))
        if refused and source.repository in self._given and source.is_plain_folder:
            return None
        return refused

    def large_files(self, source: Source) -> LargeFiles:
        """Return the way to a registry's Git LFS files, which uses the network if this pool may."""
        return LargeFiles(source, offline=self.offline and not source.path)

    def opened(self, source: Source) -> Registry | None:
        """Return the registry, if this command has already read it."""
        found = self._opened.get(source.identity)
        return found if isinstance(found, Registry) else None

    def open_all(self) -> list[Registry]:
        """Open every known registry that answers. It is an error when none does."""
        return self._open_each(self.known() or [self.default()], self._stale_ok or self.offline)

    def _open_each(self, wanted: list[Source], allow_partial: bool) -> list[Registry]:
        opened, failures = [], []
        refusals = {source: refused for source in wanted if (refused := self._refusal(source))}
        for refused in refusals.values():
            if len(refusals) == len(wanted):
                raise refused
            events.warn(f"left out: {refused.message}")
        for source in (one for one in wanted if one not in refusals):
            try:
                opened.append(self.open(source))
            except RemoteError as error:
                failures.append(error)
        # By default, a name must not quietly come to mean another registry's skill.
        if failures and not (opened and allow_partial):
            more = " Or name a registry, as in REGISTRY:NAME." if opened else ""
            raise RemoteError(failures[0].message, failures[0].hint + more)
        for failure in failures:
            events.warn(f"left out: {failure.message}")
        return opened

    def find(self, reference: Reference, source: Source | None = None) -> Found:
        """Return the newest entry of the one skill that fits, which may be its unpublishing."""
        searched: list[Registry] = []
        for registries in self._searched(reference, source):
            if fitting := by_reference.find(registries, reference):
                found = Found(*fitting)
                name = found.revision.name
                if name != reference.name and reference.name in found.revision.names:
                    events.note(f"{reference.name} is now called {name}")
                return found
            searched += registries
        raise by_reference.not_found(reference, searched)

    def resolve(self, reference: Reference, source: Source | None = None) -> Found:
        try:
            registry, last = self.find(reference, source)
        except NotFound:
            if reference.which is None:
                raise
            for registry in next(self._searched(reference, source)):
                choice = which.off_branch(registry, reference.name, reference.which)
                if choice:
                    return Found(registry, choice.revision)
            raise
        return Found(registry, which.choose(registry, last, reference.which).revision)

    def _searched(self, reference: Reference, source: Source | None) -> Iterator[list[Registry]]:
        """Yield groups of registries to search. Suggested ones are last, and opened only then."""
        if reference.registry:
            source = self.named(reference.registry)
        if source is None and not self.known() and reference.folder:
            raise by_reference.not_found(reference, [])
        if source:
            yield [self.open(source)]
            return
        own = self._own() if self.known() else [self.default()]
        if own:
            yield self._open_each(own, self._stale_ok or self.offline)
        if others := [one for one in self.known() if one not in own and not self._refusal(one)]:
            yield self._open_each(others, True)

    def _own(self) -> list[Source]:
        chosen = [self.config.named(self.config.default)] if self.config.default else []
        named = {one.identity for one in (*chosen, *self._project.values())}
        return [
            one
            for one in self.known()
            if one.identity in named or not self.config.only_suggested(one)
        ]

    def _refreshed(self, source: Source, whole: bool, part: str) -> Registry:
        settled = transport.split_tree_url(self.reachable(source), offline=self.offline)
        name = self.name_of(source) or settled.alias or str(settled)
        registry = registry_for(settled, name, part)
        registry.large_files = self.large_files(settled)
        registry.preferences = self._preferences(source) if self._preferences else None
        if self.cached:
            registry.recall()
            self._check_not_vanished(registry, source)
            return registry
        offline = self.offline and not settled.path
        try:
            if not offline:
                self.check_redirect(settled)
            if settled.branch and not (offline or settled.server):
                with suppress(NoDefaultBranch):
                    self.open_default_branch(settled)  # for its yanks
            registry.refresh(offline=offline, whole=whole)
            self._check_not_vanished(registry, source)
        except IsTeamServer:  # it is remembered, so this time it is reached as one
            return self._refreshed(source, whole, part)
        except RemoteError as error:
            if not offline and contact.may_contact(settled, self.config):
                contact.failed(settled, error)
            may_use_cache = (self._stale_ok or self.offline) and not isinstance(error, TokenRefused)
            if not (may_use_cache and registry.is_cached):
                raise
            registry.refresh(offline=True)
            self._check_not_vanished(registry, source)
            events.warn(f"answering from the cache, which may be out of date: {error.message}")
        if not registry.offline:
            contact.answered(settled)
        return registry

    def _check_not_vanished(self, registry: Registry, written: Source) -> None:
        if registry.is_empty and self._had_skills(written):
            raise Vanished(registry.source, "has had skills and now shows none")
        is_gone = registry.lacks_folder and not self._reviving
        if is_gone and (registry.recent(1) or self._had_skills(written)):
            raise Vanished(registry.source, f"no longer has the folder {registry.source.folder}")


def registry_for(source: Source, name: str, part: str = "") -> Registry:
    """Return a registry that is still to be refreshed, of the kind that its source needs."""
    if not source.server:
        return GitRegistry(source, name, part)
    from skillsync.registry.remote.registry import ServerRegistry

    return ServerRegistry(source, name)
