"""Keeping a person's results on their machine, and sharing them with a registry."""

from collections.abc import Iterable
from pathlib import Path

from skillsync.git import commits
from skillsync.git.source import Source
from skillsync.registry import identity
from skillsync.registry.evals import records, store
from skillsync.registry.evals import result as results
from skillsync.registry.evals.result import EvalResult
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import events, files, folders, formats, locks, words
from skillsync.support.errors import Error, Failure, RemoteError


def keep(result: EvalResult) -> None:
    """Store a result in the user's data folder, in place of an earlier one of the same set-up."""
    result = result._replace(run_by="").checked()
    path = _folder(result.name, result.tree) / f"{result.setup}.json"
    with locks.holding(locks.path_for(path), "the same eval"):
        files.replace(path, result.render().encode())


def share(registry: Registry, result: EvalResult) -> EvalResult:
    """Push a result now, and return it with `run_by` as the registry knows this person."""
    source = registry.source
    if not registry.has_history:
        raise Error(
            f"{registry.name} is not in Git, so it cannot hold the result of an eval",
            "Publish the skill to a registry, which shares the result too.",
        )
    if registry.offline:
        raise RemoteError(
            f"the result cannot be shared with {registry.name} while offline",
            "Run the command again with the network.",
        )
    if source.server:
        from skillsync.registry.remote import evals

        shared = evals.share(source, result.checked())
        store.remember(source, shared)
        return shared
    return push(source, result)


def push(source: Source, result: EvalResult) -> EvalResult:
    """Push a result with Git, in the name of the user or of whomever a server is acting for."""
    signed = result._replace(run_by=identity.person_for(source)).checked()
    store.push(source, signed)
    return signed


def share_kept(registry: Registry, published: Iterable[Revision]) -> None:
    """Share the user's results for what they have just published or proposed. It never raises."""
    if commits.is_serving():  # this machine's results are not those of the server's client
        return
    for revision in published:
        try:
            _share_kept(registry, revision)
        except (Failure, OSError) as error:  # the publish itself stands
            events.warn(f"your eval of {revision.name} stays on this machine: {error}")


def unshared(registry: Registry, revision: Revision, shared: list[EvalResult]) -> list[EvalResult]:
    """Return the kept results for a revision that are not among `shared`, nor replaced there."""
    by_ref = {one.ref: one for one in shared}

    def is_news(own: EvalResult) -> bool:
        there = by_ref.get(own._replace(run_by=f"<{registry.user}>").ref)
        return not there or (there.date <= own.date and there._replace(run_by="") != own)

    return [one for one in _kept(revision) if is_news(one)]


def _share_kept(registry: Registry, revision: Revision) -> None:
    if not _kept(revision):
        return
    store.fetch(registry.source, [revision.name])
    shared = records.parse_all(store.read(registry.source, [revision.name]))
    if sent := [share(registry, one) for one in unshared(registry, revision, shared)]:
        count = words.count(len(sent), "eval result")
        events.note(f"{revision.name}: shared your {count} with {registry.name}")


def _kept(revision: Revision) -> list[EvalResult]:
    """Return the user's own results for exactly this content. A damaged one is warned of."""
    found = []
    for path in sorted(_folder(revision.name, revision.tree or "").glob("*.json")):
        try:
            if table := formats.read(path, "Delete it, and run the eval again."):
                found.append(results.from_table(table))
        except Error as error:
            events.warn(f"the result of an eval was skipped: {error}")
    return found


def _folder(name: str, tree: str) -> Path:
    return folders.data() / "eval-results" / folders.key(name, tree)
