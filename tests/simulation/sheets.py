"""The counts and inventories on the registry's outcome refs, read with Git's library alone."""

import json
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode

PREFIX, FILE = "refs/skillsync/outcomes/", "outcomes.json"
SPOILT = "0" * 16
"""The machine whose sheets the simulation damages."""


class Tally(NamedTuple):
    successes: int
    failures: int


UNUSED = Tally(0, 0)


def commits(registry):
    """Return the commit of each outcome ref."""
    refs = registry.git.references
    return {ref: refs[ref].target for ref in refs if ref.startswith(PREFIX)}


def contents(registry):
    """Return the bytes of each sound sheet, by its writer's email and machine."""
    return {
        tuple(ref.removeprefix(PREFIX).split("/")): registry.git[commit].tree[FILE].data
        for ref, commit in commits(registry).items()
        if not ref.endswith(SPOILT)
    }


def damaged(registry):
    return [ref for ref in commits(registry) if ref.endswith(SPOILT)]


def counts(registry, people=None):
    """Return each tree's tally, among these people or else among everyone."""
    found = {}
    for (email, _), content in contents(registry).items():
        for trees in json.loads(content)["counts"].values():
            for tree, (successes, failures) in trees.items():
                if people is None or email in people:
                    old = found.get(tree, UNUSED)
                    found[tree] = Tally(old.successes + successes, old.failures + failures)
    return found


def holdings(registry):
    """Return the email, name and tree of everything that any machine says it holds."""
    return {
        (email, name, tree)
        for (email, _), content in contents(registry).items()
        for name, trees in json.loads(content).get("report", {}).get("inventory", {}).items()
        for tree in trees
    }


def spoil(registry, person, content):
    """Put a damaged sheet on a ref of this person's, as if from another machine of theirs."""
    git, index, who = registry.git, pygit2.Index(), registry.signature(person)
    index.add(pygit2.IndexEntry(FILE, git.create_blob(content), FileMode.BLOB))
    commit = git.create_commit(None, who, who, "Outcomes", index.write_tree(git), [])
    git.references.create(f"{PREFIX}{person.email}/{SPOILT}", commit, force=True)
