"""One skill's pages."""

import shlex
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from skillsync.hosting import archives, discovery
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.finding.ambiguity import Ambiguous
from skillsync.registry.read.pool import Found
from skillsync.registry.revision import Revision
from skillsync.server.web import chart, index, links, markdown, patches, safety
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.pages import Page, Pager
from skillsync.skill import package, paths, requirements
from skillsync.skill.checks import risks
from skillsync.skill.metadata import front_matter
from skillsync.skill.package import Package
from skillsync.support import text
from skillsync.support.errors import Error
from skillsync.workspace.browse import browse

_FILES_PER_PAGE = 200
_MAX_TEXT_BYTES = 1 << 20


def overview_page(request: Request, backend: ServerBackend) -> Page:
    address, view = links.requested_address(request), backend.view
    try:
        skill, files, requires = backend.open(address.reference)
    except Ambiguous:
        namesakes = [(one, links.address_of(view, one)) for one in view.skills(address.name)]
        return Page("namesakes", 300, name=address.name, namesakes=namesakes)
    revision = skill.revision
    header = _header(backend, address, revision)
    main = package.skill_file(files) or paths.SKILL_FILE
    data = files[main].data if main in files else b""
    context = markdown.FileContext(header["address"], main, files)
    on_page = f"name {revision.name} description {revision.description}"
    listed = not address.rev and discovery.can_list(view, revision.name)
    return Page(
        "overview",
        **header,
        score=skill.score,
        main=main,
        prose=markdown.render_file(data, context, on_page),
        plain=front_matter.body(data)[: markdown.MAX_CHARACTERS],
        files=files,
        scripts=risks.changed_scripts({}, files),
        requires=[(one, SkillAddress(*requirements.parse(one)[:2])) for one in requires],
        install=shlex.join(["skillsync", "install", header["address"].reference]),
        add=listed and index.command(request, revision.name),
        base=revision.label,
        fork=request.scope["site"].forks.check_of(revision),
    )


def files_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request), Pager(request, _FILES_PER_PAGE)
    skill, files, _ = backend.open(address.reference)
    listed = pager.take(sorted(files.items(), key=lambda pair: ("/" in pair[0], pair[0])))
    return Page("files", **_header(backend, address, skill.revision), files=listed, pager=pager)


def file_page(request: Request, backend: ServerBackend) -> Page:
    revision, files, path, data = _opened_file(request, backend)
    header = _header(backend, links.requested_address(request), revision)
    content = _as_text(data)
    is_markdown, formatted = path.lower().endswith(".md") and content is not None, None
    if is_markdown and "source" not in request.query_params:
        formatted = markdown.render_file(data, markdown.FileContext(header["address"], path, files))
    return Page(
        "file",
        **header,
        path=path,
        file=files[path],
        content=content,
        prose=formatted,
        is_markdown=is_markdown,
        is_picture=bool(markdown.picture_type(path)),
    )


def raw(request: Request, backend: ServerBackend) -> Response:
    _, _, path, data = _opened_file(request, backend)
    kind = markdown.picture_type(path) or "application/octet-stream"
    return safety.attachment(data, paths.base(path), kind)


def download(request: Request, backend: ServerBackend) -> Response:
    skill, files, _ = backend.open(links.requested_address(request).reference)
    revision = skill.revision
    if yank := backend.view.yank_of(revision):
        raise Error(yank.explain(revision.label), "Choose another revision from its history.")
    data = archives.for_download(files, revision)
    return safety.attachment(data, f"{revision.name}-{revision.label}.zip", "application/zip")


def history_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request).at(None), Pager(request)
    entries = backend.history(address.reference, pager.end + 1)
    rows = [
        (found.revision, files, backend.view.yank_of(found.revision))
        for found, files in pager.take(entries)
    ]
    header = _header(backend, address, entries[0].found.revision)
    return Page("history", **header, entries=rows, pager=pager)


def changes_page(request: Request, backend: ServerBackend) -> Page | Response:
    address = links.requested_address(request)
    revision = backend.open(address.reference).skill.revision
    changes = backend.changes(address.reference)
    if "patch" in request.query_params:
        return patches.download(changes, f"{revision.name}-{revision.label}")
    return Page("changes", **_header(backend, address, revision), patches=patches.lay_out(changes))


def outcomes_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request).at(None), Pager(request)
    trend = backend.trend(address.reference)
    points = pager.take(trend.points[::-1])
    return Page(
        "outcomes",
        **_header(backend, address, trend.last),
        trend=trend,
        marks=chart.marks(points[::-1]),
        grid=chart.GRID,
        rows=[(point, *chart.interval(point.tally)) for point in points],
        pager=pager,
    )


def _header(backend: ServerBackend, address: SkillAddress, revision: Revision) -> dict[str, Any]:
    return {
        "skill": revision,
        "address": address._replace(name=revision.name),
        "folder": paths.parent(revision.location),
        "yank": backend.view.yank_of(revision),
    }


def _opened_file(request: Request, backend: ServerBackend) -> tuple[Revision, Package, str, bytes]:
    skill, files, _ = backend.open(links.requested_address(request).reference)
    path = request.path_params["path"].removeprefix("./")
    data = browse.file_of(Found(skill.registry, skill.revision), files, path)
    return skill.revision, files, path, data


def _as_text(data: bytes) -> str | None:
    try:
        content = text.decode(data) if len(data) <= _MAX_TEXT_BYTES else None
    except ValueError:
        return None
    return None if content is None or "\0" in content else content
