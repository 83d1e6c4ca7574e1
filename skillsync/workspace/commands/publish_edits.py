"""Publishing an edited copy, merged with whatever was published meanwhile."""

from dataclasses import replace

from skillsync.git import merge
from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.registry.forks import record
from skillsync.registry.publish import selection, uploads
from skillsync.registry.publish.selection import Selector
from skillsync.registry.publish.types import Overtaken, PublishOptions, PublishResult
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.write import former_names, restoring
from skillsync.skill import folder, package, paths
from skillsync.skill.marker import Marker
from skillsync.skill.package import Package
from skillsync.skill.reference import Reference
from skillsync.support import events, words
from skillsync.support.errors import Error, Failure, NotFound, UsageError
from skillsync.workspace.browse import browse
from skillsync.workspace.commands import editing, sync
from skillsync.workspace.disk import open_copy, rescue, rolling
from skillsync.workspace.disk.steps import Step
from skillsync.workspace.driver import proposed_edits
from skillsync.workspace.resolve import candidates
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state import proposed
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState

_ATTEMPTS = 20


class Conflict(Error):
    def __init__(self, message: str, hint: str, excerpts: dict[str, str]) -> None:
        super().__init__(message, hint)
        self.excerpts = excerpts

    @classmethod
    def of(cls, what: str, result: merge.Merged, label: str, hint: str) -> "Conflict":
        """Describe the conflicts in `result`, which merged `what` with `label`."""
        listed = "; ".join(f"{path}: {why}" for path, why in result.conflicts.items())
        excerpts = {
            path: _marked(result.files[path].data)
            for path in result.conflicts
            if path in result.files
        }
        return cls(f"{what} conflicts with {label} ({listed})", hint, excerpts)


@cache.self_mending
def run(workspace: Workspace, name: str, options: PublishOptions) -> PublishResult:
    with editing.opened(workspace, dry_run=options.dry_run) as stored:
        step = _the_copy(stored, name)
        if not options.dry_run:  # it may be refused, or wait for review
            rolling.save_edit(step, workspace.root)
        return _Edit(stored, step, options).publish()


class _Edit:
    def __init__(self, stored: WorkspaceState, step: Step, options: PublishOptions) -> None:
        assert step.installed is not None and step.found is not None
        self._stored = stored
        self._step = step
        self._options = options
        self._marker = step.installed
        self._merged_unseen_work = False
        self._source = self._destination()
        local = self._read()
        self._ours, self._left_out = local.files, local.left_out
        self._own_name = local.summary.name
        self._saved = [path.rstrip("/") for path in selection.worth_naming(local.left_out)]

    def publish(self) -> PublishResult:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                result = self._attempt()
                break
            except Overtaken:
                if attempt == _ATTEMPTS:
                    raise
        if result.review and not self._options.dry_run:
            self._leave_open(result.registry, result.review.id)
        elif not self._options.dry_run:
            self._manage_again(result.outcomes[0].revision)
        ignored = [one for one in self._left_out if one != paths.MARKER]
        return result._replace(outcomes=[result.outcomes[0]._replace(left_out=ignored)])

    def _destination(self) -> Source:
        """Return the copy's own registry, which must be trusted or else named by `--to`."""
        manifest, name = self._stored.manifest, self._step.name
        known = manifest.registry_at(self._marker.pin.registry)
        if known is None:
            raise Error(f"the registry of {name} has left the manifest", "Publish its folder.")
        pool, source = Pool(manifest.sources()), manifest.source(known)
        source_here = pool.config.current(source)
        if self._options.to is None:
            pool.require_trust(source_here)
            return source
        named = pool.config.registries.get(self._options.to) or pool.source(self._options.to)
        if named.repository != source_here.repository:
            raise UsageError(
                f"an edit of {name} goes back to {known}, where the skill came from",
                "To publish it elsewhere, copy its folder and publish that.",
            )
        return source

    def _read(self) -> folder.LocalSkill:
        path, selector = self._step.path, Selector(self._options.include, self._options.exclude)
        skill = selector.read(path)
        ours = skill.files
        if unresolved := [name for name, file in ours.items() if merge.has_markers(file.data)]:
            raise Error(
                f"{path} still has conflict markers in {words.some(unresolved)}",
                f"Choose between the marked lines, then run `skillsync publish {path.name}` again.",
            )
        if problem := skill.summary.fatal(str(path / paths.SKILL_FILE)):
            raise Error(problem, "Mend that and publish again.")
        if left_out := selection.worth_naming(skill.left_out):
            events.note(
                f"{path.name}: left out {words.some(left_out, len(left_out))}; --include PATH "
                "publishes one"
            )
        selection.confirm_new_files(path, selector.unconfirmed(skill))
        if added := sorted(ours.keys() - self._marker.files.keys()):
            events.note(f"{path.name}: adding {words.some(added)}")
        return skill

    def _attempt(self) -> PublishResult:
        fetcher, base = Fetcher(self._stored.manifest, offline=False), self._marker.pin
        pool: Pool = fetcher.pool
        registry = pool.open(self._source)
        last = candidates.history_end(pool, self._source, Reference(base.name), base)
        if name := last.naming.renamed_to:
            events.note(f"{base.name} is now called {name}")
            last = pool.find(Reference(name), self._source).revision
        if self._own_name not in last.names:
            raise Error(
                f"{self._step.path} now calls itself {self._own_name}",
                f"Put the name back, and then run `skillsync rename {last.name} {self._own_name}`. "
                "To publish a new skill, copy the folder elsewhere and publish that.",
            )
        if yank := registry.known.yanks.get((base.name, base.tree)):
            events.warn(f"your edit starts from a withdrawn revision: {yank.explain(base.label)}")
        theirs = None if self._options.replace else self._theirs(pool, last)
        merged = (
            self._merged(fetcher, theirs)
            if theirs
            else former_names.present_files(self._ours, last)
        )
        options = replace(
            self._options,
            to=str(registry.source),
            base=last.label if last.tree else None,
            folder=registry.folder_to_name(last),
            include=(),
            exclude=(),
        )
        published = uploads.publish_package(last.name, merged, options, pool, keep=merged)
        if not published.outcomes:
            raise published.skipped[0]
        return published

    def _merged(self, fetcher: Fetcher, theirs: Revision) -> Package:
        """Return the edit merged with `theirs`, or raise Conflict."""
        registry, base = fetcher.pool.open(self._source), self._marker.pin
        if not registry.objects.has(base.tree):
            raise Error(
                f"{registry.name} no longer holds {base.label}, the base of your edit",
                f"See `skillsync diff {self._step.path}`, then pass --replace.",
            )
        label, sides = f"{theirs.label} by {theirs.author}", (registry.load(base.tree), self._ours)
        before, ours, their_files = (
            former_names.present_files(files, theirs) for files in (*sides, registry.files(theirs))
        )
        kept = {path: file for path, file in before.items() if path == record.FILE}
        result = merge.packages(before, kept | ours, their_files, label)
        if result.conflicts and not restoring.work_since(registry, theirs, base.tree):
            return ours  # it changes the very lines that were yanked, so it is their fix
        if result.conflicts:
            pin = fetcher.pin(registry, theirs, base.registry)._replace(name=base.name)
            onto = Marker(pin, package.listing(their_files), tuple(self._saved))
            raise self._conflict(result, onto, label)
        events.note(f"Merged your edit of {base.name} with {label}")
        self._merged_unseen_work = theirs.tree not in self._stored.record.approved
        return result.files

    def _theirs(self, pool: Pool, last: Revision) -> Revision | None:
        """Return the newest revision since the base, if any. A yanked one is not merged back in."""
        registry, base = pool.open(self._source), self._marker.pin
        for revision in registry.history(last):
            if revision.tree == base.tree:
                return None
            if revision.tree and not registry.yank_of(revision):
                _check_not_halted(registry, revision)
                return revision
        return None

    def _conflict(self, result: merge.Merged, onto: Marker, label: str) -> Conflict:
        """As Git does, leave the marked files in the copy, and make `onto` its base."""
        step, root = self._step, self._stored.workspace.root
        hint = f"Settle that in {step.path}, then run `skillsync publish {step.name}` again."
        if not self._options.dry_run:
            assert step.found is not None
            changed = list(package.changes(self._marker.files, package.listing(self._ours)))
            saved = rescue.save(step.path, step.path, root, changed, step.found.by_products)
            hint += f" Your edit as it was is the rescue {saved.id}."
            workspace = self._stored.workspace
            open_copy.record_as_written(workspace, step, self._marker.pin, self._ours, onto.editing)
            editing.replace_copy(workspace, step, result.files, onto)
        return Conflict.of(f"your edit of {step.name}", result, label, hint)

    def _leave_open(self, registry: Registry, id: str) -> None:
        """Keep the copy open: until the proposal is merged, its author can use it nowhere else."""
        opened = self._marker._replace(editing=tuple(self._saved))
        open_copy.write_marker(self._stored.workspace, self._step, opened)
        events.note(f"{self._step.path} keeps your edit until the proposal is merged or rejected")
        try:
            proposed_edits.follow(self._stored.workspace, self._step, registry, id)
        except (Failure, OSError) as error:  # the proposal itself stands
            events.warn(f"sync will not tell you of a rejection until you publish again: {error}")

    def _manage_again(self, published: Revision) -> None:
        step, stored = self._step, self._stored
        pin = published.pin(self._marker.pin.registry, "")._replace(name=step.name)
        open_copy.record_as_written(stored.workspace, step, pin, self._ours, None)
        proposed.forget(stored.workspace.root, step.name)
        # The author has read their own work, but not what was merged into it.
        seen = () if self._merged_unseen_work else (published.tree or "",)
        try:
            report = sync.one_skill(stored, step.name, reviewed=seen)
        except (Failure, OSError) as error:  # the publish itself stands
            events.warn(f"{step.path} was published, but not synced: {error}")
            return
        mine = (s for s in report.steps if s.target == step.target and s.name in published.names)
        now = next((s.wanted for s in mine if s.wanted), None)
        if now is None or now.tree != published.tree:
            want = stored.manifest.skills.get(step.name)
            flag = " -g" if stored.workspace.is_global else ""
            command = (
                f"install {step.name}@latest" if want and want.which else f"update {step.name}"
            )
            events.note(
                f"{step.path} is back at {now.label if now else 'nothing'}, as this workspace "
                f"wants; `skillsync {command}{flag}` takes {published.label}"
            )


