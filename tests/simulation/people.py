"""One person's machine, and what lies on its disk, read from the documented files alone."""

import json
import tomllib
from pathlib import Path
from typing import NamedTuple

from tests.harness import MARKER, Machine
from tests.simulation import marks

TARGETS = (".claude/skills", ".agents/skills")
MANIFEST, LOCK = "skillsync.toml", "skillsync.lock"


class Copy(NamedTuple):
    path: Path
    tree: str | None
    """The tree that its marker names."""
    editing: bool
    files: dict


class Person(Machine):
    def __init__(self, home, name):
        super().__init__(home, name)
        self.name, self.email = name, f"{name}@example.com"
        self.elapsed = 0
        """How many seconds the simulation has added to every clock."""
        self.clock_errors = [0]
        """How many seconds this machine's clock has been ahead of the others, ending with now."""
        self.given = set()
        """The trees that this machine has held, or that a sync was right to choose for it."""
        self.drafts = {}
        self.bases = {}
        """For each draft, the revision that its author knows it to have started from."""
        self.personal = {}
        """The files of each unmanaged skill, by its folder."""
        self.written = {}
        """Each mark that was written here and is not yet published, and where it was last seen."""
        self.backed_up = set()
        """The marks that a sync has seen in an open edit, which must survive `git clean`."""
        self.touched = set()
        """The copies whose shipped files were changed by hand, and not yet put right."""
        self.was_killed = False
        """Whether a command has been killed here since the last full install or sync."""
        self.has_moved = False
        """Whether the project has moved since the last `sync --all`."""
        self.frozen = False
        """Whether `install --frozen` may be holding the daemon at the lock."""
        self.lock_may_be_stale = False
        """Whether a killed command or Git may have left the lock and the manifest at odds."""
        self.token = None
        """The token of someone who comes through the server."""
        self.stores_token = False
        """Whether they give it to `registry add`. If not, it is in the environment."""
        self.is_revoked = False
        self.garbled = set()
        """The marks that a flipped bit in the cache has made of other marks."""
        self.copies, self.manifest, self.lock = {}, {}, {}

    @property
    def clock_error(self):
        return self.clock_errors[-1]

    @property
    def skew(self):
        """How many seconds this machine's clock is ahead of the real one."""
        return self.elapsed + self.clock_error

    def take_token(self, token):
        self.token, self.is_revoked = token, False
        if not self.stores_token:
            self.env["SKILLSYNC_TOKEN"] = token

    def read_project(self):
        """Read the project again. Copies are keyed by target and name."""
        self.manifest = toml(self.project / MANIFEST)
        self.lock = pins(toml(self.project / LOCK))
        self.copies = {
            (target, path.name): _copy(path)
            for target in TARGETS
            for path in sorted((self.project / target).glob("[!.]*"))
        }

    def held(self):
        """Return the name and tree of each copy, in the project and in the home folder."""
        at_home = [_copy(path) for one in TARGETS for path in (self.home / one).glob("[!.]*")]
        copies = (*self.copies.values(), *at_home)
        return {(copy.path.name, copy.tree) for copy in copies if copy.tree}

    def installed_names(self):
        return sorted({name for _, name in self.copies})

    def edits(self):
        return {name: copy for (_, name), copy in self.copies.items() if copy.editing}

    def wanted(self):
        """Return the constraint on each skill that the manifest names."""
        skills = self.manifest.get("skills", {}).items()
        return {n: w if isinstance(w, str) else w.get("version", "*") for n, w in skills}

    def locate_marks(self):
        """Return the file that holds each mark, among the places where a person would look."""
        rescues = sorted(self.data.glob("rescues/[!.]*/files"))
        folders = [*rescues, self.home / "work", *(self.project / one for one in TARGETS)]
        folders += self.personal
        # What a killed command had set aside is not lost while the next one can recover it.
        if self.was_killed:
            folders += [(self.project / one).parent for one in TARGETS]
        return {
            mark: folder / path
            for folder in folders
            for path, (content, _) in marks.read(folder).items()
            for mark in marks.found_in(content)
        }


def toml(path):
    """Parse a TOML file. Return nothing while it is missing or holds a merge conflict."""
    try:
        return tomllib.loads(path.read_text())
    except (FileNotFoundError, tomllib.TOMLDecodeError):
        return {}


def pins(lock):
    return {block["name"]: block for block in lock.get("skill", [])}


def _copy(path):
    files = marks.read(path)
    marker = json.loads(files.pop(MARKER, [b"{}"])[0])
    return Copy(path, marker.get("tree"), "editing" in marker, files)
