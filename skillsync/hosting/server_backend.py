"""The backend of a team server, for one request by one person."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from skillsync.agent import definition
from skillsync.agent.edits import Editor
from skillsync.agent.roster import Roster
from skillsync.git import commits, source
from skillsync.hosting import hidden_conflicts
from skillsync.hosting.backend import SkillBackend, checked_reference
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.snapshot import UnreadableSettings
from skillsync.hosting.view import ViewPool
from skillsync.registry import registry_toml
from skillsync.registry.publish import placement, uploads
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import agents
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import Role
from skillsync.registry.search import repeats
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query
from skillsync.registry.solver import solving
from skillsync.registry.write.change import Mode
from skillsync.skill.constraint import Constraint
from skillsync.skill.metadata import declared
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill, Error, Failure
from skillsync.support.person import Person
from skillsync.workspace.browse import using
from skillsync.workspace.browse.browse import Scope


class ServerBackend(SkillBackend):
    """`person` is `Name <email>`. None, on a server without tokens, is the user who runs it."""

    def __init__(
        self, cache: AgentCache, person: str | None, agent: str | None, *, read_only: bool
    ) -> None:
        self.agents = cache
        self.served = cache.served
        self.agent = agent
        """The one agent that this person's token stands for."""
        self.person = person
        self.read_only = read_only
        self._use_latest_snapshot()

    @property
    def email(self) -> str | None:
        return Person.email_of(self.person) if self.person else None

    @property
    def highest_role(self) -> Role:
        return self.roles.highest(self.person) if self.person else Role.OWNER

    @property
    def own_folder(self) -> str:
        """The folder where this person has their highest role. The root wins a tie."""
        person, folders = self.person, sorted({"", *(grant.folder for grant in self.roles.grants)})
        return max(folders, key=lambda folder: self.roles.role(person, folder)) if person else ""

    def role_at(self, place: str) -> Role:
        return self.roles.role(self.person, place) if self.person else Role.OWNER

    def must_propose(self, place: str | None = None) -> bool:
        """Return whether this person's changes need review: in one place, or else everywhere."""
        return self.roles.must_propose(self.highest_role if place is None else self.role_at(place))

    def check_may_propose(self) -> None:
        self.check_writable()
        if self.highest_role < Role.READER:
            raise Refused("you have no role in this registry", "Ask one of its owners for one.")

    def search(self, query: Query) -> list[Hit]:
        return self.served.search(self.person, query)

    def dependencies(self, revision: Revision) -> list[Revision]:
        """Return the skills that a revision needs, or raise if this person could not install it."""
        if revision.problem:
            raise BadSkill(revision.problem)
        if not revision.traits.requires:
            return []
        unavailable = BadSkill("it needs a skill that is missing, or is not shared with you")
        try:
            needed = solving.closure(self.unmasked, revision)
        except Error as error:  # it may name a hidden skill
            raise (unavailable if self.view.visible else error) from None
        others = [one for name, one in needed.items() if name != revision.name]
        if not all(self.view.skills(one.name) for one in others):
            raise unavailable
        return [self.view.redact(one) for one in others]

    def record(self, text: str, *, success: bool) -> dict[str, Any]:
        self.check_writable()
        used = using.record(self.scope, checked_reference(text), success=success)
        self.served.counted()
        return self.view.as_json(used.revision)

    def publish(self, files: Package, options: PublishOptions) -> PublishResult:
        with self.writing():
            self._refuse_hidden_conflicts(files, options)
            result = uploads.publish_files(files, replace(options, to=self.served.written))
        shown = [one._replace(revision=self.view.redact(one.revision)) for one in result.outcomes]
        result = result._replace(registry=self.view, outcomes=shown)
        return repeats.noticed(result, lambda view: self.served.meaning.index)

    def roster(self) -> Roster:
        records, stale = self.agents.records, self.agents.is_stale
        return Roster(self.view, records, stale=stale, visible=self._may_see_agent)

    def has_agents(self) -> bool:
        """Return whether this reader can see an agent, or has the token of one still to be made."""
        return bool(self.agent or self.roster().ids())

    def own_lessons(self, id: str) -> list[str]:
        return self.agents.own_lessons(self.agents.user(id, self.person))

    @contextmanager
    def editing(self, written: str, propose: bool | None = None) -> Iterator[Editor]:
        with self.writing():
            self._check_may_use_agent(definition.checked_id(written))
            yield Editor(self.served.written, written, Mode(propose=propose))
        with suppress(Failure):  # the write stands, and the next poll brings it
            self.agents.refresh(offline=True)

    def agent_of_completion(self, claimed: str | None) -> str | None:
        """Return the agent that a completion is for. With tokens, only the token says which."""
        id = definition.checked_id(claimed) if claimed else self.agent
        if self.person and id != self.agent:
            raise Refused(
                f"this token is not for the agent {id}", "See `skillsync token create --agent`."
            )
        if id:
            self._check_may_use_agent(id)
        return id

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Write as this person, under the newest roles, and then take in what was written."""
        self.check_writable()
        alias = source.aliased(self.served.source, self.view.name)
        with self.served.writing, commits.acting_for(self.person), alias:
            self.refresh()
            yield
            with suppress(Failure):  # the write stands, and the next poll brings it
                self.served.refresh(offline=True)
            self._use_latest_snapshot()

    def refresh(self) -> None:
        """Ask the Git host for the newest commit, and answer from that from now on."""
        try:
            self.served.refresh()
        except UnreadableSettings:  # what is wrong with them may name any folder
            raise Error(
                f"the registry's {registry_toml.FILE} cannot be read, so nothing was changed",
                "Ask an owner of the registry to mend it.",
            ) from None
        self._use_latest_snapshot()

    def _use_latest_snapshot(self) -> None:
        snapshot = self.served.snapshot
        self.roles, self.view = snapshot.roles, snapshot.view(self.person)
        self.unmasked: Registry = snapshot.registry
        self.scope = Scope(None, True, self.person, ViewPool(self.view))

    def check_writable(self) -> None:
        if self.read_only:
            raise Refused("this server is read-only", "Use another server, or Git.")

    def _check_may_use_agent(self, id: str) -> None:
        """Refuse a hidden agent, in the same words whether or not it exists."""
        if not self._may_see_agent(agents.home(id)):
            is_own = self.agent in (None, id)
            cause = "it has no role there" if is_own else f"it is for the agent {self.agent}"
            raise Refused(
                f"this token cannot use {agents.home(id)}: {cause}", "Ask the registry's owners."
            )

    def _may_see_agent(self, home: str) -> bool:
        own = self.agent is None or home == agents.home(self.agent)
        return own and self.view.can_see(home)

    def _refuse_hidden_conflicts(self, files: Package, options: PublishOptions) -> None:
        """Refuse here whatever `publish` would refuse by speaking of a hidden skill."""
        view = self.view
        if view.visible is None:
            return
        name = uploads.name_of(files)
        folder = None if options.folder is None else placement.clean_folder(options.folder)
        current = view.skills(name)
        place = current[0].location if current else placement.new_place(view, name, folder)
        hidden_conflicts.check_place(self, place)
        hidden_conflicts.check_name(self, name)
        if current and options.base:
            which.exactly(view, current[0], Constraint(options.base))
        if (traits := declared.every_trait(files)).requires:
            arriving = Revision(name, place, None, traits=traits)
            solving.closure(view, arriving)
            hidden_conflicts.check_requirements(self, [arriving])
