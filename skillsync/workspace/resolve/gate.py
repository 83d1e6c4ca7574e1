"""What sync may install with nobody watching."""

from collections.abc import Collection

from skillsync.registry import contact, trust
from skillsync.skill.pin import Pin
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state.effective_lock import YankLookup
from skillsync.workspace.state.workspace_state import WorkspaceState


class Gate:
    def __init__(
        self,
        stored: WorkspaceState,
        fetcher: Fetcher,
        yank_lookup: YankLookup,
        seen: Collection[str],
    ) -> None:
        """`seen` holds the trees that a person has just written, and so needs no time to read."""
        self._config = stored.config
        self._flag = " -g" if stored.workspace.is_global else ""
        self._seen = seen
        self._approved = set(stored.record.approved)
        self._fetcher = fetcher
        self._yank_lookup = yank_lookup
        self._trusted: dict[str, bool] = {}

    def objection(self, pin: Pin, *, advise: bool = True, is_news: bool = False) -> str | None:
        """Say why `pin` must wait for a person. Raises when its files cannot be had.

        Content that was installed here before may come back, as after a yank or a branch switch.
        It does not when it `is_news`: the source's own choice to replace what is here.
        """
        if reason := self._yank_lookup.reason(pin):
            return reason
        if pin.tree in self._seen or (pin.tree in self._approved and not is_news):
            return None
        if reason := self.stranger(pin.registry):
            return reason
        self._fetcher.hold(pin)
        doubt = trust.reason_untrusted(
            self._fetcher.pool, self._yank_lookup.source(pin.registry), pin.name, pin.tree
        )
        if doubt is None:
            return None
        named = pin.name + self._flag
        advice = f"; review `skillsync diff {named}`, then run `skillsync update {named}`"
        return f"{pin.label} waits for you, since {doubt}{advice if advise else ''}"

    def stranger(self, address: str) -> str | None:
        if contact.may_contact(self._yank_lookup.source(address), self._config):
            return None
        return contact.unused(address)
