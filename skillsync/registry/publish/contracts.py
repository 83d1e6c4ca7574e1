"""What publishing asks of a skill that runs: keep its promises, and have steps that fit."""

from collections.abc import Iterator, Mapping

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.solver import solving
from skillsync.skill import tree, versions
from skillsync.skill.contract import chain, contract, schema_compare, series
from skillsync.skill.contract.chain import Link
from skillsync.skill.contract.contract import Contract
from skillsync.skill.package import Package
from skillsync.support import events, words
from skillsync.support.errors import Error


def check(
    registry: Registry, arriving: Revision, current: Revision | None, needed: Mapping[str, Revision]
) -> None:
    """Refuse `arriving` if its steps, which are among `needed`, do not fit or it breaks callers."""

    def link(revision: Revision) -> Link[None]:
        return _link(revision.name, tree.load(registry.objects, revision.tree or ""))

    name, version = arriving.name, arriving.version
    new = chain.expand(link(arriving), lambda _, ref: link(needed[ref.name]))
    if new.steps:
        chain.check([new])
    usable = registry.usable_history(current) if current else []
    promised = _compatible_predecessor(usable, version)
    if promised and (broken := list(_breaks(_published(registry, promised), new))):
        before_one = series.version(version) and not series.from_label(version).major
        other = " (before 1.0, `--bump minor` will do)" if before_one else ""
        raise Error(
            f"{name} would break those who run {promised.version or promised.label}: "
            f"{words.some(broken, 5)}",
            f"Publish it with `--bump major`{other}, or keep the old contract.",
        )
    if usable and new.contract.state and _published(registry, usable[0]).contract.state:
        start, end = series.from_label(usable[0].version), series.from_label(version)
        if start < end and new.contract.state.route(start, end) is None:
            events.warn(
                f"{name} {version} will refuse the state that {usable[0].label} wrote; add "
                f'[[state.migrations]] with from = "{start}" and to = "{end}" to {contract.FILE}'
            )


def _link(name: str, files: Package) -> Link[None]:
    return Link(name, contract.read(files, name), None)


def _compatible_predecessor(history: list[Revision], label: str | None) -> Revision | None:
    """Return the revision whose users would be moved to this one without asking."""
    version = series.version(label)
    if version is None:
        last = next(iter(history), None)
        return last if last and label in (None, last.version) else None
    releases = []
    for one in history:
        other = series.version(one.version)
        if other is None or other.prerelease:  # a pre-release promises nothing
            continue
        # A label that goes back within a series still replaces the current revision.
        earlier, later = sorted([other.truncate(), version.truncate()])
        if (other <= version or one is history[0]) and versions.allows(f"^{earlier}", str(later)):
            releases.append((other.truncate(), one))
    return max(releases, key=lambda release: release[0])[1] if releases else None


def _published(registry: Registry, revision: Revision) -> Link[None]:
    """Return a revision's contract and steps. What cannot be read or resolved promises nothing."""
    found = Link(revision.name, Contract(), None)
    try:
        with events.listening(events.Listener()):
            found = _link(revision.name, registry.files(revision))
            needed = solving.closure(registry, revision) if found.contract.steps else {}
            return chain.expand(
                found, lambda _, ref: _link(ref.name, registry.files(needed[ref.name]))
            )
    except Error:
        return found


def _breaks(old: Link[None], new: Link[None]) -> Iterator[str]:
    if old.contract.runs and not new.contract.runs:
        yield "it no longer has an entry point"
        return
    if (old.contract.entry or old.steps) and new.is_stateful and not old.is_stateful:
        yield "it now keeps state, so it needs a key"
    if old.input is not None and new.input is not None:
        yield from schema_compare.input_breaks(old.input, new.input)
    if old.output is not None:
        yield from schema_compare.output_breaks(old.output, new.output or {})
