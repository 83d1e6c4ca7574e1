"""Sharing counts when nobody has asked for it, which waits for this machine's turn."""

import time
from functools import partial

from skillsync.git import transport
from skillsync.git.source import Source
from skillsync.registry import contact
from skillsync.registry.outcomes import fleet, ledger, sharing
from skillsync.registry.outcomes.ledger_state import Ledger
from skillsync.registry.outcomes.sharing import Pulled, Shared
from skillsync.registry.outcomes.turns import Queue, Turn
from skillsync.registry.read.pool import Pool
from skillsync.registry.rollouts import urgency
from skillsync.support.errors import Failure


def waiting() -> list[Source]:
    """Return the registries that have counts waiting, and that automatic work may reach."""
    pool = Pool()
    return [
        pool.reachable(one) for one in ledger.waiting() if contact.may_contact(one, pool.config)
    ]


def is_due(source: Source, *, can_wait: bool = True) -> bool:
    """Return whether it is this machine's turn to push. The Git host is not asked.

    A process that is about to end takes a turn that has lapsed, as it would miss every new one too.
    """
    if source.path:  # there is no host to spare
        return True
    mine, now = ledger.load(source), time.time()
    if not (mine.is_waiting or mine.writers):
        return False
    queue = _queue(source, mine)
    if not can_wait and _turn(mine, queue).due <= now:
        return True
    turn = queue.planned(_turn(mine, queue), now)
    if turn != _turn(mine, queue):
        _set_turn(source, queue, turn)
    return turn.due <= now


def exchange(source: Source, *, can_wait: bool = True) -> Shared:
    """Fetch the team's counts, and send ours if it is our turn and nobody else has just pushed."""
    if source.path:
        return sharing.exchange(source)
    with transport.in_background():
        if not is_due(source, can_wait=can_wait):
            return sharing.exchange(source, may_push=False)
        mine = ledger.load(source)
        queue = _queue(source, mine)
        # The turn counts as lost until it has been used, so that a failure backs off too.
        _set_turn(source, queue, queue.lost(_turn(mine, queue), time.time()))
        shared = sharing.exchange(source, gives_way=partial(_gives_way, queue))
    if shared.sent or not ledger.load(source).is_waiting:
        _set_turn(source, queue, queue.taken(_turn(mine, queue), time.time()))
    return shared


def _gives_way(queue: Queue, pulled: Pulled) -> bool:
    return any(queue.gives_way(pushed, time.time()) for pushed in pulled.dates)


def _queue(source: Source, mine: Ledger) -> Queue:
    try:
        crowd = urgency.crowd(Pool(cached=True).open_default_branch(source), mine)
        return Queue(crowd, is_urgent=True) if crowd else Queue(fleet.size(source))
    except Failure:  # the daemon's poll reports that, and machines still give way to each other
        return Queue(1)


def _turn(mine: Ledger, queue: Queue) -> Turn:
    return mine.urgent_turn if queue.is_urgent else mine.turn


def _set_turn(source: Source, queue: Queue, turn: Turn) -> None:
    with ledger.editing(source) as mine:
        if queue.is_urgent:
            mine.urgent_turn = turn
        else:
            mine.turn = turn
