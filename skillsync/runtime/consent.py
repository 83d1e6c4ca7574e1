"""Asking the user before a skill that is not trusted runs."""

from collections.abc import Iterable

from skillsync.runtime.unit import RunnableSkill
from skillsync.support import events, words
from skillsync.support.errors import Error


class NeedsConsent(Error):
    """An untrusted skill was to run and nobody agreed, so nothing has run."""


def require_consent(units: Iterable[RunnableSkill]) -> None:
    """Ask one question for all the untrusted skills, and raise NeedsConsent without a yes."""
    untrusted: dict[str, dict[str, None]] = {}
    for unit in units:
        if unit.reason_untrusted:
            untrusted.setdefault(unit.reason_untrusted, {})[str(unit)] = None
    if not untrusted:
        return
    reasons = "; ".join(f"{words.some(names)}: {why}" for why, names in untrusted.items())
    if not events.agrees(f"{reasons}. Run it as you, this once?"):
        raise NeedsConsent(
            f"nothing was run without your consent: {reasons}",
            "Review it with `skillsync show`, then pass --trust (trust=True in Python) "
            "to run it this once, or run `skillsync registry trust SOURCE`.",
        )
