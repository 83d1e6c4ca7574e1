"""Skills whose text has `{param}` placeholders."""

import re
from collections.abc import Mapping, Sequence

from skillsync.skill import limits, scaffold
from skillsync.support import words
from skillsync.support.errors import Error, UsageError

MOST_PARAMS = 200
_NAME = r"[^\W\d][\w-]{0,63}"
# `${x}`, `%{x}`, `\{x}` and `{{x}}` belong to a shell, curl, LaTeX or another template language.
_PLACEHOLDER = re.compile(rf"\{{\{{{_NAME}\}}\}}|(?<![$%\\])\{{({_NAME})\}}")


def placeholders(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, _PLACEHOLDER.findall(text))))


def write(
    name: str,
    description: str,
    text: str,
    *,
    tags: Sequence[str] = (),
    category: str | None = None,
    params: Sequence[str] | None = None,
) -> bytes:
    """A SKILL.md. `params` narrows the placeholders to those that are meant as such."""
    for what, value in (("description", description), ("template", text)):
        if not value.strip():
            raise UsageError(f"the {what} is empty", "Give some text.")
    if len(text) > limits.SKILL_FILE_BYTES:
        most = limits.SKILL_FILE_BYTES >> 20
        raise Error(f"the template is over the limit of {most} MiB", "Publish it as a folder.")
    found = placeholders(text)
    if absent := [param for param in params or () if param not in found]:
        raise UsageError(
            f"the template has no placeholder {{{absent[0]}}}",
            f"It has {words.some(found) or 'none'}.",
        )
    declared = found if params is None else [param for param in found if param in params]
    if len(declared) > MOST_PARAMS:
        raise UsageError(
            f"the template is over the limit of {MOST_PARAMS} parameters",
            "Name those that are meant with --params.",
        )
    metadata = {"tags": ", ".join(tags), "category": category, "params": ", ".join(declared)}
    head = scaffold.front_matter(name, description, {k: v for k, v in metadata.items() if v})
    try:
        return f"{head}\n{text}".encode()
    except UnicodeEncodeError:
        raise UsageError("the template is not valid UTF-8", "Save it as UTF-8.") from None


def fill(name: str, text: str, declared: Sequence[str], values: Mapping[str, str]) -> str:
    """In one pass, so a value is never itself read as a placeholder."""
    unknown = [key for key in values if key not in declared]
    missing = [param for param in declared if param not in values]
    if unknown or missing:
        causes = [f"has no parameter {words.some(unknown)}"] * bool(unknown)
        causes += [f"needs a value for {words.some(missing)}"] * bool(missing)
        guess = words.did_you_mean(unknown[0], declared) if unknown else ""
        raise Error(
            f"{name} {' and '.join(causes)}",
            f"{guess}It takes {words.some(declared, 20) or 'no parameters'}.",
        )
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
