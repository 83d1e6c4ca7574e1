"""Talking to a registry through the git program, with the user's own credentials."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from skillsync.git import failures, local, process
from skillsync.git.hosts import spellings
from skillsync.git.hosts.spellings import Prompts
from skillsync.git.source import Source
from skillsync.support import events, once, ref_names
from skillsync.support.errors import RemoteError

# Not `origin`, for which people have settings of their own.
REMOTE = "skillsync"
NO_BLOBS = "--filter=blob:none"
_PROGRESS = re.compile(rb"((?:Receiving|Writing) objects|Resolving deltas): +\d+% \((\d+)/(\d+)\)")
# Keeps git from reading the settings of whichever repository the user stands in.
_NO_REPOSITORY = Path(os.devnull)
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
_PROMPTS = {
    Prompts.USUAL: {},
    Prompts.NO_PASSWORD: {"GIT_TERMINAL_PROMPT": "0"},
    # An askpass program opens a window, even where there is no terminal.
    Prompts.NONE: {"GIT_ASKPASS": "", "SSH_ASKPASS": "false"},
}

_REF_KINDS = ("refs/heads/", "refs/tags/")
RETRY_SECONDS = (0.5, 2)
_PROBE_SECONDS = 10

_Result = TypeVar("_Result")

_running: "set[subprocess.Popen[bytes]]" = set()
_background: ContextVar[list[str] | None] = ContextVar("background", default=None)


class Refs(NamedTuple):
    head: str | None
    """The branch that HEAD names."""
    ids: dict[str, str]

    @property
    def branches(self) -> list[str]:
        prefix = "refs/heads/"
        return [ref.removeprefix(prefix) for ref in self.ids if ref.startswith(prefix)]

    def default_branch(self, source: Source) -> str | None:
        """Choose the registry's branch, if it has any. HEAD often names one never pushed."""
        reserved = (ref_names.OWN_BRANCHES, ref_names.PROPOSALS)
        branches = [name for name in self.branches if not name.startswith(reserved)]
        for candidate in (self.head, "main", "master"):
            if candidate in branches:
                return candidate
        if len(branches) > 1:
            raise failures.NoDefaultBranch(
                f"{source.label} has no default branch",
                f"Name one, as in {source.location}#{branches[0]}.",
            )
        return branches[0] if branches else None


def call(
    source: Source,
    *args: str,
    git_dir: Path | None = None,
    stdin: bytes = b"",
    meanwhile: Callable[[], None] | None = None,
) -> tuple[str, str]:
    """Run a git command on `REMOTE`, giving up if it falls silent. Return stdout and stderr.

    An overloaded host is asked twice more, except `in_background`. One that refuses is asked over
    the other transport, if that is safe.
    """
    if source.server:
        raise failures.NeedsGit(source)

    def run(spelling: Source, prompts: Prompts) -> tuple[str, str]:
        respelled = tuple(spelling.location if arg == source.location else arg for arg in args)
        return _call_once(spelling, respelled, git_dir, prompts, stdin=stdin, meanwhile=meanwhile)

    requests = _background.get()
    if requests is not None:
        requests.append(source.repository)
    return retrying(lambda: spellings.run_with_either(source, run, probe), failures.Overloaded)


def retrying(attempt: Callable[[], _Result], *transient: type[Exception]) -> _Result:
    """Make a request, and twice more after a `transient` failure, except `in_background`."""
    for seconds in RETRY_SECONDS if _background.get() is None else ():
        with suppress(*transient):
            return attempt()
        time.sleep(seconds)
    return attempt()


@contextmanager
def in_background() -> Iterator[list[str]]:
    """Surround work that keeps a pace of its own, and yield a list with an entry for each call."""
    requests: list[str] = []
    token = _background.set(requests)
    try:
        yield requests
    finally:
        _background.reset(token)


def probe(source: Source) -> str:
    """Return what Git lists as HEAD. Raise unless that can be read soon, and with no prompt."""
    listing = ("ls-remote", REMOTE, "HEAD")
    return _call_once(source, listing, _NO_REPOSITORY, Prompts.NONE, longest=_PROBE_SECONDS)[0]


