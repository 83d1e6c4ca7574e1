"""What all of a skill's pages share: their top, and the answer for a name that is not one skill."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.finding.ambiguity import Ambiguous
from skillsync.registry.read.which import Unpublished
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.stages import Stages
from skillsync.server.web import links, pages
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.pages import Handler, Page
from skillsync.skill import paths


def skill_endpoint(
    handler: Handler, *, slow: bool = False
) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: Request, backend: ServerBackend) -> Page | Response:
        address, view = links.requested_address(request), backend.view
        try:
            return handler(request, backend)
        except Ambiguous:
            namesakes = [(one, links.address_of(view, one)) for one in view.skills(address.name)]
            return Page("namesakes", 300, name=address.name, namesakes=namesakes)
        except Unpublished as gone:
            last = next((one for one in view.history(gone.end) if one.tree), None)
            return Page("unpublished", 410, **values(backend, address, gone.end), last=last)

    return pages.endpoint(answer, slow=slow)


def values(backend: ServerBackend, address: SkillAddress, revision: Revision) -> dict[str, Any]:
    return {
        "skill": revision,
        "address": address._replace(name=revision.name),
        "folder": paths.parent(revision.location),
        "yank": backend.view.yank_of(revision),
        "stage": Stages(backend.view).of(revision),
        "deprecation": backend.view.deprecation_of(revision),
        "is_gone": not (revision.locations or backend.view.skills(revision.name)),
    }
