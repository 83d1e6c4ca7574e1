"""Publishing by upload."""

from contextlib import suppress

from starlette.requests import Request

from skillsync.hosting import unpacking
from skillsync.hosting.catalogue import submitting
from skillsync.hosting.catalogue.submitting import Submission
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.publish.selection import NewFiles
from skillsync.registry.publish.types import BringsBack, NameTaken, Overtaken
from skillsync.registry.read import which
from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.server.web import forms, links
from skillsync.server.web.forms import Form
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.pages import Page
from skillsync.server.web.publishing import steps
from skillsync.server.web.publishing.steps import Changes
from skillsync.support.errors import Failure


def form_page(request: Request, backend: ServerBackend) -> Page:
    """Show the form. `skill` and `base` say which revision the person sets out to change."""
    backend.check_may_propose()
    given = request.query_params
    fields = {name: given.get(name, "") for name in ("skill", "base")}
    fields["folder"] = given.get("folder", backend.own_folder)
    return _page(backend, _up_to_date(backend, Form(fields, [])))


def submit(request: Request, backend: ServerBackend, form: Form) -> Page:
    try:
        if form.problem:
            raise form.problem
        backend.check_may_propose()
        upload = unpacking.read(form.files)
        backend.refresh()
        submission = submitting.of_upload(
            backend, upload, form.get("skill"), steps.options_in(form)
        )
    except (Failure, OSError) as error:
        return _page(backend, form, error)
    try:
        shown = steps.take(backend, submission, form)
    except (Overtaken, NameTaken) as error:
        return _conflict_page(backend, form, submission, error)
    except (Failure, OSError) as error:
        return _page(backend, form, error)
    if isinstance(shown, Page):
        return shown
    previewed = _up_to_date(backend, form).changed(previewed=submission.fingerprint)
    return _page(backend, previewed, shown=shown)


def _conflict_page(
    backend: ServerBackend, form: Form, submission: Submission, error: Failure
) -> Page:
    """Show whose work is in the way, and what replacing it would change."""
    shown, forced = None, submission.replacing()
    if not isinstance(error, BringsBack):
        with suppress(Failure):
            shown = steps.changes(backend, forced, submitting.preview(backend, forced))
    # An earlier tick of "Replace" did not mean this work, and only a new one does.
    form = form.without("replace", "previewed").changed(refused_at=backend.view.tip or "")
    return _page(backend, form, error, shown, submission.current)


def _up_to_date(backend: ServerBackend, form: Form) -> Form:
    """Return the form, noting that its reader has been shown the registry as it now is."""
    return form.without("refused_at").changed(seen=backend.view.tip or "")


def _to_start_from(backend: ServerBackend, newest: Revision) -> SkillAddress:
    """Return the address of the revision that a change has to build on, whatever its stage."""
    address = links.address_of(backend.view, newest)
    with suppress(Yanked):
        return address.at(which.choose(backend.view, newest, None).revision.label)
    return address


def _page(
    backend: ServerBackend,
    form: Form,
    error: Exception | None = None,
    shown: Changes | None = None,
    in_the_way: Revision | None = None,
) -> Page:
    named = backend.view.skills(form.get("skill")) if form.get("skill") else []
    return steps.form_page(
        "publish",
        form,
        error,
        shown,
        held=form.held,
        base=steps.base_of(backend, named, form),
        in_the_way=in_the_way and (in_the_way, _to_start_from(backend, in_the_way)),
        new_files=error.files if isinstance(error, NewFiles) else form.get("include").splitlines(),
        must_propose=backend.must_propose(named[0].location if len(named) == 1 else None),
        most_files=forms.MAX_FILES,
        most_bytes=MAX_REQUEST_BYTES,
        most_held=forms.MAX_HELD_BYTES,
    )
