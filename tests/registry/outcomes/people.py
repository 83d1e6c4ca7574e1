"""Machines that can also run a command in this process, and see the registry with plain Git."""

import json
import os
from contextlib import chdir, contextmanager
from unittest import mock

from skillsync.cli import main
from tests.harness import Machine, Ran, write

REFS = "refs/skillsync/outcomes/"


class Person(Machine):
    def __init__(self, home, name, registry, capsys):
        super().__init__(home, name)
        self.registry, self._capsys = registry, capsys

    def join(self, address, settings="", trusted=True):
        trust = f'trusted = ["{address}"]\n' * trusted
        text = f'default = "team"\n{settings}\n{trust}[registries]\nteam = "{address}"\n'
        write(self.config, {"config.toml": text})
        return self

    @contextmanager
    def acting(self):
        """Put this process on this machine, and in its project, for a `with` block."""
        with mock.patch.dict(os.environ, self.env, clear=True), chdir(self.project):
            yield

    def do(self, *args, code=0):
        self._capsys.readouterr()
        with self.acting():
            got = main.run([*map(str, args)])
        out, err = self._capsys.readouterr()
        assert got == code, out + err
        return Ran(got, out.encode(), err)

    def push(self, name="a", result="--success"):
        return self.do("outcome", name, result, "--push")

    def sees(self, *args):
        listed = self.do("list", "--json", *args).json
        return {one["name"]: (one["successes"], one["failures"]) for one in listed if one["uses"]}

    def there(self, *args, stdin=None):
        return self.git(*args, cwd=self.registry, stdin=stdin)

    def refs(self):
        return self.there("for-each-ref", "--format=%(refname)", "refs/skillsync").split()

    def shared(self):
        """Every use that the registry holds, added up without skillsync."""
        sheets = (json.loads(self.there("show", f"{ref}:outcomes.json")) for ref in self.refs())
        trees = (trees for sheet in sheets for trees in sheet["counts"].values())
        return sum(sum(pair) for by_tree in trees for pair in by_tree.values())

    def plant(self, writer, content):
        """Someone else's ref, holding any text, or counts by revision such as `main~:skills/a`."""
        if isinstance(content, dict):
            counts = {}
            for where, pair in content.items():
                counts.setdefault(where.split("/")[-1], {})[self.there("rev-parse", where)] = pair
            content = json.dumps({"format": 1, "counts": counts})
        stream = (
            f"commit {REFS}{writer}\ncommitter X <x@example.com> 0 +0000\ndata 0\n"
            f"M 100644 inline outcomes.json\ndata {len(content)}\n{content}\n"
        )
        self.there("fast-import", "--quiet", "--force", stdin=stream.encode())
