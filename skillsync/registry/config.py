"""The user's registries and what they trust. None of it ever comes from a project's files."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillsync.git import source as sources
from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.support import files, folders, formats, locks, text, words
from skillsync.support.errors import Error, UsageError

if TYPE_CHECKING:
    from skillsync.registry.allowed_sources import AllowedSources, NotAllowed

FILE = "config.toml"
PERSONAL = "personal"
MODEL_VARIABLE = "SKILLSYNC_SEARCH_MODEL"
SUGGESTED = {
    "anthropics": Source("https://github.com/anthropics/skills.git"),
    "google": Source("https://github.com/google/skills.git"),
    "mattpocock": Source("https://github.com/mattpocock/skills.git"),
    "superpowers": Source("https://github.com/obra/superpowers.git"),
    "wshobson": Source("https://github.com/wshobson/agents.git"),
}
"""Well-known public registries, which `registry add --suggested` adds."""
_HINT = "Mend that file, or move it aside and add your registries again."
_SYSTEM_HINT = "Ask whoever looks after this machine to mend that."
_SOURCES_KEY = "allowed_sources"
_MODEL_KEY = "search_model"
_KEYS = (
    *("format", "default", "registries", "trusted", "allowed_targets", "moved", "share_outcomes"),
    *("servers", _MODEL_KEY, _SOURCES_KEY),
)
_NAME = re.compile(r"\w[\w.-]{0,63}")


@dataclass
class Config:
    registries: dict[str, Source] = field(default_factory=dict)
    default: str | None = None
    trusted: list[Source] = field(default_factory=list)
    allowed_targets: list[str] = field(default_factory=list)
    moved: dict[str, Source] = field(default_factory=dict)
    """Where `registry move` took a repository, by its old location."""
    servers: dict[str, Source] = field(default_factory=dict)
    """The repository that each added team server stands for, by the server's URL."""
    share_outcomes: bool = True
    allowed_sources: "AllowedSources | None" = None
    """This file's own list. `source_lists` has all that bind."""
    search_model: tuple[str, Path] | None = None
    """As written, with the folder of the file that says so."""

    @cached_property
    def _with_system(self) -> "list[Config]":
        return [*map(_read_system, folders.system_configs()), self]

    @cached_property
    def source_lists(self) -> "list[AllowedSources]":
        """The lists of allowed sources. A source must be on each, so none can widen another."""
        return [one.allowed_sources for one in self._with_system if one.allowed_sources]

    def chosen_search_model(self) -> tuple[str, Path]:
        """Return the setting that counts, which is empty for the default, and where it starts.

        The variable comes first, then the user's config, and then the system's.
        """
        if written := os.environ.get(MODEL_VARIABLE):
            return written, Path()
        settings = (one.search_model for one in (self, *self._with_system) if one.search_model)
        return next(settings, ("", Path()))

    def refusal(self, source: Source) -> "NotAllowed | None":
        """Return why this machine may not take skills from a source, or None if it may.

        The personal registry needs no listing, since it holds only what this user has published.
        A team server is judged by its own address, since it could claim any repository.
        """
        if not self.source_lists:
            return None
        source = self._through_server(source).as_reached
        refused = next(filter(None, (one.refusal(source) for one in self.source_lists)), None)
        return refused if refused and source.repository != personal().repository else None

    def require_allowed(self, source: Source) -> None:
        if refused := self.refusal(source):
            raise refused

    def named(self, name: str) -> Source:
        if name not in self.registries:
            raise Error(
                f"no registry is named {sources.redact(name)}",
                f"{words.did_you_mean(name, self.registries)}See `skillsync registry list`.",
            )
        return self.registries[name]

    def name_of(self, source: Source) -> str | None:
        identity = source.identity
        return next((n for n, s in self.registries.items() if s.identity == identity), None)

    def current(self, source: Source) -> Source:
        """Return `source` as this user has it: where they moved it, or through a team server."""
        moved = self.moved.get(source.repository)
        return self._through_server(replace(source, location=moved.location) if moved else source)

    def _through_server(self, source: Source) -> Source:
        if source.server:
            return source
        for url, served in self.servers.items():
            if source.repository == served.repository:
                return replace(source, location=served.location, server=url)
            if source.repository == Source(url).repository:
                return replace(served, folder=source.folder or served.folder, server=url)
        if source.may_be_download and os.path.exists(source.server_marker):
            return replace(source, server=source.location)  # it stands only for itself
        return source

    def trusts(self, source: Source) -> bool:
        trusted = [one for config in self._with_system for one in config.trusted]
        repository = self._through_server(source).repository
        return any(one.repository == repository for one in trusted)

    def only_suggested(self, source: Source) -> bool:
        """Return whether a registry is suggested but not trusted, and so is used only by name."""
        is_suggested = any(one.repository == source.repository for one in SUGGESTED.values())
        return is_suggested and not self.trusts(source)

    def first_own(self) -> str | None:
        return next((n for n, s in self.registries.items() if not self.only_suggested(s)), None)

    def chose_branch(self, source: Source) -> bool:
        """Return whether the user chose the branch. A project could name one that anyone pushed."""
        added = (one for one in self.registries.values() if one.repository == source.repository)
        return not source.tree and source.branch in {"", *(one.branch for one in added)}

    def set_transport(self, source: Source) -> None:
        """Reach a repository as `source` does from now on: through its team server, or with Git."""
        repository, url = source.repository, source.server
        self.servers = {
            other: served
            for other, served in self.servers.items()
            if other != url and served.repository != repository
        }
        if url and url != source.location:
            self.servers[url] = replace(source, server="")
        for name, one in self.registries.items():
            if one.repository == repository:
                self.registries[name] = replace(one, server=url)
            elif url and one.server == url:  # the server has moved to another repository
                self.registries[name] = replace(source, folder=one.folder)

    def set_trust(self, source: Source, trusted: bool) -> None:
        self.trusted = [one for one in self.trusted if one.repository != source.repository]
        if trusted:
            self.trusted.append(Source(source.location))


