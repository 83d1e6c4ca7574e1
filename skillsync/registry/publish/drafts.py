"""Reading and validating the folders that are to be published."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry.publish import selection
from skillsync.registry.publish.selection import Selector
from skillsync.registry.revision import Revision
from skillsync.skill import folder, lfs_pointers, marker, package, paths, tree
from skillsync.skill.checks import validation
from skillsync.skill.folder import LocalSkill
from skillsync.skill.marker import Marker
from skillsync.skill.metadata import declared, summary
from skillsync.skill.metadata.traits import Traits
from skillsync.skill.package import Package
from skillsync.skill.pin import Pin
from skillsync.skill.tree import Node
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error

_MEND = "Mend that and publish again; `skillsync validate` checks without publishing."


class LocalFolder(NamedTuple):
    folder: Path
    named: bool
    """Named by the user, not found in a folder of many. Its refusal stops the whole publish."""
    origin: Pin | None
    """The revision that it was installed at, unless it has been renamed since."""
    on_disk: bool = True
    """False for an upload, whose `folder` is only its name, and which leaves no receipt."""


class Draft(NamedTuple):
    candidate: LocalFolder
    name: str
    tree: str
    sha256: str
    description: str
    version: str | None
    installed: Pin | None
    downloaded: str | None
    """The tree that the folder was downloaded at."""
    unconfirmed: list[str]
    """New files in an installed copy, for which the author has yet to give consent."""
    left_out: list[str]
    mended: list[str]
    traits: Traits
    has_modes: bool = True
    """False if the disk could not say which files are executable."""

    @property
    def folder(self) -> Path:
        return self.candidate.folder

    def as_revision(self, place: str, number: int, author: str) -> Revision:
        facts = (self.name, place, self.tree, self.description, self.version)
        return Revision(*facts, number=number, authors=(author,), traits=self.traits)

    def with_files(self, objects: Objects, files: Package) -> "Draft":
        """Return this draft with other content, which is written to `objects`."""
        return self._replace(
            tree=objects.write_package(files),
            sha256=_digest(files),
            version=summary.read(files[paths.SKILL_FILE].data, self.name).version,
            traits=declared.every_trait(files),
        )

    @property
    def marker(self) -> str | None:
        """An id that changes whenever the folder is installed or downloaded afresh."""
        if self.installed:
            return self.installed.commit or self.installed.tree
        return self.downloaded


def candidates(starts: Iterable[Path]) -> list[LocalFolder]:
    """Find the skills to publish. A managed copy counts only where it is named by itself."""
    found: dict[Path, LocalFolder] = {}
    managed = []
    for start in starts:
        folders = folder.discover(start)
        if not folders:
            raise Error(f"there is no SKILL.md in or under {start}", "Run `skillsync new NAME`.")
        for path in folders:
            named = path in (start, start.parent)
            if not named and is_managed(path):
                managed.append(path.name)
            else:
                installed = intact_marker(path, path.resolve().name)
                origin = installed.pin if installed else None
                found.setdefault(path.resolve(), LocalFolder(path, named, origin))
    if managed:
        events.note(
            f"Skipped {words.some(managed)}, which skillsync installed; "
            "`skillsync publish NAME` publishes an edit of one"
        )
    return list(found.values())


def is_managed(place: Path) -> bool:
    """Return whether skillsync installed the skill in this folder."""
    is_installed = intact_marker(place, place.resolve().name) is not None
    return is_installed or (place / paths.SETUP_RECEIPT).exists()


def read(
    found: list[LocalFolder], objects: Objects, selector: Selector, skipped: list[Error]
) -> list[Draft]:
    """Return one draft for each name, with its content written to `objects`."""
    by_name: dict[str, list[Draft]] = {}
    for candidate in events.track("Reading skills", found):
        try:
            draft = _draft(candidate, objects, selector, {})
            by_name.setdefault(draft.name, []).append(draft)
        except BadSkill as error:
            refuse(candidate, error, skipped)
    chosen = []
    for name, group in sorted(by_name.items()):
        if len({draft.tree for draft in group}) == 1:
            chosen.append(group[0])
            continue
        where = " and ".join(str(draft.folder) for draft in group)
        clash = Error(f"different skills are named {name}: {where}", "Rename or leave out one.")
        refuse(max((draft.candidate for draft in group), key=lambda c: c.named), clash, skipped)
    return chosen


def finish_selection(
    draft: Draft, objects: Objects, selector: Selector, last: Revision | None, sent: str | None
) -> Draft:
    """Finish choosing a draft's files, now that its `last` revision is known.

    `sent` is the tree that this folder last published. What the last revision holds is never left
    out or respelt, but a private file that only shares a path with it is new. Raises NewFiles
    without consent.
    """
    has_choice = last and (draft.left_out or draft.tree != last.tree)
    published = _leaves(objects, last.tree if last and has_choice else None)
    _check_environment_files(draft, objects, selector, published)
    left_out = {paths.composed(path.rstrip("/")) for path in draft.left_out}
    let_in = [
        path
        for path in published
        if left_out.intersection(map(paths.composed, [path, *paths.parents(path)]))
    ]
    if published and (
        let_in or not draft.has_modes or paths.respelt(_leaves(objects, draft.tree), published)
    ):
        modes = {path: node.kind == "executable" for path, node in published.items()}
        draft = _draft(draft.candidate, objects, selector, modes)
    if named := [path for path in draft.left_out if path not in (paths.MARKER, paths.STAMP)]:
        missed = selection.worth_naming(named)
        listed = [*missed, *(path for path in named if path not in missed)]
        events.note(f"{draft.name}: left out {words.some(listed, max(len(missed), 8))}")
    if doubtful := {*draft.unconfirmed, *(let_in if sent else ())}:
        mine = _leaves(objects, draft.tree)
        new = sorted(doubtful.intersection(mine).difference(_leaves(objects, sent)))
        differing = [path for path in new if mine[path] != published.get(path)]
        selection.confirm_new_files(draft.folder, differing)
    return draft


def refuse(candidate: LocalFolder, error: Error, skipped: list[Error]) -> None:
    if candidate.named:
        raise error
    skipped.append(error)


def intact_marker(place: Path, name: str) -> Marker | None:
    """Return the folder's marker, or None if it is damaged: reading the draft reports that."""
    try:
        return marker.read(place, name)
    except Error:
        return None


