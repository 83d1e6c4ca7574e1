"""Failures that a person can act on."""


class Failure(Exception):
    """Anything that skillsync can explain: what happened, with the next step apart as `hint`.

    Catch this only where nothing may pass: at the edge of a program or a thread, and after a
    write that must not be repeated. Everything else catches `Error`.
    """

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message


class Error(Failure):
    """A failure that callers may handle and go on from, unlike `CacheDamaged`."""


class UsageError(Error):
    """The arguments make no sense, whatever the state of the world."""


class NotFound(Error):
    """No skill or revision answers to a reference."""


class NotShared(NotFound):
    """A team server does not show this person a skill that a workspace has."""

    def __init__(self, subject: str, registry: str) -> None:
        super().__init__(
            f"{subject} is not in {registry}: removed, or no longer shared with you",
            "If you still need it, ask an owner of the registry for a role.",
        )


class BadSkill(Error):
    """One skill cannot be used. Others beside it can."""


class DamagedFile(Error):
    """A file on this machine cannot be read. The message names its path."""


class RemoteError(Error):
    """A registry could not be asked."""


class AccessDenied(RemoteError):
    """A registry refused the user's credentials, or wanted some."""


class CacheDamaged(Failure):
    """Something in the cache is wrong. Deleting `folder` and trying again mends it.

    It is not an `Error`, so it passes through every handler to `registry.cache.self_mending`.
    """

    def __init__(self, folder: str, cause: object) -> None:
        super().__init__(
            "the cache is damaged",  # a server's readers see this, and may not see its paths
            f"Delete {folder}; it is rebuilt from the registry. This was wrong with it: {cause}",
        )
        self.folder = folder


class NotDownloaded(BadSkill):
    """The content behind a skill's Git LFS pointers is not to be had at present."""
