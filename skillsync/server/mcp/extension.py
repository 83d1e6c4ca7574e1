"""The official Skills extension: `skills/list`, `skills/get` and `skill://` resources."""

import base64
import mimetypes
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote

from mcp.extensions.skills import types
from mcp.extensions.skills.catalog import SkillCatalog
from mcp.extensions.skills.server import Skills
from mcp.shared.exceptions import MCPError
from mcp.types import (
    INVALID_PARAMS,
    BlobResourceContents,
    ReadResourceRequestParams,
    ReadResourceResult,
    TextResourceContents,
)

from skillsync.git.source import redact
from skillsync.hosting.backend import SkillBackend
from skillsync.integrations import builtin
from skillsync.server import work
from skillsync.server.mcp import schemas
from skillsync.server.mcp.registrar import BackendFactory
from skillsync.skill import paths
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill, Failure, NotFound

T = TypeVar("T")

_SCHEME = "skill://"
_PAGE = 50
_MAX_PAGES = 100
"""The SDK's client gives up on a longer listing."""


class SkillsExtension(Skills):
    """Reads from Git for each request, since a registry is too large for the SDK's catalogue."""

    def __init__(self, backend_for: BackendFactory, *, local: bool) -> None:
        super().__init__(list_skills=self._list, get_skill=self._get)
        self._backend_for = backend_for
        self._local = local

    async def read_resource(
        self, ctx: Any, params: ReadResourceRequestParams
    ) -> ReadResourceResult | None:
        if not params.uri.startswith(_SCHEME):
            return None
        return await self._ask(ctx, lambda backend: _read(backend, params.uri))

    async def _list(
        self, ctx: Any, params: types.ListSkillsRequestParams
    ) -> types.ListSkillsResult:
        return await self._ask(ctx, lambda backend: _page(backend, params.cursor))

    async def _get(self, ctx: Any, params: types.GetSkillRequestParams) -> types.GetSkillResult:
        name = _split(params.uri)[0]
        skill = await self._ask(ctx, lambda backend: _entry(name, _files(backend, name)))
        if skill is None or skill.uri != params.uri:
            cause = "its front matter does not follow the spec; use the get_skill tool"
            raise MCPError(code=INVALID_PARAMS, message=f"{params.uri} is not served: {cause}")
        return types.GetSkillResult(skill=skill)

    async def _ask(self, ctx: Any, job: Callable[[SkillBackend], T]) -> T:
        try:
            slow = self._local  # on stdio, any read may wait for a Git host
            return (await work.run(lambda: job(self._backend_for(ctx.request)), slow=slow))[0]
        except Failure as error:
            shown = error if self._local else work.for_reader(error)
            raise MCPError(code=INVALID_PARAMS, message=redact(str(shown))) from None


def _page(backend: SkillBackend, cursor: str | None) -> types.ListSkillsResult:
    """Return one page of skills. A name that fits two different ones has no URI."""
    by_name: dict[str, list[Any]] = {}
    for skill in backend.skills_to_use():
        by_name.setdefault(skill.revision.name, []).append(skill)
    by_name.pop(builtin.NAME, None)
    single = [same[0] for same in by_name.values() if len({s.revision.tree for s in same}) == 1]
    shown, following = schemas.page(single, cursor, max(_PAGE, len(single) // _MAX_PAGES + 1))
    entries = [] if cursor else [_entry(builtin.NAME, builtin.files())]
    for registry, revision in shown:
        try:
            entries.append(_entry(revision.name, registry.package(revision)))
        except BadSkill:
            continue
    return types.ListSkillsResult(skills=list(filter(None, entries)), next_cursor=following)


def _entry(name: str, files: Package) -> types.Skill | None:
    """Return a skill's entry, or None if the extension's stricter rules do not admit it."""
    try:
        catalogue = SkillCatalog({f"{name}/{path}": file.data for path, file in files.items()})
    except ValueError:
        return None
    return catalogue.skills.get(f"{_SCHEME}{name}/{paths.SKILL_FILE}")


def _read(backend: SkillBackend, uri: str) -> ReadResourceResult:
    name, path = _split(uri)
    file = _files(backend, name).get(path)
    if file is None:
        raise NotFound(f"{name} has no file {path}")
    kind = "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0]
    content: TextResourceContents | BlobResourceContents
    try:
        content = TextResourceContents(uri=uri, mime_type=kind, text=file.data.decode())
    except UnicodeDecodeError:
        blob = base64.b64encode(file.data).decode()
        content = BlobResourceContents(uri=uri, mime_type=kind, blob=blob)
    return ReadResourceResult(contents=[content])


def _files(backend: SkillBackend, name: str) -> Package:
    return builtin.files() if name == builtin.NAME else backend.open(name, to_use=True).files


def _split(uri: str) -> tuple[str, str]:
    name, _, path = uri.removeprefix(_SCHEME).partition("/")
    return name, unquote(path)
