"""A skill's success, revision by revision."""

from starlette.requests import Request

from skillsync.hosting.server_backend import ServerBackend
from skillsync.server.web import links
from skillsync.server.web.pages import Page, Pager
from skillsync.server.web.skill import chart, header


def outcomes_page(request: Request, backend: ServerBackend) -> Page:
    address, pager = links.requested_address(request).at(None), Pager(request)
    trend = backend.trend(address.reference)
    newest_first = trend.points[::-1]
    return Page(
        "outcomes",
        **header.values(backend, address, trend.last),
        trend=trend,
        marks=chart.marks(newest_first[pager.end - pager.size :][::-1]),
        grid=chart.GRID,
        rows=[(point, *chart.interval(point.tally)) for point in pager.take(newest_first)],
        pager=pager,
    )
