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
from skillsync.skill import diff, limits
from skillsync.skill.constraint import Constraint
from skillsync.skill.package import File, Package
from skillsync.support import text
from skillsync.support.errors import Error, UsageError

_LINE_END = re.compile(r"(\r\n|\r|\n)")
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
    view, (skill, files, _) = backend.view, backend.open(reference)
    current = skill.revision
    if not Constraint(edit.base).revision:
        raise UsageError("the form does not say which revision it edits", "Open the file again.")
    base = which.exactly(view, current, Constraint(edit.base)).revision
    history = [one for one in view.history(current) if one.tree]
    missed = [one for one in history if one.position > base.position]
    typed = edit.text
    if base.tree != current.tree and edit.path in files:
        started_from = view.files(base).get(edit.path, File(b""))
        texts = (_editable(started_from, edit.path), typed, _editable(files[edit.path], edit.path))
        old, ours, theirs = ({edit.path: File(one.encode())} for one in texts)
        typed = merge.packages(old, ours, theirs, current.label).files[edit.path].data.decode()
    return Rebased(Edit(edit.path, typed, current.label), current, files, missed)


def submission(rebased: Rebased, options: PublishOptions) -> Submission:
    """Return the publish that an edit asks for."""
    (path, typed, base), current, before, _ = rebased
    if path not in before:
        raise Error(
            f"{current.name} {current.label}, by {current.author}, no longer has {path}",
            "Copy your text, and put it in another file.",
        )
    old = before[path]
    new = old._replace(data=_saved(typed, old.data))
    if len(new.data) > limits.SHOWN_TEXT_BYTES:
        most = limits.SHOWN_TEXT_BYTES >> 20
        raise UsageError(f"the text is over the limit of {most} MiB", "Upload it as a file.")
    if merge.has_markers(typed.encode()) and not merge.has_markers(old.data):
        raise Conflict(
            "you and someone else have changed the same lines, so the text now has both versions",
            "Keep what is right, and delete the lines that start with <<<<<<<, ======= or >>>>>>>.",
        )
    files = before | {path: new}
    if (name := uploads.name_of(files)) != current.name:
        raise UsageError(
            f"that would rename {current.name} to {name}, which cannot be done here",
            f"Put back `name: {current.name}`.",
        )
    chosen = replace(options, base=base, folder=current.location or None)
    return Submission(files, chosen, current, before)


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
    kept = diff.kept_lines(old_lines, lines) if len(ends) > 1 else {}
    own = {number: old_ends[was] for number, was in kept.items()}
    content = "".join(line + (own.get(number) or usual) for number, line in enumerate(lines))
    return mark + (content + last).encode(_CODECS[mark])
