"""Setting up registries: making, adding, trusting and moving them."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git import lfs, local, transport
from skillsync.git.failures import PushRaced
from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import cache, config, yanks
from skillsync.registry.admin import connecting
from skillsync.registry.allowed_sources import NotAllowed
from skillsync.registry.config import Config
from skillsync.registry.outcomes import ledger
from skillsync.registry.publish import receipts
from skillsync.registry.read.pool import Pool
from skillsync.support import events, ref_names
from skillsync.support.errors import Error, RemoteError, UsageError


class RegistryInfo(NamedTuple):
    name: str
    source: Source
    default: bool
    trusted: bool

    def as_json(self) -> dict[str, Any]:
        source = self.source
        spelt = {"source": str(source.as_reached), "repository": str(source)}
        return self._asdict() | spelt | {"local": bool(source.path), "server": bool(source.server)}


def entries() -> list[RegistryInfo]:
    mine = config.load()
    return [_entry(mine, name) for name in mine.registries]


def init(path: Path, name: str | None, *, dry_run: bool = False) -> RegistryInfo:
    """Make a bare repository and add it. One that is already there is only added."""
    source = Source(os.path.abspath(path))
    if not path.exists() and re.match(r"[\w+]{2,}:/|[\w.-]+@[\w.-]+:", str(path)):
        raise UsageError(
            "init makes a registry on this machine, so it takes a path and not a URL",
            "Create an empty repository on the host, then run `skillsync registry add NAME URL`.",
        )
    empty = _is_vacant(path)
    if not empty and not (path / "HEAD").is_file():
        raise Error(
            f"{path} already exists",
            f"Choose a new path, or use it as it is with `skillsync registry add NAME {path}`.",
        )
    with _editing(dry_run) as mine:
        name = name or mine.name_of(source) or config.free_name(source, mine.registries)
        entry = _add(mine, name, source, trusted=True)
        if empty and not dry_run:
            local.create_bare(path)
            yanks.forget_commit(source)
        if mine.default != name:
            events.note(
                f"Your default registry is still {mine.default}. To publish to this one, pass "
                f"--to {name}, or run `skillsync registry default {name}`."
            )
    return entry


@cache.self_mending
def add(
    name: str | None,
    written: str,
    *,
    public: bool,
    offline: bool,
    dry_run: bool = False,
    token: str | None = None,
) -> RegistryInfo:
    """Add a registry, by default under its own name. `token` is for a team server."""
    if name is not None:
        config.check_name(name)
    address = written if source_syntax.looks_like_source(written) else _as_path_or_url(written)
    connection = connecting.connect(address, token, public=public, offline=offline)

    def add_to(mine: Config) -> RegistryInfo:
        source = connection.source
        mine.set_transport(connection.served)
        chosen = name or mine.name_of(source) or config.free_name(source, mine.registries)
        return _add(mine, chosen, source, trusted=not public)

    add_to(config.load())
    if not offline:
        connection.pool.open(connection.source)
    with _editing(dry_run) as mine:
        before, entry = set(mine.servers), add_to(mine)
        if not dry_run:
            connection.remember()
            connecting.forget(before - mine.servers.keys() - {connection.source.server})
    return entry


@cache.self_mending
def add_suggested(*, offline: bool, dry_run: bool = False) -> list[RegistryInfo]:
    """Add as public those that answer. One that the user already has stays as it is."""
    pool, answering, failures = Pool(offline=offline), {}, []
    for name, source in config.SUGGESTED.items():
        try:
            pool.config.require_allowed(source)
            if not offline and not pool.config.name_of(source):
                pool.open(source)
            answering[name] = source
        except (RemoteError, NotAllowed) as error:
            events.warn(f"left out {name}: {error.message}")
            failures.append(error)
    if not answering and all(isinstance(error, NotAllowed) for error in failures):
        raise NotAllowed("no suggested registry is allowed on this machine", failures[0].hint)
    if not answering:
        raise RemoteError(
            "no suggested registry could be read",
            "Check the network, or add them unchecked with --offline.",
        )
    with _editing(dry_run) as mine:
        return [_add_beside(mine, name, source) for name, source in answering.items()]


def remove(name: str, *, dry_run: bool = False) -> RegistryInfo:
    """Forget a registry and the trust in it. The repository itself is never touched."""
    with _editing(dry_run) as mine:
        entry = _entry(mine, name)
        del mine.registries[name]
        if all(other.repository != entry.source.repository for other in mine.registries.values()):
            mine.set_trust(entry.source, False)
            mine.set_transport(replace(entry.source, server=""))
            if not dry_run:
                yanks.forget_commit(entry.source)
            if entry.source.server and not dry_run:
                connecting.forget([entry.source.server])
                events.note("Its token is deleted from this machine, and is valid until revoked")
        if mine.default == name:
            mine.default = mine.first_own()
            if mine.default:
                events.note(f"The default registry is now {mine.default}")
    return entry


def set_default(name: str, *, dry_run: bool = False) -> RegistryInfo:
    with _editing(dry_run) as mine:
        mine.default = name
        return _entry(mine, name)


def trust(written: str, *, trusted: bool, dry_run: bool = False) -> RegistryInfo:
    source = Pool().source(written)
    with _editing(dry_run) as mine:
        mine.set_trust(source, trusted)
        name = mine.name_of(source)
        if not trusted and mine.trusts(source):
            events.warn(f"{source} is still trusted, by the system-wide config")
        return _entry(mine, name) if name else RegistryInfo(str(source), source, False, trusted)


def move(name: str, written: str, *, dry_run: bool = False) -> RegistryInfo:
    """Push every branch and tag to `written`, never forcing, and use that from now on."""
    pool = Pool()
    old, new = pool.config.named(name), pool.source(_as_path_or_url(written))
    if old.path is None or not old.has_history:
        raise Error(
            f"{name} is not a Git repository on this machine",
            "Move it on its host, then remove it here and add its new URL.",
        )
    if new.branch or new.folder or new.repository == old.repository:
        raise UsageError(f"{new} is not another repository", "Give the URL of an empty one.")
    pool.config.require_allowed(new)
    if new.path and not new.path.exists():
        events.note(f"{new} does not exist, so it is made as a repository on this machine")
    _push_everything(old, new, dry_run)
    if any(old.path.glob("hooks/pre-receive")):
        events.warn(
            f"hooks do not move: set them up at {new} too, as with `skillsync guard install`"
        )
    if not dry_run:
        receipts.follow_move(old.repository, new.repository)
        ledger.follow_move(old, new)
    with _editing(dry_run) as mine:
        for other, view in mine.registries.items():
            if view.repository == old.repository:
                mine.registries[other] = replace(view, location=new.location)
        mine.set_trust(new, mine.trusts(old))
        for earlier, to in list(mine.moved.items()):
            if to.repository == old.repository:
                mine.moved[earlier] = new
        mine.moved[old.repository] = new
        mine.moved.pop(new.repository, None)
        return _entry(mine, name)


def _push_everything(old: Source, new: Source, dry_run: bool) -> None:
    assert old.path is not None
    ours = transport.list_refs(old, "HEAD", "refs/heads/*")
    branch = ours.default_branch(old)
    if new.path and _is_vacant(new.path):
        if dry_run:
            return
        local.create_bare(new.path, branch or local.DEFAULT_BRANCH)
    theirs = transport.list_refs(new, "HEAD", "refs/heads/*").default_branch(new)
    if branch is None:
        return
    occupied = Error(
        f"{new} already has other history",
        "Move to an empty repository: create it without a README or licence.",
    )
    if theirs not in (None, branch):
        raise occupied
    git_dir = local.git_folder(old.path)
    push = ("push", "--porcelain", "--progress", "--atomic", *(["--dry-run"] if dry_run else []))
    records = (ref_names.OUTCOME_REFS, ref_names.REJECTED_REFS, ref_names.EVAL_REFS)
    prefixes = ("refs/heads/", "refs/tags/", *records, ref_names.PUSHER_NOTES)
    refspecs = [f"{prefix}*:{prefix}*" for prefix in prefixes]
    if not dry_run:
        lfs.LfsStore(new, git_dir / "lfs").upload_all()
    try:
        transport.call(new, *push, transport.REMOTE, *refspecs, git_dir=git_dir)
    except PushRaced:
        raise occupied from None
    if len(ours.branches) > 1 and not dry_run and transport.list_refs(new, "HEAD").head != branch:
        events.warn(f"make {branch} the default branch of {new}, so that everyone reads that one")


def _is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _as_path_or_url(written: str) -> str:
    """Spell a bare word as a folder, since here it is never a registry's name."""
    return f"./{written}" if config.is_name(written) else written


