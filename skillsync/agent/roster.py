"""The agents of a registry at one moment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from skillsync.agent import branch, definition
from skillsync.agent.branch import AgentBranch, Heartbeat, Observation
from skillsync.agent.definition import Definition
from skillsync.agent.profile import Profile
from skillsync.registry.finding.ambiguity import only_one
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import agents
from skillsync.skill import names, reference
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound, RemoteError
from skillsync.workspace.browse.browse import Scope

T = TypeVar("T")


@dataclass(frozen=True)
class Agent:
    id: str
    definition: Definition
    profile: Profile
    heartbeat: Heartbeat
    observations: list[Observation]
    attached: list[Revision]
    """The `locations` of each are where that revision was, and where the skill is now."""
    problems: list[str]
    """The parts that were left out, and why."""


class Roster:
    def __init__(
        self,
        registry: Registry,
        records: AgentBranch,
        *,
        stale: bool = False,
        visible: Callable[[str], bool] | None = None,
    ) -> None:
        """Read `registry`, showing only the agents whose folder is `visible`."""
        self.registry = registry
        self.records = records
        self.stale = stale
        self._visible = visible or (lambda _: True)
        self._root = registry.root

    def ids(self) -> list[str]:
        return sorted(filter(self.has, self._folders()))

    def has(self, id: str) -> bool:
        if not (names.is_valid(id) and self._visible(agents.home(id))):
            return False
        return self._is_written(id) or self.records.handle(agents.home(id)) is not None

    def misnamed(self) -> list[str]:
        """Return a warning for each folder that would be an agent's under a valid name."""
        return [
            f"{agents.home(name)} is not read; rename it to {names.normalize(name) or 'an id'}"
            for name in sorted(self._folders())
            if not names.is_valid(name) and self._visible(agents.home(name))
            if self._is_written(name)
        ]

    def tree(self, id: str) -> str | None:
        """Return the tree of an agent's folder, or None if there is none or it is a skill."""
        home = agents.home(id)
        node = self.registry.objects.node(self._root, home) if self._root else None
        is_folder = node and node.kind == "folder" and not self.registry.index.at(home)
        return node.handle if node and is_folder else None

    def find(self, written: str) -> str:
        id = definition.checked_id(written)
        if not self.has(id):
            for remark in self.misnamed():
                events.warn(remark)
            raise NotFound(
                f"there is no agent {id} in {self.registry.name}",
                f"{words.did_you_mean(id, self.ids())}`skillsync agent seed` makes one.",
            )
        return id

    def load(self, written: str) -> Agent:
        id = self.find(written)
        defined = definition.read(self.registry.objects, self.tree(id), id)
        problems = list(defined.problems)
        if problem := defined.soul_problem(id):
            problems.append(f"{problem}, so its other attributes give way")

        def read_part(read: Callable[[str], T], argument: str, absent: T) -> T:
            try:
                return read(argument)
            except Error as error:
                problems.append(error.message)
                return absent

        attached = [read_part(self._attached, one, None) for one in defined.settings.skills]
        return Agent(
            id,
            defined,
            read_part(self.records.profile, id, Profile()),
            read_part(self.records.heartbeat, id, Heartbeat()),
            read_part(self.records.observations, id, []),
            [skill for skill in attached if skill],
            problems,
        )

    def _folders(self) -> set[str]:
        roots = filter(None, (self._root, self.records.root))
        return {name for root in roots for name in agents.folders(self.registry.objects, root)}

    def _is_written(self, id: str) -> bool:
        tree = self.tree(id)
        return tree is not None and agents.has_parts(self.registry.objects, tree)

    def _attached(self, written: str) -> Revision:
        wanted = reference.parse(written)
        found = [] if wanted.registry else self.registry.matches(wanted)
        if not found:
            raise NotFound(f"the attached skill {written} is not in {self.registry.name}")
        last = only_one(self.registry, found)
        chosen = which.choose(self.registry, last, wanted.which).revision
        # A caller must be able to read each of these places.
        places = (chosen.location, last.location, *chosen.targets, *last.targets)
        return chosen._replace(locations=places)


def open_roster(scope: Scope) -> Roster:
    """Return the agents of the scope's registry, from the cache if it cannot be reached."""
    pool = scope.pool()
    registry = pool.open(pool.source(scope.source) if scope.source else pool.default())
    if not registry.offline:
        try:
            return Roster(registry, branch.fetch(registry))
        except RemoteError as error:
            events.warn(f"profiles come from the cache: {error.message}")
    return Roster(registry, branch.cached(registry), stale=not scope.offline)
