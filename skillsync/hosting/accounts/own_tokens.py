"""The tokens that people list, make and revoke for themselves."""

import re
from pathlib import Path

from skillsync.hosting import tokens
from skillsync.hosting.accounts.sessions import Admission, NotAdmitted
from skillsync.hosting.tokens import Token
from skillsync.support.errors import NotFound, UsageError

DEFAULT_DAYS = 30
MAX_DAYS = 90
MAX_TOKENS = 20
MAX_LABEL_LENGTH = 60


def list_all(path: Path, holder: Token) -> list[Token]:
    """Return the tokens that `holder` may see and revoke, oldest first."""
    return _managed_by(holder, tokens.list_all(path))


def create(
    path: Path, holder: Token, admission: Admission, label: str, days: str
) -> tuple[Token, str]:
    """Make a token for the person of a session, and return it with its secret.

    No other token can do this, or a stolen one could replace itself for ever. Each label can be
    used once, so a request that is sent twice makes one token.
    """
    with tokens.editing(path) as file:
        # The session may have been revoked while this request waited for the file.
        if not holder.session or holder not in file.tokens:
            raise NotAdmitted(
                "a token cannot make other tokens", "Sign in with your company account first."
            )
        admission.check(holder.email)
        theirs = _managed_by(holder, file.tokens)
        _check_label(label, theirs)
        if len(theirs) >= MAX_TOKENS:
            raise UsageError(
                f"you already have {MAX_TOKENS} tokens, which is the limit",
                "Revoke one that has expired, or that you no longer use.",
            )
        token, secret = tokens.generate(holder.email, holder.name, _lifetime(days))
        file.add(token := token._replace(label=label), secret)
    return token, secret


def revoke(path: Path, holder: Token, id: str) -> None:
    """Revoke one of the holder's own tokens. Someone else's appears not to exist."""
    with tokens.editing(path) as file:
        found = [one for one in _managed_by(holder, file.tokens) if one.id == id]
        if not found:
            raise NotFound("you have no such token", "Open the list of your tokens again.")
        file.remove(found)


def _managed_by(holder: Token, every: list[Token]) -> list[Token]:
    """Return all of a person's tokens for their session. Any other token manages only itself."""
    if not holder.session:
        return [one for one in every if one == holder]
    return [one for one in every if one.email.lower() == holder.email and not one.session]


def _check_label(label: str, theirs: list[Token]) -> None:
    if not 0 < len(label) <= MAX_LABEL_LENGTH or not label.isprintable():
        raise UsageError(
            f"a label must be one line of 1 to {MAX_LABEL_LENGTH} characters",
            "Name the machine or the program that will use the token.",
        )
    if any(one.label == label for one in theirs):
        raise UsageError(
            f"you already have a token called {label!r}, so no other was made",
            "Choose another label, or revoke that token first.",
        )


def _lifetime(days: str) -> str:
    if not re.fullmatch("[1-9][0-9]{0,3}", days) or int(days) > MAX_DAYS:
        raise UsageError(
            f"a token can last from 1 to {MAX_DAYS} days", "Give a whole number in that range."
        )
    return f"{days}d"
