"""What sync may install with nobody watching."""

from collections.abc import Collection

from skillsync.registry import contact, trust
from skillsync.skill.pin import Pin
from skillsync.workspace.commands.session import Session
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state.effective_lock import YankLookup


class Gate:
    def __init__(
        self, stored: Session, supply: Fetcher, withdrawals: YankLookup, seen: Collection[str]
    ) -> None:
        """`seen` holds the trees that a person has just written, and so needs no time to read."""
        self._config = stored.config
        self._flag = " -g" if stored.workspace.is_global else ""
        self._seen = seen
        self._approved = set(stored.record.approved)
        self._supply = supply
        self._withdrawals = withdrawals
        self._trusted: dict[str, bool] = {}

    def objection(self, pin: Pin, *, advise: bool = True, is_news: bool = False) -> str | None:
        """Say why `pin` must wait for a person. Raises when its files cannot be had.

        Content that was installed here before may come back, as after a yank or a branch switch.
        It does not when it `is_news`: the source's own choice to replace what is here.
        """
        if reason := self._withdrawals.reason(pin):
            return reason
        if pin.tree in self._seen or (pin.tree in self._approved and not is_news):
            return None
        if reason := self.stranger(pin.registry):
            return reason
        self._supply.hold(pin)
        doubt = trust.reason_untrusted(
            self._supply.pool, self._withdrawals.source(pin.registry), pin.name, pin.tree
        )
        if doubt is None:
            return None
        named = pin.name + self._flag
        advice = f"; review `skillsync diff {named}`, then run `skillsync update {named}`"
        return f"{pin.label} waits for you, since {doubt}{advice if advise else ''}"

    def stranger(self, address: str) -> str | None:
        if contact.may_contact(self._withdrawals.source(address), self._config):
            return None
        return contact.unused(address)
