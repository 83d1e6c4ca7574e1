"""A new colleague's one command: add and trust a registry, install it, and keep it in sync."""

from collections.abc import Sequence

from skillsync.daemon import control, service
from skillsync.registry.admin import manage
from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions, Report
from skillsync.workspace.state import location


def join(
    url: str,
    name: str | None,
    collections: Sequence[str],
    options: InstallOptions,
    *,
    daemon: bool,
    token: str | None = None,
) -> Report:
    entry = manage.add(name, url, public=False, offline=False, dry_run=options.dry_run, token=token)
    report = operations.install(
        location.find(is_global=True),
        options,
        everything=not collections,
        source=str(entry.source.as_reached),
        collections=collections,
        may_be_empty=True,
    )
    if not options.dry_run:
        manage.trust(entry.name, trusted=True)
        events.note(f"The registry {entry.name} is added and trusted")
    if daemon and not options.dry_run:
        _keep_in_sync()
    return report


def _keep_in_sync() -> None:
    if service.is_enabled() and control.pid():  # it finds the new skills by itself
        control.warn_if_paused()
        return
    try:
        events.note(f"The daemon now starts at login ({service.enable()})")
    except Error as error:
        control.start()
        verb = "may not work at the next" if service.is_enabled() else "will not start again at"
        events.warn(
            f"the daemon is running, but {verb} login: {error.message}. "
            "`skillsync daemon enable` tries that again."
        )
