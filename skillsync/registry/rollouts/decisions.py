"""Keeping what a roll-out has decided, when its rule or its first group changes.

Stages are worked out from the rule as it is now. So without this, taking someone out of the first
group would lift a halt that rests on their outcomes, and release the revision at once.
"""

from functools import cache

from skillsync.registry import registry_toml
from skillsync.registry.outcomes import sharing
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts import rules
from skillsync.registry.rollouts.rules import HALTED, RELEASED
from skillsync.registry.rollouts.stages import Stages
from skillsync.registry.write.toml_editor import TomlEditor
from skillsync.support import events, words


def keep(registry: Registry, toml: TomlEditor) -> None:
    """Add to an edit of `registry.toml` the halts and releases that it would otherwise undo."""
    old, new = registry.rollouts, rules.read(registry_toml.parse(toml.render(), "").table)
    if new.damage or old.rules == new.rules:
        return

    @cache
    def scores() -> Scores:
        sharing.pull(registry.source)
        return registry.scores()

    before, after = Stages(registry, scores=scores), Stages(registry, scores=scores, rollouts=new)
    freed = []
    for skill in registry.skills():
        if old.stages_at(skill.location) == new.stages_at(skill.location):
            continue
        for revision in {one.tree: one for one in reversed(registry.history(skill))}.values():
            was, title = before.of(revision), f"{revision.name} {revision.label}"
            listed_as = revision.name, revision.number, revision.tree
            if was.fall and _may_lift(before, after, revision):
                toml.append_revision(HALTED, *listed_as, reason=was.fall)
                events.note(f"{title} stays halted, until `skillsync rollout --release` names it")
            elif was.name == "released" and after.of(revision).name in ("staged", "reverted"):
                toml.append_revision(RELEASED, *listed_as)
            elif was.name == "staged" and after.of(revision).name == "released":
                freed.append(title)
    if freed:
        events.note(f"This releases {words.some(freed)} to everyone")


def _may_lift(before: Stages, after: Stages, revision: Revision) -> bool:
    """Return whether a halt may not survive. A team server adds up only the present first group."""
    old, new = before.rule_of(revision), after.rule_of(revision)
    is_same_group = old is not None and new is not None and old.people == new.people
    return not (is_same_group and after.of(revision).fall)
