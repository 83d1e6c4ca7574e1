"""Which skills of a registry can be found, and the text that they are found by."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from skillsync.registry.read import tree_skills, which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import terms
from skillsync.registry.search.store import Key, SearchIndex, SkillText
from skillsync.registry.yanks import Yanked
from skillsync.skill import limits, tree
from skillsync.skill.metadata import front_matter
from skillsync.support import events

BODY_CHARACTERS = 1_000_000
_OPENING_CHARACTERS = 20_000
_OPENING_WORDS = 100
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)

Listed = Mapping[Key, Revision]


def usable(registry: Registry) -> dict[Key, Revision]:
    """Return what `list` shows: each skill's newest revision that is not yanked, unless broken."""
    found: dict[Key, Revision] = {}
    for newest in registry.skills():
        for skill in _replacements(registry, newest) if registry.yank_of(newest) else [newest]:
            if skill.is_usable(registry.known.yanks):
                twin = found.get(key := (skill.name, skill.tree))
                locations = twin.locations + skill.locations if twin else skill.locations
                found[key] = (twin or skill)._replace(locations=locations)
    return found


def _replacements(registry: Registry, yanked: Revision) -> Iterator[Revision]:
    """Yield what replaces a yanked revision in each place. Twins can have different pasts."""
    for location in yanked.locations:
        with suppress(Yanked):
            allowed = which.choose(registry, registry.index.at(location) or yanked, None).revision
            yield allowed._replace(locations=(location,))


def update_store(
    store: SearchIndex, registry: Registry, skills: Listed, ids: dict[Key, int]
) -> None:
    """Make the store and its `ids` hold just `skills`, reading only those that it lacks."""
    held = len(ids)
    for id in sorted([ids.pop(key) for key in ids.keys() - skills.keys()]):
        store.remove(id)
    new = [key for key in skills if key not in ids]
    for key in events.track("Indexing for search", new):
        ids[key] = store.add(key, _text(registry, skills[key]))
    if len(new) > held:
        store.compact()


def gist(registry: Registry, skill: Revision) -> list[tuple[str, float]]:
    """Return the texts that a skill's vector is made from, with their weights.

    They are encoded apart, since a made-up name or a long body would blur the description.
    """
    prose = _CODE.sub("", _body(registry, skill)[:_OPENING_CHARACTERS])
    opening = " ".join(prose.split()[:_OPENING_WORDS])
    return [(skill.description, 1.0), (skill.name.replace("-", " "), 0.3), (opening, 0.8)]


def _text(registry: Registry, skill: Revision) -> SkillText:
    tags = " ".join([*skill.traits.tags, skill.traits.category or ""])
    parts = (skill.name, skill.description, tags, _body(registry, skill)[:BODY_CHARACTERS])
    return SkillText(*map(terms.of_skill, parts))


def _body(registry: Registry, skill: Revision) -> str:
    assert skill.tree is not None
    file = tree_skills.skill_file(registry.objects, skill.tree)
    most = limits.SKILL_FILE_BYTES
    data = tree.read_file(registry.objects, skill.tree, *file, most) if file else b""
    return front_matter.body(data)
