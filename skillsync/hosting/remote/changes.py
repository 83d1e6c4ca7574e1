"""Writing a change that the command line has prepared, by the one write path, as its person.

The client decided it from its own listing. Here it is held to what that person can see, and
refused wherever the judge would otherwise have to speak of a hidden skill.
"""

from typing import Any, NamedTuple

from skillsync.git import commits
from skillsync.hosting import hidden_conflicts
from skillsync.hosting.remote import offers, settings
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry import registry_toml
from skillsync.registry.publish import placement
from skillsync.registry.read import authorship, large_files, links, tree_skills
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.remote import protocol
from skillsync.registry.revision import Revision
from skillsync.registry.write import writer
from skillsync.registry.write.change import Change, Mode
from skillsync.skill import paths, tree
from skillsync.skill.lfs_pointers import Pointer
from skillsync.support import text
from skillsync.support.errors import BadSkill, Error, UsageError
from skillsync.support.formats import Table
from skillsync.support.person import Person


class _Request(NamedTuple):
    parent: str | None
    change: Change
    settings: str | None


def write(backend: ServerBackend, sent: Table) -> dict[str, Any]:
    """Write a change, and return its commit or its proposal. One sent twice is written once.

    If the branch has moved since the client decided, return its tip, for it to decide again.
    """
    mode = Mode(bool(sent.get("dry_run", bool)), sent.get("propose", bool))
    with backend.writing():
        backend.check_may_propose()
        registry = Pool(offline=True).open(backend.served.source)  # it has just been fetched
        registry.name, request = backend.view.name, _read(registry, sent)
        is_current = request.parent == registry.tip == backend.view.tip
        change = _checked(backend, registry, request) if is_current else None
        with hidden_conflicts.masking_refusals(backend, registry, change):
            written = writer.commit(
                registry, lambda: change if registry.tip == request.parent else None, mode
            )
        if written.commit or written.review or (is_current and registry.tip == request.parent):
            return {"commit": written.commit, "review": written.review and written.review._asdict()}
        earlier = _already_written(registry, request)
    return {"commit": earlier} if earlier else {"moved_to": registry.tip}


def _read(registry: Registry, sent: Table) -> _Request:
    skills, large = sent.table("skills"), sent.table("large_files")
    trees: dict[str, str | None] = dict.fromkeys(skills.data)
    for place in trees:
        if placement.clean_folder(place) != place:
            raise UsageError(f"{place!r} is not a path from the registry's root")
        if skills.get(place, dict) is not None:
            files = protocol.read_files(skills.table(place))
            trees[place] = protocol.write_tree(registry.objects, files)
    if any(above in trees for place in trees if place for above in ("", *paths.parents(place))):
        raise UsageError("one of the skills lies inside another", "Publish them one at a time.")
    contents = {path: protocol.decode(large, path) for path in large.data}
    has_settings = sent.get("settings", str) is not None
    return _Request(
        protocol.object_id(sent, "parent"),
        Change(
            trees,
            sent.need("message", str),
            large_files=contents,
            is_explained=bool(sent.get("is_explained", bool)),
        ),
        text.decode_leniently(protocol.decode(sent, "settings")) if has_settings else None,
    )


def _checked(backend: ServerBackend, registry: Registry, request: _Request) -> Change | None:
    """Return the change to the real repository, or None if it would change nothing."""
    view, change = backend.view, request.change
    for place in change.trees:
        hidden_conflicts.check_place(backend, place)
    arriving = [_skill(registry, place, one) for place, one in change.trees.items() if one]
    leaving = [_leaving(backend, place) for place, one in change.trees.items() if not one]
    for skill in arriving:
        current = view.index.at(skill.path)
        if current is None:
            hidden_conflicts.check_name(backend, skill.name)
            hidden_conflicts.check_free(backend, skill.path)
        elif current.name != skill.name:
            hidden_conflicts.check_name(backend, skill.name)
    hidden_conflicts.check_requirements(backend, arriving)
    continued = {name for one in arriving for name in (one.name, one.traits.renamed_from)}
    hidden_conflicts.check_may_leave(backend, leaving, continued)
    if linked := [one for one in leaving if one.targets and one.name in continued]:
        raise Error(
            f"{linked[0].name} has symlinks out of its folder, which moving it here would end",
            "Ask a colleague who has Git access to move it.",
        )
    _check_large_files(backend, registry, change)
    if request.settings is not None:
        content = settings.edited(view, request.settings)
        if content != view.policy().content:
            return change._replace(files={registry_toml.FILE: content.encode()})
    return None if _holds(registry, registry.root, change) else change


def _skill(registry: Registry, place: str, handle: str) -> Revision:
    tree.load(registry.objects, handle)  # this refuses a symlink that leaves the skill
    skill = tree_skills.read(registry.objects, handle, place, registry.source.name)
    if skill is None:
        raise BadSkill(f"there is no {paths.SKILL_FILE} in {place}", "Add one.")
    return skill


def _leaving(backend: ServerBackend, place: str) -> Revision:
    skill = backend.view.index.at(place)
    if skill is None:
        raise UsageError(f"there is no skill at {place} to remove")
    return skill


def _check_large_files(backend: ServerBackend, registry: Registry, change: Change) -> None:
    """Refuse a pointer to content that was not sent and is not this person's to read already."""
    pointers = {
        paths.join(place, name): pointer
        for place, handle in change.trees.items()
        if handle
        for name, pointer in large_files.pointers_in(registry.objects, handle).items()
    }
    sent = {path: Pointer.to(data) for path, data in change.large_files.items()}
    others = set(pointers.values()) - set(sent.values())
    is_foreign = others and not others <= offers.to(backend.view).pointers
    if is_foreign or not sent.items() <= pointers.items():
        raise BadSkill(
            "its Git LFS pointers do not match the content that came with them",
            "Run `git lfs pull` there, and publish again.",
        )


def _already_written(registry: Registry, request: _Request) -> str | None:
    """Return the commit that this very request made, if its answer was lost."""
    position = registry.index.position(request.parent) if request.parent else 0
    later = [] if position is None else registry.index.commits()[position:]
    if not later:
        return None
    commit = registry.objects.commit(later[0])
    made, sent = map(authorship.without_trailer, (commit.message, request.change.message))
    is_theirs = Person.parse(commit.author).email == Person.parse(commits.identity()).email
    is_same = made == sent and _holds(registry, commit.tree, request.change)
    return commit.id if is_theirs and is_same else None


def _holds(registry: Registry, root: str | None, change: Change) -> bool:
    """Return whether a root tree has each of a change's skills as the change has it."""
    if root is None:
        return False
    objects = registry.objects
    return all(
        links.holds(objects, root, place, handle) if handle else not objects.node(root, place)
        for place, handle in change.trees.items()
    )
