"""Version labels at publish: raising one, and noticing one that is used again."""

from pathlib import Path

from semantic_version import Version

from skillsync.registry.publish.drafts import Draft
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import paths, tree, versions
from skillsync.skill.metadata import relabel
from skillsync.skill.package import Package
from skillsync.skill.versions import Part
from skillsync.support import events, files
from skillsync.support.errors import BadSkill

NO_LABEL = "0.0.0"


def bumped(registry: Registry, draft: Draft, current: Revision | None, part: Part) -> Draft:
    """Raise the higher of the folder's version and the registry's, to one that is not taken."""
    if draft.version and versions.caret(draft.version) is None:
        raise BadSkill(
            f"{draft.name} is labelled {draft.version!r}, which is not a version",
            "Write one such as 1.2.0, or leave out --bump.",
        )
    history = _history(registry, draft, current)
    labels = (draft.version, history[0].version if history else None)
    known = (versions.parse(one) for one in labels if one and versions.caret(one))
    label = versions.bump(max(filter(None, known), default=Version(NO_LABEL)), part)
    taken = {versions.parse(old.version or "") for old in history}
    while Version(label) in taken:
        label = versions.bump(Version(label), part)
    return labelled(registry, draft, label)


def labelled(registry: Registry, draft: Draft, label: str) -> Draft:
    content = tree.load(registry.objects, draft.tree)
    return draft.with_files(registry.objects, _relabelled(content, label))


def unlabelled(content: Package) -> Package:
    """Return the files with a fixed label, to compare skills whatever `--bump` has made of them."""
    try:
        return _relabelled(content, NO_LABEL)
    except BadSkill:
        return content


def _relabelled(content: Package, label: str) -> Package:
    file = content[paths.SKILL_FILE]
    return content | {paths.SKILL_FILE: file._replace(data=relabel.relabel(file.data, label))}


def write_back(folder: Path, published: Revision) -> None:
    """Write the published version into the folder, so that its next publish does not undo it."""
    label = (published.version or "").lstrip("vV")
    try:
        file = next(path for path in sorted(folder.iterdir()) if paths.is_skill_file(path.name))
        files.replace(file.resolve(), relabel.relabel(file.read_bytes(), label))
    except (BadSkill, OSError, StopIteration):
        events.warn(f"{published.name} is published as {label}; write that version in {folder} too")


def warn_if_reused(registry: Registry, draft: Draft, current: Revision | None) -> None:
    earlier = _history(registry, draft, current) if draft.version else []
    label = draft.version or ""
    same = (old for old in earlier if versions.is_same_version(label, old.version or ""))
    if (old := next(same, None)) and old.tree != draft.tree:
        events.warn(
            f"{draft.name} {draft.version} is already {old.label}, with other content, and will "
            "now mean this; --bump patch gives it a version of its own"
        )


def _history(registry: Registry, draft: Draft, current: Revision | None) -> list[Revision]:
    """Return the skill's revisions, also those from before it was unpublished."""
    last = current or next(iter(registry.unpublished(draft.name)), None)
    return [old for old in registry.history(last) if old.tree] if last else []
