"""Reading a repository's Claude Code plugin manifests, which say which skills belong together."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.git.objects import Objects
from skillsync.git.source import Source
from skillsync.registry.marketplace import file
from skillsync.registry.read import links
from skillsync.skill import paths
from skillsync.support import events, text
from skillsync.support.errors import Error

_MAX_BYTES = 8 << 20
_HINT = "Ask the repository's owners to mend it. Its skills still install by name."


class Plugin(NamedTuple):
    name: str
    home: str = ""
    """The plugin's folder."""
    listed: tuple[str, ...] = ()
    """The folders that its entry in the marketplace lists, from the repository's root."""
    elsewhere: str | None = None
    """The source of a plugin that is kept in another repository or archive."""
    obstacle: str | None = None
    """Why its skills cannot be had at all."""


class Manifests:
    """The manifests in the tree `root`, or in a plain folder. Those in `folder` come first."""

    def __init__(self, source: Source, objects: Objects, root: str | None, folder: str) -> None:
        self._source = source
        self._objects = objects
        self._root: str | Path | None = root or source.path
        self._folder = folder

    @cached_property
    def plugins(self) -> dict[str, Plugin]:
        """The marketplace's plugins by name, or else the one plugin that the repository is."""
        return self._plugins_in(self._folder) or self._plugins_in("")

    @cached_property
    def listed(self) -> set[str]:
        """The folders of all its plugins. A manifest that cannot be read is warned of."""
        found: set[str] = set()
        try:
            for plugin in self.plugins.values():
                found.update(self.folders(plugin))
        except Error as error:
            events.warn(f"the plugin manifest cannot say which skills are meant: {error.message}")
        return found

    def folders(self, plugin: Plugin) -> list[str]:
        """Return the skills, and folders of skills, that a plugin lists; by default, `skills`."""
        if plugin.elsewhere or plugin.obstacle:
            return []
        path = paths.join(plugin.home, file.PLUGIN_MANIFEST)
        written = (*plugin.listed, *_listed(plugin.home, self._load(path) or {}, path))
        if not written:
            is_skill = self._has(paths.join(plugin.home, paths.SKILL_FILE))
            usual = paths.join(plugin.home, "skills")
            written = (plugin.home if is_skill and not self._has(usual) else usual,)
        return [real for folder in written for real in self._through_links(folder)]

    def _plugins_in(self, folder: str) -> dict[str, Plugin]:
        path = paths.join(folder, file.PATH)
        market = self._load(path)
        if market is None:
            name = (self._load(paths.join(folder, file.PLUGIN_MANIFEST)) or {}).get("name")
            return {name: Plugin(name, folder)} if isinstance(name, str) else {}
        entries, about = market.get("plugins"), market.get("metadata")
        if not isinstance(entries, list):
            raise Error(f"{path} has no list of `plugins`", _HINT)
        prefix = about.get("pluginRoot") if isinstance(about, dict) else None
        found: dict[str, Plugin] = {}
        for entry in entries:
            if not (isinstance(entry, dict) and isinstance(name := entry.get("name"), str)):
                raise Error(f"{path} has a plugin without a `name`", _HINT)
            try:
                plugin = _plugin(name, entry, folder, prefix if isinstance(prefix, str) else "")
            except Error as error:  # one entry does not spoil the others
                plugin = Plugin(name, obstacle=error.message)
            found.setdefault(name, self._if_here(plugin, entry))
        return found

    def _if_here(self, plugin: Plugin, entry: dict[str, Any]) -> Plugin:
        """Return a plugin whose address is this very repository's as one that is kept here."""
        with suppress(Error):
            there = source_syntax.parse(plugin.elsewhere or "", Path(os.devnull))
            if there.repository == self._source.repository:
                return Plugin(plugin.name, there.folder, _listed(there.folder, entry, "its entry"))
        return plugin

    def _through_links(self, folder: str) -> Iterator[str]:
        """Yield where a folder really is, and the skills that it holds only as links."""
        objects, root = self._objects, self._root
        if not isinstance(root, str):
            yield folder
            return
        yield (real := links.real_folder(objects, root, folder))
        yield from sorted(links.stood_for(objects, root, real))

    def _load(self, path: str) -> dict[str, Any] | None:
        data = self._read(path)
        if data is None:
            return None
        try:
            found = json.loads(text.decode(data))
        except (ValueError, RecursionError) as error:
            raise Error(f"{path} is not valid JSON ({error})", _HINT) from None
        if not isinstance(found, dict):
            raise Error(f"{path} is not a JSON object", _HINT)
        return found

    def _has(self, path: str) -> bool:
        if isinstance(self._root, Path):
            return (self._root / path).exists()
        return bool(self._root and self._objects.node(self._root, path))

    def _read(self, path: str) -> bytes | None:
        if isinstance(self._root, Path):
            if not (on_disk := self._root / path).is_file():
                return None
            _check_size(path, on_disk.stat().st_size)
            return on_disk.read_bytes()
        found = links.follow(self._objects, self._root, path) if self._root else None
        if found is None or found[1].kind not in ("file", "executable"):
            return None
        _check_size(path, self._objects.size(found[1].handle))
        return self._objects.read(found[1].handle)


def _plugin(name: str, entry: dict[str, Any], folder: str, prefix: str) -> Plugin:
    source = entry.get("source")
    if isinstance(source, dict):
        return Plugin(name, elsewhere=_address(source))
    if not isinstance(source, str):
        raise Error("its entry has no `source`")
    if "://" in source:
        return Plugin(name, elsewhere=source)
    # Authors write a source both with the `pluginRoot` in it and without.
    home, below = _joined(folder, source), _joined(folder, prefix)
    if source.strip("./") and not paths.within(home, below):
        home = _joined(below, source)
    return Plugin(name, home, _listed(home, entry, "its entry"))


def _address(source: dict[str, Any]) -> str:
    """Return another repository's plugin as a source that `--from` takes."""
    said = {key: value for key, value in source.items() if isinstance(value, str)}
    kind, location = said.get("source"), said.get("repo") or said.get("url")
    if kind not in ("github", "url", "git", "git-subdir", "archive") or not location:
        raise Error(f"its source is of the kind `{kind}`, which only Claude Code installs")
    ref, folder = said.get("sha") or said.get("ref", ""), _joined("", said.get("path", ""))
    view = f"{ref}:{folder}" if folder else ref
    return f"{location}#{view}" if view else location


def _listed(home: str, manifest: dict[str, Any], where: str) -> tuple[str, ...]:
    written = manifest.get("skills") or []
    items = [written] if isinstance(written, str) else written
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        raise Error(f"`skills` in {where} is not a list of paths", _HINT)
    # A pattern, such as `./skills/*`, stands for the folder before it.
    joined = (_joined(home, re.sub(r"[^/]*\*.*", "", item)) for item in items)
    return tuple(paths.parent(p) if paths.is_skill_file(paths.base(p)) else p for p in joined)


def _joined(folder: str, written: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
    if path.startswith("/") or path.partition("/")[0] == ".." or not path.isprintable():
        raise Error(f"the plugin's path {written[:200]!r} leads out of the repository", _HINT)
    return "" if path == "." else path


def _check_size(path: str, size: int) -> None:
    if size > _MAX_BYTES:
        raise Error(f"{path} is over the limit of {_MAX_BYTES >> 20} MiB", _HINT)
