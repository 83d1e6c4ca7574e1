"""Publishing an edited copy, merged with whatever was published meanwhile."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skillsync.git import merge
from skillsync.registry import cache, publish
from skillsync.registry.pool import Pool
from skillsync.registry.publish import Options, Overtaken, Result
from skillsync.registry.revision import Revision
from skillsync.skill import folder, marker, package, paths, scripts, tree
from skillsync.skill.marker import Marker
from skillsync.skill.reference import Reference
from skillsync.support import events, files, words
from skillsync.support.errors import CacheDamaged, Error, NotFound
from skillsync.workspace import editing, newest, open_copy, rescue, sync
from skillsync.workspace.place import Workspace
from skillsync.workspace.plan import Step
from skillsync.workspace.session import Session
from skillsync.workspace.staging import Staging
from skillsync.workspace.supply import Supply

_ATTEMPTS = 20


class Conflict(Error):
    def __init__(self, message: str, hint: str, excerpts: dict[str, str]) -> None:
        super().__init__(message, hint)
        self.excerpts = excerpts


@cache.self_mending
def run(workspace: Workspace, name: str, options: Options, include: Sequence[str] = ()) -> Result:
    with editing.opened(workspace, dry_run=options.dry_run) as stored:
        return _Edit(stored, _the_copy(stored, name), options, include).publish()


class _Edit:
    def __init__(
        self, stored: Session, step: Step, options: Options, include: Sequence[str]
    ) -> None:
        assert step.installed is not None and step.found is not None
        self._stored = stored
        self._step = step
        self._options = options
        self._marker = step.installed
        self._merged_unseen_scripts = False
        saved = open_copy.saved_files(step)
        wanted = [path.removeprefix("./").rstrip("/") for path in include]
        if unknown := [path for path in wanted if path not in saved]:
            listed = words.some(saved) or "none"
            raise NotFound(f"{unknown[0]} is not left out of {step.name}", f"Left out: {listed}.")
        self._saved = [path for path in saved if path not in wanted]
        local = self._read()
        self._ours, self._left_out = local.files, local.left_out
        address = stored.manifest.registry_at(self._marker.pin.registry)
        if address is None:
            raise Error(f"the registry of {step.name} has left the manifest", "Publish its folder.")
        self._source = stored.manifest.source(address)

    def publish(self) -> Result:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                result = self._attempt()
                break
            except Overtaken:
                if attempt == _ATTEMPTS:
                    raise
        if result.review and not self._options.dry_run:
            self._leave_open()
        elif not self._options.dry_run:
            self._manage_again(result.outcomes[0].revision)
        ignored = [one for one in self._left_out if one != paths.MARKER]
        return result._replace(outcomes=[result.outcomes[0]._replace(left_out=ignored)])

    def _read(self) -> folder.LocalSkill:
        path = self._step.path
        skill = folder.read(path, without=self._saved, keep=self._marker.files)
        ours = skill.files
        if unresolved := [name for name, file in ours.items() if merge.has_markers(file.data)]:
            raise Error(
                f"{words.some(unresolved)} in {path} still has conflict markers",
                f"Choose between the marked lines, then run `skillsync publish {path.name}` again.",
            )
        if problem := skill.summary.fatal(str(path / paths.SKILL_FILE)):
            raise Error(problem, "Mend that and publish again.")
        if skill.summary.name != self._step.name:
            raise Error(
                f"{path} now calls itself {skill.summary.name}",
                "To publish a new skill, copy the folder elsewhere and publish that.",
            )
        if present := [one for one in self._saved if (path / one).exists()]:
            events.note(
                f"{path.name}: left out {words.some(present)}, there before the edit began; "
                "--include PATH publishes one"
            )
        ignored = (one for one in skill.left_out if one.rstrip("/") not in self._saved)
        if unwanted := [one for one in ignored if not _goes_without_saying(one)]:
            events.warn(f"{path.name}: left out {words.some(unwanted)}, as ignored or private")
        if added := sorted(ours.keys() - self._marker.files.keys()):
            events.note(f"{path.name}: adding {words.some(added)}")
        return skill

    def _attempt(self) -> Result:
        supply, base = Supply(self._stored.manifest, offline=False), self._marker.pin
        pool: Pool = supply.pool
        registry = pool.open(self._source)
        last = newest.last_entry(pool, self._source, Reference(base.name), base)
        if yank := registry.known.yanks.get((base.name, base.tree)):
            events.warn(f"your edit starts from a withdrawn revision: {yank.explain(base.label)}")
        merged = self._ours
        theirs = self._theirs(pool, last)
        if theirs and not self._options.replace:
            if not registry.objects.has(base.tree):
                raise Error(
                    f"{registry.name} no longer holds {base.label}, the base of your edit",
                    f"See `skillsync diff {self._step.path}`, then pass --replace.",
                )
            label = f"{theirs.label} by {theirs.author}"
            result = merge.packages(
                tree.load(registry.objects, base.tree), self._ours, registry.files(theirs), label
            )
            if result.conflicts:
                onto = Marker(
                    supply.pin(registry, theirs, base.registry),
                    package.listing(registry.files(theirs)),
                    tuple(self._saved),
                )
                raise self._conflict(result, onto, label)
            events.note(f"Merged your edit of {base.name} with {label}")
            merged = result.files
            self._merged_unseen_scripts = theirs.tree not in self._stored.record.approved and bool(
                scripts.evidence(registry.files(theirs))
            )
        with tempfile.TemporaryDirectory() as scratch:
            folder.write(Path(scratch, base.name), merged)
            options = replace(
                self._options,
                to=str(registry.source),
                base=last.label if last.tree else None,
                folder=last.location if len(registry.skills(base.name)) > 1 else None,
                keep=merged,
                remember=False,
            )
            published = publish.publish([Path(scratch, base.name)], options, pool)
        if not published.outcomes:
            raise published.skipped[0]
        return published

    def _theirs(self, pool: Pool, last: Revision) -> Revision | None:
        """What was published since the base. A yanked revision is not merged back in."""
        registry, base = pool.open(self._source), self._marker.pin
        for revision in registry.history(last):
            if revision.tree == base.tree:
                return None
            if revision.tree and not registry.yank_of(revision):
                return revision
        return None

    def _conflict(self, result: merge.Merged, onto: Marker, label: str) -> Conflict:
        """As Git does, leave the marked files in the copy, and make `onto` its base."""
        step, root = self._step, self._stored.workspace.root
        listed = "; ".join(f"{path}: {why}" for path, why in result.conflicts.items())
        excerpts = {
            path: _marked(result.files[path].data)
            for path in result.conflicts
            if path in result.files
        }
        hint = f"Settle that in {step.path}, then run `skillsync publish {step.name}` again."
        if not self._options.dry_run:
            assert step.found is not None
            changed = list(package.changes(self._marker.files, package.listing(self._ours)))
            saved = rescue.save(step.path, step.path, root, changed, step.found.by_products)
            hint += f" Your edit as it was is the rescue {saved.id}."
            open_copy.vouch(
                self._stored.workspace, step, self._marker.pin, self._ours, onto.editing
            )
            staging = Staging(step.target.path, root)
            try:
                built = Path(staging.scratch(step.name))
                folder.write(built, result.files)
                files.create(built / paths.MARKER, marker.render(onto), 0o444)
                staging.flush([step.name])
                staging.put(step.name)
            finally:
                staging.close()
        return Conflict(
            f"your edit of {step.name} conflicts with {label} ({listed})", hint, excerpts
        )

    def _leave_open(self) -> None:
        """Until the proposal is merged, this copy is the only place where its author can use it."""
        opened = self._marker._replace(editing=tuple(self._saved))
        open_copy.write_marker(self._stored.workspace, self._step, opened)
        events.note(f"{self._step.path} keeps your edit until the proposal is merged")

    def _manage_again(self, published: Revision) -> None:
        step, stored = self._step, self._stored
        pin = published.pin(self._marker.pin.registry, "")
        open_copy.vouch(stored.workspace, step, pin, self._ours, None)
        if not self._merged_unseen_scripts:  # authors vouch for their own work only
            approved = (*stored.record.approved, published.tree or "")
            stored.record = replace(stored.record, approved=approved)
        try:
            report = sync.within(stored, sync.Options(only=[step.name], cached=False)).report
        except CacheDamaged:
            raise
        except Error as error:  # the publish itself stands
            events.warn(f"{step.path} was published, but not synced: {error}")
            return
        now = next((s.wanted for s in report.steps if s.path == step.path), None)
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


def _the_copy(stored: Session, name: str) -> Step:
    found = editing.copies(stored, name)
    changed = [s for s in found if s.state == "editing"] or [
        s for s in found if editing.is_edited(s)
    ]
    if not changed:
        raise NotFound(
            f"no installed copy of {name} is edited",
            f"Start with `skillsync edit {name}`; --rescued brings back an edit that was undone.",
        )
    if any(folder.read(s.path).files != folder.read(changed[0].path).files for s in changed[1:]):
        raise Error(
            f"the copies of {name} are edited differently",
            f"Choose one with `skillsync edit {name} --target TARGET`.",
        )
    return changed[0]


def _goes_without_saying(left_out: str) -> bool:
    return left_out == paths.MARKER or paths.is_by_product(paths.base(left_out.rstrip("/")))


def _marked(data: bytes) -> str:
    """The lines from each opening conflict marker to its closing one."""
    kept, inside = [], False
    for line in data.decode(errors="replace").splitlines():
        inside = inside or line.startswith(f"<<<<<<< {merge.OURS}")
        kept += [line] * inside
        inside = inside and not line.startswith(">>>>>>> ")
    return "\n".join(kept)
