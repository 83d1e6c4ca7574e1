"""A skill's files: their list, each one's page and bytes, and the zip."""

from functools import cache, partial
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from skillsync.hosting import archives
from skillsync.hosting.catalogue import editing
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.read.pool import Found
from skillsync.registry.revision import Revision
from skillsync.server.web import links, markdown, safety
from skillsync.server.web.highlighting import Highlighter
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.pages import Page, Pager
from skillsync.server.web.skill import header
from skillsync.skill import limits, paths
from skillsync.skill.package import Package
from skillsync.support import text
from skillsync.support.errors import Error
from skillsync.workspace.browse import browse

_FILES_PER_PAGE = 200
MAX_NUMBERED_LINES = 5000


class OpenedFile(NamedTuple):
    revision: Revision
    files: Package
    path: str
    data: bytes

    @property
    def text(self) -> str | None:
        return text.readable(self.data, limits.SHOWN_TEXT_BYTES)


def files_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request), Pager(request, _FILES_PER_PAGE)
    skill, files, _ = backend.open(address.reference)
    listed = pager.take(sorted(files.items(), key=lambda pair: ("/" in pair[0], pair[0])))
    top = header.values(backend, address, skill.revision)
    return Page("files", **top, files=listed, pager=pager)


def file_page(request: Request, backend: ServerBackend) -> Page:
    address = links.requested_address(request)
    revision, files, path, data = opened = open_file(request, backend, address)
    top, content = header.values(backend, address, revision), opened.text
    is_markdown, prose, lines = markdown.is_markdown(path) and content is not None, None, None
    if is_markdown and "source" not in request.query_params:
        prose = markdown.render_file(data, context(backend, top["address"], revision, files, path))
    if prose is None and content and content.count("\n") <= MAX_NUMBERED_LINES:
        lines = Highlighter().file(path, content.replace("\r\n", "\n"))
    return Page(
        "file",
        **top,
        path=path,
        file=files[path],
        content=content,
        lines=lines,
        prose=prose,
        is_markdown=is_markdown,
        is_picture=bool(markdown.picture_type(path)),
        is_editable=not address.rev and editing.text_of(data) is not None,
    )


def raw(request: Request, backend: ServerBackend) -> Response:
    opened = open_file(request, backend, links.requested_address(request))
    return attachment(opened.path, opened.data)


def download(request: Request, backend: ServerBackend) -> Response:
    """Return a zip of the named revision, or else of the one that this person is to use."""
    address = links.requested_address(request)
    skill, files, _ = backend.open(address.reference, to_use=not address.rev)
    revision = skill.revision
    if yank := backend.view.yank_of(revision):
        raise Error(yank.explain(revision.label), "Choose another revision from its history.")
    data = archives.for_download(files, revision)
    return safety.attachment(data, f"{revision.name}-{revision.label}.zip", "application/zip")


def attachment(path: str, data: bytes) -> Response:
    """Return a file's bytes. Only a picture is given a type that a page could show."""
    kind = markdown.picture_type(path) or "application/octet-stream"
    return safety.attachment(data, paths.base(path), kind)


def open_file(request: Request, backend: ServerBackend, address: SkillAddress) -> OpenedFile:
    skill, files, _ = backend.open(address.reference)
    path = request.path_params["path"].removeprefix("./")
    data = browse.file_of(Found(skill.registry, skill.revision), files, path)
    return OpenedFile(skill.revision, files, path, data)


def context(
    backend: ServerBackend, address: SkillAddress, skill: Revision, files: Package, path: str
) -> markdown.FileContext:
    """Return what the links of a Markdown file can lead to."""
    outside = cache(partial(links.to_neighbour, backend.view, skill))
    return markdown.FileContext(address, path, files, outside)
