"""The desk of a team server, for one request by one person."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from skillsync.git import commits
from skillsync.hosting.crew import Crew
from skillsync.hosting.desk import Desk, named
from skillsync.hosting.view import OnlyView
from skillsync.registry import placement, proposals, uploads, which
from skillsync.registry.access import differences, roles
from skillsync.registry.access.judge import Refused
from skillsync.registry.access.roles import Role
from skillsync.registry.dependencies import solving
from skillsync.registry.proposals import Proposal, Shown
from skillsync.registry.publish import Options, Result
from skillsync.registry.revision import Revision
from skillsync.registry.search.query import Query
from skillsync.skill import declared, paths
from skillsync.skill.package import Package
from skillsync.support.errors import CacheDamaged, Error, NotFound
from skillsync.workspace import using
from skillsync.workspace.browse import Rated, Scope


class HostedDesk(Desk):
    """`person` is `Name <email>`. None, on a server without tokens, is the user who runs it."""

    def __init__(
        self, crew: Crew, person: str | None, agent: str | None, *, read_only: bool
    ) -> None:
        self.crew = crew
        self.shelf = crew.shelf
        self.agent = agent
        """The one agent that this person's token stands for."""
        self.person = person
        self.read_only = read_only
        self._look()

    @property
    def highest_role(self) -> Role:
        return self.roles.highest(self.person) if self.person else Role.OWNER

    def search(self, query: Query) -> list[Rated]:
        return self.shelf.search(self.person, query)

    def record(self, text: str, *, success: bool) -> dict[str, Any]:
        self._check_writable()
        used = using.record(self.scope, named(text), success=success)
        self.shelf.counted()
        return self.view.as_json(used.revision)

    def publish(self, files: Package, options: Options) -> Result:
        with self.writing():
            self._check_discreetly(files, options)
            result = uploads.publish_files(files, replace(options, to=self.shelf.written))
        shown = [one._replace(revision=self.view.shown(one.revision)) for one in result.outcomes]
        return result._replace(registry=self.view, outcomes=shown)

    def proposals(self) -> list[Proposal]:
        """Those that this person could accept, or made. It asks the Git host."""
        return list(filter(self._concerns, proposals.pending(self.shelf.written)))

    def proposal(self, id: str) -> Shown:
        return proposals.describe(self._proposal(id))

    def may_accept(self, proposal: Proposal) -> bool:
        if self.person is None or self.roles.role(self.person, "") is Role.OWNER:
            return True
        try:
            return not proposal.weigh().unmet([self.person])
        except CacheDamaged:
            raise
        except Error:
            return False

    def accept(self, id: str, commit: str) -> None:
        """`commit` is the one that was shown."""
        with self.writing():
            proposals.merge(self._proposal(id, commit))

    def reject(self, id: str, commit: str) -> None:
        with self.writing():
            proposals.withdraw(self._proposal(id, commit))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """As this person, by the newest roles; afterwards they see what they wrote."""
        self._check_writable()
        with self.shelf.writing, commits.acting_for(self.person):
            self.shelf.refresh()
            self._look()
            yield
            with suppress(Error):  # the write stands, and the next poll brings it
                self.shelf.refresh(offline=True)
            self._look()

    def _look(self) -> None:
        snapshot = self.shelf.snapshot
        self.roles, self.view = snapshot.roles, snapshot.view(self.person)
        self._whole = snapshot.registry
        self.scope = Scope(None, True, self.person, OnlyView(self.view))

    def _check_writable(self) -> None:
        if self.read_only:
            raise Refused("this server is read-only", "Publish with the command line.")

    def _check_discreetly(self, files: Package, options: Options) -> None:
        """Refuse here whatever `publish` would refuse by speaking of a hidden skill."""
        view, whole = self.view, self._whole
        if view.visible is None:
            return
        name = uploads.name_of(files)
        folder = None if options.folder is None else placement.clean_folder(options.folder)
        held = view.skills(name)
        place = held[0].location if held else placement.new_place(view, name, folder)
        if not view.visible(place):
            # Naming those to ask, as `publish` does, would tell a real folder from none.
            raise Refused(
                f"you have no role in {roles.place(paths.parent(place))}",
                "Choose another folder, or ask an owner of the registry for a role.",
            )
        ends = (*whole.index.placed(name), *whole.index.unpublished(name))
        if not all(view.visible(end.location) for end in ends):
            raise Refused(f"the name {name} is not available", "Choose another.")
        if held and options.base:
            which.exactly(view, held[0], options.base)
        if (traits := declared.every_trait(files)).requires:
            solving.closure(view, Revision(name, place, None, traits=traits))

    def _concerns(self, proposal: Proposal) -> bool:
        if self.person is None:
            return True
        changed = differences.between(
            proposal.registry.objects, proposal.base, proposal.commit.tree
        )
        places = [change.path for change in changed.skills] + changed.others
        if self.view.visible and not all(map(self.view.visible, places or [""])):
            return False
        is_own = self.roles.person(proposal.commit.author) == self.roles.person(self.person)
        return is_own or self.may_accept(proposal)

    def _proposal(self, id: str, commit: str | None = None) -> Proposal:
        found = next((one for one in self.proposals() if one.id == id), None)
        if found is None:
            raise NotFound(f"there is no open proposal {id}", "It may have been settled already.")
        if commit not in (None, found.commit.id):
            raise Error(f"{id} has changed since you looked at it", "Look at it again.")
        return found