def _add(mine: Config, name: str, source: Source, *, trusted: bool) -> RegistryInfo:
    config.check_name(name)
    mine.require_allowed(source)
    if name in mine.registries and mine.registries[name].identity != source.identity:
        raise Error(
            f"the name {name} is taken by {mine.registries[name].as_reached}",
            f"Choose another, or run `skillsync registry remove {name}` first.",
        )
    known = mine.name_of(source)
    if known and known != name:
        events.note(f"{source} is already added, as {known}")
    name = known or name
    mine.registries[name] = source
    mine.default = mine.default or name
    mine.moved.pop(source.repository, None)
    # Adding again must not quietly trust what was added as public.
    if not known or not trusted:
        mine.set_trust(source, trusted)
    return _entry(mine, name)


def _add_beside(mine: Config, wanted: str, source: Source) -> RegistryInfo:
    """Add `source` without changing the default, the trust or any name."""
    name = mine.name_of(source)
    if name is None:
        name = config.free_name(source, mine.registries, wanted)
        mine.registries[name] = source
    return _entry(mine, name)


def _entry(mine: Config, name: str) -> RegistryInfo:
    source = mine.named(name)
    return RegistryInfo(name, source, mine.default == name, mine.trusts(source))


def _editing(dry_run: bool) -> AbstractContextManager[Config]:
    return nullcontext(config.load()) if dry_run else config.editing()
