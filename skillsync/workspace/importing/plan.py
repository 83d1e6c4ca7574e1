"""Deciding what an import does with each skill. Planning changes nothing in the registry."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from skillsync.git import commits
from skillsync.registry.publish import installability, placement
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.write import destination
from skillsync.registry.write.change import PastChange
from skillsync.support import events, words
from skillsync.support.errors import Error
from skillsync.workspace.importing import states, variants
from skillsync.workspace.importing.copies import Copy
from skillsync.workspace.importing.published import Published
from skillsync.workspace.importing.revisions import Builder, LeftOut
from skillsync.workspace.importing.variants import Holder, Variant

Action = Literal["created", "updated", "unchanged", "diverged", "skipped"]
Relation = Literal["same", "older", "overruled", "diverged", "skipped"]


@dataclass(frozen=True)
class ImportOptions:
    to: str | None = None
    folder: str | None = None
    """Where new skills go."""
    picks: Collection[str] = ()
    """The variants that win where copies have diverged, each as `where` names it."""
    renames: Mapping[str, str] = field(default_factory=dict)
    """The name to import a copy under, by its folder."""


@dataclass
class SkillPlan:
    """What becomes of all the copies that have one name."""

    name: str
    action: Action
    copies: list[tuple[Copy, Relation]]
    revision: Revision | None = None
    """The skill's newest revision once the plan is carried out."""
    current: Revision | None = None
    changes: Sequence[PastChange] = ()
    left_out: Sequence[LeftOut] = ()
    source: Copy | None = None
    """The copy that the changes come from."""
    rivals: Sequence[Variant] = ()
    """The variants that have diverged."""
    error: Error | None = None

    def skip(self, error: Error) -> None:
        self.action, self.error, self.changes, self.left_out = "skipped", error, (), ()
        self.revision, self.source = self.current, None
        self.copies = [(copy, "skipped") for copy, _ in self.copies]


def where(registry: Registry, name: str, holder: Holder) -> str:
    """Return how a person names a copy, or the registry's skill, to pick it."""
    return str(holder.copy.folder) if holder.copy else f"{registry.name}:{name}"


