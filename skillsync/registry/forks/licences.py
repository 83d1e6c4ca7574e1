"""Finding the licence files that cover a skill from the folders above it."""

import re
from collections.abc import Collection
from contextlib import suppress

from skillsync.registry.read.registry import Registry
from skillsync.skill import paths, tree
from skillsync.skill.package import File, Package
from skillsync.support.errors import BadSkill

_MOST_BYTES = 1 << 20
# As in LICENSE-APACHE-2.0.txt and COPYING.LESSER, but not license.py.
_ENDING = r"(?:[-_][a-z]+(?:-[\d.]*\d)?|\.(?:lesser|lib|mit|apache|bsd))?(?:\.(?:md|txt|rst))?"
_LICENCE = re.compile(rf"(?:mit-)?(?:(?:un)?licen[cs]e|copying){_ENDING}", re.IGNORECASE)
_NOTICE = re.compile(rf"notices?{_ENDING}", re.IGNORECASE)


def has_licence(files: Collection[str]) -> bool:
    return any(map(_LICENCE.fullmatch, files))


def above(registry: Registry, commit: str, path: str, own: Collection[str]) -> Package:
    """Return the nearest licence files above a skill that has none, and the notices on the way."""
    objects, root = registry.objects, registry.objects.commit(commit).tree
    found: Package = {}
    taken = {paths.fold(name.partition("/")[0]) for name in own}
    for folder in reversed(["", *paths.parents(path)] if path else []):
        if has_licence([*own, *found]):
            break
        place = objects.node(root, folder)
        if place is None or place.kind != "folder":
            continue
        for name, node in objects.children(place.handle):
            is_wanted = _LICENCE.fullmatch(name) or _NOTICE.fullmatch(name)
            if is_wanted and paths.fold(name) not in taken:
                with suppress(BadSkill):  # a folder, or a link that leads elsewhere
                    data = tree.read_file(objects, place.handle, name, node, _MOST_BYTES)
                    found[name] = File(data)
                    taken.add(paths.fold(name))
    return registry.large_files.resolve(found, registry.lfs_settings)
