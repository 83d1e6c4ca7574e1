"""One skill's pages."""

import shlex
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from skillsync.hosting import archives, discovery
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.read.pool import Found
from skillsync.registry.read.registry import Ambiguous
from skillsync.registry.revision import Revision
from skillsync.server.web import chart, index, links, pages, patches, prose, safety
from skillsync.server.web.links import Address
from skillsync.server.web.pages import Page
from skillsync.skill import package, paths, requirements
from skillsync.skill.checks import risks
from skillsync.skill.metadata import front_matter
from skillsync.skill.package import Package
from skillsync.support import text
from skillsync.support.errors import Error
from skillsync.workspace.browse import browse

_PER_PAGE = 30
_FILES_PER_PAGE = 200
_MOST_TEXT_BYTES = 1 << 20


def _overview(request: Request, desk: ServerBackend) -> Page:
    address = links.asked(request)
    try:
        skill, files, requires = desk.open(address.reference)
    except Ambiguous:
        namesakes = [(one, links.of(desk.view, one)) for one in desk.view.skills(address.name)]
        return Page("namesakes", 300, name=address.name, namesakes=namesakes)
    revision = skill.revision
    frame = _frame(desk, address, revision)
    main = package.skill_file(files) or paths.SKILL_FILE
    data = files[main].data if main in files else b""
    on_page = f"name {revision.name} description {revision.description}"
    listed = not address.rev and discovery.can_list(desk.view, revision.name)
    return Page(
        "overview",
        **frame,
        tally=skill.score.tally,
        main=main,
        prose=prose.render_file(data, prose.Home(frame["address"], main, files), on_page),
        plain=front_matter.body(data)[: prose.MOST_CHARACTERS],
        files=files,
        scripts=risks.changed_scripts({}, files),
        requires=[(one, Address(*requirements.parse(one)[:2])) for one in requires],
        install=shlex.join(["skillsync", "install", frame["address"].reference]),
        add=listed and index.command(request, revision.name),
        base=revision.label,
    )


def _files(request: Request, desk: ServerBackend) -> Page:
    address, page = links.asked(request), pages.number(request)
    skill, files, _ = desk.open(address.reference)
    end = page * _FILES_PER_PAGE
    listed = sorted(files.items(), key=lambda pair: ("/" in pair[0], pair[0]))
    return Page(
        "files",
        **_frame(desk, address, skill.revision),
        files=listed[end - _FILES_PER_PAGE : end],
        page=page,
        more=len(files) > end,
    )


def _file(request: Request, desk: ServerBackend) -> Page:
    revision, files, path, data = _opened_file(request, desk)
    frame, content = _frame(desk, links.asked(request), revision), _as_text(data)
    is_markdown, formatted = path.lower().endswith(".md") and content is not None, None
    if is_markdown and "source" not in request.query_params:
        home = prose.Home(frame["address"], path, files)
        formatted = prose.render_file(data, home)
    return Page(
        "file",
        **frame,
        path=path,
        file=files[path],
        content=content,
        prose=formatted,
        is_markdown=is_markdown,
        is_picture=bool(prose.picture_type(path)),
    )


def _raw(request: Request, desk: ServerBackend) -> Response:
    _, _, path, data = _opened_file(request, desk)
    kind = prose.picture_type(path) or "application/octet-stream"
    return safety.attachment(data, paths.base(path), kind)


def _download(request: Request, desk: ServerBackend) -> Response:
    skill, files, _ = desk.open(links.asked(request).reference)
    revision = skill.revision
    if yank := desk.view.yank_of(revision):
        raise Error(yank.explain(revision.label), "Choose another revision from its history.")
    data = archives.in_folder(files, revision)
    return safety.attachment(data, f"{revision.name}-{revision.label}.zip", "application/zip")


def _history(request: Request, desk: ServerBackend) -> Page:
    address, page = links.asked(request).at(None), pages.number(request)
    end = page * _PER_PAGE
    entries = desk.history(address.reference, end + 1)
    return Page(
        "history",
        **_frame(desk, address, entries[0].found.revision),
        entries=[
            (found.revision, files, desk.view.yank_of(found.revision))
            for found, files in entries[end - _PER_PAGE : end]
        ],
        page=page,
        more=len(entries) > end,
    )


def _changes(request: Request, desk: ServerBackend) -> Page | Response:
    address = links.asked(request)
    revision = desk.open(address.reference).skill.revision
    changes = desk.changes(address.reference)
    if "patch" in request.query_params:
        return patches.download(changes, f"{revision.name}-{revision.label}")
    return Page("changes", **_frame(desk, address, revision), patches=patches.laid_out(changes))


def _outcomes(request: Request, desk: ServerBackend) -> Page:
    address, page = links.asked(request).at(None), pages.number(request)
    trend, end = desk.trend(address.reference), page * _PER_PAGE
    points = trend.points[::-1][end - _PER_PAGE : end]
    return Page(
        "outcomes",
        **_frame(desk, address, trend.last),
        trend=trend,
        marks=chart.marks(points[::-1]),
        grid=chart.GRID,
        rows=[(point, *chart.interval(point.tally)) for point in points],
        page=page,
        more=len(trend.points) > end,
    )


def _frame(desk: ServerBackend, address: Address, revision: Revision) -> dict[str, Any]:
    return {
        "skill": revision,
        "address": address._replace(name=revision.name),
        "folder": paths.parent(revision.location),
        "yank": desk.view.yank_of(revision),
    }


def _opened_file(request: Request, desk: ServerBackend) -> tuple[Revision, Package, str, bytes]:
    skill, files, _ = desk.open(links.asked(request).reference)
    path = request.path_params["path"].removeprefix("./")
    data = browse.file_of(Found(skill.registry, skill.revision), files, path)
    return skill.revision, files, path, data


def _as_text(data: bytes) -> str | None:
    try:
        content = text.decode(data) if len(data) <= _MOST_TEXT_BYTES else None
    except ValueError:
        return None
    return None if content is None or "\0" in content else content


# Diffs and archives can take seconds, so they stay off the threads that serve quick reads.
ROUTES = [
    Route("/skills/{name}", pages.reading(_overview)),
    Route("/skills/{name}/files", pages.reading(_files)),
    Route("/skills/{name}/files/{path:path}", pages.reading(_file)),
    Route("/skills/{name}/raw/{path:path}", pages.reading(_raw)),
    Route("/skills/{name}/download", pages.reading(_download, slow=True)),
    Route("/skills/{name}/history", pages.reading(_history)),
    Route("/skills/{name}/changes", pages.reading(_changes, slow=True)),
    Route("/skills/{name}/outcomes", pages.reading(_outcomes)),
]
