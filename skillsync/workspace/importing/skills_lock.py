"""Taking over a project from the `skills` tool, by its `skills-lock.json`."""

import hashlib
import shlex
import unicodedata
from dataclasses import replace
from pathlib import Path

from skillsync.git.hosts import source_syntax
from skillsync.registry.read.pool import Found, Pool
from skillsync.skill import constraint, names, paths
from skillsync.skill.package import Package
from skillsync.skill.reference import Reference
from skillsync.support import events, formats
from skillsync.support.errors import BadSkill, Error
from skillsync.support.formats import Table
from skillsync.workspace.commands.additions import Additions
from skillsync.workspace.driver import driver, problems
from skillsync.workspace.driver.job import InstallOptions, Job, Report
from skillsync.workspace.resolve import policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.state.location import Workspace

FILE = "skills-lock.json"
_HINT = "Restore it from Git, or install those skills with `skillsync install NAME --from SOURCE`."
_NOT_GIT = ("node_modules", "well-known", "mintlify", "huggingface")
# That tool hashes files in the order of JavaScript's `localeCompare`.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def take_over(workspace: Workspace, options: InstallOptions, file: Path | None = None) -> Report:
    """Lock each skill at the revision that the other tool installed, where history still has it."""
    path = file or workspace.root / FILE
    content = formats.read_text(path, _HINT)
    if content is None:
        raise Error(f"there is no {path}", "Run this where the `skills` tool wrote that file.")
    table = formats.parse(content, path, _HINT, numbered=False, syntax="json")
    table.need("skills", dict)
    entries = table.table("skills")

    def ask(job: Job) -> InstallRequest:
        additions, imported = Additions(job), {}
        for name in entries.data:
            try:
                entry = entries.table(name)
                ref = entry.get("ref", str)
                which = f"ref:{ref}" if ref else None
                found = _find(job.fetcher.pool, name, entry, which, path.absolute().parent)
                additions.add(*found, which)
                imported[found.revision.name] = found.revision
            except Error as error:
                additions.skipped.append(problems.not_imported(name, error))
        return additions.request()._replace(imported=imported)

    return driver.run(workspace, policy.INSTALL, ask, replace(options, adopt=True))


def names_in(project: Path) -> set[str]:
    """Return the skills of a project's lock file that `take_over` could lock."""
    content = formats.read_text(project / FILE, _HINT)
    if content is None:
        return set()
    table = formats.parse(content, project / FILE, _HINT, numbered=False, syntax="json")
    entries = table.table("skills")
    kinds = {name: entries.table(name).get("sourceType", str) for name in entries.data}
    return {names.normalize(name) for name, kind in kinds.items() if kind not in _NOT_GIT}


def _find(pool: Pool, name: str, entry: Table, which: str | None, base: Path) -> Found:
    if (kind := entry.get("sourceType", str)) in _NOT_GIT:
        hint = "Publish its folder instead."
        if kind == "well-known":  # that tool may record only the site's host
            hint = f"Run `skillsync install {shlex.quote(name)} --from SITE` with the site's URL."
        raise Error(f"it comes from a {kind} source, not from Git", hint)
    source = source_syntax.parse(entry.get("sourceUrl", str) or entry.need("source", str), base)
    wanted = Reference(names.normalize(name), which=constraint.parse(which))
    folder = paths.parent(entry.get("skillPath", str) or "")
    if len(pool.open(source).skills(wanted.name)) > 1:
        wanted = wanted._replace(folder=folder or None)
    registry, last = pool.resolve(wanted, source)
    for revision in registry.history(last):
        try:
            if revision.tree and _hash(registry.package(revision)) == entry.data.get(
                "computedHash"
            ):
                return Found(registry, revision)
        except BadSkill:
            continue
    events.warn(f"no revision of {name} has the hash in {FILE}, so the newest is locked")
    return Found(registry, last)


def _hash(package: Package) -> str:
    digest = hashlib.sha256()
    for path in sorted(package, key=_collation):
        if "node_modules" not in path.split("/")[:-1]:
            digest.update(path.encode() + package[path].data)
    return digest.hexdigest()


def _collation(path: str) -> tuple[list[int], str]:
    decomposed = unicodedata.normalize("NFD", path.lower())
    letters = [c for c in decomposed if not unicodedata.combining(c)]
    ranks = [_PUNCTUATION.find(c) - 100 if c in _PUNCTUATION else ord(c) for c in letters]
    return ranks, path.swapcase()
