"""The folder that a new skill starts from."""

import json
import math
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import yaml

from skillsync.skill import names, paths
from skillsync.skill.checks import validation
from skillsync.support import files
from skillsync.support.errors import Error, UsageError

_DESCRIPTION = "Say what this skill does and when an agent should use it."
# YAML readers take these, like a bare `123`, for something other than text.
_NOT_TEXT = ("true", "false", "yes", "no", "y", "n", "on", "off", "null")
_TEXT = """\
# {title}

## When to use it

Describe the requests that call for this skill.

## Steps

1. Write each step as an instruction that an agent can follow.
2. Put long material in `references/` and programs in `scripts/`, and link to them here.
"""


def create(wanted: str, parent: Path, description: str | None = None) -> Path:
    """Make a skill's folder. `wanted` may start with an existing path: `skills/code-review`."""
    parent, name = parent / Path(wanted).parent, names.normalize(Path(wanted).name)
    head = front_matter(Path(wanted).name, (description or "").strip() or _DESCRIPTION, {})
    if not parent.is_dir():
        raise Error(f"{parent} is not a folder", "Create it first, or leave `/` out of the name.")
    folder = parent / name
    if os.path.lexists(folder):
        raise Error(f"{folder} already exists", "Choose another name, or edit that folder.")
    content = f"{head}\n" + _TEXT.format(title=name.replace("-", " ").capitalize())
    folder.mkdir()
    try:
        files.create(folder / paths.SKILL_FILE, content.encode(), 0o666)
        (folder / paths.EVALS).mkdir()
        files.create(folder / paths.EVALS / "evals.json", _starter_eval(name).encode(), 0o666)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def front_matter(wanted: str, description: str, metadata: Mapping[str, str]) -> str:
    name, description = names.normalize(wanted), " ".join(description.split())
    if not names.is_valid(name):
        raise UsageError(f"{wanted!r} cannot be a skill's name", "Use a few words: code-review.")
    for key, value in (("name", name), ("description", description)):
        if len(value) > (most := validation.SPEC_LENGTHS[key]):
            raise UsageError(f"the {key} has {len(value):,} characters", f"Shorten it to {most:,}.")
    lines = [
        f"name: {name if name[0].isalpha() and name not in _NOT_TEXT else _quoted(name)}",
        f"description: {description if description == _DESCRIPTION else _quoted(description)}",
    ]
    if metadata:
        lines += ["metadata:", *(f"  {key}: {_quoted(value)}" for key, value in metadata.items())]
    return "\n".join(["---", *lines, "---", ""])


def _starter_eval(name: str) -> str:
    case = {
        "id": 1,
        "prompt": "Replace this with a request that calls for the skill. Write five or more.",
        "expected_output": "Say what a good answer is like.",
        "files": [],
        "assertions": [
            "Write one thing that must be true of the answer, for a judge to decide.",
            {
                "text": "A check with a type is decided in code.",
                "type": "contains_pattern",
                "pattern": "(?i)words that a good answer has",
            },
        ],
    }
    return json.dumps({"skill_name": name, "evals": [case]}, indent=2, ensure_ascii=False) + "\n"


def _quoted(value: str) -> str:
    text = value.encode(errors="replace").decode()
    quoted = yaml.safe_dump(text, default_style='"', allow_unicode=True, width=math.inf)
    # The spec's reference parser ends the front matter at `---`, even within quotes.
    return quoted.strip().replace("---", r"--\x2d")
