"""Keeping a skill's folder on the branch at its newest content that is not yanked.

Otherwise the next commit made there with plain Git would deliver the yanked text again.
"""

from collections.abc import Collection
from functools import partial
from itertools import pairwise

from skillsync.registry import registry_toml
from skillsync.registry.read import links
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.write import former_names, line_changes
from skillsync.registry.yanks import Yank, Yanks
from skillsync.skill import paths
from skillsync.support.errors import BadSkill, Error


def is_restoration(registry: Registry, revision: Revision) -> bool:
    """Return whether a yank, or its undoing, made this revision by putting older content back."""
    if not former_names.same_content(registry, revision, revision):
        return False
    if registry.source.server:
        return _ask_server(registry, revision, "is-restoration")
    objects = registry.objects
    commit = objects.commit(revision.commit or "")
    trees = objects.commit(commit.parents[0]).tree, commit.tree
    old, new = (objects.node(tree, registry_toml.FILE) for tree in trees)
    if old == new:
        return False
    try:
        sides = [registry_toml.in_tree(objects, tree, registry.name) for tree in trees]
    except Error:  # a yank never leaves the file unreadable
        return False
    return any(name in revision.names for side in sides for name, _ in side.yanks)


def is_work(registry: Registry, revision: Revision) -> bool:
    """Return whether a revision is somebody's work to keep: neither yanked nor a restoration."""
    return not (registry.yank_of(revision) or is_restoration(registry, revision))


def work_since(registry: Registry, newest: Revision, base: str) -> Revision | None:
    """Return the newest revision that has brought somebody's work since the tree `base`."""
    if newest.tree == base:
        return None
    for revision in registry.history(newest):
        # The yank behind a restoration may have been undone, so the search goes on past one.
        if revision.tree == base and not is_restoration(registry, revision):
            return None
        if revision.tree and is_work(registry, revision):
            return revision
    return None


def yanked_in(
    registry: Registry, current: Revision, tree: str, yanks: Yanks
) -> tuple[Revision, Yank] | None:
    """Return a yanked revision whose whole change `tree` would bring back, with its yank."""
    history = [one for one in registry.history(current) if one.tree] if yanks else []
    for revision, earlier in pairwise(history):
        if yank := revision.yank_in(yanks):
            holds = partial(line_changes.repeats, registry.objects, revision, earlier.tree)
            if holds(tree) and not holds(current.tree or ""):
                return revision, yank
    return None


def last_good(registry: Registry, current: Revision, yanks: Yanks) -> Revision | None:
    """Return the revision whose content the branch should hold once just these are yanked.

    There is none from before a move or an unpublishing, since that content may be private. Nor
    is there one from before a change to a linked file, since restoring it would end the sharing.
    One from before a rename is returned with the tree that it has under the present name.
    """
    for revision in registry.history(current):
        if revision.tree is None:
            return None
        if not revision.is_usable(yanks) or is_restoration(registry, revision):
            continue
        if revision.naming.published_as:
            return _renamed(registry, revision, current.location)
        return revision if has_stayed(registry, current.locations, revision) else None
    return None


def _renamed(registry: Registry, revision: Revision, place: str) -> Revision | None:
    """Return a revision under its skill's present name, if the rename gave it no new readers."""
    grants = roles.read(registry.policy().table).grants
    then, now = ([g for g in grants if paths.within(at, g.folder)] for at in (revision.path, place))
    if revision.targets or then != now or paths.parent(revision.path) != paths.parent(place):
        return None
    try:
        return revision._replace(tree=former_names.present_tree(registry, revision))
    except BadSkill:
        return None


def has_stayed(registry: Registry, places: Collection[str], since: Revision) -> bool:
    """Return whether a skill has stayed in these places since a revision. A move makes none."""
    if registry.source.server:
        return _ask_server(registry, since, "has-stayed", places=list(places))
    objects, first = registry.objects, since.commit or ""
    later, _ = objects.first_parents(registry.tip or "", first)
    roots = [objects.commit(commit).tree for commit in (first, *later)]

    def holds(place: str) -> bool:
        """Return whether its folder of that time would give the same files today."""
        then = objects.node(roots[0], place)
        if then is None or then.kind != "folder":
            return False
        return links.holds(
            objects, objects.graft(roots[-1], {place: then.handle}), place, since.tree
        )

    was_made_here = all(map(holds, places))
    return was_made_here and all(objects.node(root, place) for root in roots for place in places)


def _ask_server(registry: Registry, revision: Revision, question: str, **more: object) -> bool:
    """Put one of this module's questions to a team server, which has the commits."""
    from skillsync.registry.remote import writes

    return writes.ask_of_history(registry, revision, question, **more)
