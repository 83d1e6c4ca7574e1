"""Reading the proposals on a registry that has no forge. Each is a branch under `proposals/`."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git import commits, transport
from skillsync.git.objects import Commit
from skillsync.registry import cache, registry_toml
from skillsync.registry.read import tree_skills
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import differences, roles
from skillsync.registry.roles.differences import SkillChange
from skillsync.registry.roles.judge import Verdict
from skillsync.registry.roles.roles import Role
from skillsync.registry.write import (
    destination,
    landing,
    rejections,
    writer,
)
from skillsync.registry.write.rejections import Rejection
from skillsync.skill import diff, folder, paths
from skillsync.skill.checks import risks
from skillsync.skill.diff import FileDiff
from skillsync.skill.package import File, Package
from skillsync.support import clock, events, files, folders, ref_names, words
from skillsync.support.errors import BadSkill, Error, NotFound

_RECENT_SECONDS = 14 * 24 * 3600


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


class Restored(NamedTuple):
    name: str
    folder: Path
    base: str | None
    """The revision that the proposal started from, if the skill had one."""


class ProposalDetails(NamedTuple):
    proposal: Proposal
    changes: list[FileDiff]
    needs: list[str]
    """The roles that accepting it needs."""
    remarks: list[str]
    """What a reviewer should look at twice."""


@cache.self_mending
def pending(registry_name: str | None) -> list[Proposal]:
    return _pending(destination.open_to_read(registry_name))


@cache.self_mending
def rejected(registry_name: str | None) -> list[Rejected]:
    """Return the rejected proposals, in the order of their rejection."""
    registry = destination.open_to_read(registry_name)
    return [
        Rejected(registry, one) for one in rejections.fetch(registry, rejections.listed(registry))
    ]


@cache.self_mending
def overview(registry_name: str | None) -> tuple[list[Proposal], list[Rejection]]:
    """Return the open proposals, and this user's own that others have lately rejected."""
    registry = destination.open_to_read(registry_name)
    waiting, records = _pending(registry), rejections.fetch(registry, rejections.listed(registry))
    since, reopened = clock.format_time(time.time() - _RECENT_SECONDS), {one.id for one in waiting}
    recent = [one for one in records if one.rejected_at > since and one.id not in reopened]
    try:
        person = roles.read(registry.policy().table).person
        me = person(commits.identity())
    except Error:  # with no telling whose they are, show them all
        return waiting, recent
    return waiting, [one for one in recent if person(one.author) == me != person(one.rejected_by)]


@cache.self_mending
def show(registry_name: str | None, wanted: str) -> tuple[ProposalDetails | None, Rejected | None]:
    """Describe an open or a rejected proposal. One whose work was not kept has no details."""
    found = _find_any(destination.open_to_read(registry_name), wanted)
    if isinstance(found, Rejected):
        work = found.work()
        return (describe(work)._replace(needs=[]) if work else None), found
    shown = describe(found)
    files.replace(found.seen_file, found.commit.id.encode())
    return shown, None


@cache.self_mending
def restore(
    registry_name: str | None, wanted: str, into: Path, *, dry_run: bool = False
) -> list[Restored]:
    """Write each skill of an open or a rejected proposal to a new folder in `into`."""
    registry = destination.open_to_read(registry_name)
    found = _find_any(registry, wanted)
    proposal = found.work() if isinstance(found, Rejected) else found
    if proposal is None:
        raise Error(
            f"the work of {wanted} was not kept, as it may hold a credential",
            "If it came from an installed copy, `skillsync rescue list` has it on that machine.",
        )
    packages: dict[Restored, Package] = {}
    for path, before, after in proposal.changes():
        skill = after and tree_skills.read(registry.objects, after, path, registry.source.name)
        if not (after and skill):
            continue
        place = into / skill.name
        if os.path.lexists(place) or any(one.folder == place for one in packages):
            raise Error(f"{place} is taken, so nothing was restored", "Name another folder.")
        base = (one.label for one in registry.index.revisions(skill.name) if one.tree == before)
        packages[Restored(skill.name, place, before and next(base, None))] = registry.load(after)
    if not packages:
        raise Error(
            f"{proposal.id} holds no skill's files",
            "`skillsync proposals show` prints its changes as a patch.",
        )
    for restored, package in () if dry_run else packages.items():
        folder.write(restored.folder, package)
    return list(packages)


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
    return ProposalDetails(proposal, diff.compare(*sides), needs, remarks)