def _call_once(
    source: Source,
    args: tuple[str, ...],
    git_dir: Path | None,
    prompts: Prompts,
    *,
    stdin: bytes = b"",
    meanwhile: Callable[[], None] | None = None,
    longest: float = float("inf"),
) -> tuple[str, str]:
    if source.path and not source.path.exists():
        raise failures.NoRepository(
            f"the registry {source.label} does not exist on this machine",
            "Check the path. If it is on a colleague's machine, they can share it with "
            "`skillsync registry move NAME URL`.",
        )
    detached = prompts is Prompts.NONE or not events.listener().interactive
    timeout = min(patience(detached=detached), longest)
    # A filtered fetch could otherwise start another for each object that it finds missing.
    lazy_fetches = {"GIT_NO_LAZY_FETCH": "1"} if NO_BLOBS in args else {}
    child = process.start(
        *args,
        git_dir=git_dir,
        settings=[(f"remote.{REMOTE}.url", source.transport_url), *_settings(source)],
        env=_PROMPTS[prompts] | (_NO_PROMPTS if detached else {}) | lazy_fetches,
        detached=detached,
    )
    if detached:
        _running.add(child)
    try:
        stdout, stderr = _PipeReader(child).finish(stdin, source, timeout, meanwhile)
    except BaseException:
        process.stop(child, detached=detached)
        raise
    finally:
        _running.discard(child)
    if child.returncode:
        rejected = "\n".join(line for line in stdout.splitlines() if line.startswith("!"))
        raise failures.explain(source, f"{stderr}\n{rejected}", pushing="push" in args)
    return stdout, stderr


@once.per(lambda source, *patterns: (source.repository, patterns))
def list_refs(source: Source, *patterns: str) -> Refs:
    head, ids = None, {}
    listed, _ = call(source, "ls-remote", "--symref", REMOTE, *patterns, git_dir=_NO_REPOSITORY)
    for line in listed.splitlines():
        value, _, ref = line.partition("\t")
        if not value.startswith("ref: "):
            ids[ref.removesuffix("^{}")] = value
        elif ref == "HEAD":
            head = value.removeprefix("ref: refs/heads/")
    if any(len(value) == 64 for value in ids.values()):
        raise failures.explain(source, "mismatched algorithms")
    return Refs(head, ids)


def heads(source: Source) -> str:
    """List the branch tips: the cheapest question whose answer changes whenever a branch does."""
    arguments = (REMOTE, "HEAD", "refs/heads/*") if source.path else ("--heads", REMOTE)
    return call(source, "ls-remote", *arguments, git_dir=_NO_REPOSITORY)[0]


def stop_all() -> None:
    """End the transfers of other threads, which would outlive this process."""
    for child in _running.copy():
        process.stop(child, detached=True)


def first_branch(source: Source) -> str:
    """Return the branch that an empty repository's HEAD names. A host tells only a clone."""
    if source.path:
        return local.head_branch(local.git_folder(source.path)) or local.DEFAULT_BRANCH
    with tempfile.TemporaryDirectory() as scratch:
        # Not --bare, with which Git 2.31 ignores what the host says.
        clone = ("clone", "--quiet", "--no-checkout", "--template=", "--", source.location, scratch)
        settings = (f"init.defaultBranch={local.DEFAULT_BRANCH}", "protocol.version=2")
        call(source, *(word for one in settings for word in ("-c", one)), *clone)
        return local.head_branch(Path(scratch, ".git")) or local.DEFAULT_BRANCH


def split_tree_url(source: Source, *, offline: bool = False) -> Source:
    """Split a `/tree/` URL into branch and folder. A branch's name may hold slashes."""
    if not source.tree:
        return source
    if offline:
        raise RemoteError(
            f"only the host can say where the branch's name ends in {source}",
            f"Leave out --offline, or write {source.location}#BRANCH:FOLDER.",
        )
    refs = list_refs(source, "HEAD", "refs/heads/*", "refs/tags/*")
    kind = next((one for one in _REF_KINDS if source.tree.startswith(one)), "")
    parts = source.tree.removeprefix(kind).split("/")
    for end in range(len(parts), 0, -1):
        name, folder = "/".join(parts[:end]), "/".join(parts[end:])
        if (branch := _branch(refs, kind, name)) is not None:
            return replace(source, branch=branch, folder=folder, tree="")
    raise failures.MissingRef(
        f"{source.label} has no branch or tag that {source.tree.removeprefix(kind)} starts with",
        "Copy the address again from the repository's page.",
    )


