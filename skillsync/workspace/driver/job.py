"""The values that pass between the driver's stages."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillsync.skill.pin import Pin
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.policy import Policy
from skillsync.workspace.resolve.request import InstallRequest, Problem
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from skillsync.skill.checks.loading import Miss
    from skillsync.workspace.disk.rescue import Rescue


@dataclass(frozen=True)
class InstallOptions:
    targets: Sequence[str] = ()
    frozen: bool = False
    offline: bool = False
    adopt: bool = False
    dry_run: bool = False
    allow_yanked: bool = False
    allow_findings: Sequence[str] = ()
    without: Sequence[str] = ()
    cached: bool = False
    """Read the cache alone, which something else keeps fresh."""
    in_background: bool = False
    """Wait for no other command, and leave a frozen workspace frozen."""
    skip_repair: Collection[Path] = ()
    """Copies whose edits are not to be undone this time."""
    flapping: Mapping[Path, Pin | None] = field(default_factory=dict)
    """Copies that something else keeps changing, each with the revision not to write again."""
    before_writing: Callable[[], None] = lambda: None
    """May raise, to give up while nothing has been written."""


class Job(NamedTuple):
    """One command in one workspace."""

    stored: WorkspaceState
    request: InstallRequest
    policy: Policy
    options: InstallOptions
    fetcher: Fetcher
    known: KnownCopies
    targets: Sequence[Target] = ()
    former_targets: Sequence[Target] = ()

    @property
    def stays_frozen(self) -> bool:
        """Whether sync leaves the workspace frozen. A person's `sync` of all of it releases it."""
        is_released = not self.options.in_background and self.request.only is None
        return self.stored.record.frozen and not is_released


@dataclass
class Report:
    """What a command did, or in a dry run would do."""

    manifest: Manifest
    steps: list[Step] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    rescues: "list[Rescue]" = field(default_factory=list)
    ahead: dict[str, Pin] = field(default_factory=dict)
    on_trial: set[str] = field(default_factory=set)
    """Those of them that are known to be staged, so that `update` would not lock them."""
    relocked: dict[str, Pin | None] = field(default_factory=dict)
    """The lock entries that changed; None for one that went."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new name of each lock entry that has got one."""
    held: dict[str, str] = field(default_factory=dict)
    """Why sync did not move each skill."""
    yanked: dict[str, str] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    """What the cache lacks and a fetch might supply, in words."""
    misses: "dict[tuple[Target, str], list[Miss]]" = field(default_factory=dict)
    """For each copy that gets a new revision, the agents that will not load it."""

    @property
    def failed(self) -> bool:
        return any(problem.fails for problem in self.problems)


@dataclass
class DesiredState:
    """What a workspace should hold once a resolution has been carried out."""

    lock: Lock
    record: Record
    only: Collection[str] | None
    """The skills whose copies may change. None is all of them."""
    report: Report
    """It has the new manifest, and what there is to tell so far."""
    pins: dict[str, Pin] = field(default_factory=dict)
    approved: Collection[Pin] = ()
    """Content that may from now on be installed here without waiting for a person."""
    required: Collection[str] = ()
    """Skills without which the command is refused."""
    untouched: Collection[str] = ()
    """Skills whose copies stay as they are."""
    undelivered: Collection[str] = ()
    """Skills that are held because their content could not be downloaded, or their rule be read."""
