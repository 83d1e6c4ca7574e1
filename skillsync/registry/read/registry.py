"""One registry: its skills, their history and their content."""

import shlex
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillsync.git.failures import Vanished
from skillsync.git.mirror import Mirror
from skillsync.git.partial.mirror import PartialMirror
from skillsync.git.source import Source
from skillsync.registry import cache, config, registry_toml, yanks
from skillsync.registry.read import large_files, unversioned
from skillsync.registry.read.large_files import LargeFiles
from skillsync.registry.read.lookup import Lookup
from skillsync.registry.registry_toml import RegistrySettings
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import KnownYanks, Yank
from skillsync.skill import package, paths, reference, tree
from skillsync.skill.package import Package
from skillsync.support import folders, preload
from skillsync.support.errors import BadSkill, CacheDamaged, Error, RemoteError

if TYPE_CHECKING:
    from skillsync.git.objects import Objects
    from skillsync.git.partial.objects import PartialObjects
    from skillsync.registry.marketplace.manifests import Manifests
    from skillsync.registry.outcomes.scores import Scores
    from skillsync.registry.read.index import Index
    from skillsync.registry.read.read_ahead import Key, Result
    from skillsync.support.second_core import Ahead

_VALIDATE = "Run `skillsync validate` on that folder."
_REPUBLISH = "Publish a mended copy, or choose an earlier revision with NAME@rN."


class Ambiguous(Error):
    """A name fits two different skills."""


