"""An edit of one text file, typed in a page: merged with later revisions, and saved as it was."""

import codecs
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from skillsync.git import merge
from skillsync.hosting.catalogue.submitting import Submission
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import PublishOptions
from skillsync.registry.read import which
from skillsync.registry.revision import Revision
from skillsync.registry.write.proposals import Proposal
from skillsync.skill import limits, package, paths, tree
from skillsync.skill.constraint import Constraint
from skillsync.skill.package import File, Package
from skillsync.support import events, text, words
from skillsync.support.errors import BadSkill, Error, UsageError

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_DIVIDER = "======="
_MARKER = re.compile(f"^(<{{7}}(?= )|{_DIVIDER}$|>{{7}}(?= ))", re.MULTILINE)
_CODECS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


class Edit(NamedTuple):
    path: str
    text: str
    """With Unix line ends, whatever the file has."""
    base: str
    """The label of the revision that the text started from."""


class Rebased(NamedTuple):
    edit: Edit
    """With the changes of `missed` merged into its text, and `current` as its base."""
    current: Revision
    files: Package
    """Those of `current`."""
    missed: list[Revision]
    """What was published since the edit began, newest first."""


class Conflict(Error):
    """An edit and a later revision have changed the same lines."""


def text_of(data: bytes) -> str | None:
    """Return a file as a text box holds it, or None if saving that would not give the same file."""
    content = text.readable(data, limits.SHOWN_TEXT_BYTES)
    typed = None if content is None else text.unix_lines(content)
    return typed if typed is not None and _saved(typed, data) == data else None


def rebase(backend: ServerBackend, reference: str, edit: Edit) -> Rebased:
    """Move an edit onto the skill's current revision. A conflict is marked in its text."""
    if not Constraint(edit.base).revision:
        raise UsageError("the form does not say which revision it edits", "Open the file again.")
    with events.listening(events.Listener()):  # what is wrong with it may be what is being mended
        skill, files, _ = backend.open(reference)
    view, current, path = backend.view, skill.revision, _spelt_in(files, edit.path)
    if path not in files:
        raise Error(
            f"{current.name} {current.label}, by {current.author}, no longer has {path}",
            "Copy your text, and put it in another file.",
        )
    base, typed = which.exactly(view, current, Constraint(edit.base)).revision, edit.text
    if base.tree != current.tree:
        earlier = view.files(base)
        started_from = earlier.get(_spelt_in(earlier, path), File(b""))
        texts = (_editable(started_from, path), typed, _editable(files[path], path))
        old, ours, theirs = ({path: File(one.encode())} for one in texts)
        typed = merge.packages(old, ours, theirs, current.label).files[path].data.decode()
    missed = [one for one in view.history(current) if one.tree and one.position > base.position]
    return Rebased(Edit(path, typed, current.label), current, files, missed)


def submission(backend: ServerBackend, rebased: Rebased, options: PublishOptions) -> Submission:
    """Return the publish that an edit asks for."""
    (path, typed, base), current, before, _ = rebased
    _check_markers(typed, _editable(before[path], path))
    edited = before[path]._replace(data=_saved(typed, before[path].data))
    if text_of(edited.data) is None:
        most = limits.SHOWN_TEXT_BYTES >> 20
        raise UsageError(f"that is not plain text, or is over {most} MiB", "Upload it as a file.")
    linked = tree.linked_files(backend.view.objects, current.tree or "")
    if linked:
        events.warn(f"this gives {words.some(sorted(linked))} real content in place of a link")
    same = [one for one in before if linked.get(one, one) == linked.get(path, path)]
    files = before | dict.fromkeys(same, edited)
    if (name := uploads.name_of(files)) != current.name:
        raise UsageError(
            f"that would rename {current.name} to {name}, which cannot be done here",
            f"Put back `name: {current.name}`.",
        )
    chosen = replace(options, base=base, folder=current.location or None)
    return Submission(files, chosen, current, before)


def of_proposal(backend: ServerBackend, proposal: Proposal) -> tuple[Revision, Edit] | None:
    """Return a proposal as an edit, with its skill, if all that it changes is one text file."""
    changes, view = proposal.changes(), backend.view
    if len(changes) != 1 or not (skill := view.index.at(changes[0].path)):
        return None
    _, before, after = changes[0]
    base = next((one for one in view.history(skill) if one.tree and one.tree == before), None)
    if not (base and after):
        return None
    try:
        old, new = view.files(base), proposal.registry.load(after)
    except BadSkill:
        return None
    match list(package.changes(old, new)):
        case [path] if path in old and path in new and (typed := text_of(new[path].data)):
            return skill, Edit(path, typed, base.label)
    return None


def _spelt_in(files: Package, path: str) -> str:
    """Return a path as these files have it. A publish renames `skill.md` to `SKILL.md`."""
    return (package.skill_file(files) or path) if paths.is_skill_file(path) else path


def _check_markers(typed: str, published: str) -> None:
    new = Counter(_MARKER.findall(typed)) - Counter(_MARKER.findall(published))
    if new.keys() - {_DIVIDER}:
        raise Conflict(
            "you and someone else have changed the same lines, so the text now has both versions",
            "Look for <<<<<<< in it. Keep what is right, and delete the lines that start with "
            "<<<<<<<, ======= or >>>>>>>.",
        )
    if new:  # it may also underline a heading
        events.warn(f"the text has a new line of {_DIVIDER}, which may be left from a conflict")


def _editable(file: File, path: str) -> str:
    content = text_of(file.data)
    if content is None:
        raise Error(f"{path} is no longer text that can be edited here", "Upload it as a file.")
    return content


def _saved(typed: str, original: bytes) -> bytes:
    """Return text in the original's encoding. Each unchanged line keeps its own line end."""
    mark = next(one for one in _CODECS if original.startswith(one))
    pieces = _LINE_END.split(original.removeprefix(mark).decode(_CODECS[mark], "replace"))
    old_lines, old_ends = pieces[:-1:2], pieces[1::2]
    ends = Counter(old_ends)
    usual = ends.most_common(1)[0][0] if ends else "\n"
    *lines, last = typed.split("\n")
    kept = merge.kept_lines(old_lines, lines) if len(ends) > 1 else {}
    own = {number: old_ends[was] for number, was in kept.items()}
    content = "".join(line + (own.get(number) or usual) for number, line in enumerate(lines))
    return mark + (content + last).encode(_CODECS[mark])
