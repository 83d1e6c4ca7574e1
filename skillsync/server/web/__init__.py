"""The web catalogue, and the address of each of its pages."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from skillsync.server.settings import Settings
from skillsync.server.web import browsing, index, publishing, reviewing, sign_in, skill, tokens
from skillsync.server.web.pages import endpoint, error_page
from skillsync.server.web.safety import SecurityHeaders
from skillsync.support.errors import Failure


def application(settings: Settings) -> Starlette:
    # Diffs, archives and reviews can take seconds, so they stay off the threads for quick reads.
    routes = [
        Route("/", endpoint(browsing.front_page)),
        Route("/.well-known/agent-skills/index.json", index.listing),
        Route("/.well-known/agent-skills/{name}/{tree}.zip", index.archive),
        Route("/skills/{only}/.well-known/agent-skills/index.json", index.listing),
        Route("/skills/{only}/.well-known/agent-skills/{name}/{tree}.zip", index.archive),
        Route("/skills/{name}", endpoint(skill.overview_page)),
        Route("/skills/{name}/files", endpoint(skill.files_page)),
        Route("/skills/{name}/files/{path:path}", endpoint(skill.file_page)),
        Route("/skills/{name}/raw/{path:path}", endpoint(skill.raw)),
        Route("/skills/{name}/download", endpoint(skill.download, slow=True)),
        Route("/skills/{name}/history", endpoint(skill.history_page)),
        Route("/skills/{name}/changes", endpoint(skill.changes_page, slow=True)),
        Route("/skills/{name}/outcomes", endpoint(skill.outcomes_page)),
        Route("/publish", endpoint(publishing.form_page)),
        Route("/publish", publishing.submit, methods=["POST"]),
        Route("/proposals", endpoint(reviewing.proposals_page, slow=True)),
        Route("/proposals/{id:path}", endpoint(reviewing.proposal_page, slow=True)),
        Route("/proposals/{id:path}", reviewing.settle_proposal, methods=["POST"]),
        Route("/lessons", endpoint(reviewing.lessons_page, slow=True)),
        Route("/lessons", reviewing.settle_lesson, methods=["POST"]),
        Route("/tokens", endpoint(tokens.tokens_page)),
        Route("/tokens", tokens.create, methods=["POST"]),
        Route("/tokens/revoke", tokens.revoke, methods=["POST"]),
        Route("/sign-in", sign_in.sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_in.sign_out, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    if settings.oidc:
        from skillsync.server.web import single_sign_on  # only this needs Authlib

        routes += [
            Route("/sign-in/start", single_sign_on.start),
            Route(single_sign_on.CALLBACK, single_sign_on.finish),
        ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(SecurityHeaders)],
        exception_handlers=dict.fromkeys((Failure, OSError, HTTPException), error_page),
    )
