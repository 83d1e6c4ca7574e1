"""Reviewing proposals on a registry that has no forge. Each is a branch under `proposals/`."""

from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git import commits, forge, transport
from skillsync.git.objects import Commit
from skillsync.registry import cache, registry_toml
from skillsync.registry.read import tree_skills
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import differences, roles
from skillsync.registry.roles.differences import SkillChange
from skillsync.registry.roles.judge import Refused, Verdict
from skillsync.registry.roles.roles import Role
from skillsync.registry.write import destination, landing, marketplace_upkeep, restoring, writer
from skillsync.registry.write.writer import Change, Mode
from skillsync.skill import diff, paths
from skillsync.skill.checks import risks
from skillsync.skill.diff import FileDiff
from skillsync.skill.package import File, Package
from skillsync.support import clock, events, files, folders, ref_names, words
from skillsync.support.errors import BadSkill, Error, Failure, NotFound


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

    def commits(self) -> list[Commit]:
        """Return the commits that accepting it would add to the registry's history."""
        known = [self.registry.tip] if self.registry.tip else []
        return self.registry.objects.commits_since(known, self.commit.id)

    def weigh(self) -> Verdict:
        """Judge the proposal. Raises for one that would leave the policy unreadable."""
        judge = writer.judge_for(self.registry)
        return judge.weigh(self.base, self.commit.tree, self.registry.root, self.commits())

    def as_json(self) -> dict[str, Any]:
        changed = differences.between(self.registry.objects, self.base, self.commit.tree)
        return {
            "id": self.id,
            "registry": self.registry.name,
            "branch": self.branch,
            "commit": self.commit.id,
            "author": self.commit.author,
            "date": clock.format_time(self.commit.time),
            "message": self.commit.message.strip(),
            "skills": [change.path for change in changed.skills],
        }


class ProposalDetails(NamedTuple):
    proposal: Proposal
    changes: list[FileDiff]
    needs: list[str]
    """The roles that accepting it needs."""
    remarks: list[str]
    """What a reviewer should look at twice."""


@cache.self_mending
def pending(registry_name: str | None) -> list[Proposal]:
    registry = destination.open_to_read(registry_name)
    found = (_read(registry, id, tip) for id, tip in _tips(registry).items())
    return sorted(filter(None, found), key=lambda proposal: proposal.commit.time)


@cache.self_mending
def show(registry_name: str | None, wanted: str) -> ProposalDetails:
    shown = describe(_find(destination.open_to_read(registry_name), wanted))
    files.replace(_seen(shown.proposal), shown.proposal.commit.id.encode())
    return shown


def describe(proposal: Proposal) -> ProposalDetails:
    objects, remarks = proposal.registry.objects, []
    sides: tuple[Package, Package] = ({}, {})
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


@cache.self_mending
def accept(registry_name: str | None, wanted: str, *, dry_run: bool = False) -> Proposal:
    proposal = _find(destination.open_to_write(registry_name), wanted)
    if _seen(proposal).exists() and _seen(proposal).read_text() != proposal.commit.id:
        raise Error(
            f"{proposal.id} has changed since you looked at it",
            f"Run `skillsync proposals show {proposal.id}` again.",
        )
    return merge(proposal, dry_run=dry_run)


def merge(proposal: Proposal, *, dry_run: bool = False) -> Proposal:
    """Accept a proposal with a merge commit, so that the history credits its author."""
    registry, commit = proposal.registry, proposal.commit

    def prepare() -> Change | None:
        tip = registry.tip
        if landing.is_merged(registry, commit.id):
            return None
        merged = commit.tree
        if tip:
            merged = marketplace_upkeep.merge(registry, tip, commit.id, proposal.base)
        changed = differences.between(registry.objects, registry.root, merged).skills
        _check_names(registry, changed)
        _check_yanks(registry, changed, merged)
        # The write path sees only the merged files, not a credential in an earlier commit.
        if buried := [one.reason() for one in proposal.weigh().findings if one.commit]:
            raise Refused("; ".join(buried), "The proposal stays open.")
        return Change({"": merged}, f"Merge proposal {proposal.id}\n", merges=commit.id)

    writer.commit(registry, prepare, Mode(dry_run, propose=False))
    if not dry_run:
        try:
            _close(proposal)
        except Failure as error:
            events.warn(f"it is merged, but its branch remains: {error.message}")
    return proposal


