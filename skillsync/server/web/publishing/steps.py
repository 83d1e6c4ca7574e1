"""The two steps that an upload and an edit share: the preview, and then the publish."""

import base64
from typing import Any, NamedTuple

from skillsync.git.failures import CheckoutBehind
from skillsync.hosting.catalogue import submitting
from skillsync.hosting.catalogue.submitting import Preview, Submission
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.publish import selection
from skillsync.registry.publish.types import PublishOptions, PublishOutcome, PublishResult
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts.stages import Stage, Stages
from skillsync.server.web import links, markdown, pages, patches
from skillsync.server.web.forms import Form
from skillsync.server.web.links import SkillAddress
from skillsync.server.web.pages import Page
from skillsync.server.web.patches import Patch
from skillsync.skill import diff, folder, package
from skillsync.skill.checks import risks
from skillsync.skill.package import Package
from skillsync.support import text
from skillsync.support.errors import RemoteError

_MAX_PICTURE_BYTES = 8 << 20


class Changes(NamedTuple):
    """What a page says that a publish would do."""

    outcome: PublishOutcome
    patches: list[Patch]
    risk: str | None


class Base(NamedTuple):
    """The revision that a form's change starts from."""

    revision: Revision
    stage: Stage
    address: SkillAddress
    is_newest: bool


def base_of(backend: ServerBackend, named: list[Revision], form: Form) -> Base | None:
    """Return the form's base, if `named` is one skill and has such a revision."""
    view = backend.view
    history = view.history(named[0]) if len(named) == 1 else []
    base = next((one for one in history if one.tree and one.label == form.get("base")), None)
    if base is None:
        return None
    return Base(base, Stages(view).of(base), links.address_of(view, named[0]), base is history[0])


def options_in(form: Form) -> PublishOptions:
    return PublishOptions(
        form.get("message") or None,
        form.get("folder") or None,
        base=form.get("base") or None,
        replace=bool(form.get("replace")),
        propose=True if form.get("propose") else None,
        include=form.get("include").splitlines(),
        seen=(form.get("replace") and form.get("refused_at")) or form.get("seen") or None,
    )


def take(backend: ServerBackend, submission: Submission, form: Form) -> Page | Changes:
    """Publish, and return the last page; or else return what there is to preview.

    Whatever differs from the last preview is previewed again, be it the files or the registry.
    """
    is_confirmed = form.get("step") in ("", "publish")
    if is_confirmed and form.get("previewed") in ("", submission.fingerprint):
        return _last_page(backend, submission, submitting.publish(backend, submission))
    preview = submitting.preview(backend, submission)
    outcome = preview.result.outcomes[0]
    if outcome.replayed or outcome.action == "unchanged":
        return _last_page(backend, submission, preview.result)
    return changes(backend, submission, preview)


def changes(backend: ServerBackend, submission: Submission, preview: Preview) -> Changes:
    room = _MAX_PICTURE_BYTES

    def locate(path: str, before: bool) -> str | None:
        """Return the address of a published file. A new picture has none, so it is embedded."""
        nonlocal room
        if before and (current := submission.current):
            return links.address_of(backend.view, current).at(current.label).url("raw", path)
        kind, data = markdown.picture_type(path), preview.after[path].data
        if kind is None or len(data) > room:
            return None
        room -= len(data)
        return f"data:{kind};base64,{base64.b64encode(data).decode()}"

    sides = submission.before, preview.after
    laid_out = patches.lay_out(diff.compare(*map(_comparable, sides)), locate)
    risk = risks.describe(*sides)
    return Changes(preview.result.outcomes[0], laid_out, risk)


def form_page(
    template: str, form: Form, error: Exception | None, shown: Changes | None, **values: Any
) -> Page:
    """Return the page of a form, with its preview or with what went wrong."""
    page = pages.form_page(
        template,
        error,
        form=form,
        changes=shown,
        is_previewed_again=bool(shown and not error and form.get("step") != "preview"),
        # While the host is out of reach, an earlier attempt may have arrived unheard.
        may_be_published=isinstance(error, RemoteError | CheckoutBehind),
        **values,
    )
    # Without this, the Back button could not return to a preview after following a link in it.
    page.headers["Cache-Control"] = "private, no-cache"
    return page


def _comparable(files: Package) -> Package:
    """Return files so that a diff shows their words, not their encoding or `skill.md`'s name."""
    mended = folder.mend(files)[0] if package.skill_file(files) else files
    wide = [path for path, file in mended.items() if text.marked_encoding(file.data) == "utf-16"]
    return mended | {p: mended[p]._replace(data=text.without_mark(mended[p].data)) for p in wide}


def _last_page(backend: ServerBackend, submission: Submission, result: PublishResult) -> Page:
    outcome = result.outcomes[0]
    return Page(
        "published",
        outcome=outcome,
        review=result.review,
        left_out=selection.worth_naming(outcome.left_out),
        address=links.address_of(backend.view, outcome.revision),
        removed=[] if outcome.replayed else submission.removed,
    )
