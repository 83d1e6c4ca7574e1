"""The folder that a new skill starts from."""

import math
import os
import shutil
from pathlib import Path

import yaml

from skillsync.skill import checks, names, paths
from skillsync.support import files
from skillsync.support.errors import Error, UsageError

_DESCRIPTION = "Say what this skill does and when an agent should use it."
# YAML readers take these, like a bare `123`, for something other than text.
_NOT_TEXT = ("true", "false", "yes", "no", "y", "n", "on", "off", "null")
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
    """`wanted` may start with the path of an existing folder, as in `skills/code-review`."""
    parent, name = parent / Path(wanted).parent, names.normalize(Path(wanted).name)
    description = " ".join((description or "").split())
    if not names.is_valid(name):
        raise UsageError(f"{wanted!r} cannot be a skill's name", "Use a few words: code-review.")
    for key, value in (("name", name), ("description", description)):
        if len(value) > (most := checks.SPEC_LENGTHS[key]):
            raise UsageError(f"the {key} has {len(value):,} characters", f"Shorten it to {most:,}.")
    if not parent.is_dir():
        raise Error(f"{parent} is not a folder", "Create it first, or leave `/` out of the name.")
    folder = parent / name
    if os.path.lexists(folder):
        raise Error(f"{folder} already exists", "Choose another name, or edit that folder.")
    content = _TEXT.format(
        name=name if name[0].isalpha() and name not in _NOT_TEXT else f'"{name}"',
        description=_quoted(description) if description else _DESCRIPTION,
        title=name.replace("-", " ").capitalize(),
    )
    folder.mkdir()
    try:
        files.create(folder / paths.SKILL_FILE, content.encode(), 0o666)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def _quoted(value: str) -> str:
    text = value.encode(errors="replace").decode()
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf).strip()
