"""What requires what: in a workspace, offline, or for a skill that is not installed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skillsync.registry import cache
from skillsync.skill import reference, requirements
from skillsync.support import words
from skillsync.support.errors import NotFound
from skillsync.workspace.browse import browse
from skillsync.workspace.commands import status
from skillsync.workspace.state import effective_lock
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState


class DependencyEdge(NamedTuple):
    name: str
    wanted: str
    """As its parent, or the manifest, wrote it."""


class DependencyTree(NamedTuple):
    roots: list[DependencyEdge]
    requires: dict[str, list[DependencyEdge]]
    skills: dict[str, dict[str, Any]]

    def walk(self) -> Iterator[tuple[tuple[bool, ...], DependencyEdge, bool]]:
        """Yield depth first: which steps down were to a last child, the edge, and if it repeats."""
        seen: set[str] = set()
        pending = [(tuple[bool, ...](), root) for root in self.roots[::-1]]
        while pending:
            way, edge = pending.pop()
            children = self.requires.get(edge.name, [])
            yield way, edge, bool(children) and edge.name in seen
            if edge.name not in seen:
                seen.add(edge.name)
                pending += [((*way, n == 0), child) for n, child in enumerate(children[::-1])]

    def chains(self, name: str) -> list[list[DependencyEdge]]:
        """Return a shortest way to `name` through each skill that requires it, or the manifest."""
        ways = {root.name: [root] for root in self.roots}
        found, pending = [ways[name]] if name in ways else [], list(ways)
        for parent in pending:
            for edge in self.requires.get(parent, ()):
                if edge.name == name:
                    found.append([*ways[parent], edge])
                if edge.name not in ways:
                    ways[edge.name] = [*ways[parent], edge]
                    pending.append(edge.name)
        return found


def installed(workspace: Workspace) -> DependencyTree:
    stored, found = WorkspaceState(workspace), status.status(workspace, quick=True)
    now = stored.effective_lock()
    entries = effective_lock.entries(stored.lock, now.overrides)
    entries = {name: entries[name] for name in sorted(entries.keys() - now.unneeded)}
    described = {copy.step.name: copy.as_json(found.manifest) for copy in found.copies}
    keys = ("description", "registry", "uses", "successes", "failures", "success_rate")
    return DependencyTree(
        [DependencyEdge(name, e.requested) for name, e in entries.items() if not e.is_dependency],
        {name: _edges(entry.requires) for name, entry in entries.items()},
        {n: e.pin.as_json() | {key: described[n][key] for key in keys} for n, e in entries.items()},
    )


@cache.self_mending
def below(workspace: Workspace, text: str) -> DependencyTree:
    """Return a skill's tree as installed; or, if it is not or with `@WHICH`, as it would be."""
    from skillsync.registry.solver import solving

    wanted = reference.parse(text)
    if wanted == reference.Reference(wanted.name) and workspace.manifest.exists():
        here = installed(workspace)
        if wanted.name in here.skills:
            return here._replace(roots=[DependencyEdge(wanted.name, wanted.name)])
    registry, revision = browse.pool().resolve(wanted)
    revisions = solving.closure(registry, revision)
    return DependencyTree(
        [DependencyEdge(revision.name, text)],
        {name: _edges(one.traits.requires) for name, one in revisions.items()},
        {name: registry.as_json(one) for name, one in revisions.items()},
    )


def why(workspace: Workspace, text: str) -> tuple[DependencyTree, list[list[DependencyEdge]]]:
    graph, name = installed(workspace), reference.parse(text).name
    if name not in graph.skills:
        raise NotFound(
            f"{name} is not installed in this workspace",
            f"{words.did_you_mean(name, graph.skills)}See `skillsync tree`.",
        )
    return graph, graph.chains(name)


def _edges(requires: tuple[str, ...]) -> list[DependencyEdge]:
    return [DependencyEdge(requirements.parse(written).name, written) for written in requires]
