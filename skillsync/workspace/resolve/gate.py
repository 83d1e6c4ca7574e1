"""What sync may install with nobody watching."""

from collections.abc import Collection

from skillsync.git.failures import NoDefaultBranch
from skillsync.registry import contact
from skillsync.skill.pin import Pin
from skillsync.support.errors import RemoteError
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
        doubt = self._doubt(pin)
        if doubt is None:
            return None
        named = pin.name + self._flag
        advice = f"; review `skillsync diff {named}`, then run `skillsync update {named}`"
        return f"{pin.label} waits for you, since {doubt}{advice if advise else ''}"

    def stranger(self, address: str) -> str | None:
        if contact.may_contact(self._withdrawals.source(address), self._config):
            return None
        return contact.unused(address)

    def _doubt(self, pin: Pin) -> str | None:
        source = self._withdrawals.source(pin.registry)
        if pin.registry not in self._trusted:
            self._trusted[pin.registry] = self._config.trusts(source)
        if not self._trusted[pin.registry]:
            return "its source is not trusted"
        own_branch = self._config.chose_branch(source)
        try:
            registry = self._supply.pool.open(source if own_branch else source.whole)
        except (RemoteError, NoDefaultBranch):
            return "its registry cannot vouch for it yet"
        if own_branch:
            vouched = registry.is_plain_folder or registry.index.position(pin.commit or "")
        else:
            vouched = any(known.tree == pin.tree for known in registry.index.revisions(pin.name))
        return None if vouched else "its commit is not on the registry's branch"
