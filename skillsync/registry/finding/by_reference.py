"""Finding the skill that a reference means, in several registries."""

import shlex
from itertools import product

from skillsync.registry.finding import elsewhere
from skillsync.registry.finding.ambiguity import ambiguous
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.reference import Reference
from skillsync.support import words
from skillsync.support.errors import NotFound


class UnknownSkill(NotFound):
    """No registry has the skill. `suggestion` is the hint without its last step."""

    def __init__(self, message: str, suggestion: str) -> None:
        super().__init__(message, f"{suggestion}See `skillsync list`.")
        self.suggestion = suggestion


def find(registries: list[Registry], reference: Reference) -> tuple[Registry, Revision] | None:
    """Return the newest entry of the one skill that fits, with its registry."""
    # An inner skill comes last, so that an example never takes an unpublished skill's place.
    for inner, unpublished in product((False, True), repeat=2):
        found: dict[object, tuple[Registry, Revision]] = {}
        for registry in registries:
            fitting = registry.matches(reference, unpublished=unpublished, inner=inner)
            for skill in registry.meant(fitting):
                found.setdefault(skill.tree or skill.commit, (registry, skill))
        usable = [(registry, skill) for registry, skill in found.values() if not skill.problem]
        if len(candidates := usable or list(found.values())) > 1:
            raise ambiguous(reference.name, candidates)
        if candidates:
            return candidates[0]
    return None


def not_found(reference: Reference, registries: list[Registry]) -> NotFound:
    """Return the error for a reference that fits nothing, with what may have been meant."""
    names = {skill.name for registry in registries for skill in registry.skills()}
    hint = words.did_you_mean(reference.name, names - {reference.name})
    if reference.folder and reference.folder[0].isalnum() and not reference.registry:
        hint += _as_github_repository(reference)
    # A server's readers are not told what lies outside skills.
    for registry in (one for one in registries if not one.branch_only):
        found = (elsewhere.as_collection(registry, reference.name), elsewhere.submodules(registry))
        hint += "".join(f"{sentence} " for sentence in found if sentence)
    where = words.some(registry.name for registry in registries) or "any registry"
    wanted = reference._replace(registry=None, which=None)
    return UnknownSkill(f"there is no skill {wanted} in {where}", hint)


def _as_github_repository(reference: Reference) -> str:
    """Suggest the command for a reference that may be `OWNER/REPO@SKILL`, as other tools have it.

    It is only suggested, since a typo would otherwise install from a stranger's repository.
    """
    source, which = f"{reference.folder}/{reference.spelling or reference.name}", reference.which
    is_skill = which and which.kind == "ref" and "/" not in (reference.folder or "")
    wanted = shlex.quote(which) if which and is_skill else "--all"
    command = f"skillsync install {wanted} --from {shlex.quote(source)}"
    return f"For the GitHub repository, use `{command}`. "
