"""Removing someone who leaves: their entries in a registry, and their tokens for its server."""

import os
from pathlib import Path
from typing import NamedTuple

from skillsync.hosting import tokens
from skillsync.hosting.tokens import Token
from skillsync.registry.admin import leavers
from skillsync.registry.admin.leavers import Removal
from skillsync.registry.admin.role_edits import EditResult
from skillsync.registry.write import reviewing
from skillsync.registry.write.change import Mode
from skillsync.support.errors import Failure, NotFound
from skillsync.support.person import Person


class Offboarding(NamedTuple):
    edit: EditResult
    removal: Removal
    code_owners_files: list[str]
    tokens_file: Path | None
    """None if this machine has none."""
    tokens: list[Token]
    """Those that were revoked."""
    tokens_problem: str | None
    proposals: list[str]
    """The ids of those that they have open."""
    proposals_problem: str | None

    @property
    def is_complete(self) -> bool:
        """Whether all was done that can be done from this machine."""
        return not (self.removal.refused or self.tokens_problem or self.proposals_problem)


def offboard(
    registry_name: str | None, who: str, tokens_file: Path | None, mode: Mode
) -> Offboarding:
    """Remove a person from a registry, then revoke their tokens, and find what they leave open.

    A refused commit raises before any token is touched. Tokens do not wait for a review.
    """
    if tokens_file and not os.path.lexists(tokens_file):
        raise NotFound(
            f"there is no tokens file {tokens_file}",
            "Give the file that `skillsync serve` reads, or leave out --tokens.",
        )
    edit, removal = leavers.remove(registry_name, who, mode)
    file = tokens_file or tokens.default_file()
    reached = file if os.path.lexists(file) else None
    revoked, tokens_problem = _revoke(file, removal.person, mode) if reached else ([], None)
    open_ids, proposals_problem = _open_proposals(registry_name, removal.person, edit)
    files = removal.code_owners_files(edit.registry)
    return Offboarding(
        edit, removal, files, reached, revoked, tokens_problem, open_ids, proposals_problem
    )


def _revoke(file: Path, person: str, mode: Mode) -> tuple[list[Token], str | None]:
    """Return the tokens that were revoked, or why none could be."""
    try:
        theirs = [one for one in tokens.list_all(file) if one.email.lower() == person]
        return tokens.revoke(file, person) if theirs and not mode.dry_run else theirs, None
    except (Failure, OSError) as error:
        return [], str(error)


def _open_proposals(
    registry_name: str | None, person: str, edit: EditResult
) -> tuple[list[str], str | None]:
    """Return the ids of the person's proposals, or why they are unknown."""
    try:
        pending = reviewing.pending(registry_name)
    except (Failure, OSError) as error:
        return [], str(error)
    this = edit.review and edit.review.id
    theirs = (p for p in pending if Person.email_of(p.commit.author) == person)
    return [one.id for one in theirs if one.id != this], None
