"""The orphan branch that holds what agents have learned and reported."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from skillsync.agent import profile
from skillsync.agent.profile import Profile
from skillsync.git import commits, transport
from skillsync.git.objects import Commit, Objects
from skillsync.registry import cache
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import agents, judge, roles
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.required_roles import RequiredRole
from skillsync.registry.roles.roles import Role
from skillsync.registry.write import writer
from skillsync.support import events, formats, ref_names, text
from skillsync.support.errors import Error
from skillsync.support.formats import Table

Trigger = Literal["seed", "manual", "accumulation"]
PROFILE, OBSERVATIONS, HEARTBEAT = "profile.json", "observations.json", "heartbeat.json"
_REF = f"refs/heads/{ref_names.AGENTS_BRANCH}"
_TRAILER = "Skillsync-Trigger"
_MAX_BYTES = 32 << 20
_HINT = f"Mend it with plain Git, on the branch {ref_names.AGENTS_BRANCH}."


class Heartbeat(NamedTuple):
    status: str = "ok"
    note: str | None = None
    date: str | None = None


class Observation(NamedTuple):
    text: str
    author: str
    date: str


class AgentBranch:
    """The branch at one commit, or before it has any."""

    def __init__(self, objects: Objects, tip: str | None) -> None:
        self.tip = tip
        self._objects = objects
        self.root = objects.commit(tip).tree if tip else None

    def handle(self, path: str) -> str | None:
        node = self._objects.node(self.root, path) if self.root else None
        return node and node.handle

    def profile(self, id: str) -> Profile:
        table = self.table(id, PROFILE)
        return profile.read(table) if table else Profile()

    def profile_or_empty(self, id: str) -> Profile:
        """Return the profile, or warn and return an empty one if it cannot be read."""
        try:
            return self.profile(id)
        except Error as error:
            events.warn(error.message)
            return Profile()

    def heartbeat(self, id: str) -> Heartbeat:
        table = self.table(id, HEARTBEAT)
        if table is None:
            return Heartbeat()
        return Heartbeat(table.need("status", str), table.get("note", str), table.get("date", str))

    def observations(self, id: str) -> list[Observation]:
        table = self.table(id, OBSERVATIONS)
        listed = table.tables("observations") if table else []
        return [Observation(*(one.need(key, str) for key in Observation._fields)) for one in listed]

    def history(self, id: str) -> Iterator[tuple[Commit, str, Profile]]:
        """Yield each readable version of the profile, newest first, with its commit and trigger."""
        path, here = f"{agents.home(id)}/{PROFILE}", self
        while here.tip and here.handle(path):
            commit = self._objects.commit(here.tip)
            before = AgentBranch(self._objects, commit.parents[0] if commit.parents else None)
            if before.handle(path) != here.handle(path):
                trigger = re.findall(rf"^{_TRAILER}: (\w+)$", commit.message, re.MULTILINE)
                try:
                    yield commit, (trigger or ["manual"])[-1], here.profile(id)
                except Error as error:
                    events.warn(f"commit {commit.id[:7]} is skipped: {error.message}")
            here = before

    def table(self, id: str, name: str) -> Table | None:
        path = f"{agents.home(id)}/{name}"
        node = self._objects.node(self.root, path) if self.root else None
        if node is None:
            return None
        if node.kind != "file" or self._objects.size(node.handle) > _MAX_BYTES:
            raise Error(f"{path} is not a file of at most {_MAX_BYTES >> 20} MiB", _HINT)
        try:
            content = text.decode(self._objects.read(node.handle))
            table = formats.parse(content, path, _HINT, numbered=True, syntax="json")
            if "\\ud" in content.lower():  # JSON can spell half a character, which UTF-8 cannot
                json.dumps(table.data, ensure_ascii=False).encode()
        except ValueError as error:
            raise Error(f"{path} is damaged: {error}", _HINT) from None
        return table

    def data(self, id: str, name: str) -> dict[str, Any]:
        """Return a file's raw data, with the keys of later releases, which a writer keeps."""
        table = self.table(id, name)
        return table.data if table else {}


Change = Callable[[AgentBranch], dict[str, Any] | None]
"""Returns the keys to set in one of an agent's records, or None if it has them already."""


def cached(registry: Registry) -> AgentBranch:
    return AgentBranch(registry.objects, registry.mirror.tip(_REF))


def fetch(registry: Registry) -> AgentBranch:
    if not registry.has_history:
        raise Error(
            f"{registry.source} is not a Git repository, so it cannot hold agents",
            "Make a registry of it with `skillsync init PATH --from FOLDER`.",
        )
    tip = transport.list_refs(registry.source, _REF).ids.get(_REF)
    if tip and tip != registry.mirror.tip(_REF):
        with cache.locked(registry.cache):
            tip = registry.mirror.fetch(_REF)
    return AgentBranch(registry.objects, tip)


def commit(
    registry: Registry,
    records: AgentBranch,
    id: str,
    name: str,
    change: Change,
    subject: str,
    trigger: Trigger,
    *,
    dry_run: bool,
) -> tuple[AgentBranch, bool]:
    """Commit and push `change`, again after a lost race. Return the branch and if it changed."""
    known, person = roles.read(registry.policy().table), commits.identity()
    demand = RequiredRole(Role.EDITOR, agents.home(id), f"changing the profile of {id}")
    if known.role(person, demand.folder) < demand.role:
        raise Refused(judge.explain(known, demand, person), "Nothing was changed.")

    def attempt() -> tuple[AgentBranch, bool]:
        if (changed := change(records)) is None:
            return records, False
        data = {"format": formats.FORMAT, **records.data(id, name), **changed}
        content = json.dumps(data, indent=2 if name == PROFILE else 1, ensure_ascii=False) + "\n"
        file = {f"{agents.home(id)}/{name}": content.encode(errors="replace")}
        tree = registry.objects.graft(records.root, {}, file)
        message = f"{subject}\n\n{_TRAILER}: {trigger}\n"
        made = commits.create(registry.mirror.path, tree, [records.tip], message)
        if not dry_run:
            registry.mirror.push(made, ref_names.AGENTS_BRANCH)
            with cache.locked(registry.cache):
                if registry.mirror.tip(_REF) == records.tip:
                    registry.mirror.set_tip(_REF, made)
        return AgentBranch(registry.objects, made), True

    def look_again() -> str | None:
        nonlocal records
        records = fetch(registry)
        return records.tip

    return writer.racing(attempt, look_again, records.tip)
