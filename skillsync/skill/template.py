"""The folder that a new skill starts from."""

import json
import os
from pathlib import Path

from skillsync.skill import names, paths
from skillsync.support import files
from skillsync.support.errors import Error, UsageError

_DESCRIPTION = "Say what this skill does and when an agent should use it."
_TEXT = """\
---
name: {name}
description: {description}
---

# {title}

## When to use it

Describe the requests that call for this skill.

## Steps

1. Write each step as an instruction that an agent can follow.
2. Put long material in `references/` and programs in `scripts/`, and link to them here.
"""


def create(wanted: str, parent: Path, description: str | None = None) -> Path:
    name = names.normalize(wanted)
    if not names.is_valid(name):
        raise UsageError(f"{wanted!r} cannot be a skill's name", "Use a few words: code-review.")
    folder = parent / name
    if os.path.lexists(folder):
        raise Error(f"{folder} already exists", "Choose another name, or edit that folder.")
    # YAML readers take a bare `123`, `no` or `null` for something other than text.
    plain = name[0].isalpha() and name not in ("true", "false", "yes", "no", "on", "off", "null")
    content = _TEXT.format(
        name=name if plain else f'"{name}"',
        description=json.dumps(description, ensure_ascii=False) if description else _DESCRIPTION,
        title=name.replace("-", " ").capitalize(),
    )
    folder.mkdir(parents=True)
    files.create(folder / paths.SKILL_FILE, content.encode(errors="replace"), 0o666)
    return folder
