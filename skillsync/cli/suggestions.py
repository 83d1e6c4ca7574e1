"""Guessing which command a person meant, from a typo or from another tool's word for it."""

import difflib
from collections.abc import Collection

# Words that mean much the same. A group's command that comes first in a row is suggested.
_SYNONYMS = (
    ("install", "add", "create", "grant", "i", "get", "require", "subscribe"),
    ("uninstall", "remove", "revoke", "clear", "clean", "rm", "delete", "del", "unsubscribe"),
    ("update", "upgrade", "up", "bump", "pull"),
    ("sync", "fetch", "refresh", "repair"),
    ("list", "show", "ls", "info", "view", "cat", "describe", "inspect"),
    ("log", "logs", "history", "blame"),
    ("publish", "push", "upload", "release", "share"),
    ("search", "find", "grep"),
    ("validate", "lint", "verify"),
    ("revert", "restore", "rollback", "undo"),
    ("rename", "move", "mv"),
    ("accept", "approve", "merge"),
    ("reject", "decline", "close"),
    ("yank", "withdraw"),
    ("deprecate", "retire", "archive"),
    ("rollout", "canary", "halt", "promote", "inventory"),
    ("eject", "leave", "detach", "unmanage"),
    ("stop", "kill", "quit"),
)
# Words whose best answer is not the first of their row, or is more than a command's name.
_PREFERRED = {
    **dict.fromkeys(("info", "view", "cat", "describe", "inspect"), "show"),
    **dict.fromkeys(("start", "stop", "pause", "resume"), "daemon {}"),
    **dict.fromkeys(("grant", "revoke", "login", "allow", "codeowners"), "access {}"),
    **dict.fromkeys(("accept", "reject"), "proposals {}"),
    "create": "new",
    "ci": "install --frozen",
    "clean": "cache clean",
    "restore": "rescue restore",
    "trust": "registry trust",
    "watch": "daemon",
}


def for_command(typed: str, commands: Collection[str]) -> list[str]:
    """Return what to type instead of an unknown command, given its group's commands."""
    word = typed.lower()
    if word in commands:
        return [word]
    if sorted(word) == sorted("help"):
        return ["--help"]
    if word == "version":
        return ["--version"] if "install" in commands else []
    if meant := _by_meaning(word, commands):
        return [meant]
    if begun := [name for name in commands if len(word) > 1 and name.startswith(word)]:
        return begun
    # Swapped letters change too much of a short word for it to count as close.
    known = [*commands, *(one for row in _SYNONYMS for one in row if _by_meaning(one, commands))]
    close = [one for one in known if sorted(one) == sorted(word)]
    close += difflib.get_close_matches(word, commands, n=1, cutoff=0.7)
    close += difflib.get_close_matches(word, known, n=1, cutoff=0.8)
    return [one if one in commands else _by_meaning(one, commands) for one in close[:1]]


def _by_meaning(word: str, commands: Collection[str]) -> str:
    """Return the command that does what a word says, or "" if there is none."""
    preferred = _PREFERRED.get(word, "").format(word)
    if preferred.partition(" ")[0] in commands:
        return preferred
    return next((one for row in _SYNONYMS if word in row for one in row if one in commands), "")
