"""Publishing what a person uploads, without losing what a colleague did meanwhile."""

from dataclasses import replace
from typing import NamedTuple

from skillsync.git import commits
from skillsync.hosting.hosted import HostedDesk
from skillsync.hosting.intake import Upload
from skillsync.registry import uploads
from skillsync.registry.publish import Options, Overtaken, Result
from skillsync.registry.revision import Revision
from skillsync.skill import package
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill, UsageError

_MERGE = "Bring their changes into a fresh download, or pass --replace."


class Submitted(NamedTuple):
    result: Result
    removed: list[str]


def submit(desk: HostedDesk, upload: Upload, meant: str, options: Options) -> Submitted:
    """`meant` is the skill that the person set out to change, if any."""
    name = uploads.name_of(upload.files)
    if meant and name != meant:
        raise UsageError(
            f"that is the skill {name}, not {meant}",
            "Choose other files, or publish it as a new skill.",
        )
    held = desk.view.skills(name, options.folder) or desk.view.skills(name)
    earlier = _files(desk, held[0]) if held else {}
    files = upload.over(earlier)
    insists = options.replace or files == earlier  # a reload sends it again
    if held and options.base and not insists:
        _check_origin(desk, held[0], upload.origin)
    try:
        result = desk.publish(files, replace(options, new=not (insists or options.base)))
        if not result.outcomes:
            raise result.skipped[0]
    except Overtaken:
        newer = f"someone has published {name} since {options.base}, which you started from"
        raise Overtaken(newer, _MERGE) from None
    changes = package.changes(earlier, files)
    return Submitted(result, [path for path, change in changes.items() if change == "removed"])


def _check_origin(desk: HostedDesk, current: Revision, origin: str | None) -> None:
    """A folder keeps its stamp after it is uploaded, so the person's own revisions do not count."""
    history = desk.view.history(current)
    start = next((at for at, one in enumerate(history) if origin and one.tree == origin), 0)
    me = desk.roles.person(desk.person or commits.identity())
    for later in history[:start]:
        if desk.roles.person(later.author or "") != me and not desk.view.yank_of(later):
            raise Overtaken(
                f"your copy is of {history[start].label}, and {later.author} has published "
                f"{later.label} since",
                _MERGE,
            )


def _files(desk: HostedDesk, skill: Revision) -> Package:
    try:
        return desk.view.files(skill)
    except BadSkill:
        return {}