def _leaves(objects: Objects, handle: str | None) -> dict[str, Node]:
    """Return a tree's files, or none for one that is gone or past the limits."""
    with suppress(BadSkill):
        return objects.leaves(handle) if handle and objects.has(handle) else {}
    return {}


def _check_environment_files(
    draft: Draft, objects: Objects, selector: Selector, published: dict[str, Node]
) -> None:
    """Refuse a `.env` that came with the skill and has been filled in since."""
    for path, node in published.items():
        if not paths.is_environment_file(paths.base(path)):
            continue
        if selector.file(draft.folder, path) not in (None, objects.read(node.handle)):
            raise BadSkill(
                f"{path} of {draft.name} differs from the published one, and may hold secrets",
                f"Put back what `skillsync show {draft.name} --file {path}` prints, or move the "
                "file away to remove it from the skill.",
            )


def read_valid(place: Path, selector: Selector, published: Mapping[str, bool]) -> LocalSkill:
    """Read the files that a publish of `place` would hold, and warn of what is amiss in them."""
    report, skill = validation.check(place, lambda at: selector.read(at, published))
    if skill is None or report.errors:
        raise BadSkill("; ".join(str(error).rstrip(".") for error in report.errors), _MEND)
    about, mended = skill.summary, skill.mended()[1]
    for finding in report.findings:
        if not finding.mended_by_publish:
            events.warn(str(finding))
    for mend in mended:
        events.note(f"{about.name}: {mend} in the published copy, or some agents would miss it")
    if skill.linked:
        targets = words.some(sorted(set(skill.linked.values())), len(skill.linked))
        events.note(f"{about.name}: its links bring in {targets}, from outside its folder")
    return skill


def of_package(place: Path, name: str, objects: Objects, files: Package) -> Draft:
    """Return a draft of files that are already selected and valid, and write them to `objects`."""
    about = summary.read(files[paths.SKILL_FILE].data, name)
    content = (objects.write_package(files), _digest(files), about.description, about.version)
    candidate = LocalFolder(place, named=False, origin=None)
    return Draft(candidate, name, *content, None, None, [], [], [], declared.every_trait(files))


def _draft(
    candidate: LocalFolder, objects: Objects, selector: Selector, published: Mapping[str, bool]
) -> Draft:
    skill = read_valid(candidate.folder, selector, published)
    about, (files, mended) = skill.summary, skill.mended()
    installed = selector.marker(candidate.folder)
    return Draft(
        candidate,
        about.name,
        objects.write_package(files),
        _digest(files),
        about.description,
        about.version,
        installed.pin if installed and installed.pin.name == about.name else None,
        selector.downloaded_tree(candidate.folder, about.name),
        selector.unconfirmed(skill),
        skill.left_out,
        mended,
        declared.every_trait(files),
        skill.has_modes,
    )


def same_content(draft: Draft, objects: Objects, other_tree: str) -> bool:
    """Return whether two trees install alike. A symlink or a pointer becomes a real file."""
    if draft.tree == other_tree:
        return True
    try:
        return _digest(tree.load(objects, other_tree)) == draft.sha256
    except BadSkill:
        return False


def _digest(files: Package) -> str:
    return package.digest(lfs_pointers.real_listing(files))
