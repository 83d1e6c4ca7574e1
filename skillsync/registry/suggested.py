"""Well-known public registries, which `registry add --suggested` adds."""

from skillsync.git.source import Source

SOURCES = {
    "anthropics": Source("https://github.com/anthropics/skills.git"),
    "google": Source("https://github.com/google/skills.git"),
    "mattpocock": Source("https://github.com/mattpocock/skills.git"),
    "superpowers": Source("https://github.com/obra/superpowers.git"),
    "wshobson": Source("https://github.com/wshobson/agents.git"),
}


def includes(source: Source) -> bool:
    return any(source.repository == one.repository for one in SOURCES.values())
