"""A user's own checkout: what it tracks, and what its ignore rules leave out."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from skillsync.git import process
from skillsync.skill import ignore, limits, paths
from skillsync.skill.boundary import Boundary

_RECENT_COMMITS = 20


class WorkTree:
    """One checkout. It remembers its answers, so it is made afresh for each command."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._rules: dict[Path, ignore.Rules] = {}
        self._is_ancestor: dict[str, bool] = {}

    def git(self, *args: str, stdin: bytes = b"") -> str:
        """Run a Git command here, with paths taken literally."""
        return process.run(
            *args,
            git_dir=self.root / ".git",
            cwd=self.root,
            settings=[("core.fsmonitor", "")],  # it names a program, which reading would start
            env={"GIT_LITERAL_PATHSPECS": "1", "GIT_WORK_TREE": str(self.root)},
            stdin=stdin,
        )

    def relative(self, path: Path) -> str:
        """Return `path` as Git spells it, which is empty for the root."""
        return "/".join(path.relative_to(self.root).parts)

    def files(self, folder: Path, *options: str) -> list[str]:
        """List what `git ls-files` finds below `folder`, which by default is what is tracked."""
        return self.files_in([folder], *options)[folder]

    def files_in(self, folders: Sequence[Path], *options: str) -> dict[Path, list[str]]:
        """As `files`, for several folders in one call."""
        prefixes = {folder: self.relative(folder) for folder in folders}
        try:
            pathspecs = (prefix or "." for prefix in prefixes.values())
            listed = self.git("ls-files", "-z", *options, "--", *pathspecs).split("\0")[:-1]
        except process.GitFailed as error:
            if "not a git repository" not in error.stderr:  # as in a worktree without its own
                raise
            listed = []
        return {folder: list(_below(prefix, listed)) for folder, prefix in prefixes.items()}

    @contextmanager
    def untracking(self, places: Sequence[Path]) -> Iterator[None]:
        """Stage the removal of these paths, which stay on disk. An error in the block undoes it."""
        pathspecs = [self.relative(place) for place in places]
        before = self.git("ls-files", "-z", "--stage", "--", *pathspecs) if places else ""
        if before:  # Git refuses if that would lose content that only the index has
            self.git("rm", "-r", "--cached", "--quiet", "--ignore-unmatch", "--", *pathspecs)
        try:
            yield
        except BaseException:
            if before:
                self.git("update-index", "-z", "--index-info", stdin=os.fsencode(before))
            raise

    @property
    def object_store(self) -> Path:
        return self.root / self.git("rev-parse", "--git-path", "objects").rstrip("\n")

    @property
    def boundary(self) -> Boundary:
        """What a skill's links may bring from this checkout: only what is tracked."""

        def is_tracked(path: str) -> bool:
            return paths.composed(path) in self._modes or paths.composed(path) in self._folders

        return Boundary(self.root, "its Git repository", is_tracked)

    def is_executable(self, file: Path) -> bool | None:
        """Return whether the index has a file as executable, or None if it has no such file."""
        real = Path(os.path.realpath(file))
        path = self.relative(real) if real.is_relative_to(self.root) else ""
        return {"100755": True, "100644": False}.get(self._modes.get(paths.composed(path), ""))

    @cached_property
    def trusts_modes(self) -> bool:
        """Whether Git takes the executable bit from the disk here."""
        return self._setting("--type=bool", "--default=true", "core.fileMode") == "true"

    @cached_property
    def _modes(self) -> dict[str, str]:
        """The mode of each tracked path, with the path composed."""
        entries = (entry.partition("\t") for entry in self.files(self.root, "--stage"))
        return {paths.composed(path): about.split()[0] for about, _, path in entries}

    @cached_property
    def _folders(self) -> set[str]:
        return set(paths.folders_of(self._modes))

    @cached_property
    def head(self) -> str | None:
        """The commit that is checked out, if there is one."""
        try:
            return self.git("rev-parse", "--verify", "--quiet", "HEAD").strip()
        except process.GitFailed:
            return None

    @cached_property
    def is_shallow(self) -> bool:
        return bool(self.head) and "true" in self.git("rev-parse", "--is-shallow-repository")

    @cached_property
    def recent_trees(self) -> set[tuple[str, str]]:
        """Each folder that the latest commits changed, with the trees that it had before."""
        if self.head is None:
            return set()
        commits = self.git("rev-list", f"--max-count={_RECENT_COMMITS}", "HEAD", "--").encode()
        options = ("--stdin", "-t", "-m", "-z", "--no-commit-id", "--no-renames")
        fields = self.git("diff-tree", *options, stdin=commits).split("\0")
        changes = zip(fields[::2], fields[1::2], strict=False)
        return {(path, about.split()[2]) for about, path in changes if about.startswith(":040000")}

    def continues(self, commit: str) -> bool:
        """Whether `commit` is checked out, or is an ancestor of what is."""
        if commit not in self._is_ancestor:
            try:
                self._is_ancestor[commit] = not self.git("rev-list", "-1", commit, "^HEAD", "--")
            except process.GitFailed:
                self._is_ancestor[commit] = False
        return self._is_ancestor[commit]

    def ignore_levels(self, folder: Path, *, personal: bool = True) -> list["IgnoreLevel"]:
        """Return the ignore rules that reach into `folder` from above it, the strongest first.

        Without `personal`, they are only those that every clone has.
        """
        above = [parent for parent in folder.parents if parent.is_relative_to(self.root)]
        files = [(parent, parent / ".gitignore") for parent in above]
        files += [(self.root, file) for file in self._personal_ignore_files if personal]
        levels = []
        for base, file in files:
            if file not in self._rules:
                lines = ignore.read_lines(file, str(file), limits.PROJECT_IGNORE_BYTES)
                self._rules[file] = ignore.Rules(map(self.fold, lines))
            levels.append(IgnoreLevel("/".join(folder.relative_to(base).parts), self._rules[file]))
        return levels

    def fold(self, text: str) -> str:
        """Return `text` in the case in which this checkout compares it."""
        return text.lower() if self._ignores_case else text

    @cached_property
    def _ignores_case(self) -> bool:
        return self._setting("--type=bool", "--default=false", "core.ignoreCase") == "true"

    @cached_property
    def _personal_ignore_files(self) -> list[Path]:
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        files = [self._setting("--type=path", f"--default={usual}", "core.excludesFile")]
        try:
            files.insert(0, self.git("rev-parse", "--git-path", "info/exclude").rstrip("\n"))
        except process.GitFailed:  # its .gitignore files still say what is private
            files.insert(0, ".git/info/exclude")
        return [self.root / file for file in files]

    def _setting(self, *args: str) -> str:
        return self.git("config", "--get", *args).rstrip("\n")


