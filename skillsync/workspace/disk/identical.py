"""Recognising a folder that already holds a revision, though skillsync did not write it."""

from pathlib import Path

from skillsync.skill import package, paths
from skillsync.skill.package import Fingerprint
from skillsync.skill.pin import Pin
from skillsync.support.errors import BadSkill
from skillsync.workspace.disk import survey


def is_identical(path: Path, wanted: Pin) -> bool:
    """Whether the folder is the wanted skill, as it stands or as publishing it would make it."""
    from skillsync.skill import folder

    try:
        local = folder.read(path)
        ignored = [one for one in local.left_out if not paths.is_junk(paths.base(one.rstrip("/")))]
        forms = [package.listing(local.mended()[0]), package.listing(local.files)]
        if ignored:  # plain Git can commit what the package's own ignore files name
            forms.append(forms[1] | _fingerprints(path, ignored))
    except (BadSkill, OSError):
        return False
    return any(package.digest(form) == wanted.sha256 for form in forms)


def _fingerprints(root: Path, names: list[str]) -> dict[str, Fingerprint]:
    files = (file for name in names for file in (root / name, *(root / name).rglob("*")))
    return {
        file.relative_to(root).as_posix(): Fingerprint(
            bool(file.stat().st_mode & 0o100), file.stat().st_size, survey.sha256(file)
        )
        for file in files
        if file.is_file()
    }