def load() -> Config:
    return _read(folders.config() / FILE)


def personal() -> Source:
    """Return where the personal registry is, or would be made."""
    return Source(str(folders.data() / f"{PERSONAL}.git"))


@contextmanager
def editing() -> Iterator[Config]:
    """Save what the block changes, keeping comments and unknown keys."""
    import tomlkit

    path = folders.config() / FILE
    with locks.holding(locks.path_for(path), str(path)):
        config = _read(path)
        before = _values(config)
        yield config
        if _values(config) == before:
            return
        document = tomlkit.parse(text.unix_lines(formats.read_text(path, _HINT) or ""))
        document.setdefault("format", formats.FORMAT)
        for key, value in _values(config).items():
            if value != before[key]:
                _store(document, key, before[key], value)
        files.replace(path.resolve(), tomlkit.dumps(document).encode())


def check_name(name: str) -> None:
    if not is_name(name):
        raise UsageError(
            f"{sources.redact(name)!r} cannot be a registry's name",
            "Use letters, digits, dots and hyphens, such as `team`.",
        )


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def free_name(source: Source, taken: dict[str, Source], wanted: str = "") -> str:
    stem = wanted or re.sub(r"[^\w.-]+", "-", source.name).strip(".-")[:50] or "skills"
    numbered = (f"{stem}-{number}" for number in range(2, len(taken) + 2))
    return next(name for name in (stem, *numbered) if name not in taken)


def _read_system(folder: Path) -> Config:
    # After `su`, XDG_CONFIG_DIRS can name a folder in another user's home, which we cannot see.
    if not os.path.isdir(folder):
        return Config()
    if not os.access(folder, os.X_OK):
        raise Error(f"{folder} cannot be entered, so its {FILE} cannot be read", _SYSTEM_HINT)
    return _read(folder / FILE, _SYSTEM_HINT)


def _read(path: Path, hint: str = _HINT) -> Config:
    table = formats.read(path, hint, numbered=False)
    if table is None:
        return Config()
    # This one key, if misspelt, would silently allow every source.
    table.refuse_typos([_SOURCES_KEY], but=_KEYS)
    table.warn_of_typos(_KEYS)

    def source(key: str, written: str) -> Source:
        try:
            return source_syntax.parse(written, path.parent)
        except UsageError as error:
            raise table.wrong(key, f"is wrong: {error.message}") from None

    def source_table(key: str) -> dict[str, Source]:
        inner = table.table(key)
        if _MODEL_KEY in inner.data:  # a line that is added at the end lands in the last table
            raise inner.wrong(_MODEL_KEY, "is a setting, and belongs at the top of the file")
        return {name: source(key, inner.need(name, str)) for name in inner.data}

    registries = source_table("registries")
    default = table.get("default", str) or None
    if default is not None and default not in registries:
        raise table.wrong("default", f"names {default}, which is not under [registries]")
    config = Config(
        registries,
        default,
        [source("trusted", one) for one in table.strings("trusted")],
        list(table.strings("allowed_targets")),
        source_table("moved"),
        source_table("servers"),
        table.get("share_outcomes", bool) is not False,
    )
    config.registries = {name: config._through_server(one) for name, one in registries.items()}
    if model := table.get(_MODEL_KEY, str):
        config.search_model = model, path.parent
    if _SOURCES_KEY in table.data:
        from skillsync.registry import allowed_sources  # few machines have a list

        config.allowed_sources = allowed_sources.read(table, str(path))
    config.default = default or config.first_own()
    return config


def _values(config: Config) -> dict[str, Any]:
    return {
        "default": config.default,
        "trusted": [str(source) for source in config.trusted],
        "allowed_targets": list(config.allowed_targets),
        "registries": {name: str(one.as_reached) for name, one in config.registries.items()},
        "servers": {url: str(served) for url, served in config.servers.items()},
        "moved": {old: str(new) for old, new in config.moved.items()},
    }


def _store(document: Any, key: str, old: Any, new: Any) -> None:
    if not new:
        document.pop(key, None)
    elif isinstance(new, dict) and key in document:
        for name in [*old, *new]:
            if old.get(name) != new.get(name):
                _store(document[key], name, None, new.get(name))
    else:
        document[key] = new