def _check_not_halted(registry: Registry, theirs: Revision) -> None:
    """Refuse a merge that would roll out a halted change again. It may yet prove good."""
    stage = browse.stages(registry).of(theirs)
    if stage.name == "halted":
        raise Error(
            f"your edit would be merged with {theirs.name} {theirs.label}, which {stage.reason}",
            "Publish again once an owner has yanked or released it, or pass --replace to leave out "
            "everything that was published since your edit's base.",
        )


def _the_copy(stored: WorkspaceState, name: str) -> Step:
    found = editing.copies(stored, name)
    opened = [step for step in found if step.state == "editing"]
    changed = opened or [step for step in found if editing.is_edited(step)]
    if not changed:
        raise NotFound(
            f"no installed copy of {name} is edited",
            f"Start with `skillsync edit {name}`; --rescued brings back an edit that was undone.",
        )
    read = Selector().read
    if any(read(step.path).files != read(changed[0].path).files for step in changed[1:]):
        raise Error(
            f"the copies of {name} are edited differently",
            f"Choose one with `skillsync edit {name} --target TARGET`.",
        )
    return changed[0]


def _marked(data: bytes) -> str:
    """Return the lines from each opening conflict marker to its closing one."""
    kept, inside = [], False
    for line in data.decode(errors="replace").splitlines():
        inside = inside or line.startswith(f"<<<<<<< {merge.OURS}")
        if inside:
            kept.append(line)
        inside = inside and not line.startswith(">>>>>>> ")
    return "\n".join(kept)
