"""Installing the daemon as a service that starts at login."""

import os
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path

from skillsync.daemon import control, service_files, state
from skillsync.daemon.service_files import Manager
from skillsync.git.source import Source
from skillsync.registry import config
from skillsync.support import events, files, folders
from skillsync.support.errors import AccessDenied, Error
from skillsync.workspace.commands import fetching
from skillsync.workspace.state import records

# Where things are, and nothing secret or tied to one login.
_CARRIED = (
    *("PATH", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "SKILLSYNC_TIMEOUT"),
)
_TIMEOUT_SECONDS = 120


class NoServiceManager(Error):
    """This machine, or this login, has no systemd or launchd to ask."""


def enable(interval: float | None = None, *, check: bool = True, dry_run: bool = False) -> Path:
    manager = service_files.manager()
    own = {key: os.environ[key] for key in _CARRIED if key in os.environ} | folders.overrides()
    given = _given_by(manager)
    if check:
        _check_fetching({"HOME": str(Path.home()), **given, **own})
    if dry_run:
        return manager.file
    control.warn_if_paused()
    running = state.running() or {}
    if manager.file.exists():
        with suppress(NoServiceManager):
            _call(manager.disable)
    control.stop()
    files.replace(manager.file, service_files.render(manager, control.command(interval), own))
    try:
        _start(manager)
    except Error:
        disable()  # or `status` would say that it starts at login
        if "interval" in running:
            control.start(None if running.get("paced") else running["interval"])
        raise
    return manager.file


def disable(*, dry_run: bool = False) -> Path | None:
    """Stop the service and remove its file. Return that file, or None if it was not enabled."""
    manager = service_files.manager()
    if not manager.file.exists():
        return None
    if not dry_run:
        with suppress(NoServiceManager):  # it may not be loaded
            _call(manager.disable)
        control.stop()
        manager.file.unlink(missing_ok=True)
        for step in manager.after_removal:
            with suppress(NoServiceManager):
                _call(step)
    return manager.file


def is_enabled() -> bool:
    return service_files.manager().file.exists()


def _start(manager: Manager) -> None:
    for step in manager.enable:
        _call(step)
    if not control.wait_until(lambda: bool(state.running())):
        raise Error(f"{manager.name} did not start the daemon", "See `skillsync daemon logs`.")


def _given_by(manager: Manager) -> dict[str, str]:
    shown = _call(manager.show_environment)
    if manager.name == "launchd":
        # launchd gives each agent the login's own SSH agent, and `getenv` does not always say so.
        own = os.environ.get("SSH_AUTH_SOCK", "")
        socket = shown.strip() or (own if "com.apple.launchd" in own else "")
        return {"SSH_AUTH_SOCK": socket} if socket else {}
    return service_files.systemd_environment(shown)


def _check_fetching(environment: dict[str, str]) -> None:
    for source in _remote_sources():
        error = _failure(source, environment)
        if error is None:
            continue
        if not isinstance(error, AccessDenied) and _failure(source, dict(os.environ)):
            raise Error(error.message, f"{error.hint} Or pass --no-check.")
        raise Error(
            f"the service cannot fetch without your shell's environment or a prompt: "
            f"{error.message}",
            "Use a credential helper, a key that needs no passphrase, or an agent that "
            "the service can see; or pass --no-check.",
        )


def _failure(source: Source, environment: dict[str, str]) -> Error | None:
    """Ask a source as the service would, in `environment`, and return what went wrong."""
    shell = dict(os.environ)
    with chdir(Path.home()), events.listening(events.Listener()):
        os.environ.clear()
        os.environ.update(environment)
        try:
            fetching.check(source)
        except Error as error:
            return error
        finally:
            os.environ.clear()
            os.environ.update(shell)
    return None


def _remote_sources() -> list[Source]:
    found = {source.identity: source for source in config.load().registries.values()}
    jobs = fetching.jobs_for(record.workspace for record in records.every())
    found |= {job.source.identity: job.source for job in jobs}
    return [source for source in found.values() if source.path is None]


def _call(command: list[str]) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding=sys.getfilesystemencoding(),
            errors="surrogateescape",
            check=False,
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        cause = "it is not installed"
    except subprocess.TimeoutExpired:
        cause = "it did not answer"
    else:
        if done.returncode == 0:
            return done.stdout
        cause = " ".join(done.stderr.split()) or f"exit status {done.returncode}"
    raise NoServiceManager(
        f"`{' '.join(command)}` failed: {cause}",
        "`skillsync daemon start` runs it until you log out.",
    )
