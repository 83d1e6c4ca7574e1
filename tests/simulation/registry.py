"""What the team's registry holds, read and written with Git's library alone."""

import time
import tomllib
from collections import defaultdict
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

import pygit2
import tomlkit
from pygit2.enums import FileMode

from tests.simulation import marks

BRANCH = "refs/heads/main"
ROOT, OPEN, VAULT = ".", "open", "vault"


class Version(NamedTuple):
    """A skill after a commit that changed or moved it. Both are None once it is unpublished."""

    folder: str | None
    tree: str | None


class Revision(NamedTuple):
    label: str
    tree: str
    position: int
    """That of its commit on the branch."""
    author: str


class Registry:
    def __init__(self, git):
        self.git = git
        self.tip = None
        self.history = defaultdict(list)
        self.made = defaultdict(list)
        """By name: its revisions, oldest first."""
        self.settings = {}
        self.has_had_rules = False
        self.elapsed = 0
        """How many seconds the simulation has added to the real time."""
        self.dates = []
        """For each commit: its date, and the true time at which it arrived."""
        self.files = {}
        """By tree: each file's bytes and executable bit."""
        self.yanked = set()
        self.ever_yanked = set()
        self.marks = set()
        """The marks that have ever been on the branch."""
        self.readable = set()
        """The marks that the reader of the open folder may see."""
        self.folders = defaultdict(set)
        """By person: the folders on which they have a role."""
        self.roles_moved = False
        """Whether any role has changed since the first commit."""
        self.ever_readable = defaultdict(set)
        """By person: the marks that their roles have ever let them see."""
        self.commits = []
        self._objects = set()
        self.refresh()

    def time(self):
        """Return the time by a clock that is right."""
        return int(time.time()) + self.elapsed

    def now(self, name):
        return (self.history.get(name) or [Version(None, None)])[-1]

    def published(self):
        return [name for name in sorted(self.history) if self.now(name).tree]

    def trees(self, name):
        return [version.tree for version in self.history.get(name, ()) if version.tree]

    def revisions(self, name):
        """Return each revision's tree, by its label."""
        return {one.label: one.tree for one in self.made[name]}

    def trees_shown(self, who, name):
        """Return the trees of a skill that the server shows a person.

        Those are none if it was last in a hidden folder. Otherwise they go back to the last
        revision that was only ever in one.
        """
        if ROOT in self.folders[who]:
            return set(self.trees(name))
        shown = set()
        for tree, versions in groupby(reversed(self.history.get(name, ())), lambda one: one.tree):
            folders = [version.folder for version in versions]
            if tree and self.folders[who].isdisjoint(folders if shown else folders[:1]):
                break
            shown |= {tree} - {None}
        return shown

    def marks_of(self, tree):
        return marks.of_files(self.files[tree]) if tree else set()

    def current_lines(self, name):
        """Return the marks of the newest revision, less those that a yanked revision added."""
        earlier, withdrawn = set(), set()
        for tree in self.trees(name):
            if tree in self.yanked:
                withdrawn |= self.marks_of(tree) - earlier
            earlier |= self.marks_of(tree)
        return self.marks_of(self.now(name).tree) - withdrawn

    def unread_objects(self):
        """Return the content of each object, on the branch or not, new since the last call."""
        new = set(self.git.odb) - self._objects
        self._objects |= new
        return [self.git[one].read_raw() for one in new]

    def refresh(self):
        commit, new = self.git.references[BRANCH].peel(), []
        while commit and commit.id != self.tip:
            new.append(commit)
            commit = commit.parents[0] if commit.parents else None
        assert commit or not self.tip, "only Git: the registry's history was rewritten"
        for commit in reversed(new):
            self._read(commit)

    def commit(self, person, files, message):
        """Commit as plain Git would. A file whose value is None is deleted."""
        index = pygit2.Index()
        index.read_tree(self.git[self.tip].tree)
        for path, file in files.items():
            if file is None:
                index.remove(path)
            else:
                mode = FileMode.BLOB_EXECUTABLE if file[1] else FileMode.BLOB
                index.add(pygit2.IndexEntry(path, self.git.create_blob(file[0]), mode))
        who = self.signature(person)
        self.git.create_commit(BRANCH, who, who, message, index.write_tree(self.git), [self.tip])
        self.refresh()

    @contextmanager
    def editing_settings(self, person, message):
        """Yield `registry.toml` as a document, and commit what was done to it."""
        settings = tomlkit.parse(self.git[self.tip].tree["registry.toml"].data)
        yield settings
        self.commit(person, {"registry.toml": (tomlkit.dumps(settings).encode(), False)}, message)

    def signature(self, person):
        return pygit2.Signature(person.name.title(), person.email, self.time(), 0)

    def _read(self, commit):
        found, touched = {}, set()
        for folder in (entry for entry in commit.tree if entry.type_str == "tree"):
            for skill in folder:
                assert skill.name not in found, f"{skill.name} is in two folders of the registry"
                found[skill.name] = Version(folder.name, str(skill.id))
                self.files[str(skill.id)] = self.files.get(str(skill.id)) or _files(skill)
        for name in {*found, *self.history}:
            before, after = self.now(name), found.get(name, Version(None, None))
            if after.tree and after.tree != before.tree:
                label, at = f"r{len(self.made[name]) + 1}", len(self.commits)
                self.made[name].append(Revision(label, after.tree, at, commit.author.email))
            if before != after:
                self.history[name].append(after)
                touched |= {before.folder, after.folder}
                self.marks |= self.marks_of(after.tree)
                self.readable |= self.marks_of(after.tree) if after.folder == OPEN else set()
        self.settings = settings = tomllib.loads(commit.tree["registry.toml"].data.decode())
        self.has_had_rules |= "rollouts" in settings
        yanks = settings.get("yanked", [])
        self.yanked = {yank["tree"] for yank in yanks}
        self.ever_yanked |= self.yanked
        for entry in (*yanks, *settings.get("halted", []), *settings.get("deprecated", [])):
            self.marks |= (reason := marks.found_in(entry.get("reason", "").encode()))
            if Version(OPEN, entry["tree"]) in self.history[entry["name"]]:
                self.readable |= reason
        self.marks |= marks.found_in(commit.raw_message)
        if touched - {None} == {OPEN}:
            self.readable |= marks.found_in(commit.raw_message)
        self._read_roles(settings["grants"])
        self.tip = commit.id
        self.commits.append(commit.id)
        self.dates.append((commit.commit_time, self.time()))

    def _read_roles(self, grants):
        folders = defaultdict(set)
        for grant in grants:
            who = grant["who"].partition("@")[0]
            folders[who].add(grant["folder"])
            self.ever_readable[who] |= self.marks if grant["folder"] == ROOT else self.readable
        self.roles_moved |= any(folders[who] != before for who, before in self.folders.items())
        self.folders = folders


def _files(tree, at=""):
    files = {}
    for entry in tree:
        if entry.type_str == "tree":
            files |= _files(entry, f"{at}{entry.name}/")
        else:
            files[at + entry.name] = entry.data, entry.filemode == FileMode.BLOB_EXECUTABLE
    return files
