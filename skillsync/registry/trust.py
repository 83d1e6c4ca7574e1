"""The one rule for whether a skill's content is trusted. Sync and `run` both ask it."""

from skillsync.git.failures import NoDefaultBranch
from skillsync.git.source import Source
from skillsync.registry.read.pool import Pool
from skillsync.support.errors import RemoteError


def reason_untrusted(
    pool: Pool, source: Source, name: str, tree: str | None, *, installed_before: bool = False
) -> str | None:
    """Return why the content `tree` of the skill `name` is not trusted, or None if it is.

    It is trusted when the user trusts its source, and it has been a revision on the branch that
    the user chose. Anyone who may propose a change can push some other branch.
    `installed_before` content stays trusted while its registry cannot be reached.
    """
    if not pool.trusts(source):
        return f"{source.location} is not a source that you trust"
    if not source.has_history:
        return None
    chose_branch = pool.config.chose_branch(source)
    try:
        registry = pool.open(source) if chose_branch else pool.open_default_branch(source)
    except (RemoteError, NoDefaultBranch):
        if installed_before and chose_branch:
            return None
        return "its registry cannot be reached to check that it was published there"
    if any(revision.tree == tree for revision in registry.index.revisions(name)):
        return None
    return "its commit is not on the registry's branch"


def is_published(pool: Pool, source: Source, number: int | None, untrusted: str | None) -> bool:
    """Return whether content is a revision, given its number and its `reason_untrusted`.

    A lock can claim any number. For a trusted source, the claim has been checked with the trust.
    """
    return number is not None and (untrusted is None or not pool.trusts(source))