class IgnoreLevel(NamedTuple):
    """One ignore file, as it bears on a folder below it."""

    prefix: str
    """The way from the place of the rules down to that folder."""
    rules: ignore.Rules


def find(folder: Path, make: Callable[[Path], WorkTree] = WorkTree) -> WorkTree | None:
    """Return the checkout that holds `folder`, which need not exist yet."""
    root = next((p for p in (folder, *folder.parents) if os.path.lexists(p / ".git")), None)
    return make(root) if root else None


def finder() -> Callable[[Path], WorkTree | None]:
    """Return a `find` that gives folders in one checkout the same `WorkTree`."""
    return partial(find, make=cache(WorkTree))


class IgnoredAround:
    """Tells which paths in one folder the checkout around it ignores.

    Rules that match the folder itself or a parent are disregarded: they say that the skill is no
    part of the project, and nothing about what is private in it. Like Git, this does not count a
    tracked file as ignored.
    """

    def __init__(self, checkout: WorkTree, folder: Path) -> None:
        self._checkout = checkout
        self._folder = folder
        self._budget = ignore.IgnoreBudget()
        self._entered: set[str] = set()
        """Ignored folders that were let through because they hold a tracked file."""

    def __call__(self, path: str, is_folder: bool) -> bool:
        if not (paths.parent(path) in self._entered or self._matches(path, is_folder)):
            return False
        if path not in self._tracked:
            return True
        self._entered.add(path)
        return False

    def _matches(self, path: str, is_folder: bool) -> bool:
        for level, disregarded in self._levels:
            full = self._checkout.fold(paths.join(level.prefix, path))
            for rule in level.rules.matching(full, is_folder, self._budget):
                if rule not in disregarded:
                    return rule.ignores
        return False

    @cached_property
    def _levels(self) -> list[tuple[IgnoreLevel, list[ignore.Rule]]]:
        levels, found = self._checkout.ignore_levels(self._folder), []
        if self._folder == self._checkout.root and (project := find(self._folder.parent)):
            levels += project.ignore_levels(self._folder)  # the skill was cloned into it
        for level in levels:
            prefix = self._checkout.fold(level.prefix)
            places = [*paths.parents(prefix), prefix] if prefix else []
            rules = (r for place in places for r in level.rules.matching(place, True, self._budget))
            found.append((level, [rule for rule in rules if rule.ignores]))
        return found

    @cached_property
    def _tracked(self) -> set[str]:
        files = self._checkout.files(self._folder)
        return {*files, *paths.folders_of(files)}


def _below(folder: str, listed: list[str]) -> Iterator[str]:
    """Yield the listed paths that are in a folder, from there. Git on macOS composes them."""
    depth, composed = len(folder.split("/")) if folder else 0, paths.composed(folder)
    for path in listed:
        if paths.within(paths.composed(path), composed):
            yield "/".join(path.split("/")[depth:])
