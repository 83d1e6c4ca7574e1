"""The two sides of a diff: revisions, folders, or an installed copy and what awaits it."""

from pathlib import Path
from typing import NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.registry import cache
from skillsync.registry.publish.selection import Selector
from skillsync.registry.read.locked_files import LockedFiles
from skillsync.registry.read.pool import Found, Pool
from skillsync.registry.revision import Revision
from skillsync.registry.solver.offers import Offers
from skillsync.skill import reference, requirements
from skillsync.skill.package import Package
from skillsync.skill.pin import Pin
from skillsync.support.errors import BadSkill, Error, NotFound
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Scope
from skillsync.workspace.commands import editing
from skillsync.workspace.disk import on_disk
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.resolve import policy
from skillsync.workspace.resolve.candidates import Candidates
from skillsync.workspace.resolve.policy import Candidate
from skillsync.workspace.state import location, pools
from skillsync.workspace.state.manifest import ManifestEntry
from skillsync.workspace.state.workspace_state import WorkspaceState


class Side(NamedTuple):
    label: str
    files: Package


_NOTHING = Side("nothing", {})


@cache.self_mending
def sides(
    scope: Scope, first: str, second: str | None, *, is_global: bool = False
) -> tuple[Side, Side]:
    """Return the old and the new side for the arguments of `diff`."""
    known = scope.pool()
    if second is not None:
        return _side(known, scope, first, False), _side(known, scope, second, True)
    if _is_folder(first, False):
        new = _side(known, scope, first, False)
        try:
            return _side(known, scope, Selector().read(Path(first)).summary.name, False), new
        except NotFound:
            return _NOTHING, new
    if pending := _pending(scope, first, is_global):
        return pending
    registry, revision = browse.lookup(known, scope, first)
    old = next((one for one in registry.history(revision)[1:] if one.tree), None)
    before = _published(Found(registry, old)) if old else _NOTHING
    return before, _published(Found(registry, revision))


def _pending(scope: Scope, text: str, is_global: bool) -> tuple[Side, Side] | None:
    """Compare an installed skill with the user's edit of it, or else with its next revision."""
    if scope.source or source_syntax.looks_like_source(text):
        return None
    wanted = reference.parse(text)
    if wanted.which or wanted.folder:
        return None
    nearest_first = [location.find(is_global=is_global), location.find(is_global=True)]
    for workspace in dict.fromkeys(nearest_first):
        if not workspace.manifest.exists():
            continue
        stored = WorkspaceState(workspace)
        copies = editing.copies(stored, wanted.name)
        installed = copies[0].wanted if copies else None
        pool = pools.for_manifest(stored.manifest, offline=scope.offline, stale_ok=True)
        asked = _manifest_entry(pool, stored, wanted.name, installed)
        if asked is None or wanted.registry not in (None, asked.registry):
            continue
        contents = LockedFiles(pool, workspace.root)
        for copy in sorted(copies, key=lambda copy: copy.state != "editing"):
            if editing.is_edited(copy):
                return _as_installed(copy, contents), _folder(str(copy.path))
        upcoming = _next_revision(pool, stored, wanted.name, asked, installed)
        if upcoming is None:
            return None
        old = _as_installed(copies[0], contents) if copies else _NOTHING
        return _with_dependencies(stored, contents, upcoming, old, _published(upcoming))
    return None


def _with_dependencies(
    stored: WorkspaceState, contents: LockedFiles, upcoming: Found, old: Side, new: Side
) -> tuple[Side, Side]:
    """Add to both sides, under `../NAME/`, each dependency that an update would bring too."""
    registry, revision = upcoming

    def objection(one: Revision) -> Error | None:
        locked = stored.lock.entries.get(one.name)
        return policy.UPDATE.objection(Candidate(registry, one, locked.pin if locked else None))

    offers = Offers(registry, stored.manifest.without, objection)
    before, after, seen = dict(old.files), dict(new.files), {revision.name}
    pending = list(revision.traits.without(stored.manifest.without).requires)
    while pending:
        requirement = requirements.parse(pending.pop())
        for best in [] if requirement.name in seen else offers.for_all([requirement])[:1]:
            seen.add(requirement.name)
            pending += best.traits.requires
            copy = next(iter(editing.copies(stored, requirement.name)), None)
            if copy and copy.wanted and copy.wanted.tree == best.tree:
                continue
            installed = _as_installed(copy, contents).files if copy else {}
            for side, files in ((before, installed), (after, registry.files(best))):
                side.update({f"../{requirement.name}/{path}": file for path, file in files.items()})
    return old._replace(files=before), new._replace(files=after)


def _manifest_entry(
    pool: Pool, stored: WorkspaceState, name: str, installed: Pin | None
) -> ManifestEntry | None:
    """Return what the workspace asks of a skill that it has, or that is held on its way in."""
    manifest = stored.manifest
    if name in manifest.skills:
        return manifest.skills[name]
    entry = stored.lock.entries.get(name)
    if pin := installed or (entry and entry.pin):
        registry = manifest.registry_at(pin.registry)
        return ManifestEntry(registry) if registry else None
    if name in stored.record.held:
        for registry, source in manifest.sources().items():
            if pool.open(source).skills(name):
                return ManifestEntry(registry)
    return None


def _next_revision(
    pool: Pool, stored: WorkspaceState, name: str, asked: ManifestEntry, installed: Pin | None
) -> Found | None:
    """Return what `update` would bring, or else the newest, unless that is installed already."""
    source = stored.manifest.source(asked.registry)
    for attempt in dict.fromkeys([asked, asked._replace(which=None)]):
        try:
            candidates = Candidates(policy.UPDATE, pool, source, attempt.reference(name), installed)
            revision = candidates.under_present_name().best().revision
        except NotFound:
            continue
        if installed is None or revision.tree != installed.tree:
            return Found(pool.open(source), revision)
    return None


def _as_installed(copy: Step, contents: LockedFiles) -> Side:
    """Return the revision that a copy was installed at: from disk if it is intact there."""
    assert copy.installed is not None and copy.found is not None
    pin = copy.installed.pin
    if copy.found.is_intact:
        files = on_disk.read_files(copy.path, copy.installed.files)
    else:
        contents.gather([pin])
        files = contents.load(pin)[0]
    return Side(f"{pin.name}@{pin.label} (installed)", files)


def _side(known: Pool, scope: Scope, text: str, prefer_folder: bool) -> Side:
    if _is_folder(text, prefer_folder):
        return _folder(text)
    if text.startswith(("./", "../", "/")) and not Path(text.partition("#")[0]).is_dir():
        raise Error(f"{text} is not a folder", "Give a folder that holds a SKILL.md.")
    return _published(browse.lookup(known, scope, text))


def _published(found: Found) -> Side:
    registry, revision = found
    return Side(f"{revision.name}@{revision.label}", registry.files(revision))


def _folder(text: str) -> Side:
    try:
        return Side(text, Selector().read(Path(text)).mended()[0])
    except BadSkill as error:
        raise Error(f"{text}: {error.message}", error.hint) from None


def _is_folder(text: str, preferred: bool) -> bool:
    spelled = preferred or "/" in text or text in (".", "..")
    return spelled and Path(text).is_dir()
