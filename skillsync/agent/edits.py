"""Changing an agent: its files on the registry's branch, and its records on their own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from skillsync.agent import branch, context, definition, hygiene, roster, seeding
from skillsync.agent.branch import Heartbeat, Observation, Records, Trigger
from skillsync.agent.profile import PATTERNS, Profile
from skillsync.agent.roster import Roster
from skillsync.git import commits
from skillsync.git.forge import Review
from skillsync.registry import destination, uploads, write
from skillsync.registry.access import agents
from skillsync.registry.catalogue import Registry
from skillsync.registry.pool import Pool
from skillsync.registry.publish import Options, Result
from skillsync.registry.write import Change, Mode
from skillsync.skill import paths, scaffold
from skillsync.skill.package import File
from skillsync.support import clock, events
from skillsync.support.errors import BadSkill, Error, NotFound, UsageError
from skillsync.workspace.browse import Scope

STATUSES = ("ok", "degraded")
MOST_OBSERVATIONS = 2000
_OBSERVATION_CHARACTERS = 2000


class Done(NamedTuple):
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
        """`registry` is a name or a URL; None is where a publish would go."""
        self.id = definition.checked_id(written)
        self._mode = mode
        self._registry: Registry = destination.choose(Pool(), registry, [])
        destination.prepare(self._registry, dry_run=mode.dry_run)

    def seed(self, soul: str, domain: str | None = None) -> Done:
        """Seeding again replaces the soul, and keeps all that was learned."""
        if not soul.strip():
            raise UsageError("the soul is empty", "Say who the agent is and what it is for.")
        Profile().merged(domain, {})
        written = self._write(agents.SOUL, soul, f"Seed the agent {self.id}")

        def seeded(old: Profile) -> Profile:
            return old.merged(domain or old.domain or seeding.domain(soul), seeding.lists(soul))

        if written.review or (self._mode.dry_run and not self._registry.tip):
            events.note("Its profile is seeded when you run this again, once the soul is in place")
            return written
        done = self._change(seeded, f"Seed {self.id}", "seed", first=True)
        return done._replace(changed=done.changed or written.changed)

    def set_file(self, path: str, content: str | None) -> Done:
        """None removes the file."""
        self._existing()
        verb = "Remove" if content is None else "Update"
        return self._write(path, content, f"{verb} {path} of the agent {self.id}")

    def update(
        self, domain: str | None, additions: Mapping[str, Sequence[str]], forget: Sequence[str] = ()
    ) -> Done:
        if domain is None and not forget and not any(additions.values()):
            raise UsageError("there is nothing to update", "Give a domain, or something to add.")
        self._existing()

        def updated(old: Profile) -> Profile:
            return old.without(forget).merged(domain, additions)

        return self._change(updated, f"{'Correct' if forget else 'Update'} {self.id}", "manual")

    def accumulate(self, patterns: Sequence[str], counter: str, total: int) -> Done:
        self._existing()
        subject = f"{'Learn from' if patterns else 'Count'} the completions of {self.id}"
        return self._change(
            lambda old: old.learned(patterns).counted(counter, total), subject, "accumulation"
        )

    def remember(self, text: str) -> Done:
        new = Observation(
            hygiene.clean(text, _OBSERVATION_CHARACTERS), commits.identity(), clock.now()
        )
        self._existing()

        def change(records: Records) -> dict[str, bytes]:
            if hygiene.key(new.text) in (
                hygiene.key(o.text) for o in records.observations(self.id)
            ):
                return {}
            table = records.table(self.id, branch.OBSERVATIONS)
            data = table.data if table else {}
            kept = [*data.get("observations", ()), new._asdict()][-MOST_OBSERVATIONS:]
            return {branch.OBSERVATIONS: branch.render(data | {"observations": kept})}

        return self._commit(change, f"Remember an observation of {self.id}", "manual")

    def beat(self, status: str, note: str | None) -> Done:
        """Only a change of state is a commit, so it can be reported as often as one likes."""
        if status not in STATUSES:
            raise UsageError(f"{status[:40]!r} is not a status", f"Use {' or '.join(STATUSES)}.")
        new = Heartbeat(status, hygiene.clean(note, 200) if note else None, clock.now())
        self._existing()

        def change(records: Records) -> dict[str, bytes]:
            same = records.heartbeat(self.id)[:2] == new[:2]
            return {} if same else {branch.HEARTBEAT: branch.render(new._asdict())}

        return self._commit(change, f"Report {self.id} as {status}", "manual")

    def _existing(self) -> None:
        Roster(self._registry, branch.fetch(self._registry)).find(self.id)

    def _change(
        self,
        edit: Callable[[Profile], Profile],
        subject: str,
        trigger: Trigger,
        first: bool = False,
    ) -> Done:
        def change(records: Records) -> dict[str, bytes]:
            new = edit(old := records.profile(self.id))
            if new == old and (old.version or not first):
                return {}
            return {branch.PROFILE: replace(new, version=old.version + 1).render()}

        return self._commit(change, subject, trigger)

    def _commit(
        self, change: Callable[[Records], dict[str, bytes]], subject: str, trigger: Trigger
    ) -> Done:
        records, changed = branch.commit(
            self._registry, self.id, change, subject, trigger, dry_run=self._mode.dry_run
        )
        return Done(self.id, records.profile(self.id), changed)

    def _write(self, path: str, content: str | None, subject: str) -> Done:
        registry, full, data = (
            self._registry,
            f"{agents.home(self.id)}/{path}",
            _data(path, content),
        )
        changed = False

        def prepare() -> Change | None:
            nonlocal changed
            objects = registry.objects
            root = objects.commit(registry.tip).tree if registry.tip else None
            _check_place(registry, root, full)
            change = (
                Change({full: None}, f"{subject}\n")
                if data is None
                else Change({}, f"{subject}\n", {full: data})
            )
            after = objects.graft(root, change.trees, change.files)
            changed = after != root
            if changed and path in (agents.SOUL, agents.SETTINGS):
                node = objects.node(after, agents.home(self.id))
                self._check_soul(definition.read(objects, node and node.handle, self.id))
            return change if changed else None

        if path == agents.SETTINGS:
            definition.parse(content or "", self.id)
        review = write.commit(registry, prepare, self._mode).review
        return Done(self.id, branch.cached(registry).profile(self.id), changed, review)

    def _check_soul(self, defined: definition.Definition) -> None:
        tokens, most = context.soul_text(defined.soul).tokens, defined.settings.budgets["soul"]
        if tokens > most:
            raise Error(
                f"the soul of {self.id} is about {tokens:,} tokens, over its budget of {most:,}",
                "It is never cut, so shorten it, or raise budgets.soul in agent.toml.",
            )


def promote(
    registry: str | None, written: str, name: str | None, folder: str | None, *, dry_run: bool
) -> Result:
    """Always a proposal, whatever the registry's rules: a person decides what the team follows."""
    found = roster.of(Scope(registry))
    id = found.find(written)
    profile = found.records.profile(id)
    if not profile.lists[PATTERNS]:
        raise NotFound(f"{id} has learned no patterns yet", f"See `skillsync agent show {id}`.")
    about = (
        f"Patterns that the agent {id} learned. Use for tasks in {profile.domain or 'its field'}."
    )
    body = "".join(f"- {pattern}\n" for pattern in profile.lists[PATTERNS])
    head = scaffold.front_matter(name or f"{id}-patterns", about, {})
    files = {paths.SKILL_FILE: File(f"{head}\n# Patterns learned by {id}\n\n{body}".encode())}
    message = f"Promote the patterns that {id} learned"
    options = Options(message, folder, registry, dry_run=dry_run, propose=True)
    return uploads.publish_files(files, options)


def _data(path: str, content: str | None) -> bytes | None:
    try:
        for part in path.split("/"):
            paths.check_folder("", [part])
        if not agents.is_part(path) or paths.is_skill_file(paths.base(path)) or path.count("/") > 8:
            raise BadSkill("it is not a file that an agent has")
        data = None if content is None else content.encode()
    except (BadSkill, UnicodeEncodeError) as error:
        raise UsageError(
            f"{path[:80]!r} cannot be written: {error}", "Choose a plain name."
        ) from None
    if data and len(data) > definition.FILE_BYTES:
        raise Error(f"{path} is over the limit of {definition.FILE_BYTES >> 20} MiB", "Split it.")
    return data


def _check_place(registry: Registry, root: str | None, path: str) -> None:
    for place in ("", *paths.parents(path), path) if root else ():
        node = registry.objects.node(root or "", place)
        if registry.index.at(place) or (node and (node.kind == "folder") == (place == path)):
            raise Error(f"{place or 'the root'} is in the way of {path}", "Choose another name.")
