"""Exchanging counts with a registry. Each writer replaces only its own ref."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from skillsync.git import side_refs
from skillsync.git.failures import MissingRef, PushRaced, PushRefused, TokenRefused
from skillsync.git.source import Source
from skillsync.registry import cache, identity
from skillsync.registry.outcomes import ledger, sheet, team
from skillsync.registry.outcomes.ledger_state import ME, Ledger, Writer
from skillsync.registry.outcomes.refs import GitRefs, OutcomeRefs
from skillsync.registry.outcomes.sheet import Sheet
from skillsync.registry.read.pool import Pool
from skillsync.support import events, locks, once, ref_names
from skillsync.support.errors import AccessDenied, Error, Failure, RemoteError

SETTING = "share_outcomes"
_ATTEMPTS = 8
_REFS_A_PUSH = 200  # they are named on a command line


class Shared(NamedTuple):
    source: Source
    sent: int
    kept: int
    obstacle: str | None
    """Why they are kept."""


class _NotShared(Error):
    """The counts are not to leave this machine."""


class Pulled(NamedTuple):
    refs: dict[str, str]
    """The commit of every ref."""
    dates: list[int]
    """When each ref that has changed was written."""


def pull(source: Source) -> Pulled:
    """Read the refs that have changed."""
    try:
        return _pull(source)
    except MissingRef:  # one was replaced between the listing and the fetch
        once.forget()
        return _pull(source)


@cache.self_mending
def exchange(
    source: Source,
    *,
    named: bool = False,
    may_push: bool = True,
    gives_way: Callable[[Pulled], bool] | None = None,
) -> Shared:
    """Fetch the team's counts and send ours. An untrusted registry gets none unless `named`.

    `gives_way` can keep ours for later. It is asked once the team's counts are in, and again at the
    last moment, so that few machines push at once.
    """
    before, obstacle = ledger.load(source), None
    if not (before.is_waiting or before.writers):
        pull(source)
        return Shared(source, 0, 0, None)
    with locks.holding(locks.path_for(("sharing", source.repository)), "the same registry"):
        pulled = pull(source)
        if not may_push or (gives_way and gives_way(pulled)):
            return Shared(source, 0, before.unshared, before.obstacle)
        mine = ledger.load(source)
        arrived = mine.shared
        try:
            if mine.open or mine.has_new_report or _due(mine, pulled.refs):
                check_wanted(Pool(), source, named=named)
                if not (gives_way and gives_way(pulled := pull(source))):
                    _push_all(source, pulled.refs)
        except TokenRefused:
            raise
        except (_NotShared, PushRefused, AccessDenied) as error:
            obstacle = error.message
        with ledger.editing(source) as mine:
            mine.obstacle, mine.told = obstacle, mine.told and bool(obstacle)
    # Uses that were recorded during the push would hide it, if only the waiting ones were counted.
    sent = max(before.unshared - mine.unshared, mine.shared - arrived, 0)
    return Shared(source, sent, mine.unshared, obstacle)


def tell(source: Source) -> None:
    """Say once, to a person, that their counts stay here."""
    if (known := ledger.load(source)).obstacle and not known.told:
        with ledger.editing(source) as mine:
            name = name_of(source)
            events.warn(f"your outcomes for {name} stay on this machine: {mine.obstacle}")
            mine.told = True


def name_of(source: Source) -> str:
    return Pool().name_of(source) or source.name


def _pull(source: Source) -> Pulled:
    if not source.has_history:
        return Pulled({}, [])
    stored = _refs_of(source)
    refs = stored.list()
    seen = team.seen(source)
    # The ledger is asked too, since it may have been copied or restored without the cache.
    known = ledger.load(source)
    own = {ref for ref, id in refs.items() if known.has_news(ref, id)}
    changed = {ref: id for ref, id in refs.items() if seen.get(ref) != id or ref in own}
    found = stored.read(changed) if changed else {}
    sheets = {ref: _parse(ref, found[ref].data) for ref in changed}
    if own:
        with ledger.editing(source) as mine:
            for ref in own:
                mine.saw(ref, refs[ref], sheets[ref])
    if changed or seen.keys() - refs.keys():
        read = {ref: (refs[ref], one) for ref, one in sheets.items()}
        team.store(source, read, seen.keys() - refs.keys())
    return Pulled(refs, [one.time for one in found.values()])


def _refs_of(source: Source) -> OutcomeRefs:
    if not source.server:
        return GitRefs(source)
    from skillsync.registry.remote.outcomes import ServerRefs

    return ServerRefs(source)


def _parse(ref: str, data: bytes | None) -> Sheet:
    try:
        return sheet.parse(data)
    except Error as error:
        events.warn(f"skipped the outcomes on {ref}: {str(error)[:300]}")
        return Sheet({}, damage=error.message[:300])


def _push_all(source: Source, refs: dict[str, str]) -> None:
    mine = ledger.load(source)
    in_doubt = [(writer.person, writer.sending) for writer in mine.writers.values()]
    waiting = [(person, uses) for person, uses in (*mine.open.items(), *in_doubt) if uses]
    people = {person for person, _ in waiting} | ({ME} if mine.has_report_waiting else set())
    authors = {person: person or _me(source) for person in people}
    ids = {id for _, uses in waiting for id in uses}
    refusals: dict[str, Error] = {}
    for _ in range(_ATTEMPTS):
        mine = _seal(source, authors, ids, refusals)
        if any(refs.get(ref) not in (None, w.commit) for ref, w in mine.writers.items()):
            refs = pull(source).refs  # never replace what has not been read
            mine = ledger.load(source)
        due = _due(mine, refs)
        if due <= refusals.keys():
            if due:
                raise refusals[min(due)]
            return
        try:
            ready = {ref: mine.writers[ref] for ref in due - refusals.keys()}
            refusals |= _push_each(source, ready, refs)
        except PushRaced:
            refs = pull(source).refs
    if _due(ledger.load(source), refs):
        raise Error(
            f"your ref in {source.location} kept changing, or is locked",
            f"Try again. If it lasts, look there for a stale .lock file under "
            f"{ref_names.OUTCOME_REFS}.",
        )


def _seal(
    source: Source, authors: dict[str, str], ids: set[str], refused: Collection[str]
) -> Ledger:
    """Make the uses with these ids ready to send. Later ones alone cause no further push."""
    with ledger.editing(source) as mine:
        for ref in mine.writers.keys() & refused:
            author = authors.get(mine.writers[ref].person)
            if author and mine.ref(author) != ref:  # the email has been put right since
                mine.unseal(ref)
        for person, author in authors.items():
            if not ids.isdisjoint(mine.open.get(person, ())):
                mine.seal(person, author)
        if ME in authors:
            mine.seal_report(authors[ME])
    return mine


def _due(mine: Ledger, refs: dict[str, str]) -> set[str]:
    """Return the refs with news, and those that were deleted, spoilt or rolled back."""
    writers = mine.writers.items()
    return {ref for ref, w in writers if w.sending or w.report or refs.get(ref, "") != w.commit}


def _push_each(
    source: Source, writers: dict[str, Writer], refs: dict[str, str]
) -> dict[str, Error]:
    """Send the writers' refs in as few pushes as can be, and return why any was refused.

    One person's refusal keeps nobody else's counts back, so a refused push is split in two.
    """
    if len(writers) <= _REFS_A_PUSH:
        try:
            refs |= _push(source, writers, refs)
            return {}
        except PushRefused as error:
            if len(writers) == 1:
                return dict.fromkeys(writers, error)
    listed = list(writers.items())
    first, second = dict(listed[: len(listed) // 2]), dict(listed[len(listed) // 2 :])
    return _push_each(source, first, refs) | _push_each(source, second, refs)


def _push(source: Source, writers: dict[str, Writer], refs: dict[str, str]) -> dict[str, str]:
    """Replace the writers' refs in one push, and return their new commits."""
    sheets = {ref: writer.whole for ref, writer in writers.items()}
    updates = {
        ref: side_refs.Update(refs.get(ref), sheets[ref].render(), writer.author)
        for ref, writer in writers.items()
    }
    made = _refs_of(source).replace(updates)
    with ledger.editing(source) as mine:
        for ref, commit in made.items():
            mine.saw(ref, commit, sheets[ref])
    with suppress(Failure):  # it only saves reading our own refs back
        team.store(source, {ref: (commit, sheets[ref]) for ref, commit in made.items()}, ())
    return made


def is_wanted(pool: Pool, source: Source) -> bool:
    """Return whether counts go to a registry that no command has named."""
    try:
        check_wanted(pool, source, named=False)
    except (_NotShared, RemoteError):
        return False
    return True


def check_wanted(pool: Pool, source: Source, *, named: bool) -> None:
    """Raise unless counts may be sent to a registry."""
    if not source.has_history:
        raise _NotShared("it is a plain folder" if source.is_plain_folder else "it is not in Git")
    if not pool.config.share_outcomes:
        raise _NotShared(f"your config has {SETTING} = false")
    if not (named or pool.config.trusts(source)):
        raise _NotShared(
            f"you do not trust it; `skillsync outcome --push --from {name_of(source)}` shares them"
        )
    if pool.open_default_branch(source).policy().table.get(SETTING, bool) is False:
        raise _NotShared(f"its registry.toml has {SETTING} = false")


def _me(source: Source) -> str:
    try:
        return identity.person_for(source)
    except RemoteError:
        raise
    except Error as error:
        raise _NotShared("Git does not know your name and email") from error
