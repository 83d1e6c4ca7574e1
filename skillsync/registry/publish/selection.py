"""The one rule for which files of a folder a publish holds.

Junk and ignored files stay out, unless they are already published or the author includes them. In
an installed copy, the skill itself may have saved a new file, so each needs the author's consent.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from skillsync.git import work_tree
from skillsync.git.work_tree import WorkTree
from skillsync.skill import folder, marker, paths, stamp
from skillsync.skill.folder import LocalSkill, Selection
from skillsync.skill.marker import Marker
from skillsync.skill.package import File, Package
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error, NotFound


class NewFiles(Error):
    """An installed copy holds files that its author has not said are part of the skill."""

    def __init__(self, place: Path, files: list[str]) -> None:
        super().__init__(
            f"{place} holds {words.some(files, 20)}, which the skill did not come with and may "
            "have saved there itself",
            "Pass --include PATH to publish a file or folder, or --exclude PATH to leave it out.",
        )
        self.files = files


class Selector:
    """Reads folders as they would be published.

    `include` and `exclude` are paths as the author typed them: from the skill's folder, or from
    the current one.
    """

    def __init__(self, include: Collection[str] = (), exclude: Collection[str] = ()) -> None:
        self._include = include
        self._exclude = exclude
        self._find_checkout = work_tree.finder()

    def read(self, place: Path, published: Mapping[str, bool] = MappingProxyType({})) -> LocalSkill:
        """Read the skill in `place`.

        `published` says of each published file whether it is executable. No ignore rule drops one.
        """
        skill = self._read(place, self._selection(place, published))
        for path in self._inside(place, self._include):
            if any(map(paths.is_junk, path.split("/"))) and path not in skill.files:
                raise BadSkill(f"{path} is never published", "Rename it if it is meant for others.")
        for path in self._inside(place, self._exclude):
            if path in skill.files:
                raise BadSkill(
                    f"{path} is part of the published skill, so it cannot be left out",
                    "Delete it to remove it from the skill, or leave out --exclude.",
                )
        return self._with_modes(skill, published) if skill.on_disk else skill

    def load(self, place: Path) -> Package:
        """Read a folder that is not a skill, such as an agent's."""
        return folder.load(place, self._selection(place, ()))

    def unconfirmed(self, skill: LocalSkill) -> list[str]:
        """List the files that are new in an installed copy, and that the author did not include."""
        installed = self.marker(skill.folder)
        if installed is None:
            return []
        included = self._inside(skill.folder, self._include)
        new = sorted(skill.files.keys() - installed.shipped.keys())
        return [path for path in new if not any(paths.within(path, one) for one in included)]

    def check_typed(self, places: Iterable[Path]) -> None:
        """Refuse a path to include or exclude that is in none of the skills: it may be a typo."""
        unmatched = {*self._include, *self._exclude}
        for place in places:
            unmatched = {typed for typed in unmatched if not self._inside(place, [typed])}
        if unmatched:
            raise NotFound(
                f"there is no {min(unmatched)} in what is being published",
                "Give its path from the skill's folder.",
            )

    def marker(self, place: Path) -> Marker | None:
        """Return the marker of an installed copy, also after the copy was renamed or copied."""
        try:
            return marker.read(place, None)
        except Error as error:
            raise BadSkill(error.message, f"Remove {paths.MARKER} to publish anyway.") from None

    def downloaded_tree(self, place: Path, name: str) -> str | None:
        try:
            return stamp.read_tree(place, name)
        except Error as error:
            raise BadSkill(error.message, error.hint) from None

    def file(self, place: Path, path: str) -> bytes | None:
        """Return one file of the folder, whether or not it is selected."""
        return (place / path).read_bytes() if (place / path).is_file() else None

    def checkout(self, place: Path) -> WorkTree | None:
        """Return the Git checkout that the folder lies in."""
        return self._find_checkout(place.resolve())

    def _read(self, place: Path, selection: Selection) -> LocalSkill:
        return folder.read(place, selection)

    def _with_modes(self, skill: LocalSkill, published: Mapping[str, bool]) -> LocalSkill:
        """Settle which files are executable, where the disk cannot be believed.

        Git's index decides, then the marker, then the last revision. A new file goes by its `#!`.
        """
        checkout = self.checkout(skill.folder)
        on_disk = {file.executable for file in skill.files.values()}
        if on_disk != {True} and (checkout is None or checkout.trusts_modes):
            return skill
        installed = self.marker(skill.folder)
        shipped = installed.shipped if installed else {}
        earlier = {**published, **{path: one.executable for path, one in shipped.items()}}

        def is_executable(path: str, file: File) -> bool:
            if checkout and (tracked := checkout.is_executable(skill.folder / path)) is not None:
                return tracked
            if len(on_disk) > 1:  # the disk does tell files apart, though Git is set not to ask it
                return file.executable
            return earlier.get(path, file.data.startswith(b"#!"))

        files = {
            path: File(one.data, is_executable(path, one)) for path, one in skill.files.items()
        }
        return replace(skill, files=files, has_modes=False)

    def _selection(self, place: Path, published: Collection[str]) -> Selection:
        installed, checkout = self.marker(place), self.checkout(place)
        saved_before_edit = (installed.editing or ()) if installed else ()
        return Selection(
            keep={*published, *(installed.shipped if installed else ())},
            include=self._inside(place, self._include),
            exclude={*saved_before_edit, *self._inside(place, self._exclude)},
            ignored_outside=work_tree.IgnoredAround(checkout, place.resolve())
            if checkout
            else None,
            boundary=checkout.boundary if checkout else None,
        )

    def _inside(self, place: Path, typed: Collection[str]) -> set[str]:
        """Return those of the typed paths that are in `place`, as paths from there."""
        root, found = place.resolve(), set()
        for text in typed:
            for written in (root / text, Path(text)):
                written = Path(os.path.abspath(written))
                path = written.parent.resolve() / written.name
                if root in path.parents and os.path.lexists(path):
                    found.add(path.relative_to(root).as_posix())
                    break
        return found


def confirm_new_files(place: Path, files: list[str]) -> None:
    """Raise NewFiles unless the person agrees to publish `files`."""
    if files and not events.agrees(f"Publish these new files in {place} too: {', '.join(files)}?"):
        raise NewFiles(place, files)


def worth_naming(left_out: Iterable[str]) -> list[str]:
    """Return the paths that were left out and that their author might miss."""
    return [path for path in left_out if not paths.is_bookkeeping(paths.base(path.rstrip("/")))]
