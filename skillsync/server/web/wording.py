"""Errors and warnings in words for someone who has no terminal, and no access to the Git host."""

import re

from skillsync.git import failures
from skillsync.git.process import GitFailed
from skillsync.git.source import redact
from skillsync.hosting.accounts.sessions import ProviderUnreachable
from skillsync.registry.finding.by_reference import UnknownSkill
from skillsync.registry.publish import placement
from skillsync.registry.publish.selection import NewFiles
from skillsync.registry.publish.types import BringsBack, NameTaken, Overtaken, RepeatsYanked
from skillsync.registry.roles.refusals import NeedsReview
from skillsync.registry.rollouts.rules import Stopped, Unreleased
from skillsync.registry.write.writer import PushNeedsReview
from skillsync.registry.yanks import Yanked
from skillsync.server import work
from skillsync.support.errors import AccessDenied, NotDownloaded, RemoteError

_PROPOSE = 'To ask for it, tick "Send for review".'
_TELL = "Tell whoever runs this server."
_LATER = "Try again in a few minutes. If it goes on, tell whoever runs this server."
_HOST_TROUBLE: dict[type | tuple[type, ...], tuple[str, str]] = {
    failures.PushInDoubt: (
        "the answer from the Git host was lost, so it is not known whether your change arrived",
        "Send it again in a moment. If it did arrive, it is not made twice.",
    ),
    failures.CheckoutBehind: ("your change arrived, but the registry's folder is behind", _TELL),
    PushNeedsReview: ("the registry takes changes only through review", _PROPOSE),
    failures.PushRefused: ("the rules of the Git host refused the change", _TELL),
    failures.PushRaced: ("other changes kept arriving at the same moment", "Try again."),
    (failures.NoRepository, failures.Vanished): (
        "the registry does not exist where this server looks for it",
        _TELL,
    ),
    AccessDenied: ("the Git host has turned this server away", _TELL),
    NotDownloaded: ("the skill has large files that this server could not fetch", _LATER),
    (RemoteError, failures.NotFetched): ("this server cannot reach the Git host", _LATER),
    (GitFailed, failures.NoDefaultBranch): ("this server cannot use the registry", _TELL),
}
"""In place of the errors that quote Git. The first that fits is taken."""
_FORM_HINTS: dict[type, str] = {
    BringsBack: 'Nothing brings it back unless you upload it and tick "Replace".',
    Overtaken: "Make your change in a fresh download, and upload that whole folder or its zip. "
    'Or, if the changes below are just what you mean, tick "Replace".',
    RepeatsYanked: "Leave that change out, or correct it.",
    NameTaken: 'To publish over it, tick "Replace".',
    NeedsReview: _PROPOSE,
    NewFiles: "Either take those out and choose the files again, or tick the box for them.",
    Unreleased: "To take it all the same, download it from the skill's page.",
    Stopped: "To take it all the same, download it from the skill's page.",
    Yanked: "Choose another revision from its history.",
    placement.PublishedElsewhere: "Empty the folder box to revise that skill, or rename yours.",
    placement.PlaceTaken: "Choose another folder, or another name.",
    placement.FolderNeeded: "Say which in the folder box.",
}
"""In place of the hints that name an option of the command line."""
_PLAIN = re.compile(
    r"(the|there|nothing|this|that|no|it|its|your?|what|someone|an?|too|other"
    r"|accepting|publishing) "
)
_GITS_WORDS = re.compile(r" \((git: |gpg|error: ).*", re.DOTALL)
_CLAUSES = re.compile(r"(?=[;.] |, (?:or|who) )")
_COMMAND = re.compile(r"`(skillsync|git|ssh|chmod)\b")
_OPTION = re.compile(r"(?<![\w-])--[a-z]")


def explain(error: Exception) -> tuple[str, str]:
    """Return what happened, and the next step."""
    if trouble := host_trouble(error):
        return sentence(trouble[0]), trouble[1]
    error = work.for_reader(error)
    message, hint = error.message, _FORM_HINTS.get(type(error), error.hint)
    if isinstance(error, placement.BadFolder):
        message = f"the folder {error.folder!r} cannot be used: {error.cause}"
    elif isinstance(error, UnknownSkill):
        hint = error.suggestion.removesuffix(" ")
    # A message can quote a skill's own lines, so an option in one is left alone.
    return sentence(_without(message, _COMMAND)), _advice(hint)


def host_trouble(error: Exception) -> tuple[str, str] | None:
    """Return the words that stand for an error between the server and Git, or None for another."""
    fitting = (words for kinds, words in _HOST_TROUBLE.items() if isinstance(error, kinds))
    return None if isinstance(error, ProviderUnreachable) else next(fitting, None)


def remark(text: str) -> str:
    """Return a warning of the core as a sentence for a page."""
    return sentence(_without(text, _COMMAND, _OPTION))


def sentence(text: str) -> str:
    """Add a full stop, and a capital to a common first word. A name must stay as it is."""
    return (text[0].upper() + text[1:] if _PLAIN.match(text) else text).removesuffix(".") + "."


def _advice(hint: str) -> str:
    """Return a hint, unless all that it advises takes a terminal."""
    first = _CLAUSES.split(hint)[0]
    if _COMMAND.search(first) or _OPTION.search(first):
        return "If you need help with that, ask an owner of the registry."
    kept = _without(hint, _COMMAND, _OPTION)
    return kept if kept == hint else sentence(kept)


def _without(text: str, *unwanted: re.Pattern[str]) -> str:
    """Return a text without Git's own words, and without the later clauses that are unwanted."""
    first, *rest = _CLAUSES.split(_GITS_WORDS.sub("", redact(text)))
    return first + "".join(one for one in rest if not any(p.search(one) for p in unwanted))
