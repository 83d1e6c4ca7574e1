"""Judging a push on the server, by who really pushed."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillsync.git import borrowed, local
from skillsync.git.objects import Commit, Objects
from skillsync.registry import registry_toml
from skillsync.registry.outcomes import sheet
from skillsync.registry.read import history, index, tree_skills
from skillsync.registry.read.index import Index
from skillsync.registry.roles import agents, differences, judge, roles
from skillsync.registry.roles.judge import Judge, Verdict
from skillsync.registry.roles.required_roles import RequiredRole
from skillsync.registry.roles.roles import Role
from skillsync.registry.rollouts import dates, rules
from skillsync.support import events, ref_names
from skillsync.support.errors import CacheDamaged, Error, Failure

# Logins, not Gitea's or GitLab's emails, which their users may be able to set unverified.
IDENTITIES = ("GITEA_PUSHER_NAME", "GL_USERNAME", "GL_USER", "SKILLSYNC_USER", "REMOTE_USER")
_FOR_REVIEW = (ref_names.PROPOSAL_REFS, "refs/for/")
_PROFILES = f"refs/heads/{ref_names.AGENTS_BRANCH}"


class RefUpdate(NamedTuple):
    old: str | None
    new: str | None
    ref: str


def refusals(
    lines: str, git_dir: Path, branch: str, variables: tuple[str, ...], env: Mapping[str, str]
) -> list[str]:
    """Return why a push is refused, given a pre-receive hook's input and environment, or raise.

    If it is not, who pushed each commit to the branch is recorded.
    """
    pusher = _pusher(variables or IDENTITIES, env)
    # The pushed objects are in quarantine, outside the repository's own.
    quarantine = env.get("GIT_QUARANTINE_PATH")
    stores = [Path(quarantine), git_dir / "objects"] if quarantine else [git_dir / "objects"]
    updates = [_update(line) for line in lines.splitlines() if line]
    if env.get("GITEA_INTERNAL_PUSH") == "true":  # its own copy of a branch that was judged
        updates = [update for update in updates if not update.ref.startswith("refs/pull/")]
    with borrowed.objects(*stores) as objects:
        guard = _Guard(objects, git_dir, branch, pusher)
        try:
            found = guard.reasons(updates)
        except CacheDamaged:  # a damaged index must not refuse every push from now on
            guard.drop_index()
            found = guard.reasons(updates)
    if not found and guard.pushers:
        _record(git_dir, guard.pushers)
    if found and pusher is None and not guard.roles.is_open:
        names = " or ".join(variables or IDENTITIES)
        found.insert(0, f"the server did not say who is pushing, in {names}")
    return found


def prepare(git_dir: Path, branch: str, *, dry_run: bool) -> roles.Roles:
    """Read the roles, and the history so that no push has to."""
    with borrowed.objects(git_dir / "objects") as objects:
        guard = _Guard(objects, git_dir, branch, None)
        if not dry_run:
            guard.index()
        return guard.roles


def _record(git_dir: Path, pushers: dict[str, str]) -> None:
    try:
        local.add_notes(git_dir, ref_names.PUSHER_NOTES, pushers)
    except Error as error:  # the push itself is in order
        events.warn(f"who pushed this was not recorded: {error.message}")


def _pusher(variables: tuple[str, ...], env: Mapping[str, str]) -> str | None:
    # Gitea gives the name of the repository's owner for a push with a deploy key.
    if env.get("GITEA_DEPLOY_KEY_ID", "0") not in ("", "0"):
        variables = tuple(name for name in variables if not name.startswith("GITEA_PUSHER_"))
    return next((env[name] for name in variables if env.get(name)), None)


def _update(line: str) -> RefUpdate:
    old, new, ref = line.split(" ", 2)
    return RefUpdate(old if old.strip("0") else None, new if new.strip("0") else None, ref)


class _Guard:
    def __init__(self, objects: Objects, git_dir: Path, branch: str, pusher: str | None) -> None:
        self._objects = objects
        self._git_dir = git_dir
        self._started = time.time()
        self._ref = f"refs/heads/{branch}"
        self._pusher = pusher
        self.pushers: dict[str, str] = {}
        """The email, or else the login, of whoever brings each new commit to the branch."""
        self._name = git_dir.resolve().name.removesuffix(".git") or git_dir.resolve().parent.name
        self._tip = local.resolve(git_dir, self._ref)
        if self._tip is None and local.resolve(git_dir, "HEAD"):  # no policy would mean open
            raise Error(
                f"{self._name} has no branch {branch} to guard",
                "Run `skillsync guard install` on the server, with the registry's branch.",
            )
        self._index_file = git_dir / f"skillsync-index-{index.VERSION}.sqlite"
        self.roles = roles.read(registry_toml.at(objects, self._tip, self._name).table)

    def index(self) -> Index:
        try:
            return self._kept_index()
        except CacheDamaged:
            self.drop_index()
        except Error:  # slower without it, but no less strict
            pass
        return history.in_memory(self._objects, self._tip, self._name)

    def _kept_index(self) -> Index:
        kept = Index(self._index_file)
        if kept.tip()[1] != self._tip:
            # A racing push may have moved both, and going back would reread all history.
            tip = local.resolve(self._git_dir, self._ref)
            history.catch_up(kept, self._objects, tip, self._name)
        return kept

    def drop_index(self) -> None:
        with suppress(OSError):
            os.unlink(self._index_file)

    def reasons(self, updates: list[RefUpdate]) -> list[str]:
        """Return why the push is refused. Git takes all of it or, after a refusal, none."""
        # What the branch holds, or gets in this push, is judged with the branch.
        tips = [self._tip, *(update.new for update in updates if update.ref == self._ref)]
        found = []
        for update in updates:
            reasons = list(self._judge(update))
            # The judge has scanned these refs' commits already, as changes to the skills.
            is_weighed = update.ref == self._ref or update.ref.startswith(_FOR_REVIEW)
            if not reasons and not is_weighed:
                reasons = self._leaks(update, [tip for tip in tips if tip])
            found += [f"{update.ref}: {reason}" for reason in reasons]
        return found

    def _leaks(self, update: RefUpdate, known: list[str]) -> list[str]:
        """Return a reason for each credential that the update would let people fetch."""
        if update.new is None:
            return []
        if update.old:
            _, kind, old = self._objects.peel(update.old)
            if kind == "commit":
                known = [*known, old]
        found = self._new_judge().scanner.in_ref(update.new, known)
        return [flagged.reason() for flagged in judge.not_allowed(found, [self.roles])]

    def _judge(self, update: RefUpdate) -> Iterator[str]:
        if update.ref == self._ref:
            yield from self._branch(update)
        elif update.ref.startswith(_FOR_REVIEW):
            yield from self._proposal(update)
        elif update.ref.startswith("refs/tags/"):
            yield from self._require(RequiredRole(Role.OWNER, "", "changing a tag"), self._pusher)
        elif update.ref.startswith(ref_names.OUTCOME_REFS):
            yield from self._own_ref(update, sheet.owner(update.ref), "outcomes")
        elif update.ref.startswith(ref_names.EVAL_REFS):
            yield from self._eval(update)
        elif update.ref.startswith(ref_names.REJECTED_REFS):
            yield from self._rejection(update)
        elif update.ref == _PROFILES:
            yield from self._profiles(update)
        else:
            review = f"{ref_names.PROPOSAL_REFS}NAME"
            yield f"no rule allows this ref; push to {self._ref}, or for review to {review}"

    def _branch(self, update: RefUpdate) -> Iterator[str]:
        if update.old != self._tip:  # Git would refuse too, and the client tries again
            yield "it has moved; fetch first"
            return
        with suppress(Failure):  # few pushes need it, and none should pay for all those before
            self._kept_index()
        branch_judge = self._new_judge()
        steps, problem = self._steps(update)
        if problem:
            yield problem
        for before, commit in steps:
            after, brought = self._tree(commit), self._brought_by(commit)
            verdict = branch_judge.weigh(before, after, commits=brought)
            person = self._acting(commit, verdict.roles)
            reasons = verdict.reasons([person or ""])
            # A merge could bring in anything beside the file, and make a proposal look accepted.
            is_upkeep = verdict.regenerates and person and not self._is_merge(commit)
            # It changes no file, but its message and the parents that it brings become history.
            if not (verdict.demands or is_upkeep) and verdict.roles.highest(person) < Role.EDITOR:
                reasons.append("even a commit that changes nothing needs an editor of some folder")
            reasons += self._false_date(before, commit)
            yield from (f"commit {commit[:7]}: {reason}" for reason in reasons)
            if reasons:  # later commits would be judged by a policy that this one may have forged
                return
            if person:
                self.pushers[commit] = verdict.roles.person(person)

    def _false_date(self, before: str | None, id: str) -> list[str]:
        rollouts = rules.read(registry_toml.in_tree(self._objects, before, self._name).table)
        if not rollouts.has_stages:
            return []
        commit = self._objects.commit(id)
        changed = differences.between(self._objects, before, commit.tree).skills
        reason = dates.reason_false(commit, (one.path for one in changed), rollouts, self._started)
        return [reason] if reason else []

    def _is_merge(self, id: str) -> bool:
        return len(self._objects.commit(id).parents) > 1

    def _brought_by(self, id: str) -> list[Commit]:
        """Return a first-parent commit and, for a merge, the commits that it brings in."""
        commit = self._objects.commit(id)
        if len(commit.parents) < 2:
            return [commit]
        return self._objects.commits_since(commit.parents[:1], id)

    def _steps(self, update: RefUpdate) -> tuple[list[tuple[str | None, str]], str | None]:
        """Return each new first-parent commit with the tree before it, or why there are none."""
        if update.new is None:
            return [], "it cannot be deleted"
        chain, continues = self._objects.first_parents(update.new, update.old)
        if update.old and not continues:
            rebase = "rebase, as with `git pull --rebase`"
            return [], f"its tip must stay on the first-parent chain; {rebase}"
        trees = [self._tree(one) if one else None for one in (update.old, *chain)]
        return list(zip(trees[:-1], chain, strict=True)), None

    def _proposal(self, update: RefUpdate) -> Iterator[str]:
        if update.new is None and self._pusher and self.roles.is_delegate(self._pusher):
            return  # a deletion has no author to judge, and a delegate could name any
        person = self._acting(update.new, self.roles) if update.new else self._pusher
        yield from self._closing(update.old, person)
        if update.new and self._is_reader(person):
            yield from self._weigh(update.new).reasons([person or ""], at_most=Role.READER)

    def _closing(self, old: str | None, person: str | None) -> Iterator[str]:
        """Yield why a person may not replace or close the proposal at `old`, or make a new one."""
        if not self._is_reader(person):
            yield judge.explain(self.roles, RequiredRole(Role.READER, "", "proposing"), person)
            return
        # Unweighed for the root's owners, who must be able to delete one that cannot be read.
        if old and self.roles.role(person, "") < Role.OWNER:
            author = self.roles.person(self._objects.commit(old).author)
            is_author = author == self.roles.person(person or "")
            if not is_author and self._weigh(old).unmet([person or ""]):
                yield f"only {author}, or someone who could accept it, may change this proposal"

    def _rejection(self, update: RefUpdate) -> Iterator[str]:
        """Judge the record of a rejection as the closing of the proposal that it names."""
        if update.new is None:
            demand = RequiredRole(Role.OWNER, "", "deleting the record of a rejection")
            yield from self._require(demand, self._pusher)
            return
        from skillsync.registry.write import rejections  # few pushes need it

        record = rejections.in_commit(self._objects, update.ref, update.new)
        person, same = self._acting(update.new, self.roles), self.roles.person
        if local.resolve(self._git_dir, ref_names.PROPOSAL_REFS + record.id) != record.commit:
            yield "it is not the record of an open proposal"
        elif same(record.author) != same(self._objects.commit(record.commit).author):
            yield "it does not name the proposal's author"
        elif not self.roles.is_open and same(record.rejected_by) != same(person or ""):
            yield f"it names {same(record.rejected_by)}, who did not push it"
        else:
            yield from self._closing(record.commit, person)

    def _weigh(self, commit: str) -> Verdict:
        base = self._objects.merge_base(self._tip, commit) if self._tip else None
        before, current = (self._tree(one) if one else None for one in (base, self._tip))
        commits = self._objects.commits_since([self._tip] if self._tip else [], commit)
        return self._new_judge().weigh(before, self._tree(commit), current, commits)

    def _new_judge(self) -> Judge:
        return Judge(self._objects, self.index, self._name)

    def _eval(self, update: RefUpdate) -> Iterator[str]:
        from skillsync.registry.evals import records  # few pushes need it

        if update.new:
            records.check_commit(self._objects, update.ref, update.new)
        yield from self._own_ref(update, records.subject(update.ref).email, "an eval")

    def _own_ref(self, update: RefUpdate, owner: str, what: str) -> Iterator[str]:
        """Judge a ref that only its `owner` may write, and that the root's owners may delete."""
        person = self._acting(update.new, self.roles) if update.new else self._pusher
        is_own = self._is_reader(person) and self.roles.person(person or "") == owner
        # A machine that is gone would otherwise be listed as a holder for ever.
        is_retired = not update.new and self.roles.role(person or "", "") is Role.OWNER
        if not (self.roles.is_open or is_own or is_retired):
            yield f"only {owner}, as a reader, may record {what} there"

    def _profiles(self, update: RefUpdate) -> Iterator[str]:
        steps, problem = self._steps(update)
        if problem:
            yield problem
        for before, commit in steps:
            for demand in self._profile_demands(before, self._tree(commit)):
                yield from self._require(demand, self._acting(commit, self.roles))

    def _profile_demands(self, before: str | None, after: str) -> Iterator[RequiredRole]:
        yield RequiredRole(Role.NONE, "", "changing profiles")
        for name, entries in self._objects.changed(before, after).items():
            has_file, old, new = tree_skills.split_entries(entries)
            if name != agents.FOLDER or has_file:
                yield RequiredRole(Role.OWNER, "", f"changing {name} among the profiles")
                continue
            for agent in self._objects.changed(old, new):
                action = f"changing the profile of {agent}"
                yield RequiredRole(Role.EDITOR, agents.home(agent), action)

    def _require(self, demand: RequiredRole, person: str | None) -> Iterator[str]:
        if self.roles.role(person, demand.folder) < demand.role or not self._is_reader(person):
            at_least_reader = demand._replace(role=max(demand.role, Role.READER))
            yield judge.explain(self.roles, at_least_reader, person)

    def _is_reader(self, person: str | None) -> bool:
        return self.roles.highest(person) >= Role.READER

    def _acting(self, commit: str, known: roles.Roles) -> str | None:
        """Return the pusher or, if that is a delegate, the commit's author."""
        if self._pusher and known.is_delegate(self._pusher):
            return self._objects.commit(commit).author
        return self._pusher

    def _tree(self, commit: str) -> str:
        return self._objects.commit(commit).tree
