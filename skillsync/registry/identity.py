"""Who the user is to a registry."""

from skillsync.git import commits
from skillsync.git.source import Source


def person_for(source: Source) -> str:
    """Return the user as `Name <email>`: by their token on a team server, and else by Git."""
    if not source.server:
        return commits.identity()
    from skillsync.registry.remote import sign_in

    return sign_in.account(source).person
