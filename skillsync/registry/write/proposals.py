"""Reading the proposals on a registry that has no forge. Each is a branch under `proposals/`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git import transport
from skillsync.git.objects import Commit
from skillsync.registry import registry_toml
from skillsync.registry.read import authorship, tree_skills
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import differences, roles
from skillsync.registry.roles.differences import SkillChange
from skillsync.registry.roles.judge import Verdict
from skillsync.registry.roles.roles import Role
from skillsync.registry.write import (
    landing,
    writer,
)
from skillsync.registry.write.rejections import Rejection
from skillsync.skill import diff, paths
from skillsync.skill.checks import risks
from skillsync.skill.diff import FileDiff
from skillsync.skill.package import File, Package
from skillsync.support import clock, folders, ref_names
from skillsync.support.errors import BadSkill, Error


class Proposal(NamedTuple):
    registry: Registry
    id: str
    commit: Commit
    base: str | None
    """The tree that it started from."""

    @property
    def title(self) -> str:
        return self.commit.message.partition("\n")[0]

    @property
    def explanation(self) -> str:
        """What its message says after the title."""
        return authorship.without_trailer(self.commit.message.partition("\n")[2])

    @property
    def branch(self) -> str:
        return ref_names.PROPOSALS + self.id

    @property
    def seen_file(self) -> Path:
        """The file that holds the commit which this user was last shown."""
        return self.registry.cache / "reviewed" / folders.key(self.id)

    def commits(self) -> list[Commit]:
        """Return the commits that accepting it would add to the registry's history."""
        known = [self.registry.tip] if self.registry.tip else []
        return self.registry.objects.commits_since(known, self.commit.id)

    def weigh(self) -> Verdict:
        """Judge the proposal. Raises for one that would leave the policy unreadable."""
        judging = writer.judge_for(self.registry)
        return judging.weigh(self.base, self.commit.tree, self.registry.root, self.commits())

    def bars(self, person: str) -> list[str]:
        """Return why a person may not reject it."""
        known = roles.read(self.registry.policy().table)
        is_own = known.person(person) == known.person(self.commit.author)
        # These two need no verdict, so a proposal that cannot be judged can still be removed.
        if is_own or known.role(person, "") is Role.OWNER:
            return []
        verdict = self.weigh()._replace(findings=[], mistakes=[])
        return verdict.reasons([person]) if verdict.unmet([person]) else []

    def changes(self) -> list[SkillChange]:
        return differences.between(self.registry.objects, self.base, self.commit.tree).skills

    def revisions(self) -> list[Revision]:
        """Return each skill as it is proposed. One that continues a skill has that one's past."""
        registry, found = self.registry, []
        for path, _, new in self.changes():
            if skill := new and tree_skills.read(registry.objects, new, path, registry.source.name):
                now = registry.index.at(path)
                found.append(now._replace(tree=new) if now and now.name == skill.name else skill)
        return found

    def file(self, path: str, *, before: bool = False) -> File | None:
        """Return a file of one of its skills as proposed, or else as it was before."""
        for place, old, new in self.changes():
            if paths.within(path, place) and (handle := old if before else new):
                return self.registry.load(handle).get(path.removeprefix(f"{place}/"))
        return None

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "registry": self.registry.name,
            "branch": self.branch,
            "commit": self.commit.id,
            "author": self.commit.author,
            "date": clock.format_time(self.commit.time),
            "message": self.commit.message.strip(),
            "skills": [change.path for change in self.changes()],
            "state": "open",
        }


class Rejected(NamedTuple):
    registry: Registry
    record: Rejection

    def as_json(self) -> dict[str, Any]:
        return self.record.as_json(self.registry.name)

    def work(self) -> Proposal | None:
        """Fetch the proposal as it was, if it was kept."""
        registry, record = self
        if record.kept:
            landing.fetched(registry, record.ref, record.commit)
        has_work = record.kept and registry.objects.has(record.commit)
        return at(registry, record.id, record.commit) if has_work else None


class ProposalDetails(NamedTuple):
    proposal: Proposal
    changes: list[FileDiff]
    needs: list[str]
    """The roles that accepting it needs."""
    remarks: list[str]
    """What a reviewer should look at twice."""
    is_acceptable: bool = True
    """False if a remark says why nobody could accept it."""


def describe(proposal: Proposal) -> ProposalDetails:
    objects, remarks = proposal.registry.objects, []
    sides: tuple[Package, Package] = ({}, {})
    objects.need_changes(proposal.base, proposal.commit.tree)
    changed = differences.between(objects, proposal.base, proposal.commit.tree)
    for change in changed.skills:
        try:
            old, new = (proposal.registry.load(handle) if handle else {} for handle in change[1:])
        except BadSkill as error:
            remarks.append(f"{change.path} cannot be shown or installed: {error.message}")
            continue
        for side, package in zip(sides, (old, new), strict=True):
            side.update({paths.join(change.path, path): file for path, file in package.items()})
        if risk := risks.describe(old, new):
            remarks.append(f"{change.path} {risk}")
    for path in (*changed.others, registry_toml.FILE):
        for side, root in zip(sides, (proposal.base, proposal.commit.tree), strict=True):
            node = objects.node(root, path) if root else None
            if node and node.kind in ("file", "executable", "link"):
                side[path] = File(objects.read(node.handle), node.kind == "executable")
            elif node and node.kind != "folder":
                remarks.append(f"{path} is not an ordinary file, and cannot be shown")
    needs, objections = _judged(proposal)
    remarks = list(dict.fromkeys(remarks + objections))
    return ProposalDetails(proposal, diff.compare(*sides), needs, remarks, not objections)


def _judged(proposal: Proposal) -> tuple[list[str], list[str]]:
    """Return the roles that it needs, and what would refuse it whoever accepts."""
    try:
        verdict = proposal.weigh()
        needs = [f"{d.role.with_article} of {roles.place(d.folder)}" for d in verdict.demands]
        found = [str(flagged) for flagged in verdict.findings]
    except Error as error:
        return [], [f"it cannot be accepted: {error.message}"]
    return list(dict.fromkeys(needs)), found + verdict.mistakes


def pending(registry: Registry, fits: Callable[[str], bool]) -> list[Proposal]:
    """Return the open proposals whose id fits."""
    found = (_read(registry, id, tip) for id, tip in tips(registry).items() if fits(id))
    return list(filter(None, found))


def tips(registry: Registry) -> dict[str, str]:
    """Ask the host for the last commit of each proposal's branch, by its id."""
    prefix = ref_names.PROPOSAL_REFS
    ids = transport.list_refs(registry.source, f"{prefix}*").ids if registry.has_history else {}
    return {ref.removeprefix(prefix): tip for ref, tip in ids.items() if ref.startswith(prefix)}


def _read(registry: Registry, id: str, tip: str) -> Proposal | None:
    """Return a proposal, or None if it is already merged."""
    tip = landing.fetched(registry, f"{ref_names.PROPOSAL_REFS}{id}", tip)
    return None if landing.is_merged(registry, tip) else at(registry, id, tip)


def at(registry: Registry, id: str, tip: str, branch: str | None = None) -> Proposal:
    """Return the proposal that ends in a commit which the cache holds.

    For one that has been merged, `branch` is the registry's commit just before that.
    """
    objects, branch = registry.objects, branch or registry.tip
    base = objects.merge_base(branch, tip) if branch else None
    return Proposal(registry, id, objects.commit(tip), objects.commit(base).tree if base else None)
