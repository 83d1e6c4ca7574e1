"""What sync may install with nobody watching."""

from skillsync.git.failures import NoDefaultBranch
from skillsync.registry import contact
from skillsync.skill import scripts
from skillsync.skill.pin import Pin
from skillsync.support.errors import RemoteError
from skillsync.workspace.session import Session
from skillsync.workspace.standing import Withdrawals
from skillsync.workspace.supply import Supply


class Gate:
    def __init__(self, stored: Session, supply: Supply, withdrawals: Withdrawals) -> None:
        self._config = stored.config
        self._approved = set(stored.record.approved)
        self._supply = supply
        self._withdrawals = withdrawals
        self._trusted: dict[str, bool] = {}

    def objection(self, pin: Pin, *, advise: bool = True) -> str | None:
        """Why `pin` must wait for a person. Raises when its files cannot be had."""
        if reason := self._withdrawals.reason(pin):
            return reason
        if pin.tree in self._approved:
            return None
        if reason := self.stranger(pin.registry):
            return reason
        self._supply.hold(pin)
        doubt = self._doubt(pin)
        if doubt and (sign := scripts.evidence(self._supply.load(pin)[0])):
            advice = f"; review `skillsync diff {pin.name}`, then run `skillsync update {pin.name}`"
            return f"{pin.label} has scripts ({sign}) and {doubt}{advice * advise}"
        return None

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