class Registry(Lookup):
    """A registry, read through its cache. It is empty until `refresh` has been called.

    With `part`, which is by default the source's folder, only that folder's files are fetched.
    """

    def __init__(self, source: Source, name: str, part: str = "") -> None:
        self.source = source
        self.name = name
        self.tip: str | None = None
        self.offline = False
        self.branch_only = False
        """Whether tags, other branches and their commits are out of reach."""
        self.stale_since: str | None = None
        """Since when the team server that answered has not reached the repository."""
        self.has_history = source.has_history
        self.cache = cache.folder(source)
        self.mirror = full_mirror(source)
        self.large_files = LargeFiles(source)
        self.known = KnownYanks({})
        self.folder = source.folder
        self._part = part or source.folder
        self._partial = PartialMirror(self.mirror, source.branch)
        self._ahead: Ahead[Key, Result] | None = None
        self._only_root: str | None = None
        """The tree of a source that has no history."""

    @cached_property
    def objects(self) -> "Objects":
        from skillsync.git.objects import Objects

        if not self.mirror.exists():
            self.mirror.lay_out()
        if self.mirror.is_partial or (self._part and not self.mirror.has_packs):
            return self._partial_objects
        return Objects(self.mirror.path)

    @cached_property
    def _partial_objects(self) -> "PartialObjects":
        from skillsync.git.partial.objects import PartialObjects

        return PartialObjects(self._partial)

    @cached_property
    def marketplace(self) -> "Manifests":
        from skillsync.registry.marketplace.manifests import Manifests

        return Manifests(self.source, self.objects, self.root, self.folder)

    def listed(self) -> set[str]:
        return self.marketplace.listed

    def refresh(self, *, offline: bool = False, whole: bool = False) -> None:
        """Fetch and index new commits. `whole` says that every skill is about to be installed."""
        self.offline = self._partial.offline = offline
        preload.expect("skillsync.registry.read.history")
        with cache.locked(self.cache):
            if offline and not self.is_cached and (self.has_history or not self.source.path):
                raise RemoteError(
                    f"{self.source} is not in the cache", "Run the command again with the network."
                )
            if self.has_history and offline:
                self._read_up_to(self.mirror.tip(self.source.branch))
            elif self.has_history:
                self._fetch(whole)
            if not self.has_history:  # the fetch may just have shown that
                self._only_root = unversioned.read(self.mirror, self.index, self.objects, offline)
                self._adjust_view()
                if self.is_empty:
                    self._check_never_had_commits()

    @property
    def root(self) -> str | None:
        """The tree at the tip."""
        return self.objects.commit(self.tip).tree if self.tip else self._only_root

    def node(self, path: str) -> tree.Node | None:
        """Return the file or folder that is at `path` on the branch."""
        return self.objects.node(root, path) if (root := self.root) else None

    @property
    def is_empty(self) -> bool:
        """Whether it has no commit or, if it keeps no history, no skill."""
        return self.tip is None if self.has_history else not self.index.placed()

    @property
    def is_cached(self) -> bool:
        """Whether the cache can answer for it without the network."""
        if self.has_history:
            return self.mirror.tip(self.source.branch) is not None
        return unversioned.is_cached(self.mirror)

    @property
    def lacks_folder(self) -> bool:
        """Whether the source names a folder of the registry that is not there."""
        folder = self.folder
        if not folder or self.index.at(folder) or self.index.places_under(folder):
            return False
        if self.source.path and self.source.is_plain_folder:
            return not (self.source.path / folder).is_dir()
        return self.node(folder) is None

    def recall(self) -> None:
        """Read the cache as it stands, waiting for nobody who may be fetching into it."""
        if self.source.path and not self.has_history:
            self.refresh()
            return
        self.offline = self._partial.offline = True
        if not self.has_history and self.is_cached:
            self._only_root = unversioned.read(self.mirror, self.index, self.objects, True)
            self._adjust_view()
            return
        if index_path(self.source).exists() and self.mirror.exists():
            self.index = _open_index(index_path(self.source))
            self.tip, self.known = self.index.tip()[1], yanks.applying(self.source)
        if self.tip is None:
            raise RemoteError(f"{self.source} has not been fetched yet", "Check the network.")
        self._adjust_view()

    def accept_history(self, *, dry_run: bool = False) -> None:
        """Forget any yank that only a since rewritten branch listed. A dry run stores nothing."""
        if not self.tip or self.known.commit == self.tip:
            return
        if not dry_run:
            with cache.locked(self.cache):
                registry_toml.learn(self.source, self.objects, self.tip, forget=True)
                self.known = yanks.applying(self.source)
        elif not self.known.damage:
            inherited = yanks.load(self.source.whole).yanks if self.source.branch else {}
            self.known = KnownYanks(inherited | self.policy().yanks, self.tip)

    def staleness(self) -> RemoteError | None:
        """Return why newer revisions and yanks are unknown, although a team server answered."""
        if self.stale_since is None:
            return None
        return RemoteError(
            f"{self.source.label} has not reached its Git host since {self.stale_since}, so later "
            "changes and yanks are unknown",
            "Try again later, or tell whoever runs the server.",
        )

    def hides(self, name: str, tree: str | None = None) -> bool:
        """Return whether a team server tells this person nothing of a skill, or of one revision."""
        return False

    def await_commits(self, commits: Collection[str]) -> None:
        """Ask again if any of these is unknown, where a team server may be seconds behind."""

    def find_commit(self, prefix: str) -> str | None:
        return self.objects.find_commit(prefix)

    def policy(self) -> RegistrySettings:
        if not self.has_history and self.source.path and self.source.is_plain_folder:
            return registry_toml.in_folder(self.source.path)
        return registry_toml.in_tree(self.objects, self.root, self.name)

    def yank_of(self, revision: Revision) -> Yank | None:
        return revision.yank_in(self.known.yanks)

    def advance(self, parent: str | None, commit: str) -> None:
        """Take in a commit that we just pushed, without asking the registry again."""
        with cache.locked(self.cache):
            if self.mirror.tip(self.source.branch) == parent:
                self.mirror.set_tip(self.source.branch, commit)
            self._read_up_to(self.mirror.tip(self.source.branch))

    def usable_history(self, last: Revision) -> list[Revision]:
        """Return the revisions of `history` that can be installed."""
        return [one for one in self.history(last) if one.is_usable(self.known.yanks)]

    def next_number(self, last: Revision | None) -> int:
        """Return the number of the revision after `last`, which is None for a new skill."""
        return max(one.number or 0 for one in self.history(last)) + 1 if last else 1

    def recent(self, most: int | None) -> list[Revision]:
        """Return the entries of every skill's history, newest first."""
        first, inner = self.source.folder, self.is_inside_a_skill
        is_filtered = most is None or self.folder or self.renamed()
        found = self.index.revisions(most=-1 if is_filtered else most or 0, inner=inner)
        # After a rename, the index holds each earlier revision under both names.
        found = [one for one in found if not (one.naming.published_as or one.naming.renamed_to)]
        return [one for one in found if self.is_in_view(one.path) or one.path == first][:most]

    def at_meant_place(self, revision: Revision) -> Revision:
        """Return a revision at the place that the layout prefers among its identical twins.

        A lock follows that one if they go their own ways.
        """
        if len(revision.locations) < 2:
            return revision
        twins = [revision._replace(path=one, locations=(one,)) for one in revision.locations]
        if revision.commit:
            twins = [one for one in twins if self._was_at(revision, one.path)]
        return revision._replace(path=self.by_layout(twins)[0].path) if twins else revision

    def package(self, revision: Revision) -> Package:
        """Return the revision's files, or raise BadSkill naming it and what is wrong."""
        if revision.problem:
            hint = _VALIDATE if self.source.is_plain_folder else "Ask its author to mend that."
            hint = _REPUBLISH if (revision.number or 0) > 1 else hint
            raise BadSkill(f"{self.describe(revision)}: {revision.problem.rstrip('.')}", hint)
        return self.files(revision)

    def take_read_ahead(self, revision: Revision) -> "Result | None":
        """Return what `package` would, with its inspection, if another core has that ready."""
        if self._ahead is None or revision.tree is None or revision.problem:
            return None
        if ready := self._ahead.take((revision.tree, revision.name)):
            self._check_index(revision)
        return ready

    def files(self, revision: Revision) -> Package:
        """Return the files of a revision, even one whose SKILL.md is broken."""
        assert revision.tree is not None
        self._check_index(revision)
        try:
            return self.load(revision.tree)
        except BadSkill as error:
            raise type(error)(f"{self.describe(revision)}: {error.message}", error.hint) from None

    def load(self, handle: str) -> Package:
        """Return the files of a tree, with the real content of those that are kept in Git LFS."""
        self.objects.need_files(handle)
        return self.large_files.resolve(tree.load(self.objects, handle), self.lfs_settings)

    def lfs_settings(self) -> bytes | None:
        """Return the registry's `.lfsconfig`, which may name a server of its own."""
        return large_files.settings_at(self.objects, self.tip)

    def changed_files(self, revision: Revision) -> dict[str, str]:
        trees = (self.index.previous_tree(revision), revision.tree)
        try:
            return package.changes(*(self.objects.leaves(t) if t else {} for t in trees))
        except BadSkill:
            return {}

    def foreign_trees(self, revision: Revision) -> set[str | None]:
        """Return the trees of other skills of this name, whose uses do not count for this one."""
        namesakes = [skill for name in revision.names for skill in self.index.placed(name)]
        if len(namesakes) < 2:
            return set()
        theirs = {old.tree for skill in namesakes for old in self.history(skill)}
        return theirs - {old.tree for old in self.history(revision)}

    def scores(self) -> "Scores":
        """Return the counts of outcomes that this machine knows."""
        from skillsync.registry.outcomes.scores import Scores

        return Scores(self.source, self.foreign_trees)

    def as_json(self, revision: Revision) -> dict[str, Any]:
        return revision.as_json(self.name) | self.scores().skill(revision).as_json()

    def describe(self, revision: Revision) -> str:
        return f"{revision.name} ({self.name}:{revision.location or '.'})"

    def _was_at(self, revision: Revision, place: str) -> bool:
        """Return whether a revision's own commit holds it at this place."""
        from skillsync.registry.read import links

        root = self.objects.commit(revision.commit or "").tree
        return links.holds(self.objects, root, place, revision.tree)

    def _fetch(self, whole: bool) -> None:
        """Fetch and index the branch, or find out that the address is not a Git repository."""
        is_cold = self.mirror.tip(self.source.branch) is None
        if self._part:
            self._partial.begin()
        try:
            if self.mirror.is_partial:
                fetched = self._partial.fetch()
            else:
                fetched = self.mirror.fetch(self.source.branch)
        except RemoteError as error:
            if not (is_cold and unversioned.finds_site(self.source, error)):
                raise
            self.has_history = False
            return
        if fetched is None:
            self._check_never_had_commits()
            self.mirror.drop_tip(self.source.branch)
            if unversioned.finds_site(self.source, None):
                self.has_history = False
                return
        if self.mirror.is_partial and fetched:
            self._stock(fetched)
            return
        if whole and is_cold and fetched:
            from skillsync.registry.read import read_ahead
            from skillsync.support.second_core import Ahead

            self._ahead = Ahead(partial(read_ahead.of_commit, self.objects, fetched))
        self._read_up_to(fetched)

    def _stock(self, fetched: str) -> None:
        """Get the files that a partial mirror needs at a new tip, and only then move to it."""
        if not self._part:
            self._partial.complete()
        self._read_up_to(fetched, stock=bool(self._part))
        if self.mirror.tip(self.source.branch) != fetched:
            self.mirror.set_tip(self.source.branch, fetched)
        if self._partial.is_in_vain and self.mirror.is_partial:
            self._partial.complete()

    def _index_with_files(self, fetched: str) -> None:
        """Index up to a commit, with the files of each folder that this machine uses."""
        folders = self._partial.folders()
        stocked = self.index.tip()[1] if self._part in folders else None
        if stocked == fetched or stocked == (tip := self.objects.commit(fetched).id):
            return
        from skillsync.registry.stocking import Stocker

        stocker = Stocker(self.source, self.index, self._partial_objects, {*folders, self._part})
        stocker.catch_up(tip, stocked)
        self._partial.add_folder(self._part)

    def _check_never_had_commits(self) -> None:
        """Raise if it once had commits. A proxy's error page or an unmounted disk looks empty."""
        if yanks.load(self.source).commit:
            raise Vanished(self.source, "has had commits and now shows none")

    def _check_index(self, revision: Revision) -> None:
        """Raise CacheDamaged if the index disagrees with Git's objects, which hashes verify."""
        current = revision.locations and self.tip
        commit, path = (current, revision.location) if current else (revision.commit, revision.path)
        if commit is None:
            return
        from skillsync.registry.read import links

        if links.holds(self.objects, self.objects.commit(commit).tree, path, revision.tree):
            return
        if current and self.index.tip()[1] != self.tip:  # another process has read newer commits
            self._check_index(revision._replace(locations=()))
            return
        raise CacheDamaged(str(self.cache), f"the index is wrong about {revision.name}")

    def _read_up_to(self, fetched: str | None, *, stock: bool = False) -> None:
        with cache.sealed(index_path(self.source)):
            self.index = _open_index(index_path(self.source))
            if stock and fetched:
                self._index_with_files(fetched)
            self.tip = fetched
            if self.index.tip()[1] != fetched:
                from skillsync.registry.read import history

                self.tip = self.objects.commit(fetched).id if fetched else None
                history.catch_up(self.index, self.objects, self.tip, self.source.name)
        self.known = yanks.applying(self.source)
        if self.tip and self.known.commit != self.tip:
            continues = self.index.position(self.known.commit or "") is not None
            registry_toml.learn(self.source, self.objects, self.tip, forget=continues)
            self.known = yanks.applying(self.source)
        self._adjust_view()

    def _adjust_view(self) -> None:
        """Take in a new tree: forget the old plugin manifests, and find the source's folder."""
        vars(self).pop("marketplace", None)
        self.folder = self.source.folder
        if self.folder:
            self.look_at(self.folder, self.objects, self.root)