def _branch(refs: Refs, kind: str, name: str) -> str | None:
    """Return how a source names a page's ref, if there is one. '' is the default branch."""
    known = [one for one in _REF_KINDS if one + name in refs.ids]
    if kind and kind not in known:
        return None
    if name == "HEAD" or (name == refs.head and kind != "refs/tags/"):
        return ""
    if len(known) > 1:  # by itself, the name means the tag
        return kind + name
    return name if known or re.fullmatch("[0-9a-f]{40}", name) else None


def web_settings(source: Source) -> dict[str, str]:
    """Return the user's `http.*` settings that apply to an address, by their lower-case keys."""
    listed = process.run("config", "-z", "--get-urlmatch", "http", source.location, accept=(0, 1))
    pairs = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return {key: value for key, _, value in pairs}


def stored_login(source: Source) -> str:
    """Return the `USER:PASSWORD` that a credential helper has for an address, or ''."""
    listed = process.run(
        *("credential", "fill"),
        env=_NO_PROMPTS | _PROMPTS[Prompts.NONE],
        stdin=f"url={source.transport_url}\n\n".encode(),
        accept=(0, 128),
    )
    found = dict(line.partition("=")[::2] for line in listed.splitlines())
    return f"{found.get('username', '')}:{found['password']}" if "password" in found else ""


def _settings(source: Source) -> list[tuple[str, str]]:
    """Return the connection settings that apply where the user is, since Git runs in the cache."""
    if source.path:
        return []
    here = process.user_settings(r"^(core\.sshcommand$|ssh\.|credential\.|url\.|http\.)")
    if any(key.endswith(".extraheader") for key, _ in here):
        # Headers add up, and hosts refuse a request that has two of `Authorization`.
        anyway = process.user_settings(r"^http\..*extraheader$", git_dir=_NO_REPOSITORY)
        here = [setting for setting in here if setting not in anyway]
    if ":" in source.user_info:
        # Git would hand the URL's password to the helpers, to be stored.
        here = [(key, value) for key, value in here if not key.endswith(".helper")]
        # For `clone`, which takes no remote's name and would show the URL in the process list.
        here.append((f"url.{source.transport_url}.insteadOf", source.location))
    return [("credential.helper", ""), *here]


def patience(*, detached: bool) -> float:
    """Return the seconds for which a transfer may be silent."""
    try:
        return float(os.environ["SKILLSYNC_TIMEOUT"])
    except (KeyError, ValueError):
        return 60 if detached else 180  # a person may be typing a password


class _PipeReader:
    """Drains a child's pipes, passing progress on and noting when it last said anything."""

    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        self._child = child
        self._last_output = time.monotonic()
        self._stdout: list[bytes] = []
        self._stderr: list[bytes] = []

    def finish(
        self, stdin: bytes, source: Source, timeout: float, meanwhile: Callable[[], None] | None
    ) -> tuple[str, str]:
        out = threading.Thread(target=self._exchange_stdio, args=[stdin], daemon=True)
        err = threading.Thread(target=copy_context().run, args=[self._read_stderr], daemon=True)
        out.start()
        err.start()
        if meanwhile:
            meanwhile()
        while out.is_alive():
            out.join(0.2)
            if time.monotonic() - self._last_output > timeout:
                raise failures.TimedOut(
                    f"{source.label} timed out after {timeout:g} s without an answer",
                    "Check the network, or raise SKILLSYNC_TIMEOUT.",
                )
        self._child.wait()
        err.join(0.5)  # a persistent SSH connection keeps stderr open for ever
        return (
            b"".join(self._stdout).decode(errors="surrogateescape"),
            b"".join(self._stderr).decode(errors="replace"),
        )

    def _exchange_stdio(self, stdin: bytes) -> None:
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError), self._child.stdin as pipe:
            pipe.write(stdin)
        with self._child.stdout as pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._last_output = time.monotonic()
                self._stdout.append(chunk)

    def _read_stderr(self) -> None:
        assert self._child.stderr
        report = events.listener().progress
        with self._child.stderr as pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._last_output = time.monotonic()
                self._stderr.append(chunk)
                for label, done, total in _PROGRESS.findall(chunk)[-1:]:
                    report(label.decode(), int(done), int(total))
        report("", 0, 0)
