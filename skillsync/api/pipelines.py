"""Running skills from a program."""

from collections.abc import Sequence
from typing import Any

from skillsync.api.edge import Registry, as_text, public
from skillsync.runtime import running
from skillsync.runtime.finder import Step
from skillsync.workspace.browse.browse import Scope

_EMPTY: dict[str, object] = {}


class Pipeline:
    """Skills in a row, held at the revisions that they had when it was made."""

    @public
    def __init__(
        self, *refs: str, trust: bool = False, registry: Registry = None, offline: bool = False
    ) -> None:
        self._steps: Sequence[Step] = running.prepare(Scope(as_text(registry), offline), refs)
        self._trust = trust

    def __repr__(self) -> str:
        return f"<Pipeline {' | '.join(str(step.skill.unit) for step in self._steps)}>"

    @public
    def run(
        self, input: object = _EMPTY, *, key: str | None = None, timeout: float | None = None
    ) -> Any:
        """Return the last skill's output. State is saved only if every step succeeds."""
        return running.execute(self._steps, input, running.RunOptions(key, self._trust, timeout))


def compose(
    *refs: str, trust: bool = False, registry: Registry = None, offline: bool = False
) -> Pipeline:
    """Find the skills and check that each can feed the next, running none of them yet."""
    return Pipeline(*refs, trust=trust, registry=registry, offline=offline)


def run(
    ref: str,
    input: object = _EMPTY,
    *,
    key: str | None = None,
    timeout: float | None = None,
    trust: bool = False,
    registry: Registry = None,
    offline: bool = False,
) -> Any:
    """Run a skill on a JSON value, and return its output. `trust` allows an untrusted source.

    The outcome is recorded, so do not record it again.
    """
    pipeline = compose(ref, trust=trust, registry=registry, offline=offline)
    return pipeline.run(input, key=key, timeout=timeout)
