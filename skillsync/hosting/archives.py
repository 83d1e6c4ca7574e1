"""A skill's files as a zip."""

import io
import stat
import zipfile

from skillsync.registry.read import tree_skills
from skillsync.registry.revision import Revision
from skillsync.registry.write.proposals import Proposal
from skillsync.skill import package, paths, stamp
from skillsync.skill.package import Package
from skillsync.support.errors import NotFound

_UNIX = 3


def reproducible(files: Package) -> bytes:
    """Return the same bytes on every machine: uncompressed, since builds of zlib differ."""
    return _zipped(files, "", zipfile.ZIP_STORED)


def for_download(files: Package, skill: Revision) -> bytes:
    """Return a zip for a person. It has a stamp, not a marker, so that no sync touches it."""
    stamped = files | {paths.STAMP: stamp.render(skill.name, skill.number, skill.tree)}
    return _zipped(stamped, skill.name, zipfile.ZIP_DEFLATED)


def of_proposal(proposal: Proposal, place: str) -> bytes:
    """Return a zip of one skill as proposed, stamped with the revision that it started from."""
    registry = proposal.registry
    for path, before, after in proposal.changes():
        skill = after and tree_skills.read(registry.objects, after, path, registry.source.name)
        if path == place and after and skill:
            stamps = {paths.STAMP: stamp.render(skill.name, None, before)} if before else {}
            return _zipped(registry.load(after) | stamps, skill.name, zipfile.ZIP_DEFLATED)
    raise NotFound(f"the proposal holds no skill at {place}", "Open its page again.")


def _zipped(files: Package, folder: str, method: int) -> bytes:
    main, buffer = package.skill_file(files), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, file in sorted(files.items()):
            entry = zipfile.ZipInfo(paths.join(folder, paths.SKILL_FILE if path == main else path))
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if file.executable else 0o644)) << 16
            archive.writestr(entry, file.data, method, compresslevel=1)
    return buffer.getvalue()
