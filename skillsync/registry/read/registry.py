"""One registry: its skills, their history and their content."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillsync.git.mirror import Mirror
from skillsync.git.source import Source
from skillsync.registry import cache, registry_toml
from skillsync.registry.read import large_files
from skillsync.registry.read.large_files import LargeFiles
from skillsync.registry.read.lookup import Lookup
from skillsync.registry.registry_toml import RegistrySettings
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts import deprecations, rules
from skillsync.registry.rollouts.deprecations import Deprecation
from skillsync.registry.rollouts.rules import Rollouts
from skillsync.registry.yanks import KnownYanks, Yank
from skillsync.skill import package, tree
from skillsync.skill.package import Package
from skillsync.skill.pin import Pin
from skillsync.support import events, folders
from skillsync.support.errors import BadSkill, CacheDamaged, Error, RemoteError
from skillsync.support.formats import Table

if TYPE_CHECKING:
    from skillsync.git.objects import Objects
    from skillsync.registry.marketplace.manifests import Manifests
    from skillsync.registry.outcomes.scores import Scores
    from skillsync.registry.read.read_ahead import Result

_VALIDATE = "Run `skillsync validate` on that folder."
_REPUBLISH = "Publish a mended copy, or choose an earlier revision with NAME@rN."


class Registry(Lookup):
    """A registry, read through its cache. It is empty until `refresh` has been called.

    A subclass fills the cache: `GitRegistry` from the source itself, and `ServerRegistry` through a
    team server. By itself this class fetches nothing, which suits a server's snapshot.
    """

    def __init__(self, source: Source, name: str) -> None:
        self.source = source
        self.name = name
        self.tip: str | None = None
        self.offline = False
        self.branch_only = False
        """Whether tags, other branches and their commits are out of reach."""
        self.stale_since: str | None = None
        """Since when the team server that answered has not been able to read the repository."""
        self.branch_names: Collection[str] = ()
        """On a team server, what a source may call the one branch. '' is the default branch."""
        self.is_restricted = False
        """Whether a team server may be hiding some folders from this person."""
        self.withheld: Collection[str] = ()
        """The names that its skills require, and whose skills a team server hides."""
        self.has_history = source.has_history
        self.cache = cache.folder(source)
        self.mirror = full_mirror(source)
        self.large_files = LargeFiles(source)
        self.known = KnownYanks({})
        self.folder = source.folder
        self._only_root: str | None = None
        """The tree of a source that has no history."""

    @cached_property
    def objects(self) -> "Objects":
        from skillsync.git.objects import Objects

        return Objects(self.mirror.path)

    @cached_property
    def marketplace(self) -> "Manifests":
        from skillsync.registry.marketplace.manifests import Manifests

        return Manifests(self.source, self.objects, self.root, self.folder)

    def listed(self) -> set[str]:
        return self.marketplace.listed

    def refresh(self, *, offline: bool = False, whole: bool = False) -> None:
        """Fetch and index what is new. `whole` says that every skill is about to be installed."""

    def recall(self) -> None:
        """Read the cache as it stands, waiting for nobody who may be fetching into it."""

    def advance(self, parent: str | None, commit: str) -> None:
        """Take in a commit that we have just pushed."""

    def await_commits(self, commits: Collection[str]) -> None:
        """Ask again if any of these is unknown, where a team server may be seconds behind."""

    def accept_history(self, *, dry_run: bool = False) -> None:
        """Forget any yank that only a since rewritten branch listed. A dry run stores nothing."""

    @property
    def is_cached(self) -> bool:
        """Whether the cache can answer for it without the network."""
        return self.tip is not None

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
    def lacks_folder(self) -> bool:
        """Whether the source names a folder of the registry that is not there."""
        folder = self.folder
        if not folder or self.index.at(folder) or self.index.places_under(folder):
            return False
        if self.source.path and self.source.is_plain_folder:
            return not (self.source.path / folder).is_dir()
        return self.node(folder) is None

    def staleness(self) -> RemoteError | None:
        """Return why newer revisions and yanks are unknown, although a team server answered."""
        if self.stale_since is None:
            return None
        return RemoteError(
            f"{self.source.label} has not been able to read its repository since "
            f"{self.stale_since}, so later changes and yanks are unknown",
            "Try again later, or tell whoever runs the server.",
        )

    def hides(self, pin: Pin) -> bool:
        """Return whether a team server tells this person nothing of a locked skill."""
        return False

    def began_hidden(self, revision: Revision) -> bool:
        """Return whether a revision's content was first published in a hidden folder."""
        return False

    def find_commit(self, prefix: str) -> str | None:
        return self.objects.find_commit(prefix)

    def policy(self) -> RegistrySettings:
        if not self.has_history and self.source.path and self.source.is_plain_folder:
            return registry_toml.in_folder(self.source.path)
        return registry_toml.in_tree(self.objects, self.root, self.name)

    def read_settings(self) -> None:
        """Read `registry.toml` now, while a damaged cache can be mended, and not during output."""
        with suppress(Error):  # whoever needs it is told
            _ = self._rollout_settings

    @cached_property
    def user(self) -> str | None:
        """The email by which this registry knows the user at this machine."""
        from skillsync.registry import identity

        return identity.known_email(self.source)

    @cached_property
    def rollouts(self) -> Rollouts:
        table = self._rollout_settings
        return rules.read(table) if table else Rollouts()

    def deprecation_of(self, revision: Revision) -> Deprecation | None:
        """Return why a revision's skill is deprecated, with its successor's present name."""
        listed = (one for name in revision.names for one in self.deprecated.get(name, ()))
        found = next((one for one in listed if one.tree not in self.foreign_trees(revision)), None)
        if found and found.successor:
            name = self.current_name(found.successor)
            return found._replace(successor=name if self.skills(name) else None)
        return found

    @cached_property
    def deprecated(self) -> dict[str, list[Deprecation]]:
        """The deprecations in `registry.toml`, by name."""
        try:
            return deprecations.read(self._rollout_settings) if self._rollout_settings else {}
        except Error as error:
            events.warn(f"which skills are deprecated is unknown: {error.message}")
            return {}

    @cached_property
    def _rollout_settings(self) -> Table | None:
        """The table of `registry.toml`, unless it has nothing on roll-outs or cannot be parsed.

        In the second case `known.check` raises, so that nothing new is taken.
        """
        if self.known.damage or (self.known.is_plain and self.known.commit == self.tip):
            return None
        return self.policy().table if self.has_history else None

    def yank_of(self, revision: Revision) -> Yank | None:
        return revision.yank_in(self.known.yanks)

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
        return None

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
        return self.facts(revision) | self.scores().skill(revision).as_json()

    def facts(self, revision: Revision) -> dict[str, Any]:
        """Return a revision as the skill object of `--json`, without its counts."""
        deprecation = self.deprecation_of(revision)
        return revision.as_json(self.name) | {"deprecated": deprecation and deprecation.as_json()}

    def describe(self, revision: Revision) -> str:
        return f"{revision.name} ({self.name}:{revision.location or '.'})"

    def _was_at(self, revision: Revision, place: str) -> bool:
        """Return whether a revision's own commit holds it at this place."""
        from skillsync.registry.read import links

        root = self.objects.commit(revision.commit or "").tree
        return links.holds(self.objects, root, place, revision.tree)

    def _check_index(self, revision: Revision) -> None:
        """Raise CacheDamaged if the index disagrees with Git's objects, which hashes verify."""
        current = revision.locations and self.tip
        commit, path = (current, revision.location) if current else (revision.commit, revision.path)
        if commit is None:
            return
        from skillsync.registry.read import links

        if links.holds(self.objects, self.objects.commit(commit).tree, path, revision.tree):
            return
        if current and not self._is_placed(revision):
            self._check_index(revision._replace(locations=()))
            return
        raise CacheDamaged(str(self.cache), f"the index is wrong about {revision.name}")

    def _is_placed(self, revision: Revision) -> bool:
        """Return whether the index says that the tip holds a revision.

        It may stand in for a yanked or staged one, or another process may have read newer commits.
        """
        placed = self.index.at(revision.location)
        return self.index.tip()[1] == self.tip and (placed or revision).tree == revision.tree

    def _adjust_view(self) -> None:
        """Take in a new tree: forget what was read from the old one, and find the folder."""
        for name in ("marketplace", "rollouts", "deprecated", "_rollout_settings"):
            vars(self).pop(name, None)
        self.folder = self.source.folder
        if self.folder:
            self.look_at(self.folder, self.objects, self.root)


def full_mirror(source: Source) -> Mirror:
    return Mirror(source, cache.folder(source) / "mirror.git")


def index_path(source: Source) -> Path:
    from skillsync.registry.read import index

    branch = folders.key(source.as_reached.branch)
    return cache.folder(source) / f"index-{index.VERSION}-{branch}.sqlite"
