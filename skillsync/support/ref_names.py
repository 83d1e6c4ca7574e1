"""The branches and refs that skillsync keeps in a registry, beside the registry's own branch."""

import re
from urllib.parse import quote, unquote

PROPOSALS = "proposals/"
"""The prefix of the branches that wait for review."""
PROPOSAL_REFS = f"refs/heads/{PROPOSALS}"
OWN_BRANCHES = "skillsync/"
"""The prefix of the branches that hold skillsync's records."""
AGENTS_BRANCH = f"{OWN_BRANCHES}agents"
SIDE_REFS = "refs/skillsync/"
"""The prefix of the records that no clone or install fetches."""
OUTCOME_REFS = f"{SIDE_REFS}outcomes/"
EVAL_REFS = f"{SIDE_REFS}evals/"
"""The prefix of the results of evals, each at `NAME/TREE/EMAIL/SETUP`."""
PUSHER_NOTES = "refs/notes/skillsync-pushers"
"""The guard's record of who pushed each commit."""
REJECTED_REFS = f"{SIDE_REFS}rejected/"
"""The prefix of the records of rejected proposals, each at `ID/COMMIT`."""
_LONGEST_EMAIL = 240  # it becomes a folder's name


def from_email(email: str) -> str:
    """Spell an email as one part of a ref. Git forbids some characters, and dots in some places."""
    quoted = quote(email.lower(), safe="@+", errors="replace")[:_LONGEST_EMAIL] or "unknown"
    return re.sub(r"^\.|\.(?=\.|lock$|$)|~", lambda found: f"%{ord(found[0]):02X}", quoted)


def to_email(part: str) -> str:
    return unquote(part).lower()
