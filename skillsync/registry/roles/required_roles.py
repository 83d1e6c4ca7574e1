"""The roles that a change needs."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry import registry_toml
from skillsync.registry.read import links, renames, tree_skills
from skillsync.registry.read.index import Index
from skillsync.registry.registry_toml import RegistrySettings
from skillsync.registry.revision import Revision
from skillsync.registry.roles import agents, roles
from skillsync.registry.roles.differences import Differences, LinkChange, SkillChange
from skillsync.registry.roles.roles import Role, Roles
from skillsync.registry.roles.timeline import Timeline
from skillsync.registry.rollouts import deprecations, rules
from skillsync.skill import paths, tree
from skillsync.skill.checks import scripts
from skillsync.skill.package import Package
from skillsync.support import words
from skillsync.support.errors import BadSkill, Error
from skillsync.support.formats import Table

if TYPE_CHECKING:
    from skillsync.registry.roles.exposure import Exposure


class RequiredRole(NamedTuple):
    role: Role
    folder: str
    action: str
    consent: str | None = None
    """For a skill that the change affects from outside: the id with which its owner can agree."""
    through_link: bool = False
    """Whether it is for a skill that changes only because it links to a changed file."""
    or_owner_of: str | None = None
    """A place whose owners need no such role, so that a link cannot lock them out of it."""

    def is_met_by(self, person: str, known: Roles) -> bool:
        if self.or_owner_of is not None and known.role(person, self.or_owner_of) is Role.OWNER:
            return True
        return known.role(person, self.folder) >= self.role

    @property
    def is_indirect(self) -> bool:
        """Whether it is for a folder in which no file changes, and which may be hidden."""
        return self.through_link or self.consent is not None


class RequiredRoles:
    """Finds the roles that successive changes need. `index` is from before the first of them."""

    def __init__(self, objects: Objects, index: Callable[[], Index], root_name: str) -> None:
        self.load = lru_cache(maxsize=4)(partial(_load, objects))
        self.has_scripts = cache(partial(_find_scripts, self.load))
        self.timeline = Timeline(objects, index, root_name)
        self._objects = objects
        self._root_name = root_name

    def of_files(
        self, found: Differences, old: RegistrySettings, new: RegistrySettings, known: Roles
    ) -> Iterator[RequiredRole]:
        """Yield what the changed files need, and the consent of the skills that depend on them."""
        homes = {path: agents.home_of(path) for path in found.others}
        if loose := [path for path, home in homes.items() if home is None]:
            action = f"changing {words.some(loose, 3)}, outside any skill,"
            yield RequiredRole(Role.OWNER, "", action)
        for home in dict.fromkeys(filter(None, homes.values())):
            yield RequiredRole(Role.EDITOR, home, f"changing the agent {paths.base(home)}")
        exposed: dict[str, list[Exposure]] = {}
        for one in self._exposures(found.skills, old, new):
            if not (one.consent and known.allows(one.consent, one.skill.location)):
                exposed.setdefault(one.skill.location, []).append(one)
        for change in found.skills:
            needed = self._of_skill(change, exposed.pop(change.path, []), known, old)
            linked = found.links.get(change.path)
            yield from self._with_links(needed, change, linked) if linked else needed
        others = (one for listed in exposed.values() for one in listed)
        yield from dict.fromkeys(_of_dependent(one) for one in others if one.helper)

    def of_policy(
        self, old: RegistrySettings, new: RegistrySettings, before: Roles, after: Roles
    ) -> Iterator[RequiredRole]:
        if old.content == new.content:
            return
        demands = [
            RequiredRole(Role.OWNER, grant.folder, f"changing the role of {grant.who}")
            for grant in {*before.grants} ^ {*after.grants}
        ]
        demands += [
            RequiredRole(Role.OWNER, one.folder, f"allowing the finding {one.finding}")
            for one in {*before.allowed} ^ {*after.allowed}
        ]
        for yank in {*old.yanks.values()} ^ {*new.yanks.values()}:
            homes = self._folders_of(yank.name, yank.tree) or [""]
            demands += [RequiredRole(Role.OWNER, home, f"yanking {yank.name}") for home in homes]
        demands += self._of_rollouts(old, new)
        others = registry_toml.changed_root_keys(old.table.data, new.table.data)
        if others or not demands:
            what = f"{words.some(others)} in " if others else ""
            demands.append(RequiredRole(Role.OWNER, "", f"changing {what}{registry_toml.FILE}"))
        yield from sorted(demands, key=lambda one: one[:3])

    def _of_rollouts(self, old: RegistrySettings, new: RegistrySettings) -> Iterator[RequiredRole]:
        """Yield an owner for a rule, a release or a halt, and a publisher for a deprecation."""
        for key in (rules.RULES, rules.RELEASED, rules.HALTED, deprecations.KEY):
            try:
                for entry in registry_toml.changed_entries(old, new, key):
                    yield from self._of_entry(key, entry)
            except Error:  # there is no telling what a damaged one is about
                yield RequiredRole(Role.OWNER, "", f"changing {key} in {registry_toml.FILE}")

    def _of_entry(self, key: str, entry: Table) -> Iterator[RequiredRole]:
        if key == rules.RULES:
            yield RequiredRole(Role.OWNER, roles.folder_of(entry), "changing the roll-out rule")
            return
        name = entry.need("name", str)
        for home in self._folders_of(name, entry.need("tree", str)) or [""]:
            if key != deprecations.KEY:
                yield RequiredRole(Role.OWNER, home, f"releasing or halting {name}")
                continue
            skill = self.timeline.before().at(home)
            needs_owner = skill is None or self._runs_code(skill)
            action = f"deprecating {name}{', which has scripts,' if skill and needs_owner else ''}"
            yield RequiredRole(Role.OWNER if needs_owner else Role.EDITOR, home, action)

    def _of_skill(
        self,
        change: SkillChange,
        exposed: list["Exposure"],
        known: Roles,
        settings: RegistrySettings,
    ) -> Iterator[RequiredRole]:
        old, new = self._sides(change)
        skill = new or old
        assert skill is not None
        doing = f"{'publishing' if new else 'unpublishing'} {skill.name}"
        signs = (self.has_scripts(handle) for handle in (change.after, change.before) if handle)
        if sign := next((one for one in signs if one), None):
            yield RequiredRole(Role.OWNER, change.path, f"{doing}, which has scripts ({sign}),")
        elif exposed:
            _, written, helper = exposed[0]
            why = "with scripts" if helper else "which cannot be checked for scripts"
            action = f"{doing}, which now requires {written}, {why},"
            yield RequiredRole(Role.OWNER, change.path, action)
        else:
            yield RequiredRole(Role.EDITOR, change.path, doing)
        if new and not self._keeps_name(old, new):
            # Workspaces ask by name, so taking one is a change to whoever holds or held it.
            for name, home in self._claims(new):
                if home != change.path:
                    action = f"using the name {name}, which belongs to {home},"
                    # Other owners could then give its users scripts.
                    handed_over = not {*known.owners(change.path)} <= {*known.owners(home)}
                    role = Role.OWNER if sign or handed_over else Role.EDITOR
                    yield RequiredRole(role, home, action)
                    yield from _of_leaving(name, home, change.path, settings)

    def _claims(self, new: Revision) -> list[tuple[str, str]]:
        """Return each name whose users a skill takes on, with the folder that the name is of."""
        names, former = [new.name], new.traits.renamed_from
        if former and renames.current_name(self.timeline.after(), former) == new.name:
            names.append(former)
        return [(name, home) for name in names for home in self._folders_of(name)]

    def _with_links(
        self, needed: Iterable[RequiredRole], change: SkillChange, linked: LinkChange
    ) -> Iterator[RequiredRole]:
        """Yield what a change to a skill needs, with the right to read what it newly links to."""
        for one in needed:
            if linked.changed_in is not None:
                one = one._replace(action=f"{one.action} through its symlink", through_link=True)
                if self._only_changes_content(change):
                    one = one._replace(or_owner_of=linked.changed_in)
            yield one
        for target in sorted({*linked.after} - {*linked.before}):
            yield RequiredRole(Role.READER, target, f"linking to {target}")

    def _only_changes_content(self, change: SkillChange) -> bool:
        """Return whether a skill keeps its name and requirements, and gets no first scripts."""
        old, new = self._sides(change)
        if not (old and old.tree and new and new.tree):
            return False
        if self.load(new.tree) is None:  # nobody can install it
            return True
        is_same = (old.name, old.traits.requires) == (new.name, new.traits.requires)
        had_scripts = self.load(old.tree) is not None and self.has_scripts(old.tree)
        return is_same and bool(had_scripts or not self.has_scripts(new.tree))

    def _keeps_name(self, old: Revision | None, new: Revision) -> bool:
        if old and old.problem:  # it kept its earlier name, whatever its SKILL.md claimed
            old = self.timeline.before().at(old.path)
        return old is not None and old.name == new.name

    def _exposures(
        self, changes: list[SkillChange], old: RegistrySettings, new: RegistrySettings
    ) -> list["Exposure"]:
        """Return the scripts that the change newly brings to any skill through a dependency."""
        names = {name for name, _ in old.yanks.keys() ^ new.yanks.keys()}
        requires = False
        for change in changes:
            was, now = self._sides(change)
            if not self._is_plain_edit(was, now):
                held = self.timeline.before().at(change.path)
                names |= {skill.name for skill in (held, now) if skill}
                requires = requires or bool(now and now.traits.requires)
        index = self.timeline.before
        if not (requires or any(renames.requiring(index(), name) for name in names)):
            return []
        # Few changes get this far, and the library of version ranges is slow to import.
        from skillsync.registry.roles import exposure

        before = exposure.DependencyGraph(self.timeline.before(), old.yanks)
        after = exposure.DependencyGraph(self.timeline.after(), new.yanks)
        return list(exposure.exposures(before, after, names, self._runs_code))

    def _runs_code(self, revision: Revision) -> bool:
        if revision.tree is None:
            return False
        if not self._objects.has(revision.tree) and revision.commit:
            # A guard keeps its index between pushes, but not the trees that links resolved to.
            root = self._objects.commit(revision.commit).tree
            links.holds(self._objects, root, revision.path, revision.tree)
        return bool(self.has_scripts(revision.tree))

    def _is_plain_edit(self, old: Revision | None, new: Revision | None) -> bool:
        """Return whether a change can bring scripts to nobody, which spares reading the history.

        A version label rules that out, since it can put an older revision first.
        """
        if old is None or new is None or old.problem or old.name != new.name:
            return False
        return not (new.version or new.traits.requires or self.has_scripts(new.tree))

    def _folders_of(self, name: str, handle: str | None = None) -> list[str]:
        """Return where skills of this name are or last were; with `handle`, those that had it."""
        index = self.timeline.before()
        ends = renames.ends(index, name)
        if handle and len(ends) > 1:
            had = {one.path for one in index.revisions(ends[0].name) if one.tree == handle}
            # Otherwise one of them has moved since, and could be any of these.
            if had and had <= {end.path for end in ends}:
                ends = [end for end in ends if end.path in had]
        return list(dict.fromkeys(end.location for end in ends))

    def _sides(self, change: SkillChange) -> list[Revision | None]:
        """Return the skill as it was and as it will be."""
        read = partial(tree_skills.read, self._objects, path=change.path, root_name=self._root_name)
        return [read(handle) if handle else None for handle in (change.before, change.after)]


def _of_leaving(name: str, home: str, place: str, settings: RegistrySettings) -> list[RequiredRole]:
    """Return an owner for a move that takes a skill away from its roll-out rule."""
    rollouts = rules.read(settings.table)
    if rollouts.stages_at(home) in (None, rollouts.stages_at(place)):
        return []
    return [RequiredRole(Role.OWNER, home, f"moving {name} away from its roll-out rule")]


def _of_dependent(exposed: "Exposure") -> RequiredRole:
    skill, written, _ = exposed
    action = f"giving scripts to the users of {skill.name}, which needs {written},"
    return RequiredRole(Role.OWNER, skill.location, action, exposed.consent)


def _find_scripts(load: Callable[[str], Package | None], handle: str) -> str | None:
    files = load(handle)
    return "its files cannot be checked" if files is None else scripts.evidence(files)


def _load(objects: Objects, handle: str) -> Package | None:
    try:
        return tree.load(objects, handle)
    except BadSkill:
        return None
