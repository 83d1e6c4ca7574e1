"""What a repository's layout says of its skills: which namesake is meant, and which are on offer.

Of several skills with one name, the one that is meant is the first of these:

1. the one that the workspace has locked;
2. the build for a target agent, such as `.claude/skills/NAME`;
3. one that the repository's plugin manifest lists;
4. the one in the most usual place.

A tie is an error. Every other namesake can still be asked for by its folder.
"""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from skillsync.registry.revision import Revision
from skillsync.skill import paths
from skillsync.skill.pin import Pin

_BUILD = re.compile(r"(?:^|/)\.([\w-]+)/skills/")
_DOCUMENTS = {"doc", "docs", "examples"}
_TRANSLATIONS = {"i18n", "l10n", "locale", "locales", "translations"}
_FIXTURES = {"fixtures", "__fixtures__", "test-fixtures", "testdata", "__tests__"}
_TESTS = {"test", "tests"}
_PARTS_OF_A_SKILL = {"assets", "evals", "examples", "references", "scripts", "templates"}


class Preferences(NamedTuple):
    """What a workspace brings to the choice between namesakes."""

    agents: Sequence[str] = ()
    """The names in the agents' folders, such as `claude`, best first."""
    locked: Callable[[str], Pin | None] = lambda name: None


def best(
    namesakes: list[Revision], agents: Sequence[str], listed: Collection[str]
) -> list[Revision]:
    """Return the namesakes that rank first. `listed` are the folders in the plugin manifest."""

    def rank(place: str, skill: Revision) -> tuple[object, ...]:
        in_manifest = _is_listed(place, listed)
        agent = agent_of(place)
        build = agents.index(agent) if agent in agents else len(agents)
        # A broken original is reported, and never replaced by its translation.
        aside = is_aside(place) and not in_manifest
        return aside, bool(skill.problem), build, not in_manifest, usual_rank(place)

    ranks = [min(rank(place, one) for place in one.locations or [one.path]) for one in namesakes]
    return [skill for skill, its in zip(namesakes, ranks, strict=True) if its == min(ranks)]


def usual_rank(place: str) -> int:
    """Rank a place, with the most usual first."""
    agent = agent_of(place)
    tests = (
        paths.parent(place) == "skills",
        paths.within(place, "skills"),
        "/" not in place,
        not (agent or is_aside(place)),
        paths.within(place, ".agents/skills"),
        paths.within(place, ".claude/skills"),
        not is_aside(place),
        not is_fixture(place),
    )
    return next((rank for rank, holds in enumerate(tests) if holds), len(tests))


def agent_of(place: str) -> str | None:
    """Return the agent whose own skills folder holds this place."""
    found = _BUILD.search(place)
    return found[1] if found else None


def on_offer(
    skills: list[Revision], folder: str, listed: Callable[[], Collection[str]]
) -> list[Revision]:
    """Return those of a folder's skills that come with "all of them".

    That leaves out internal skills, test fixtures, and the examples of a skill at the root.
    """
    parts = _PARTS_OF_A_SKILL if any("" in skill.locations for skill in skills) else ()
    means_fixtures = is_fixture(f"{folder}/")

    def is_offered(place: str) -> bool:
        is_extra = (is_fixture(place) and not means_fixtures) or place.partition("/")[0] in parts
        return not is_extra or _is_listed(place, listed())

    return [
        one for one in skills if not one.traits.internal and any(map(is_offered, one.locations))
    ]


def _is_listed(place: str, listed: Collection[str]) -> bool:
    return place in listed or paths.parent(place) in listed


def is_aside(place: str) -> bool:
    """Return whether a place is that of a translation, an example or a test fixture."""
    is_translation = not _TRANSLATIONS.isdisjoint(place.split("/")[:-1])
    return is_translation or is_fixture(place) or not _DOCUMENTS.isdisjoint(_above_skills(place))


def is_fixture(place: str) -> bool:
    """Return whether a place lies among tests or examples."""
    folders = place.split("/")[:-1]
    return not (_FIXTURES.isdisjoint(folders) and _TESTS.isdisjoint(_above_skills(place)))


def _above_skills(place: str) -> list[str]:
    """Return the folders above any `skills`. Below that, `docs` and `test` are categories."""
    folders = place.split("/")[:-1]
    return folders[: folders.index("skills")] if "skills" in folders else folders