@cache.self_mending
def reject(registry_name: str | None, wanted: str, *, dry_run: bool = False) -> Proposal:
    return withdraw(_find(destination.open_to_write(registry_name), wanted), dry_run=dry_run)


def withdraw(proposal: Proposal, *, dry_run: bool = False) -> Proposal:
    """Close a proposal unmerged. Its author may; anyone else needs the role to accept it."""
    person = commits.identity()
    known = roles.read(proposal.registry.policy().table)
    is_own = known.person(person) == known.person(proposal.commit.author)
    # These two need no verdict, so a proposal that cannot be judged can still be removed.
    if not is_own and known.role(person, "") < Role.OWNER:
        verdict = proposal.weigh()
        if verdict.unmet([person]):
            reasons = verdict._replace(findings=[], mistakes=[]).reasons([person])
            raise Error("; ".join(reasons), "Only they, or its author, can reject it.")
    if not dry_run:
        _close(proposal)
    return proposal


def _check_names(registry: Registry, changed: list[SkillChange]) -> None:
    """Refuse a name that someone took, in another folder, while the proposal waited."""
    places = {change.path for change in changed}
    for path, before, after in changed:
        if before or not after:
            continue
        skill = tree_skills.read(registry.objects, after, path, registry.source.name)
        for rival in registry.skills(skill.name) if skill else ():
            if rival.tree != after and not places.issuperset(rival.locations):
                raise Error(
                    f"{rival.author} has published another {rival.name}, in {rival.location}",
                    "The proposal's author can rename it, or propose it as a revision of that one.",
                )


def _check_yanks(registry: Registry, changed: list[SkillChange], merged: str) -> None:
    """Refuse to deliver again a change that was yanked while the proposal waited."""
    yanks = registry_toml.in_tree(registry.objects, merged, registry.name).yanks  # it may undo one
    for path, _, after in changed:
        skill = registry.index.at(path)
        if after and skill and (found := restoring.yanked_in(registry, skill, after, yanks)):
            raise Error(
                f"it would bring back all that {found.name} {found.label} changed, and "
                + yanks[found.name, found.tree].explain(found.label),
                "Its author can propose it again without that, or an owner can undo the yank.",
            )


def _close(proposal: Proposal) -> None:
    forge.delete_branch(proposal.registry.mirror, proposal.branch, proposal.commit.id)
    _seen(proposal).unlink(missing_ok=True)


def _find(registry: Registry, wanted: str) -> Proposal:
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


def _tips(registry: Registry) -> dict[str, str]:
    prefix = ref_names.PROPOSAL_REFS
    ids = transport.list_refs(registry.source, f"{prefix}*").ids if registry.has_history else {}
    return {ref.removeprefix(prefix): tip for ref, tip in ids.items() if ref.startswith(prefix)}


def _read(registry: Registry, id: str, tip: str) -> Proposal | None:
    """Return a proposal, or None if it is already merged."""
    objects = registry.objects
    tip = landing.fetched(registry, f"{ref_names.PROPOSAL_REFS}{id}", tip)
    if landing.is_merged(registry, tip):
        return None
    base = objects.merge_base(registry.tip, tip) if registry.tip else None
    return Proposal(registry, id, objects.commit(tip), objects.commit(base).tree if base else None)


def _seen(proposal: Proposal) -> Path:
    return proposal.registry.cache / "reviewed" / folders.key(proposal.id)