def full_mirror(source: Source) -> Mirror:
    return Mirror(source, cache.folder(source) / "mirror.git")


def cached_names(source: Source) -> list[str]:
    """Return the skills last seen in a registry, without waiting for it or for a lock."""
    if not index_path(source).exists():
        return []
    placed = _open_index(index_path(source)).placed()
    return [skill.name for skill in placed if paths.within(skill.location, source.folder)]


def only_one(registry: Registry, namesakes: list[Revision]) -> Revision:
    """Return the one skill that their name means, or raise Ambiguous."""
    meant = registry.meant(namesakes) if len(namesakes) > 1 else namesakes
    if len(meant) > 1:
        raise ambiguous(meant[0].name, [(registry, skill) for skill in meant])
    return meant[0]


def ambiguous(name: str, found: list[tuple[Registry, Revision]]) -> Ambiguous:
    listed = " and ".join(f"{registry.name}:{skill.location}" for registry, skill in found)
    first, skill = found[0]
    prefix = f"{first.name}:" if config.is_name(first.name) else ""
    example = shlex.quote(prefix + reference.for_place(skill.location, name))
    return Ambiguous(
        f"{name} fits different skills: {listed}", f"Name one in full, as in {example}."
    )


def _open_index(path: Path | None) -> "Index":
    from skillsync.registry.read.index import Index

    return Index(path)


def index_path(source: Source) -> Path:
    from skillsync.registry.read import index

    branch = folders.key(source.as_reached.branch)
    return cache.folder(source) / f"index-{index.VERSION}-{branch}.sqlite"
