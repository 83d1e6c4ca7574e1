"""A skill's first page: what it can do and needs, how to get it, and its text."""

import shlex
from typing import NamedTuple

from starlette.requests import Request

from skillsync.hosting import discovery
from skillsync.hosting.remote import evals, reports
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry import config, pushers
from skillsync.registry.read.pool import Found
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.rules import Unreleased
from skillsync.server.web import index, links, markdown, safety, wording
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.pages import Page
from skillsync.server.web.skill import files, header
from skillsync.skill import package, paths, requirements
from skillsync.skill.checks import risks, scripts
from skillsync.skill.metadata import front_matter, summary
from skillsync.support import hosts
from skillsync.support.errors import Error
from skillsync.workspace.browse import browse


class _Ways(NamedTuple):
    """The commands that get a skill, starting from a home in which nothing is set up."""

    connect: str | None
    """None where the command line would refuse to send a token."""
    install: str
    add: str | None
    dependencies: list[tuple[str, SkillAddress]]
    """The skills that only `install` brings along."""
    scripted: list[tuple[str, SkillAddress]]
    """Those of them that can run code."""


class _Zip(NamedTuple):
    """What the page's download gives this person."""

    revision: Revision | None
    dependencies: list[tuple[str, SkillAddress]] | None = None
    """None if the revision is broken, or needs a skill that they cannot get."""
    refusal: str | None = None
    """Why there is no revision to give."""

    @property
    def is_usable(self) -> bool:
        return self.dependencies is not None


def overview_page(request: Request, backend: ServerBackend) -> Page:
    address = links.requested_address(request)
    skill, content, requires = backend.open(address.reference)
    revision = skill.revision
    top = header.values(backend, address, revision)
    main = package.skill_file(content) or paths.SKILL_FILE
    data = content[main].data if main in content else b""
    context = files.context(backend, top["address"], revision, content, main)
    on_page = f"name {revision.name} description {revision.description}"
    try:
        ways, obstacle = _ways(request, backend, top["address"], revision), None
    except Error as error:
        ways, obstacle = None, wording.explain(error)[0]
    return Page(
        "overview",
        **top,
        score=skill.score,
        regression=backend.trend(address.at(None).reference).regression,
        usage=reports.usage_of(backend, revision),
        evals=evals.of_skill(backend, revision),
        pusher=pushers.other_than_author(revision, pushers.recorded(backend.view)),
        main=main,
        prose=markdown.render_file(data, context, on_page),
        plain=front_matter.body(data)[: markdown.MAX_CHARACTERS],
        files=content,
        scripts=risks.changed_scripts({}, content),
        executables=[path for path, file in content.items() if file.executable],
        requires=[(one, SkillAddress(*requirements.parse(one)[:2])) for one in requires],
        other_needs=[one for one in revision.traits.requires if one not in requires],
        compatibility=summary.read(data, revision.name).front.fields.get("compatibility"),
        ways=ways,
        obstacle=obstacle,
        zip=_zip(backend, address, revision),
        fork=request.scope["site"].forks.check_of(revision),
        notes=[],  # the page itself says that a revision is broken or yanked
    )


def _zip(backend: ServerBackend, address: SkillAddress, shown: Revision) -> _Zip:
    """Describe the download of the revision that the address names, or else of the one to use."""
    found = Found(backend.view, shown)
    try:
        revision = shown if address.rev else browse.for_use(backend.scope, found).revision
    except Error as error:
        is_stopped = isinstance(error, Unreleased)  # the page's banner has the reason
        refusal = "No revision has come to you." if is_stopped else wording.explain(error)[0]
        return _Zip(None, refusal=refusal)
    try:
        needed = backend.dependencies(revision)
    except Error:
        return _Zip(revision)
    return _Zip(revision, [(one.name, links.address_of(backend.view, one)) for one in needed])


def _ways(
    request: Request, backend: ServerBackend, address: SkillAddress, revision: Revision
) -> _Ways:
    """Return the ways to get a revision, or raise if an install of it would fail."""
    view, url = backend.view, safety.own_url(request)
    needed = backend.dependencies(revision)
    name = view.name if config.is_name(view.name) else config.free_name(view.source, {})
    can_connect = hosts.is_secure_url(url) or not request.scope["caller"].token
    is_listed = not address.rev and discovery.can_list(view, revision.name)
    return _Ways(
        shlex.join(["skillsync", "registry", "add", name, url]) if can_connect else None,
        shlex.join(["skillsync", "install", address.reference]),
        index.command(request, revision.name) if is_listed else None,
        [(one.name, links.address_of(view, one)) for one in needed],
        [
            (one.name, links.address_of(view, one))
            for one in needed
            if scripts.evidence(view.files(one))
        ],
    )