class Planner:
    """Plans against the registry as it is at each call, so a lost race is decided afresh."""

    def __init__(self, registry: Registry, options: ImportOptions) -> None:
        self.published = Published(registry)
        self._registry = registry
        self._options = options
        self._folder = None if options.folder is None else placement.clean_folder(options.folder)
        self._user = commits.identity()

    def plan(self, copies: Sequence[Copy]) -> list[SkillPlan]:
        builder, plans = Builder(self._registry), []
        by_name = self._by_name([copy for copy in copies if not copy.error])
        for name, group in events.track("Comparing skills", sorted(by_name.items())):
            skill = SkillPlan(name, "unchanged", [(copy, "same") for copy in group])
            try:
                self._check_keeps_dependants(name, group, copies)
                self._decide(skill, group, builder)
            except Error as error:
                skill.skip(error)
            plans.append(skill)
        self._skip_uninstallable(plans)
        unread = (copy for copy in copies if copy.error)
        return plans + [
            SkillPlan(c.name, "skipped", [(c, "skipped")], error=c.error) for c in unread
        ]

    def _by_name(self, copies: Sequence[Copy]) -> dict[str, list[Copy]]:
        """Group the copies by the name that each is imported under."""
        by_own_name: dict[str, list[Copy]] = {}
        for copy in copies:
            by_own_name.setdefault(copy.name, []).append(copy)
        found: dict[str, list[Copy]] = {}
        for name, group in by_own_name.items():
            renamed = self._new_names(name, group)
            for copy in group:
                found.setdefault(renamed.get(str(copy.folder), name), []).append(copy)
        return found

    def _new_names(self, name: str, group: list[Copy]) -> dict[str, str]:
        """Return the copies that go by another name: as asked now, or as imported before.

        A variant takes along the older copies that lead to it alone.
        """
        try:
            every = self._variants(group, self.published.current(name, self._folder))
        except Error:  # deciding about the skill reports that
            every = self._variants(group, None)
        newest, found = variants.newest(every), dict[str, str]()
        is_contested = len(newest) > 1 or bool(self._registry.unpublished(name))
        for variant in every:
            others = [one for one in newest if one is not variant]
            asked = [self._options.renames.get(str(copy.folder)) for copy in variant.copies]
            before = (
                [] if variant.is_published else map(self.published.renamed_here, variant.copies)
            )
            new = next(filter(None, [*asked, *before]), None)
            if not new and is_contested and variant in newest and not variant.is_published:
                new = self.published.holding(variant.own_states(others), name)
            if new:
                older = [o for o in every if o.is_behind([variant]) and not o.is_behind(others)]
                found = {str(copy.folder): new for one in older for copy in one.copies} | found
                found |= {str(copy.folder): new for copy in variant.copies}
        return found

    def _variants(self, group: list[Copy], current: Revision | None) -> list[Variant]:
        if current is None:
            return variants.group([Holder(copy, copy.history) for copy in group])
        holders = [Holder(copy, self.published.with_base(copy, current)) for copy in group]
        return variants.group([Holder(None, self.published.history(current)), *holders])

    def _decide(self, skill: SkillPlan, group: list[Copy], builder: Builder) -> None:
        skill.revision = skill.current = self.published.current(skill.name, self._folder)
        every = self._variants(group, skill.current)
        newest = variants.newest(every)
        named = [one for one in every if self._is_picked(skill.name, one)]
        # The registry may have moved on since the same pick was first made.
        picked = [one for one in newest if any(o is one or o.is_behind([one]) for o in named)]
        winner = newest[0] if len(newest) == 1 else picked[0] if len(picked) == 1 else None

        def relation(variant: Variant) -> Relation:
            if variant is winner:
                return "same"
            if len(newest) == 1 or variant.is_behind([winner] if winner else newest):
                return "older"
            return "overruled" if winner else "diverged"

        skill.copies = [(copy, relation(one)) for one in every for copy in one.copies]
        if winner is None:
            skill.action, skill.rivals = "diverged", newest
        elif not winner.is_published:
            if skill.current and len(newest) > 1:
                self._check_replaces_only_own(skill.current, winner)
            self._bring(skill, winner, builder)

    def _check_keeps_dependants(self, name: str, group: list[Copy], every: Sequence[Copy]) -> None:
        """Refuse a new name for a copy that its neighbours require, as they would get its rival."""
        for copy in (one for one in group if self._registry.current_name(one.name) != name):
            beside = (one for one in every if one.folder.parent == copy.folder.parent)
            if users := [one.name for one in beside if copy.name in one.requires]:
                raise Error(
                    f"{copy.folder} is required as {copy.name} by {words.some(users)}",
                    f"Change that requirement to {name}, and import again.",
                )

    def _is_picked(self, name: str, variant: Variant) -> bool:
        return any(where(self._registry, name, h) in self._options.picks for h in variant.holders)

    def _check_replaces_only_own(self, current: Revision, winner: Variant) -> None:
        """Refuse a pick that would undo a revision which somebody else put in the registry."""
        known = roles.read(self._registry.policy().table)
        revisions, history = self.published.revisions(current), self.published.history(current)
        for count in range(len(revisions), 0, -1):
            if Variant([Holder(None, history[:count])]).is_behind([winner]):
                return
            revision = revisions[count - 1]
            committer = self._registry.objects.commit(revision.commit or "").committer
            if known.person(committer) != known.person(self._user):
                place = shlex.quote(str(winner.copies[0].folder))
                raise Error(
                    f"{winner.copies[0].folder} lacks {revision.label} by {revision.author}, and "
                    "an import never replaces a colleague's work in the registry",
                    f"Bring in what `skillsync diff {current.name} {place}` shows and run "
                    f"`skillsync publish {place} --base {current.label}`, or rename your copy.",
                )

    def _bring(self, skill: SkillPlan, winner: Variant, builder: Builder) -> None:
        """Plan the revisions that take the registry to the winning variant."""
        current, copy, history = skill.current, winner.copies[0], winner.history
        if current:
            theirs = self.published.history(current)
            start = states.position(theirs, history)
            if start is None:
                shared = (n for n, state in enumerate(history) if any(map(state.is_like, theirs)))
                start = max(shared, default=-1)
            history = [one for one in history[start + 1 :] if one.files or one.problem]
            history = history or winner.history[-1:]
        places = current.locations if current else (self._new_place(skill.name, copy),)
        built = builder.build(copy, skill.name, history, places, current)
        skill.action, skill.source = "updated" if current else "created", copy
        skill.changes, skill.left_out = built.changes, built.left_out
        number = self._registry.next_number(current) + len(built.changes) - 1
        author = history[-1].author
        revision = built.last.as_revision(
            places[0], number, author.person if author else self._user
        )
        skill.revision = revision._replace(time=author.time if author else None)

    def _new_place(self, name: str, copy: Copy) -> str:
        registry = self._registry
        if gone := registry.unpublished(name):
            raise Error(
                f"{gone[0].author} unpublished it from {registry.name}",
                f"To bring it back, run `skillsync publish {shlex.quote(str(copy.folder))}`.",
            )
        if not self._options.to:  # one question for each of many skills would be too many
            destination.check_meant_to_share(registry, name, copy.folder, lambda question: False)
        place = placement.new_place(registry, name, self._folder)
        placement.check_free(registry, place)
        return place

    def _skip_uninstallable(self, plans: list[SkillPlan]) -> None:
        """Skip the skills that would not install, repeatedly, since others may depend on them."""
        names = [skill.name for skill in plans]
        while True:
            coming = {skill.name: skill for skill in plans if skill.changes}
            pairs = [(one.revision, one.current) for one in coming.values() if one.revision]
            unfit = dict(installability.problems(self._registry, pairs, names))
            if not unfit:
                return
            for name, error in unfit.items():
                coming[name].skip(error)
