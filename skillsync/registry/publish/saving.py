"""Saving a procedure as a skill, in one step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import PublishOptions, PublishResult
from skillsync.registry.search import repeats
from skillsync.skill import paths
from skillsync.skill.metadata import front_matter, templates, traits
from skillsync.skill.package import File, Package
from skillsync.support import events


class Template(NamedTuple):
    name: str
    description: str
    text: str
    tags: Sequence[str] = ()
    category: str | None = None
    params: Sequence[str] | None = None
    """None takes every placeholder."""


def save(template: Template, options: PublishOptions) -> PublishResult:
    return repeats.noticed(uploads.publish_files(*prepared(template, options)))


def prepared(template: Template, options: PublishOptions) -> tuple[Package, PublishOptions]:
    data = templates.write(
        *(template.name, template.description, template.text),
        tags=traits.listed(list(template.tags)),
        category=template.category,
        params=None if template.params is None else traits.listed(list(template.params)),
    )
    if "description" in front_matter.parse(template.text.encode()).fields:
        events.warn(
            "the template has front matter of its own, which stays in its text; "
            "`skillsync publish` takes a whole SKILL.md"
        )
    return {paths.SKILL_FILE: File(data)}, replace(options, new=not options.replace)
