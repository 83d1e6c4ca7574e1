"""Results of evals that nobody ran, and ways to put them in a machine or a registry."""

import json
import os
from unittest import mock

from skillsync.registry.evals import sharing
from skillsync.registry.evals.result import EvalResult, PassRate
from skillsync.registry.read.pool import Pool

DAY = "2026-03-0{}T10:00:00Z".format


def result(name, tree, **changes):
    sides = PassRate(0.9, 0.8, 0.96), PassRate(0.5, 0.35, 0.65)
    about = name, tree, None, "claude", "sonnet", None, "", DAY(1), "better", False
    return EvalResult(*about, *sides, 12, 3, 0, 0, 0, None, None)._replace(**changes)


def keep(machine, *results):
    with mock.patch.dict(os.environ, machine.env, clear=True):
        for one in results:
            sharing.keep(one)


def share(machine, one, *, offline=False):
    with mock.patch.dict(os.environ, machine.env, clear=True):
        pool = Pool(offline=offline)
        return sharing.share(pool.open(pool.default()), one)


def record(machine, repository, one, *, beside="", parent=None, **changes):
    """Commit a result with plain Git, with any changes to its JSON, and return the commit."""

    def git(*args, stdin=None):
        return machine.git(*args, cwd=repository, stdin=stdin and stdin.encode())

    blob = git("hash-object", "-w", "--stdin", stdin=json.dumps(json.loads(one.render()) | changes))
    names = filter(None, ("eval.json", beside))
    tree = git("mktree", stdin="".join(f"100644 blob {blob}\t{name}\n" for name in names))
    return git("commit-tree", "-m", "By hand", *(["-p", parent] if parent else []), tree)


def plant(machine, bare, one, **changes):
    """Put a result in a registry as its administrator would, past any guard."""
    machine.git("update-ref", one.ref, record(machine, bare, one, **changes), cwd=bare)
