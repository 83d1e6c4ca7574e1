"""Changing an agent: its files on the registry's branch, and its records on their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from skillsync.agent import branch, definition, files, item_checks, seeding
from skillsync.agent.branch import AgentBranch, Heartbeat, Observation, Trigger
from skillsync.agent.profile import PATTERNS, Profile
from skillsync.agent.roster import Roster
from skillsync.git import commits
from skillsync.git.forge import Review
from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import agents
from skillsync.registry.write import destination
from skillsync.registry.write.change import Mode
from skillsync.skill import paths, scaffold
from skillsync.skill.package import File
from skillsync.support import clock, events
from skillsync.support.errors import NotFound, UsageError

STATUSES = ("ok", "degraded")
MOST_OBSERVATIONS = 2000
_OBSERVATION_CHARACTERS = 2000


class AgentEditResult(NamedTuple):
    id: str
    profile: Profile
    changed: bool
    review: Review | None = None

    def as_json(self) -> dict[str, object]:
        proposal = self.review and self.review.as_json()
        return {
            "id": self.id,
            **self.profile.as_json(),
            "changed": self.changed,
            "proposal": proposal,
        }


class Editor:
    def __init__(self, registry: str | None, written: str, mode: Mode) -> None:
        """Open `registry`, a name or a URL. None means where a publish would go."""
        self.id = definition.checked_id(written)
        self._mode = mode
        self._to = registry
        self._registry: Registry = destination.choose(Pool(), registry, [])
        destination.prepare(self._registry, dry_run=mode.dry_run)

    def seed(self, soul: str, domain: str | None = None) -> AgentEditResult:
        """Write the soul and fill the profile from it, keeping all that was learned."""
        if not soul.strip():
            raise UsageError("the soul is empty", "Say who the agent is and what it is for.")
        domain = domain and item_checks.clean(domain, item_checks.DOMAIN_CHARACTERS)
        written = self._write(agents.SOUL, soul, f"Seed the agent {self.id}")

        def seeded(old: Profile) -> Profile:
            named = replace(old, domain=domain or old.domain or seeding.domain(soul) or "")
            return named.reseeded(seeding.lists(soul))

        if written.review:
            events.note("Its profile is seeded when you run this again, once the soul is in place")
            return written
        if not self._registry.tip:  # a dry run, perhaps of a registry that is yet to be made
            return AgentEditResult(self.id, replace(seeded(Profile()), version=1), True)
        done = self._change(seeded, f"Seed {self.id}", "seed")
        return done._replace(changed=done.changed or written.changed)

    def set_file(self, path: str, content: str | None) -> AgentEditResult:
        """Write one of the agent's files, or remove it if `content` is None."""
        self._existing()
        verb = "Remove" if content is None else "Update"
        return self._write(path, content, f"{verb} {path} of the agent {self.id}")

    def update(
        self, domain: str | None, additions: Mapping[str, Sequence[str]], forget: Sequence[str] = ()
    ) -> AgentEditResult:
        if domain is None and not forget and not any(additions.values()):
            raise UsageError("there is nothing to update", "Give a domain, or something to add.")

        def updated(old: Profile) -> Profile:
            return old.without(forget).merged(domain, additions)

        return self._change(updated, f"{'Correct' if forget else 'Update'} {self.id}", "manual")

    def accumulate(self, patterns: Sequence[str], counter: str, total: int) -> AgentEditResult:
        subject = f"{'Learn from' if patterns else 'Count'} the completions of {self.id}"
        return self._change(
            lambda old: old.learned(patterns).counted(counter, total), subject, "accumulation"
        )

    def accept_lesson(self, pattern: str) -> AgentEditResult:
        """Add a pattern that an editor has read, even one that was forgotten before."""
        subject = f"Accept a lesson of {self.id}"
        added = {PATTERNS: [pattern]}
        return self._change(lambda old: old.merged(None, added), subject, "accumulation")

    def remember(self, text: str) -> AgentEditResult:
        cleaned = item_checks.clean(text, _OBSERVATION_CHARACTERS)
        new = Observation(cleaned, commits.identity(), clock.now())

        def change(records: AgentBranch) -> dict[str, Any] | None:
            known = {item_checks.key(old.text) for old in records.observations(self.id)}
            if item_checks.key(new.text) in known:
                return None
            data = records.data(self.id, branch.OBSERVATIONS)
            listed = [*(data.get("observations") or ()), new._asdict()]
            if len(listed) > MOST_OBSERVATIONS:
                events.note(f"Only the newest {MOST_OBSERVATIONS:,} observations are kept")
            return {"observations": listed[-MOST_OBSERVATIONS:]}

        return self._commit(branch.OBSERVATIONS, change, f"Remember an observation of {self.id}")

    def beat(self, status: str, note: str | None) -> tuple[AgentEditResult, Heartbeat]:
        """Report the agent's health. Only a change is committed, so it can be called often."""
        if status not in STATUSES:
            raise UsageError(f"{status[:40]!r} is not a status", f"Use {' or '.join(STATUSES)}.")
        new = Heartbeat(status, item_checks.clean(note, 200) if note else None, clock.now())

        def change(records: AgentBranch) -> dict[str, Any] | None:
            return None if records.heartbeat(self.id)[:2] == new[:2] else new._asdict()

        done = self._commit(branch.HEARTBEAT, change, f"Report {self.id} as {status}")
        return done, new if done.changed else branch.cached(self._registry).heartbeat(self.id)

    def promote(self, name: str | None, folder: str | None) -> PublishResult:
        """Propose the learned patterns as a skill. People decide, so it is never a direct push."""
        id, profile = self.id, self._existing().profile(self.id)
        if not profile.lists[PATTERNS]:
            raise NotFound(f"{id} has learned no patterns yet", f"See `skillsync agent show {id}`.")
        field = profile.domain.rstrip(".") or "its field"
        about = f"Patterns that the agent {id} learned. Use for tasks in {field}."
        head = scaffold.front_matter(name or f"{id}-patterns", about, {})
        body = "".join(f"- {pattern}\n" for pattern in profile.lists[PATTERNS])
        skill = File(f"{head}\n# Patterns learned by {id}\n\n{body}".encode())
        message = f"Promote the patterns that {id} learned"
        options = PublishOptions(
            message, folder, self._to, dry_run=self._mode.dry_run, propose=True
        )
        return uploads.publish_files({paths.SKILL_FILE: skill}, options)

    def _existing(self) -> AgentBranch:
        records = branch.fetch(self._registry)
        Roster(self._registry, records).find(self.id)
        return records

    def _change(
        self, edit: Callable[[Profile], Profile], subject: str, trigger: Trigger
    ) -> AgentEditResult:
        def change(records: AgentBranch) -> dict[str, Any] | None:
            new = edit(old := records.profile(self.id))
            if new == old and (old.version or trigger != "seed"):
                return None
            return replace(new, version=old.version + 1).as_stored()

        return self._commit(branch.PROFILE, change, subject, trigger)

    def _commit(
        self, name: str, change: branch.Change, subject: str, trigger: Trigger = "manual"
    ) -> AgentEditResult:
        """Change one of the agent's records. Only seeding may make an agent that is not there."""
        registry, dry_run = self._registry, self._mode.dry_run
        records = branch.fetch(registry) if trigger == "seed" else self._existing()
        records, changed = branch.commit(
            registry, records, self.id, name, change, subject, trigger, dry_run=dry_run
        )
        return AgentEditResult(self.id, records.profile_or_empty(self.id), changed)

    def _write(self, path: str, content: str | None, subject: str) -> AgentEditResult:
        changed, review = files.commit(self._registry, self.id, path, content, subject, self._mode)
        profile = branch.cached(self._registry).profile_or_empty(self.id)
        return AgentEditResult(self.id, profile, changed, review)
