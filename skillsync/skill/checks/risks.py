"""What in a change to a skill deserves a second look."""

from skillsync.skill import package
from skillsync.skill.checks import scripts
from skillsync.skill.metadata import declared
from skillsync.skill.package import Package
from skillsync.support import words


def changed_scripts(old: Package, new: Package) -> list[str]:
    """List the scripts that were added, changed or removed."""
    return [
        path
        for path in package.changes(old, new)
        if any(path in side and scripts.evidence({path: side[path]}) for side in (new, old))
    ]


def describe(old: Package, new: Package) -> str | None:
    granted = sorted(declared.tools(new) - declared.tools(old))
    changed = changed_scripts(old, new)
    remarks = [f"changes what can run: {words.some(changed)}"] if changed else []
    if granted:
        remarks.append(f"newly grants the tools {words.some(granted)}")
    return ", and ".join(remarks) or None
