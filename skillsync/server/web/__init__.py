"""The web catalogue, and the address of each of its pages."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from skillsync.server.settings import Settings
from skillsync.server.web import browsing, forms, index, lessons, proposals
from skillsync.server.web.accounts import sign_in, tokens
from skillsync.server.web.pages import endpoint, error_page
from skillsync.server.web.publishing import edit, upload
from skillsync.server.web.safety import SecurityHeaders
from skillsync.server.web.skill import files, history, outcomes, overview, rollout
from skillsync.server.web.skill.header import skill_endpoint
from skillsync.support.errors import Failure


def application(settings: Settings) -> Starlette:
    # Diffs, archives and reviews can take seconds, so they stay off the threads for quick reads.
    routes = [
        Route("/", endpoint(browsing.front_page)),
        Route("/.well-known/agent-skills/index.json", index.listing),
        Route("/.well-known/agent-skills/{name}/{tree}.zip", index.archive),
        Route("/skills/{only}/.well-known/agent-skills/index.json", index.listing),
        Route("/skills/{only}/.well-known/agent-skills/{name}/{tree}.zip", index.archive),
        Route("/skills/{name}", skill_endpoint(overview.overview_page)),
        Route("/skills/{name}/files", skill_endpoint(files.files_page)),
        Route("/skills/{name}/files/{path:path}", skill_endpoint(files.file_page)),
        Route("/skills/{name}/raw/{path:path}", skill_endpoint(files.raw)),
        Route("/skills/{name}/blame/{path:path}", skill_endpoint(history.blame_page, slow=True)),
        Route("/skills/{name}/edit/{path:path}", skill_endpoint(edit.form_page)),
        Route("/skills/{name}/edit/{path:path}", forms.endpoint(edit.submit), methods=["POST"]),
        Route("/skills/{name}/download", skill_endpoint(files.download, slow=True)),
        Route("/skills/{name}/history", skill_endpoint(history.history_page)),
        Route("/skills/{name}/changes", skill_endpoint(history.changes_page, slow=True)),
        Route("/skills/{name}/outcomes", skill_endpoint(outcomes.outcomes_page)),
        Route("/skills/{name}/rollout", skill_endpoint(rollout.rollout_page, slow=True)),
        Route("/skills/{name}/rollout", forms.endpoint(rollout.steer), methods=["POST"]),
        Route("/publish", endpoint(upload.form_page)),
        Route("/publish", forms.endpoint(upload.submit), methods=["POST"]),
        Route("/proposals", endpoint(proposals.proposals_page, slow=True)),
        Route("/proposals/{id:path}", endpoint(proposals.proposal_page, slow=True)),
        Route("/proposals/{id:path}", forms.endpoint(proposals.settle), methods=["POST"]),
        Route("/lessons", endpoint(lessons.lessons_page, slow=True)),
        Route("/lessons", forms.endpoint(lessons.settle), methods=["POST"]),
        Route("/tokens", endpoint(tokens.tokens_page)),
        Route("/tokens", forms.endpoint(tokens.create), methods=["POST"]),
        Route("/tokens/revoke", forms.endpoint(tokens.revoke), methods=["POST"]),
        Route("/sign-in", sign_in.sign_in, methods=["GET", "POST"]),
        Route("/sign-out", sign_in.sign_out, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    if settings.oidc:
        from skillsync.server.web.accounts import single_sign_on  # only this needs Authlib

        routes += [
            Route("/sign-in/start", single_sign_on.start),
            Route(single_sign_on.CALLBACK, single_sign_on.finish),
        ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(SecurityHeaders)],
        exception_handlers=dict.fromkeys((Failure, OSError, HTTPException), error_page),
    )
