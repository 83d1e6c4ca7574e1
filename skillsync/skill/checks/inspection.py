"""All that an install needs to know of a skill's content, found in one look at its files."""

from typing import NamedTuple

from skillsync.skill import package
from skillsync.skill.checks import encoding, findings, loading, mentions
from skillsync.skill.checks.agent_needs import SkillFile
from skillsync.skill.checks.findings import Finding
from skillsync.skill.checks.loading import Miss
from skillsync.skill.checks.mentions import Mention
from skillsync.skill.metadata import summary
from skillsync.skill.package import Listing, Package


class Inspection(NamedTuple):
    listing: Listing
    findings: list[Finding]
    misses: list[Miss]
    outside: list[Mention]
    """The paths that its text needs from outside the skill."""
    not_utf8: list[str]


def inspect(name: str, files: Package, listing: Listing, *, scan: bool) -> Inspection:
    """Inspect a skill that is to be installed as `name`. Without `scan`, it has no findings."""
    misses = []
    if skill_file := package.skill_file(files):
        data = files[skill_file].data
        misses = loading.misses(SkillFile(skill_file, data, summary.read(data, name)))
    found = findings.scan(files) if scan else []
    not_utf8 = [path for path, _ in encoding.not_utf8(files)]
    return Inspection(listing, found, misses, mentions.outside(files, name), not_utf8)
