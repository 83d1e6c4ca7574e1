"""Private bare repositories in the cache, and fetching into them."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillsync.git import failures, process, transport
from skillsync.git.failures import (
    MissingRef,
    Overloaded,
    PushInDoubt,
    PushRaced,
    PushRefused,
    TimedOut,
    Vanished,
)
from skillsync.git.source import Source
from skillsync.support import files, folders, once, preload
from skillsync.support.errors import AccessDenied, CacheDamaged, Error, Failure

# Written by hand, which is faster than `git init` and always gives SHA-1 and plain ref files,
# the only kind that pygit2 opens. Nothing is pruned: a lock may name a commit since rewritten.
_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tbare = true
\thooksPath = no-hooks
\tlogAllRefUpdates = false
\tfsync = none
\tdeltaBaseCacheLimit = 32m
\tpackedGitWindowSize = 16m
\tpackedGitLimit = 96m
[gc]
\tauto = 0
[maintenance]
\tauto = false
[fetch]
\tunpackLimit = 1
\twriteCommitGraph = false
"""
_PUSH = ("push", "--porcelain", "--progress", "--no-follow-tags", "--no-recurse-submodules")
_FETCH = (
    *("fetch", "--progress", "--no-tags", "--no-prune"),
    *("--no-write-fetch-head", "--no-recurse-submodules"),
)
_LOCAL_DAMAGE = re.compile(
    r"bad object|corrupt|did not send all necessary|unresolved delta|bad config.*\.git/config"
    r"|does not match index|not a git repository: '|unable to resolve reference|invalid object"
    r"|inflate|unable to read|could not read [0-9a-f]{40}|our/config|our/objects/pack/pack-"
    r"|could not fetch [0-9a-f]{40} from promisor",
    re.IGNORECASE,
)
# This leaves nothing out. It makes a host of static files refuse a filtered fetch, which an older
# Git would otherwise start again for each object, without end.
_ANY_DEPTH = f"--depth={2**31 - 1}"
PARTIAL = "partial.json"
# Given with each command, or Git would write them to the settings and filter every later fetch.
_PROMISOR = (
    *("-c", f"remote.{transport.REMOTE}.promisor=true"),
    *("-c", f"remote.{transport.REMOTE}.partialCloneFilter=blob:none"),
)
_FOLDERS = ("objects/pack", "refs/tips")
_FILES = ("objects/??/[0-9a-f]*", "objects/pack/pack-*", "refs/tips/*")
_MOST_PACKS = 50


