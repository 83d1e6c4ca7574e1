"""Publishing files that arrive in memory, exactly as if they had been a folder."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skillsync.registry import cache
from skillsync.registry.publish import publish
from skillsync.registry.publish.drafts import LocalFolder
from skillsync.registry.publish.selection import Selector
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.read.pool import Pool
from skillsync.skill import folder, limits, marker, package, paths, stamp
from skillsync.skill.folder import LocalSkill, Selection
from skillsync.skill.marker import Marker
from skillsync.skill.metadata import summary
from skillsync.skill.package import Package
from skillsync.support import formats, text
from skillsync.support.errors import BadSkill, Error


def publish_files(content: Package, options: PublishOptions) -> PublishResult:
    """Publish files that come from outside, under the name in their SKILL.md."""
    own = {path: file for path, file in content.items() if path not in (paths.MARKER, paths.STAMP)}
    budget = limits.Budget()
    for path, file in own.items():  # also those that an ignore file would leave out
        budget.visit(path)
        budget.add_file(len(file.data))
    paths.check_all(own)
    return publish_package(name_of(own), content, options, None)


@cache.self_mending
def publish_package(
    name: str,
    content: Package,
    options: PublishOptions,
    pool: Pool | None,
    keep: Collection[str] = (),
) -> PublishResult:
    """Publish `content` as a folder called `name`. No rule leaves out the files in `keep`."""
    selector = _UploadSelector(name, content, options, keep)
    installed = selector.marker(Path(name))
    origin = installed.pin if installed and installed.pin.name == name else None
    candidate = LocalFolder(Path(name), named=True, origin=origin, on_disk=False)
    return publish.publish_candidates([candidate], selector, options, pool)


def name_of(content: Package) -> str:
    """Return the name in SKILL.md, which is required since there is no folder to give one."""
    main = package.skill_file(content)
    if main is None:
        raise BadSkill("there is no SKILL.md among the files", "Add one, at the top level.")
    if len(content[main].data) > limits.SKILL_FILE_BYTES:
        most = limits.SKILL_FILE_BYTES >> 20
        raise BadSkill(f"{main} is over the limit of {most} MiB", "Move detail to references.")
    about = summary.read(content[main].data, "")
    if about.front.fields and not about.front.fields.get("name"):
        raise BadSkill(f"{main} has no `name`", "Add one to its front matter.")
    if problem := about.fatal(main):
        raise BadSkill(problem, "Mend that and publish again.")
    return about.name


class _UploadSelector(Selector):
    """Selects from files in memory. A damaged marker or stamp tells no base, so it is dropped."""

    def __init__(
        self, name: str, content: Package, options: PublishOptions, keep: Collection[str]
    ) -> None:
        super().__init__(options.include, options.exclude)
        self._keep = keep
        self._content = dict(content)
        self._marker: Marker | None = None
        self._downloaded: str | None = None
        with suppress(Error, ValueError):
            if file := self._content.pop(paths.MARKER, None):
                self._marker = marker.from_table(_table(file.data))
                self._content[paths.MARKER] = file
        with suppress(Error, ValueError):
            if file := self._content.pop(paths.STAMP, None):
                self._downloaded = stamp.tree_in(_table(file.data), name)
                self._content[paths.STAMP] = file

    def marker(self, place: Path) -> Marker | None:
        return self._marker

    def downloaded_tree(self, place: Path, name: str) -> str | None:
        return self._downloaded

    def file(self, place: Path, path: str) -> bytes | None:
        return self._content[path].data if path in self._content else None

    def checkout(self, place: Path) -> None:
        return None

    def _read(self, place: Path, selection: Selection) -> LocalSkill:
        selection = selection._replace(keep={*selection.keep, *self._keep})
        return folder.read(place, selection, self._content)

    def _inside(self, place: Path, typed: Collection[str]) -> set[str]:
        there = {one for path in self._content for one in (path, *paths.parents(path))}
        return there.intersection(map(posixpath.normpath, typed))


def _table(data: bytes) -> formats.Table:
    content = text.decode(data[: formats.MAX_BYTES])
    return formats.parse(content, "the file", "", numbered=True, syntax="json")
