"""Telling the programs in `metadata.requires`, such as `git, jq`, from the skills."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from skillsync.registry.read.index import Index
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import requirements, tree
from skillsync.skill.metadata import traits
from skillsync.support import words
from skillsync.support.errors import BadSkill

_FAMILIAR = frozenset(
    """
    ansible awk aws az bash brew bun cargo chromium claude cmake codex composer conda curl deno
    docker dotnet fd ffmpeg ffprobe fzf gcc gcloud gh git git-lfs glab go gpg gradle graphviz grep
    helm imagemagick java jq kubectl libreoffice magick make maven mvn mysql node nodejs npm npx
    openssl pandoc perl php pip pip3 pipx playwright pnpm podman poetry poppler powershell psql pwsh
    python python3 rg ripgrep rsync ruby rustc sed sh sqlite sqlite3 ssh tar terraform tesseract
    tmux unzip uv uvx wget xcodebuild yarn yq yt-dlp zip zsh
    """.split()  # noqa: SIM905
)


class Programs:
    """A program is a bare name, not a step of a skill.toml, that its registry has never held."""

    def __init__(self, registry: Registry, skills: Collection[str] = ()) -> None:
        """`skills` are names that are known to be skills, whatever the registry holds."""
        self.found: dict[str | None, list[str]] = {}
        """The programs that were taken out, by the tree that requires them."""
        self._registry = registry
        self._skills = skills

    def skills_among(self, requires: tuple[str, ...], handle: str | None) -> tuple[str, ...]:
        """Return the requirements of the tree `handle`: no programs, and no former names."""
        unknown = [written for written in requires if self._was_never_held(written)]
        steps = self._steps(handle) if unknown and handle else ()
        if programs := [written for written in unknown if written not in steps]:
            self.found[handle] = programs
        return tuple(self._renamed(written) for written in requires if written not in programs)

    def taken_from(self, revision: Revision) -> Revision:
        """Return a revision that requires only skills."""
        if not revision.traits.requires:
            return revision
        requires = self.skills_among(revision.traits.requires, revision.tree)
        return revision._replace(traits=revision.traits._replace(requires=requires))

    def _renamed(self, written: str) -> str:
        """Return a requirement by its skill's present name, unless the former is still in use."""
        with suppress(BadSkill):  # the solver reports that
            name = requirements.parse(written).name
            if name not in self._skills:
                return requirements.renamed(written, {name: self._registry.current_name(name)})
        return written

    def _was_never_held(self, written: str) -> bool:
        registry = self._registry
        try:
            name, folder, which = requirements.parse(written)
        except BadSkill:  # the solver reports that
            return False
        if folder or which or " " in written or name in self._skills:
            return False
        # A site's index, or a restricted reader's, may hide skills. Every absent name is then an
        # error, so that a hidden skill is neither skipped nor given away.
        if not isinstance(registry.index, Index) or registry.source.is_site:
            return False
        return not (registry.index.revisions(name, most=1) or name in registry.withheld)

    def _steps(self, handle: str) -> tuple[str, ...]:
        objects, name = self._registry.objects, traits.CONTRACT_FILE
        if node := objects.node(handle, name):
            with suppress(BadSkill):  # nor were its steps read as requirements
                data = tree.read_file(objects, handle, name, node, traits.CONTRACT_BYTES)
                return traits.NONE.with_steps(data).requires
        return ()


def doubtful(new: Revision, old: Revision | None) -> set[str]:
    """Return the names that a revision newly requires, unless they are familiar programs.

    An install has to take a repository as it is, but an author can still mend a typo.
    """
    was, now = ({*map(traits.required_name, r.traits.requires)} if r else set() for r in (old, new))
    return now - was - _FAMILIAR


def describe(programs: Mapping[str, Iterable[str]]) -> str:
    """Return one sentence about the programs that any number of skills require."""
    names = dict.fromkeys(name for own in programs.values() for name in own)
    verb = "requires" if len(programs) == 1 else "require"
    rest = "that name, so it is taken for a program"
    rest = rest if len(names) == 1 else "those names, so they are taken for programs"
    return (
        f"{words.some(sorted(programs), 3)} {verb} {words.some(names)}; the registry has never "
        f"held a skill of {rest}, which skillsync does not install"
    )
