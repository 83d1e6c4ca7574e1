"""File events, as hints. Watches are kept in step with folders that come, go and are swapped."""

import logging
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchdog import events as kinds
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# Reads are left out, or every pass would cause the next.
_KINDS: list[type[kinds.FileSystemEvent]] = [
    *(kinds.FileCreatedEvent, kinds.FileModifiedEvent, kinds.FileAttribEvent),
    *(kinds.FileDeletedEvent, kinds.FileMovedEvent, kinds.EventsLostEvent),
    *(kinds.DirCreatedEvent, kinds.DirDeletedEvent, kinds.DirMovedEvent, kinds.DirAttribEvent),
]
_PAIRING_SECONDS = 0.05

OnChange = Callable[[str | None], None]
"""Called on another thread with a changed path, or None when events may have been missed."""


class WatchRequest(NamedTuple):
    folder: Path
    recursive: bool
    on_change: OnChange


class _Watch(kinds.FileSystemEventHandler):
    def __init__(self, identity: tuple[int, int], listeners: list[OnChange]) -> None:
        self.identity = identity
        self.listeners = listeners
        self.handle: ObservedWatch | None = None

    def dispatch(self, event: kinds.FileSystemEvent) -> None:
        lost = isinstance(event, kinds.EventsLostEvent)
        changed = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        for listener in self.listeners:
            for path in [None] if lost else changed:
                listener(path)


class _WatchdogWarnings(logging.Handler):
    """Notices when watchdog has no room for a new subfolder, which it only logs."""

    heard = False

    def emit(self, record: logging.LogRecord) -> None:
        self.heard = True


class Watches:
    def __init__(self) -> None:
        if sys.platform == "linux":
            from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

            # Each swap is a move with no partner, which holds later events back for this long.
            InotifyMoveEventGrouper.delay = _PAIRING_SECONDS
        self.failure: str | None = None
        self._watches: dict[tuple[Path, bool], _Watch] = {}
        self._warnings = _WatchdogWarnings(logging.WARNING)
        logging.getLogger("watchdog").addHandler(self._warnings)
        self._observer = Observer()
        self._observer.start()

    def close(self) -> None:
        self._observer.stop()

    def update(self, watch_requests: Iterable[WatchRequest]) -> None:
        wanted: dict[tuple[Path, bool], list[OnChange]] = {}
        for request in watch_requests:
            wanted.setdefault((request.folder, request.recursive), []).append(request.on_change)
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        partial, self._warnings.heard = self._warnings.heard, False
        for key, watch in list(self._watches.items()):
            if (
                (partial and key[1])
                or key not in wanted
                or watch.handle not in alive
                or watch.identity != _identity(key[0])
            ):
                assert watch.handle is not None
                with suppress(KeyError):
                    self._observer.unschedule(watch.handle)
                del self._watches[key]
        self.failure = None
        for key, listeners in wanted.items():
            if key in self._watches:
                self._watches[key].listeners = listeners
            else:
                self._add(*key, listeners)

    def _add(self, folder: Path, recursive: bool, listeners: list[OnChange]) -> None:
        identity = _identity(folder)
        if identity is None:
            return
        watch = _Watch(identity, listeners)
        try:
            watch.handle = self._observer.schedule(
                watch, folder, recursive=recursive, event_filter=_KINDS
            )
        except FileNotFoundError:
            return
        except OSError as error:
            self.failure = (
                f"cannot watch some folders ({error.strerror}), so they are swept instead"
            )
            return
        self._watches[folder, recursive] = watch
        for listener in listeners:  # whatever happened before now went unseen
            listener(None)


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        found = folder.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino
