"""Reading and validating the folders that are to be published."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry.revision import Revision
from skillsync.skill import checks, declared, folder, marker, package, paths, tree
from skillsync.skill.pin import Pin
from skillsync.skill.traits import Traits
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error

_MEND = "Mend that and publish again; `skillsync validate` checks without publishing."


class Candidate(NamedTuple):
    folder: Path
    named: bool
    """Named by the user, not found in a folder of many. Its refusal stops the whole publish."""


class Draft(NamedTuple):
    candidate: Candidate
    name: str
    tree: str
    sha256: str
    description: str
    version: str | None
    installed: Pin | None
    left_out: list[str]
    mended: list[str]
    traits: Traits

    def as_revision(self, place: str, number: int, author: str) -> Revision:
        facts = (self.name, place, self.tree, self.description, self.version)
        return Revision(*facts, number=number, authors=(author,), traits=self.traits)

    @property
    def marker(self) -> str | None:
        """Changes whenever the folder is installed afresh."""
        return (self.installed.commit or self.installed.tree) if self.installed else None


def candidates(starts: Iterable[Path]) -> list[Candidate]:
    found: dict[Path, Candidate] = {}
    for start in starts:
        folders = folder.discover(start)
        if not folders:
            raise Error(f"there is no SKILL.md in or under {start}", "Run `skillsync new NAME`.")
        for path in folders:
            found.setdefault(path.resolve(), Candidate(path, path in (start, start.parent)))
    return list(found.values())


def read(
    found: list[Candidate], objects: Objects, skipped: list[Error], keep: Collection[str] = ()
) -> list[Draft]:
    """One draft a name, with its content written to `objects`."""
    by_name: dict[str, list[Draft]] = {}
    for candidate in events.track("Reading skills", found):
        try:
            draft = _draft(candidate, objects, keep)
            by_name.setdefault(draft.name, []).append(draft)
        except BadSkill as error:
            refuse(candidate, error, skipped)
    return list(_one_a_name(by_name, skipped))


def refuse(candidate: Candidate, error: Error, skipped: list[Error]) -> None:
    if candidate.named:
        raise error
    skipped.append(error)


def _draft(candidate: Candidate, objects: Objects, keep: Collection[str]) -> Draft:
    report, skill = checks.check(candidate.folder, keep=keep)
    if skill is None or report.errors:
        raise BadSkill("; ".join(str(error).rstrip(".") for error in report.errors), _MEND)
    about = skill.summary
    files, mended = skill.mended()
    for finding in report.findings:
        if not finding.mended_by_publish:
            events.warn(str(finding))
    for mend in mended:
        events.note(f"{about.name}: {mend} in the published copy, or some agents would miss it")
    if skill.left_out:
        events.note(f"{about.name}: left out {words.some(skill.left_out)}")
    try:
        installed = marker.read(candidate.folder, about.name)
    except Error as error:
        raise BadSkill(error.message, f"Remove {paths.MARKER} to publish anyway.") from None
    return Draft(
        candidate,
        about.name,
        objects.write_package(files),
        package.digest(package.listing(files)),
        about.description,
        about.version,
        installed.pin if installed else None,
        skill.left_out,
        mended,
        declared.every_trait(files),
    )


def same_content(draft: Draft, objects: Objects, other_tree: str) -> bool:
    """Trees can differ and install alike, since a symlink becomes a real file."""
    if draft.tree == other_tree:
        return True
    try:
        return package.digest(package.listing(tree.load(objects, other_tree))) == draft.sha256
    except BadSkill:
        return False


def _one_a_name(by_name: dict[str, list[Draft]], skipped: list[Error]) -> Iterator[Draft]:
    for name, group in sorted(by_name.items()):
        if len({draft.tree for draft in group}) == 1:
            yield group[0]
            continue
        where = " and ".join(str(draft.candidate.folder) for draft in group)
        error = Error(f"different skills are named {name}: {where}", "Rename or leave out one.")
        refuse(max((draft.candidate for draft in group), key=lambda c: c.named), error, skipped)
