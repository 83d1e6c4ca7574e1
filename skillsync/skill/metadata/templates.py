"""Skills whose text has `{param}` placeholders."""

import re
from collections.abc import Mapping, Sequence

from skillsync.skill import limits, scaffold
from skillsync.support import words
from skillsync.support.errors import Error, UsageError

MOST_PARAMS = 200
_LONGEST_NAME = 64
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
# `${x}`, `%{x}`, `\{x}` and `{{x}}` belong to a shell, curl, LaTeX or another template language.
_BRACED = re.compile(r"\{\{[^{}]++\}\}|(?<![$%\\])\{([^{}]++)\}")


def placeholders(text: str) -> tuple[str, ...]:
    return tuple(filter(_is_name, dict.fromkeys(_BRACED.findall(text))))


def write(
    name: str,
    description: str,
    text: str,
    *,
    tags: Sequence[str] = (),
    category: str | None = None,
    params: Sequence[str] | None = None,
) -> bytes:
    """Return a SKILL.md. `params` narrows the placeholders to those that are meant as such."""
    required = {"name": name, "description": description, "template": text}
    for what, value in (required | {"tag": "".join(tags), "category": category or ""}).items():
        if what in required and not value.strip():
            raise UsageError(f"the {what} is empty", "Give some text.")
        if _NOT_UTF8.search(value):
            raise UsageError(f"the {what} is not valid UTF-8", "Convert it to UTF-8.")
    if len(text.encode()) > limits.SKILL_FILE_BYTES:
        most = limits.SKILL_FILE_BYTES >> 20
        raise Error(f"the template is over the limit of {most} MiB", "Publish it as a folder.")
    found = placeholders(text)
    if absent := [param for param in params or () if param not in found]:
        raise UsageError(
            f"the template has no placeholder {{{absent[0]}}}",
            words.inventory("It has", found, "placeholder"),
        )
    declared = found if params is None else [param for param in found if param in params]
    if len(declared) > MOST_PARAMS:
        raise UsageError(
            f"the template is over the limit of {MOST_PARAMS} parameters",
            "Name those that are meant with --params.",
        )
    metadata = {"tags": ", ".join(tags), "category": category, "params": ", ".join(declared)}
    head = scaffold.front_matter(name, description, {k: v for k, v in metadata.items() if v})
    return f"{head}\n{text}".encode()


def fill(name: str, text: str, declared: Sequence[str], values: Mapping[str, str]) -> str:
    """Fill the placeholders in one pass, so that a value is never itself read as one."""
    unknown = [key for key in values if key not in declared]
    missing = [param for param in declared if param not in values]
    if unknown or missing:
        causes = [f"has no parameter {words.some(unknown)}"] if unknown else []
        if missing:
            causes.append(f"needs a value for {words.some(missing)}")
        guess = words.did_you_mean(unknown[0], declared) if unknown else ""
        raise Error(
            f"{name} {' and '.join(causes)}",
            guess + words.inventory("It takes", declared, "parameter", 20),
        )
    return _BRACED.sub(lambda found: values.get(found[1], found[0]), text)


def _is_name(word: str) -> bool:
    """Whether `word` can name a parameter. `\\w` would lack the vowel marks of Hindi and Thai."""
    return len(word) <= _LONGEST_NAME and (word[:1] + word[1:].replace("-", "_")).isidentifier()