def _judged(proposal: Proposal) -> tuple[list[str], list[str]]:
    """Return the roles that it needs, and what would refuse it whoever accepts."""
    try:
        verdict = proposal.weigh()
        needs = [f"{d.role.with_article} of {roles.place(d.folder)}" for d in verdict.demands]
        found = [str(flagged) for flagged in verdict.findings]
    except Error as error:
        return [], [f"it cannot be accepted: {error.message}"]
    return list(dict.fromkeys(needs)), found + verdict.mistakes


def find(registry: Registry, wanted: str) -> Proposal:
    """Return the open proposal whose id is `wanted`, or else the only one that has it in its id."""
    tips, wanted = _tips(registry), wanted.removeprefix(ref_names.PROPOSALS)
    fitting = [wanted] if wanted in tips else [id for id in tips if wanted and wanted in id]
    found = [proposal for id in fitting if (proposal := _read(registry, id, tips[id]))]
    if len(found) > 1:
        raise Error(f"{wanted} fits {words.some(p.id for p in found)}", "Give more of its id.")
    if not found:
        raise NotFound(
            f"{registry.name} has no open proposal {wanted}", "See `skillsync proposals list`."
        )
    return found[0]


def _find_any(registry: Registry, wanted: str) -> Proposal | Rejected:
    """Return the open proposal that fits, or else the latest rejection of one.

    An id can be used again, so an earlier rejection is named as `ID/COMMIT`, or part of that.
    """
    wanted, refs = wanted.removeprefix(ref_names.PROPOSALS), rejections.listed(registry)
    subjects = {ref: named for ref in refs if (named := rejections.subject(ref))}
    exact = {ref: id for ref, (id, _) in subjects.items() if id == wanted}
    fitting = exact or {
        ref: id for ref, (id, commit) in subjects.items() if wanted and wanted in f"{id}/{commit}"
    }
    try:
        found = find(registry, wanted)
        if found.id == wanted or not exact:
            return found
    except NotFound:
        if not fitting:
            raise
    if len(ids := sorted(set(fitting.values()))) > 1:
        raise Error(f"{wanted} fits {words.some(ids)}", "Give more of its id.")
    records = rejections.fetch(registry, {ref: refs[ref] for ref in fitting})
    if not records:
        raise Error(f"the rejection of {wanted} cannot be read", "Ask an owner of the registry.")
    if earlier := [f"{one.id}/{one.commit[:7]} (by {one.author})" for one in records[:-1]]:
        events.note(f"This is the latest rejection of that id. Before it: {words.some(earlier)}.")
    return Rejected(registry, records[-1])


def _pending(registry: Registry) -> list[Proposal]:
    found = (_read(registry, id, tip) for id, tip in _tips(registry).items())
    return sorted(filter(None, found), key=lambda proposal: proposal.commit.time)


def _tips(registry: Registry) -> dict[str, str]:
    prefix = ref_names.PROPOSAL_REFS
    ids = transport.list_refs(registry.source, f"{prefix}*").ids if registry.has_history else {}
    return {ref.removeprefix(prefix): tip for ref, tip in ids.items() if ref.startswith(prefix)}


def _read(registry: Registry, id: str, tip: str) -> Proposal | None:
    """Return a proposal, or None if it is already merged."""
    tip = landing.fetched(registry, f"{ref_names.PROPOSAL_REFS}{id}", tip)
    return None if landing.is_merged(registry, tip) else at(registry, id, tip)


def at(registry: Registry, id: str, tip: str) -> Proposal:
    """Return the proposal that ends in a commit which the cache holds."""
    objects = registry.objects
    base = objects.merge_base(registry.tip, tip) if registry.tip else None
    return Proposal(registry, id, objects.commit(tip), objects.commit(base).tree if base else None)
