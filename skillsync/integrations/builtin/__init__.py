"""The skill that teaches an agent to use skillsync."""

from importlib import resources

from skillsync.skill import paths
from skillsync.skill.package import File, Package

NAME = "skillsync"


def files() -> Package:
    return {paths.SKILL_FILE: File((resources.files(__name__) / paths.SKILL_FILE).read_bytes())}