class Mirror:
    """A bare copy of a registry. Callers hold its cache lock around everything that writes."""

    def __init__(self, source: Source, path: Path) -> None:
        self.source = source
        self.path = path

    def exists(self) -> bool:
        return (self.path / "HEAD").is_file()

    @property
    def is_partial(self) -> bool:
        """Whether it leaves out blobs on purpose. See `git/partial/`."""
        return (self.path / PARTIAL).is_file() and self.source.has_history

    @property
    def has_packs(self) -> bool:
        return any(self.path.glob("objects/pack/*.pack"))

    @property
    def has_many_packs(self) -> bool:
        names = os.listdir(self.path / "objects/pack")
        return sum(name.endswith(".pack") for name in names) > _MOST_PACKS

    def create(self) -> None:
        if self.exists():
            # What a killed git left behind would fail every later fetch.
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/*/*.lock")):
                stale.unlink(missing_ok=True)
        else:
            self.lay_out()

    def lay_out(self) -> None:
        """Make an empty repository. It needs no lock, since rivals write the same whole files."""
        # The cache holds private registries.
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        for name in _FOLDERS:
            (self.path / name).mkdir(parents=True, exist_ok=True)
        for name, content in (("config", _CONFIG), ("HEAD", "ref: refs/heads/unused\n")):
            draft = self.path / f"{name}.{os.urandom(4).hex()}"
            draft.write_text(content)
            draft.replace(self.path / name)

    def tip(self, name: str) -> str | None:
        """Return the commit that a branch, tag or commit was last fetched at; '' is the default."""
        try:
            value = (self.path / _ref(name)).read_text(errors="replace").strip()
        except FileNotFoundError:
            return self._packed(_ref(name))
        if not re.fullmatch("[0-9a-f]{40}", value):
            raise CacheDamaged(str(self.path.parent), "a ref is unreadable")
        return value

    def set_tip(self, name: str, commit: str) -> None:
        files.replace(self.path / _ref(name), f"{commit}\n".encode())

    def drop_tip(self, name: str) -> None:
        (self.path / _ref(name)).unlink(missing_ok=True)

    def drop_incomplete_tips(self) -> None:
        """Forget each tip whose history lacks a blob, so that the next fetch brings it whole."""
        for ref in self.path.glob("refs/tips/*"):
            if self.missing(f"refs/tips/{ref.name}"):
                ref.unlink()

    def missing(self, start: str) -> set[str]:
        """Return the objects that a ref, or `--all`, reaches and that are not here."""
        listed = self._run("rev-list", "--objects", "--quiet", "--missing=print", start)
        return {line[1:] for line in listed.split() if line.startswith("?")}

    def fetch(self, name: str, *, blobs: bool = True) -> str | None:
        """Fetch `name` with all its history. None when the registry is empty.

        Without `blobs`, the tip stays where it was, since nothing can be read at the new one yet.
        """
        self.create()
        stored = name if blobs else f"{name} without blobs"
        try:
            self._fetch(f"+{name or 'HEAD'}:{_ref(stored)}", blobs)
        except MissingRef:
            refs = transport.list_refs(self.source, "HEAD", "refs/heads/*")
            if name and refs.branches:
                raise MissingRef(
                    f"{self.source.label} has no branch, tag or commit {name}", "Check its name."
                ) from None
            branch = refs.default_branch(self.source)
            if branch is None:
                return None
            self._fetch(f"+refs/heads/{branch}:{_ref(stored)}", blobs)
        self._repack_if_needed()
        return self.tip(stored)

    def fetch_snapshots(self, commits: Iterable[str]) -> None:
        """Fetch commits without their history, and without file contents if the host allows."""
        self.create()
        self.fetch_by_id(commits, "--depth=1")

    def fetch_snapshots_and_tip(self, commits: Iterable[str]) -> str | None:
        """As `fetch_snapshots`, with the default branch's newest commit too, which is returned."""
        self.fetch_snapshots([*commits, f"+HEAD:{_ref('')}"])
        return self.tip("")

    def fetch_blobs(self, blobs: Iterable[str]) -> None:
        self.fetch_by_id(blobs)
        self._repack_if_needed()

    def fetch_by_id(self, ids: Iterable[str], *options: str) -> None:
        """Fetch objects, and no blob that is not named. Ids alone move no ref, and need no lock."""
        self._call(
            *("-c", "fetch.negotiationAlgorithm=noop", *self._fetching(blobs=False)),
            *("--stdin", *options, transport.REMOTE),
            stdin="".join(f"{one}\n" for one in ids).encode(),
        )

    def commits_changing(self, path: str, since: str, tip: str) -> list[str]:
        """List the first-parent commits after `since` that changed a file or folder."""
        walk = ("rev-list", "--first-parent", f"{since}..{tip}", "--", f":(literal){path}")
        return self._run(*walk).split()

    def merges(self, tip: str, text: str, since: int) -> list[str]:
        """List the first-parent merges made after `since` whose messages hold `text`."""
        only = ("--merges", f"--max-age={since}", "--fixed-strings", f"--grep={text}")
        return self._run("rev-list", "--first-parent", *only, tip).split()

    def push(self, commit: str, branch: str, *options: str) -> None:
        """Push without force. Raise PushRaced when the branch has moved."""
        with self.confirming(commit, branch):
            self._call(*_PUSH, *options, transport.REMOTE, f"{commit}:refs/heads/{branch}")

    def push_refs(self, refspecs: Iterable[str], *options: str) -> str:
        """Push to refs other than the registry's branch, and return what the host said."""
        # If the host has none of our tips, Git sends the whole history, and fetches what it lacks.
        arguments = (*self._promisor(), *_PUSH, *options, transport.REMOTE, *refspecs)
        return transport.call(self.source, *arguments, git_dir=self.path)[1]

    @contextmanager
    def confirming(self, commit: str, branch: str) -> Iterator[None]:
        """Surround a push, and if it fails without a refusal, ask whether it arrived anyway."""
        try:
            yield
        except (PushRaced, PushRefused, AccessDenied):
            raise
        except Failure as failure:
            in_doubt = PushInDoubt.after(failure)
            try:
                arrived = self._is_on_branch(commit, branch)
            except Failure:
                raise in_doubt from None
            if not arrived:  # a host that fell silent may still be working on it
                raise in_doubt if isinstance(failure, TimedOut) else failure from None

    def _is_on_branch(self, commit: str, branch: str) -> bool:
        ref = f"refs/heads/{branch}"
        refs = transport.list_refs(self.source, "refs/heads/*").ids
        if not refs and any(self.path.glob("refs/tips/*")):
            raise Vanished(self.source, "has had commits and now shows none")
        if refs.get(ref, commit) == commit:
            return ref in refs
        self._call(*self._fetching(blobs=True), transport.REMOTE, ref)
        base = process.run("merge-base", commit, refs[ref], git_dir=self.path, accept=(0, 1))
        return base.strip() == commit

    def _packed(self, ref: str) -> str | None:
        """Look in packed-refs, which is there only if someone ran `git gc` on the cache."""
        with suppress(FileNotFoundError):
            listed = (self.path / "packed-refs").read_text(errors="replace")
            if found := re.search(f"^([0-9a-f]{{40}}) {ref}$", listed, re.MULTILINE):
                return found[1]
        return None

    @once.per(lambda self, refspec, blobs: (self.path, refspec))
    def _fetch(self, refspec: str, blobs: bool) -> None:
        depth = () if blobs or self.has_packs else (_ANY_DEPTH,)
        try:
            options = (*self._fetching(blobs=blobs), *depth, "--update-shallow")
            self._call(*options, transport.REMOTE, refspec)
        except PushRaced as error:  # here the ref that cannot be locked is our own
            raise CacheDamaged(str(self.path.parent), error.message) from None
        if (self.path / "shallow").exists():
            files.remove(self.path)
            raise Error(
                f"{self.source.label} is a shallow clone, so its revisions cannot be counted",
                "Run `git fetch --unshallow` there, or use the URL that it was cloned from.",
            )

    def _fetching(self, *, blobs: bool) -> tuple[str, ...]:
        """Return the start of a fetch's arguments."""
        start = (*self._promisor(), *_FETCH)
        if blobs:
            return (*start, "--no-filter") if self.is_partial else start
        if self.source.path:
            start += ("--upload-pack=git -c uploadpack.allowFilter=true upload-pack",)
        return (*start, transport.NO_BLOBS)

    def _promisor(self) -> tuple[str, ...]:
        return _PROMISOR if self.is_partial else ()

    def _run(self, *args: str) -> str:
        try:
            return process.run(*args, git_dir=self.path)
        except process.GitFailed as error:
            self._check_for_damage(error.stderr)
            raise

    def _call(self, *args: str, stdin: bytes = b"") -> None:
        preload.expect("skillsync.git.objects")
        will_bring_something = stdin or not self.has_packs  # by id, or for the first time
        meanwhile = preload.now if will_bring_something else None
        try:
            transport.call(self.source, *args, git_dir=self.path, stdin=stdin, meanwhile=meanwhile)
        except (AccessDenied, Overloaded, PushRefused):
            raise
        except Error as error:
            self._check_for_damage(error.message)
            raise

    def _check_for_damage(self, output: str) -> None:
        """Raise CacheDamaged if a Git command failed because of this mirror, not the registry.

        Git's words give away a damaged pack or ref, but not every damaged folder or loose object.
        """
        said = failures.without_address(self.source, output.replace(f"{self.path}/", "our/"))
        said = said.replace(str(self.path.parent), "")
        if (_LOCAL_DAMAGE.search(said) and "remote: " not in said) or not self._layout_is_intact():
            raise CacheDamaged(str(self.path.parent), output) from None
        if named := re.findall(r"\b[0-9a-f]{40}\b", said):
            from skillsync.git.objects import Objects

            objects = Objects(self.path)
            for id in named:
                objects.verify(id)

    def _layout_is_intact(self) -> bool:
        """Whether our settings are there, each folder is writable and each file is readable."""
        if not self.path.exists():
            return True
        settings = (self.path / "config").read_text(errors="replace").splitlines()
        ours = (line for line in _CONFIG.splitlines() if "formatversion" not in line)
        places = [self.path, *self.path.glob("objects/??"), *(self.path / f for f in _FOLDERS)]
        stored = (path for pattern in _FILES for path in self.path.glob(pattern))
        return (
            all(line in settings for line in ours)
            and all(path.is_dir() and os.access(path, os.W_OK | os.X_OK) for path in places)
            and all(path.is_file() and os.access(path, os.R_OK) for path in stored)
        )

    def _repack_if_needed(self) -> None:
        if self.has_many_packs:
            with suppress(process.GitFailed):
                repack = ("repack", "-adkq", "--no-write-bitmap-index")
                process.run(*self._promisor(), *repack, git_dir=self.path)


@contextmanager
def temporary_mirror(source: Source) -> Iterator[Mirror]:
    with tempfile.TemporaryDirectory(prefix="skillsync-") as folder:
        mirror = Mirror(source, Path(folder, "scratch.git"))
        mirror.lay_out()
        yield mirror


def _ref(name: str) -> str:
    return f"refs/tips/{folders.key(name)}"
