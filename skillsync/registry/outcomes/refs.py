"""The refs on which a registry keeps each writer's counts."""

from collections.abc import Mapping
from typing import Protocol

from skillsync.git import side_refs
from skillsync.git.side_refs import Content, Update
from skillsync.git.source import Source
from skillsync.registry.outcomes import sheet
from skillsync.support import ref_names


class OutcomeRefs(Protocol):
    def list(self) -> dict[str, str]:
        """Return the commit of each ref."""

    def read(self, refs: Mapping[str, str]) -> dict[str, Content]:
        """Return the sheet on each ref, at the commit that is given for it."""

    def replace(self, updates: Mapping[str, Update]) -> dict[str, str]:
        """Write sheets, and return their commits. Raises PushRaced if a ref has moved."""


class GitRefs:
    def __init__(self, source: Source) -> None:
        self._source = source

    def list(self) -> dict[str, str]:
        return side_refs.listed(self._source, ref_names.OUTCOME_REFS)

    def read(self, refs: Mapping[str, str]) -> dict[str, Content]:
        found = side_refs.read(self._source, refs.values(), sheet.FILE, sheet.MAX_BYTES)
        return {ref: found[id] for ref, id in refs.items()}

    def replace(self, updates: Mapping[str, Update]) -> dict[str, str]:
        return side_refs.replace(self._source, sheet.FILE, updates)
