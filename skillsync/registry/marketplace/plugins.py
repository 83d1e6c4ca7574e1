"""The content of a generated `marketplace.json`, which depends only on the registry's root tree.

A guard compares it byte for byte, so a change here needs guards and publishers to upgrade together.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from skillsync.git.objects import Objects
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file
from skillsync.registry.read import history, layout
from skillsync.registry.read.index import Index
from skillsync.registry.read.layout import Preferences
from skillsync.registry.read.lookup import Lookup
from skillsync.registry.registry_toml import RegistrySettings
from skillsync.registry.revision import Revision
from skillsync.skill import names, reference
from skillsync.skill.checks import findings
from skillsync.skill.reference import Reference
from skillsync.support.errors import UsageError


class Plugin(NamedTuple):
    name: str
    description: str
    folders: list[str]


class Marketplace(NamedTuple):
    name: str
    plugins: list[Plugin]
    left_out: list[str]
    """A sentence for each skill or collection that is not listed."""

    def render(self) -> bytes:
        # With no `version`, each commit counts as an update.
        entries = [
            {
                "name": plugin.name,
                "description": plugin.description,
                "source": "./",
                "strict": False,
                "skills": [f"./{folder}" for folder in plugin.folders],
            }
            for plugin in self.plugins
        ]
        about = {"name": self.name, "owner": {"name": self.name}, "description": file.DESCRIPTION}
        return f"{json.dumps(about | {'plugins': entries}, indent=2)}\n".encode()


class Generator:
    """Works out the marketplace of any root tree. It reads only the skills that the index lacks."""

    def __init__(self, objects: Objects, open_index: Callable[[], Index], root_name: str) -> None:
        self._objects = objects
        self._root_name = root_name
        self._index = open_index().copy()
        tip = self._index.tip()[1]
        self._indexed = objects.commit(tip).tree if tip else None

    def of(self, root: str) -> Marketplace | None:
        """Return a root tree's marketplace, or None if it is not to have one."""
        settings = registry_toml.in_tree(self._objects, root, self._root_name)
        name = file.name_in(settings)
        if name is None or file.obstacle(self._objects, root):
            return None
        history.rehearse(self._index, self._objects, self._indexed, root, self._root_name)
        self._indexed = root
        return _Lister(self._index, settings).marketplace(name)


class _Lister(Lookup):
    """Chooses the skills as an install for Claude Code would."""

    preferences = Preferences(agents=("claude",))

    def __init__(self, index: Index, settings: RegistrySettings) -> None:
        self.index = index
        self._settings = settings
        self._left_out: dict[str, None] = {}

    def marketplace(self, name: str) -> Marketplace:
        """List one plugin with every skill, and one for each collection."""
        plugins = {name: Plugin(name, "Every skill.", self._folders(self.on_offer()))}
        for collection, items in sorted(self._settings.collections.items()):
            plain = names.normalize(collection)
            if plain in plugins or not file.is_name(plain):
                cause = "is taken" if plain in plugins else f"must be {file.NAME_RULE}"
                self._leave_out(f"the collection {collection}", f"its plugin's name {cause}")
                continue
            members = self._with_required(one for item in items for one in self.fitting(item))
            plugins[plain] = Plugin(plain, f"The {plain} collection.", self._folders(members))
        # Given an empty list, an agent loads all of `skills/`, whatever was left out.
        listed = [plugin for plugin in plugins.values() if plugin.folders]
        return Marketplace(name, listed, list(self._left_out))

    def _folders(self, skills: list[Revision]) -> list[str]:
        """Return the folder of each skill that a plugin can hold. Identical twins count as one."""
        folders = []
        for name, namesakes in _by_name(skills).items():
            meant = self.meant(list({skill.tree: skill for skill in namesakes}.values()))
            place = min(meant[0].locations, key=lambda one: (layout.usual_rank(one), one))
            if len(meant) > 1:
                places = sorted(min(skill.locations) for skill in meant)
                self._leave_out(" and ".join(places), f"they share the name {name}")
            elif meant[0].problem:
                self._leave_out(place, "it is broken")
            elif not _is_listable(place):
                self._leave_out(place, "its path is not safe to write in the file")
            elif not meant[0].is_usable(self._settings.yanks):
                self._leave_out(place, "its content on the branch is yanked")
            else:
                folders.append(place)
        return sorted(folders)

    def _with_required(self, members: Iterable[Revision]) -> list[Revision]:
        """Return the skills, with those of this registry that they require."""
        found: dict[str, Revision] = {}
        pending = list(members)
        while pending:
            skill = pending.pop()
            if skill.location not in found:
                found[skill.location] = skill
                for wanted in filter(None, map(_parsed, skill.traits.requires)):
                    pending += self.matches(wanted)
        return list(found.values())

    def _leave_out(self, what: str, reason: str) -> None:
        self._left_out[f"the marketplace leaves out {what}, because {reason}"] = None


def _by_name(skills: Iterable[Revision]) -> dict[str, list[Revision]]:
    found = defaultdict(list)
    for skill in skills:
        found[skill.name].append(skill)
    return found


def _parsed(text: str) -> Reference | None:
    """Return the reference, if it is one to a skill of the same registry."""
    try:
        wanted = reference.parse(text)
    except UsageError:
        return None
    return None if wanted.registry else wanted


def _is_listable(path: str) -> bool:
    """Return False for a path that would have the whole file refused, by an agent or by us."""
    is_plain = path.isprintable() and "\\" not in path
    return is_plain and not findings.scan_file(file.PATH, path.encode())
