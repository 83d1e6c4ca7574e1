"""Editing one text file of a skill in the page."""

from starlette.requests import Request

from skillsync.hosting.catalogue import editing
from skillsync.hosting.catalogue.editing import Conflict, Edit, Rebased
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.publish.types import Overtaken, RepeatsYanked
from skillsync.server.web import links, markdown
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page
from skillsync.server.web.publishing import steps
from skillsync.server.web.publishing.steps import Changes
from skillsync.server.web.skill import files
from skillsync.support.errors import Error, Failure, UsageError


def form_page(request: Request, backend: ServerBackend) -> Page:
    backend.check_may_propose()
    opened = files.open_file(request, backend, links.requested_address(request).at(None))
    text = editing.text_of(opened.data)
    if text is None:
        raise UsageError(
            f"{opened.path} is not text that can be edited here",
            "Download the skill, change the file, and upload the skill again.",
        )
    form = Form({"text": text, "base": opened.revision.label}, [])
    return _page(request, backend, form)


def submit(request: Request, backend: ServerBackend, form: Form) -> Page:
    address, rebased = links.requested_address(request).at(None), None
    try:
        if form.problem:
            raise form.problem
        backend.check_may_propose()
        if "text" not in form.fields:
            raise UsageError("the form has no text", "Open the file again.")
        backend.refresh()
        edit = Edit(request.path_params["path"], form.fields["text"], form.get("base"))
        rebased = editing.rebase(backend, address.reference, edit)
        form = form.changed(text=rebased.edit.text, base=rebased.edit.base)
        submission = editing.submission(backend, rebased, steps.options_in(form))
        if form.get("step") == "preview" and submission.files == submission.before:
            raise UsageError(f"the text is the same as in {rebased.edit.base}", "Change it first.")
        shown = steps.take(backend, submission, form)
    except Conflict as error:
        return _page(request, backend, form.without("previewed"), error, rebased)
    except Overtaken as error:
        return _page(request, backend, form.without("previewed"), _for_an_edit(error), rebased)
    except (Failure, OSError) as error:
        return _page(request, backend, form, error, rebased)
    if isinstance(shown, Page):
        return shown
    previewed = form.changed(previewed=submission.fingerprint)
    return _page(request, backend, previewed, rebased=rebased, shown=shown)


def _for_an_edit(error: Overtaken) -> Error:
    """Return a refusal with advice that needs neither a download nor "Replace"."""
    if isinstance(error, RepeatsYanked):
        return error
    return Error("someone else published at the same moment", "Preview again to take that in.")


def _page(
    request: Request,
    backend: ServerBackend,
    form: Form,
    error: Exception | None = None,
    rebased: Rebased | None = None,
    shown: Changes | None = None,
) -> Page:
    """Return the form's page. It needs nothing of the skill, which may be gone by now."""
    address, path = links.requested_address(request).at(None), request.path_params["path"]
    named, prose = backend.view.skills(address.name, address.place), None
    if shown and rebased and markdown.is_markdown(path):
        context = files.context(backend, address, rebased.current, rebased.files, path)
        prose = markdown.render_file(rebased.edit.text.encode(), context)
    return steps.form_page(
        "edit",
        form,
        error,
        shown,
        address=address,
        path=path,
        prose=prose,
        base=steps.base_of(backend, named, form),
        missed=rebased.missed if rebased else [],
        must_propose=backend.must_propose(named[0].location if named else None),
    )
