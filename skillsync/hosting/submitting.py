"""Publishing what a person uploads, without losing what a colleague did meanwhile."""

from dataclasses import replace

from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.unpacking import Upload
from skillsync.registry.forks import record
from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.revision import Revision
from skillsync.skill import package, paths
from skillsync.skill.package import Package
from skillsync.support import folders
from skillsync.support.errors import BadSkill, UsageError


def submit(
    backend: ServerBackend, upload: Upload, intended: str, options: PublishOptions
) -> tuple[PublishResult, list[str]]:
    """Publish an upload, and return the result with the files that it removed.

    `intended` is the skill that the person set out to change, if any, and `options.base` the
    revision whose page they came from. That shows when they are behind, but never that their files
    are current: only a stamp or a marker among the files does.
    """
    name = uploads.name_of(upload.files)
    if intended and name != intended:
        raise UsageError(
            f"that is the skill {name}, not {intended}",
            "Choose other files, or publish it as a new skill.",
        )
    current = backend.view.skills(name, options.folder) or backend.view.skills(name)
    earlier = _files(backend, current[0]) if current else {}
    files = upload.with_modes(earlier)
    content = {path: file for path, file in files.items() if not paths.is_junk(path)}
    is_revision = options.replace or bool(options.base) or content == earlier
    is_behind = not current or (current[0].label != options.base and not upload.has_origin)
    # The skill's page shows an earlier revision when the newest is yanked.
    is_yanked = current and backend.view.yank_of(current[0])
    chosen = replace(
        options,
        new=not is_revision,
        base=options.base if is_behind and not is_yanked else None,
        is_partial=lambda registry, revision: upload.is_lone,
        request_id=_request_id(upload, options) if options.replace else None,
    )
    result = backend.publish(files, chosen)
    if not result.outcomes:
        raise result.skipped[0]
    if upload.is_lone or result.outcomes[0].replayed:
        return result, []
    return result, sorted(earlier.keys() - files.keys() - {record.FILE})


def _request_id(upload: Upload, options: PublishOptions) -> str:
    """Return an id that is the same when a reload sends the form again, and so replays it."""
    return folders.key(options.seen, package.digest(package.listing(upload.files)))


def _files(backend: ServerBackend, skill: Revision) -> Package:
    try:
        return backend.view.files(skill)
    except BadSkill:
        return {}
