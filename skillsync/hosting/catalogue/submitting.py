"""Previewing and publishing what a person sends from a page, without losing a colleague's work."""

from dataclasses import replace
from typing import NamedTuple

from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.unpacking import Upload
from skillsync.registry.forks import record
from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.revision import Revision
from skillsync.skill import lfs_pointers, package, paths, tree
from skillsync.skill.package import Package
from skillsync.support import folders
from skillsync.support.errors import BadSkill, UsageError


class Submission(NamedTuple):
    files: Package
    options: PublishOptions
    current: Revision | None
    """The revision that it would follow."""
    before: Package
    """That revision's files."""
    is_partial: bool = False
    """Whether the files that it lacks stay."""

    @property
    def fingerprint(self) -> str:
        """An id that changes with anything that would change its preview."""
        follows, chosen = self.current and self.current.commit, self.options
        return folders.key(
            follows, _digest(self.files), chosen.folder, chosen.include, chosen.propose
        )

    @property
    def removed(self) -> list[str]:
        gone = self.before.keys() - self.files.keys() - {record.FILE}
        return [] if self.is_partial else sorted(gone)

    def replacing(self) -> "Submission":
        """Return this as it would be if it undid whatever stands in its way."""
        return self._replace(options=replace(self.options, replace=True, new=False, seen=None))


class Preview(NamedTuple):
    result: PublishResult
    after: Package
    """The files that would be published."""


def of_upload(
    backend: ServerBackend, upload: Upload, intended: str, options: PublishOptions
) -> Submission:
    """Return the publish that an upload asks for.

    `intended` is the skill that the person set out to change, if any, and `options.base` the
    revision whose page they came from. That shows when they are behind, but never that their files
    are current. Only a stamp or a marker among the files does, or else their own lines.
    """
    name = uploads.name_of(upload.files)
    if intended and name != intended:
        raise UsageError(
            f"that is the skill {name}, not {intended}",
            "Choose other files, or publish it as a new skill.",
        )
    named = backend.view.skills(name, options.folder) or backend.view.skills(name)
    current = named[0] if named else None
    before = _files(backend, current) if current else {}
    files = upload.with_modes(before)
    content = {path: file for path, file in files.items() if not paths.is_junk(path)}
    is_revision = options.replace or bool(options.base) or content == before
    is_behind = not current or (current.label != options.base and not upload.has_origin)
    # The skill's page shows an earlier revision when the newest is yanked.
    is_yanked = current and backend.view.yank_of(current)
    chosen = replace(
        options,
        new=not is_revision,
        base=options.base if is_behind and not is_yanked else None,
        infers_base=not upload.has_origin,
        # It is the same when a reload sends the form again, which is then replayed.
        request_id=folders.key(options.seen, _digest(upload.files)) if options.replace else None,
    )
    return Submission(files, chosen, current, before, upload.is_lone)


def preview(backend: ServerBackend, submission: Submission) -> Preview:
    """Take a submission through the whole publish, short of pushing it."""
    result = _publish(backend, submission, dry_run=True)
    stored = tree.load(backend.view.objects, result.outcomes[0].revision.tree or "")
    # What is bound for Git LFS has not been uploaded, so its content is taken from here.
    known = submission.before | submission.files
    large = {path: known[path] for path in lfs_pointers.among(stored) if path in known}
    return Preview(result, stored | large)


def publish(backend: ServerBackend, submission: Submission) -> PublishResult:
    return _publish(backend, submission, dry_run=False)


def _publish(backend: ServerBackend, submission: Submission, *, dry_run: bool) -> PublishResult:
    options = replace(
        submission.options,
        dry_run=dry_run,
        is_partial=lambda registry, revision: submission.is_partial,
    )
    result = backend.publish(submission.files, options)
    if not result.outcomes:
        raise result.skipped[0]
    return result


def _digest(files: Package) -> str:
    return package.digest(package.listing(files))


def _files(backend: ServerBackend, skill: Revision) -> Package:
    try:
        return backend.view.files(skill)
    except BadSkill:
        return {}
