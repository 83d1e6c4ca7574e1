"""Who changed a skill: its revisions, each one's diff, and the origin of each line."""

from itertools import groupby

from starlette.requests import Request
from starlette.responses import Response

from skillsync.hosting.catalogue import blame
from skillsync.hosting.server_backend import ServerBackend
from skillsync.server.web import links, patches
from skillsync.server.web.highlighting import Highlighter
from skillsync.server.web.pages import Page, Pager
from skillsync.server.web.skill import files, header
from skillsync.support import text
from skillsync.support.errors import UsageError


def history_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request).at(None), Pager(request)
    entries = backend.history(address.reference, pager.end + 1)
    rows = [
        (found.revision, backend.view.yank_of(found.revision), *facts)
        for found, *facts in pager.take(entries)
    ]
    top = header.values(backend, address, entries[0].found.revision)
    return Page("history", **top, entries=rows, pager=pager)


def changes_page(request: Request, backend: ServerBackend) -> Page | Response:
    address = links.requested_address(request)
    revision = backend.open(address.reference).skill.revision
    changes = backend.changes(address.reference)
    if "patch" in request.query_params:
        return patches.download(changes, f"{revision.name}-{revision.label}")
    previous, following = backend.neighbours(address.at(None).reference, revision)

    def locate(path: str, before: bool) -> str | None:
        side = previous if before else revision
        return address.at(side.label).url("raw", path) if side else None

    return Page(
        "changes",
        **header.values(backend, address, revision),
        patches=patches.lay_out(changes, locate),
        previous=previous,
        following=following,
    )


def blame_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request), Pager(request, files.MAX_NUMBERED_LINES)
    opened = files.open_file(request, backend, address)
    if (content := opened.text) is None:
        raise UsageError(f"{opened.path} is not text, or is too large", "See the skill's history.")
    origins = blame.origins(backend.view, opened.revision, opened.path)
    lines = Highlighter().file(opened.path, text.unix_lines(content))
    rows = pager.take(list(enumerate(zip(origins, lines, strict=False), 1)))
    hunks = [
        (origin, [(number, line) for number, (_, line) in run])
        for origin, run in groupby(rows, key=lambda row: row[1][0])
    ]
    top = header.values(backend, address, opened.revision)
    return Page("blame", **top, path=opened.path, hunks=hunks, pager=pager)
