"""What a fork takes from an upstream revision: its files, under the fork's name, and its licence.

Both sides of a merge are taken in this way, so neither the name nor the licence is a local change.
"""

import shlex
from dataclasses import replace
from typing import NamedTuple

from skillsync.registry.forks import licences, record
from skillsync.registry.forks.record import ForkRecord
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import folder, package, paths, requirements
from skillsync.skill.metadata import declared, relabel
from skillsync.skill.package import Package
from skillsync.support import events, words
from skillsync.support.errors import Error


class Taken(NamedTuple):
    files: Package
    """Without the record."""
    record: ForkRecord


def take(upstream: Registry, revision: Revision, name: str) -> Taken:
    """Return a revision as the fork `name` holds it.

    Its commit is the revision's, or the newest if the skill's licence has changed since.
    """
    assert revision.commit and revision.tree and upstream.tip
    own = upstream.package(revision)
    commit, path = revision.commit, revision.path
    licence = licences.above(upstream, commit, path, own)
    if revision.locations:  # it is still the current one
        newest = licences.above(upstream, upstream.tip, revision.location, own)
        if newest != licence:
            commit, path, licence = upstream.tip, revision.location, newest
    files = _adapted(own | licence, name)
    source = replace(upstream.source, folder="", user_info="")  # a skill may leave its folder
    origin = (source, revision.name, path, commit, revision.tree)
    return Taken(files, ForkRecord(name, *origin, digest(files)))


def take_again(upstream: Registry, revision: Revision, fork: ForkRecord) -> Package:
    """Return what `take` gave when it made the record `fork`, whose tree is `revision`'s."""
    own = upstream.files(revision)
    is_held = upstream.objects.find_commit(fork.commit)
    commit, path = (fork.commit, fork.path) if is_held else (revision.commit or "", revision.path)
    return _adapted(own | licences.above(upstream, commit, path, own), fork.fork)


def digest(files: Package) -> str:
    return package.digest(package.listing(without_record(files)))


def without_record(files: Package) -> Package:
    return {path: file for path, file in files.items() if path != record.FILE}


def check_dependencies(upstream: Registry, registry: Registry, name: str, files: Package) -> None:
    """Refuse a fork that requires skills of upstream's which `registry` lacks."""
    missing = []
    for needed in map(requirements.parse, declared.every_trait(files).requires):
        if not upstream.skills(needed.name):
            continue
        ours = registry.skills(needed.name)
        if not ours:
            missing.append(needed.name)
        elif not registry.objects.node(ours[0].tree or "", record.FILE):
            events.warn(f"{name} requires {needed.name}, which in {registry.name} is not a fork")
        elif needed.which and needed.which.revision:
            events.warn(f"{name} requires {needed}, and {registry.name} numbers its own revisions")
    if missing:
        source = str(replace(upstream.source, folder=""))
        command = ["skillsync", "fork", missing[0], "--from", source, "--to", registry.name]
        raise Error(
            f"{name} requires {words.some(missing)}, which {registry.name} does not have",
            f"Fork what it requires first, as with `{shlex.join(command)}`.",
        )


def _adapted(original: Package, name: str) -> Package:
    """Return the files as a publish would mend them, renamed, and without upstream's records."""
    files = without_record(folder.mend(original)[0])
    files.pop(paths.STAMP, None)
    main = files[paths.SKILL_FILE]
    renamed = relabel.with_name(main.data, name, "Fork it under its own name, without --as.")
    return files | {paths.SKILL_FILE: main._replace(data=renamed)}
