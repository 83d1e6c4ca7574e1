"""Naming the submodules and plugins that a repository only points at, which are not installed."""

import posixpath
import re
import shlex
from contextlib import suppress

from skillsync.git import process
from skillsync.git import source as sources
from skillsync.registry.read.registry import Registry
from skillsync.skill import paths
from skillsync.support import words
from skillsync.support.errors import Error

_FILE = ".gitmodules"
_MOST_NAMED = 3


def submodules(registry: Registry, folder: str | None = None) -> str | None:
    """Return a sentence that names the submodules in a folder, and how to install from them."""
    return _left_out("submodule", _addresses(registry, folder or registry.folder))


def plugins(registry: Registry) -> str | None:
    """Return a sentence that names the plugins that its marketplace only points at."""
    try:
        listed = registry.marketplace.plugins.values()
    except Error as error:
        return f"This passes over its plugins, as {error.message}."
    return _left_out("plugin", {one.name: one.elsewhere for one in listed if one.elsewhere})


def as_collection(registry: Registry, name: str) -> str | None:
    """Return a sentence on how to install a plugin whose name was given as a skill's."""
    with suppress(Error):
        if name in registry.marketplace.plugins:
            return f"It has a plugin of that name: pass `--collection {shlex.quote(name)}`."
    return None


def install_command(source: str) -> str:
    return f"skillsync install --all --from {shlex.quote(sources.redact(source))}"


def _left_out(kind: str, addresses: dict[str, str]) -> str | None:
    if not addresses:
        return None
    named = (f"{name} (`{install_command(address)}`)" for name, address in addresses.items())
    kind += "s" if len(addresses) > 1 else ""
    return f"This leaves out the {kind} {words.some(named, _MOST_NAMED)}."


def _addresses(registry: Registry, folder: str) -> dict[str, str]:
    """Return each submodule that is in, or around, a folder as a source at its recorded commit."""
    file = registry.node(_FILE) if registry.has_history else None
    if file is None or file.kind not in ("file", "executable"):
        return {}
    registry.objects.size(file.handle)  # Git would take a file that was left out for an empty one
    listed = process.run(
        *("config", "--null", "--no-includes", "--blob", file.handle, "--list"),
        git_dir=registry.mirror.path,
        accept=(0, 128),  # Git prints the entries before a line that it cannot read
    )
    settings = dict(line.partition("\n")[::2] for line in listed.split("\0"))
    found = {}
    for key, path in settings.items():
        url = settings.get(f"{key.removesuffix('.path')}.url") if key.endswith(".path") else None
        if not (url and path.isprintable() and (node := registry.node(path))):
            continue
        if node.kind == "submodule" and (paths.within(path, folder) or paths.within(folder, path)):
            inside = folder.removeprefix(path).strip("/") if paths.within(folder, path) else ""
            location = _absolute(url, registry.source.location)
            found[path] = f"{location}#{node.handle}:{inside}".removesuffix(":")
    return found


def _absolute(url: str, around: str) -> str:
    """Resolve an address such as `../other.git` from that of the repository, as Git does."""
    if not url.startswith(("./", "../")):
        return url
    host = re.match(r"\w+://[^/]*|[^/]*:|", around)
    assert host is not None
    return host[0] + posixpath.normpath(posixpath.join(around[host.end() :], url))
