"""The one path for every write to a registry: build the commit, judge it, push or propose it."""

import random
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from skillsync.git import checkout, commits, forge, transport
from skillsync.git.failures import PushRaced, RuleRefused
from skillsync.git.forge import Review
from skillsync.git.source import Source
from skillsync.registry.read import authorship, links
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import roles
from skillsync.registry.roles.judge import Judge
from skillsync.registry.roles.refusals import NeedsReview, Refused
from skillsync.registry.roles.roles import Role
from skillsync.registry.write import landing, marketplace_upkeep
from skillsync.registry.write.change import Change, Mode, Written
from skillsync.skill import names
from skillsync.support import clock, events, files, folders, ref_names
from skillsync.support.errors import Error, Failure

T = TypeVar("T")

_RETRY_SECONDS = 300
_FUTILE_ATTEMPTS = 8
_DATE = re.compile(rb'\bdate = "[^"\n]*"')


class PushNeedsReview(RuleRefused):
    """The host refused a direct push of a change that could be proposed instead."""

    def __init__(self, refusal: RuleRefused) -> None:
        hint = f"{refusal.hint} Or pass --propose to send it for review."
        super().__init__(refusal.message, hint)


def commit(registry: Registry, prepare: Callable[[], Change | None], mode: Mode) -> Written:
    """Write the change that `prepare` returns. It is asked again if someone pushes first."""
    if not registry.has_history:
        raise Error(
            f"{registry.source} is not a Git repository, so it keeps no history",
            "Make a registry of it with `skillsync init PATH --from FOLDER`.",
        )
    if not mode.dry_run:
        checkout.finish_interrupted_push(registry.mirror)

    def attempt() -> Written:
        change = prepare()
        if change is None and (stale := registry.staleness()):  # it may only seem to be there
            raise stale
        send = _send_to_server if registry.source.server else _attempt
        return send(registry, change, mode) if change else Written()

    def look_again() -> str | None:
        registry.refresh()
        return registry.tip

    return racing(attempt, look_again, registry.tip)


def racing(attempt: Callable[[], T], look_again: Callable[[], str | None], tip: str | None) -> T:
    """Try until nobody pushes first. `look_again` fetches the branch, and returns its tip."""
    deadline, tries, futile = time.monotonic() + _RETRY_SECONDS, 0, 0
    while True:
        try:
            return attempt()
        except PushRaced:
            tries += 1
            time.sleep(random.uniform(0, min(0.05 * 2**tries, 2)))
            before, tip = tip, look_again()
            # A branch that refuses us without moving is stuck, not busy.
            futile = futile + 1 if tip == before else 0
            if futile >= _FUTILE_ATTEMPTS or time.monotonic() > deadline:
                raise


def is_proposal(registry: Registry, mode: Mode) -> bool:
    """Return whether a change goes to review, by its author's choice or the registry's policy."""
    return roles.read(registry.policy().table).review if mode.propose is None else mode.propose


def check_allowed(registry: Registry, change: Change, mode: Mode) -> None:
    """Raise Refused unless the roles and the content checks would let this user make `change`."""
    if registry.source.server:
        _send_to_server(registry, change, mode._replace(dry_run=True))
        return
    tree = registry.objects.graft(registry.root, change.trees, change.files)
    _enforce(registry, judge_for(registry), change, tree, is_proposal(registry, mode))


def proposal_obstacle(registry: Registry) -> str | None:
    """Return why this user could not propose a change. Ask before advising them to."""
    if registry.source.server or not registry.tip:
        return None
    return forge.obstacle(registry.mirror, registry.tip)


def judge_for(registry: Registry) -> Judge:
    return Judge(registry.objects, lambda: registry.index, registry.source.name)


def _enforce(
    registry: Registry,
    judge: Judge,
    change: Change,
    tree: str,
    propose: bool,
    past: Sequence[str] = (),
) -> None:
    """Raise Refused unless this user may make `change`, which gives the root tree `tree`.

    `past` has the root tree after each change of its history.
    """
    objects, root, person = registry.objects, registry.root, commits.identity()

    def enforce(judge: Judge, before: str | None, after: str, large: Mapping[str, bytes]) -> None:
        # A pointer hides its content from the checks.
        for one in (after, objects.graft(after, {}, large)) if large else (after,):
            verdict = judge.weigh(before, one, message=change.message)
            verdict.enforce(person, at_most=Role.READER if propose else Role.OWNER)

    try:
        enforce(judge, root, tree, change.large_files)
        in_turn = judge_for(registry)
        for number, after in enumerate(events.track("Judging revisions", past)):
            step = change.history[number]
            try:
                enforce(in_turn, past[number - 1] if number else root, after, step.large_files)
            except Refused as error:
                day = clock.format_time(step.author.time if step.author else time.time())[:10]
                raise type(error)(f"in a revision of {day}, {error.message}", error.hint) from None
    except Refused as error:
        if change.merges:
            raise Refused(error.message, "The proposal stays open.") from None
        if isinstance(error, NeedsReview) and (obstacle := proposal_obstacle(registry)):
            raise Refused(error.message, f"Nor can you propose it: {obstacle}") from None
        raise


def _attempt(registry: Registry, change: Change, mode: Mode) -> Written:
    parent, propose, judge = registry.tip, is_proposal(registry, mode), judge_for(registry)
    trees = links.keeping(registry.objects, registry.root, change.trees)
    tree = registry.objects.graft(registry.root, trees, change.files)
    if not propose:
        tree = marketplace_upkeep.made_current(registry, judge, tree)
    past = _past_roots(registry, change)
    _enforce(registry, judge, change, tree, propose, past)
    if registry.source.path and not registry.source.path.exists():
        return Written()  # a dry run does not make the personal registry
    branch = branch_of(registry.source)
    by_commit = [*(step.large_files for step in change.history), change.large_files]
    large = [data for held in by_commit for data in held.values()]
    if large and not mode.dry_run:
        registry.large_files.upload(dict.fromkeys(large), registry.lfs_settings())
    if propose:
        return Written(review=_propose(registry, change, past, tree, branch, mode.dry_run))
    if mode.dry_run:
        checkout.check_push(registry.mirror, parent, tree, branch)
        return Written()
    made = _commit_history(registry, change, past)
    if made is None or past[-1:] != [tree]:
        pusher = commits.authenticated()
        message = authorship.with_pusher(change.message, pusher) if pusher else change.message
        made = commits.create(registry.mirror.path, tree, [made, change.merges], message)
    try:
        checkout.push(registry.mirror, parent, made, branch)
    except RuleRefused as error:
        if parent and not change.merges:
            raise PushNeedsReview(error) from None
        raise
    return _take_in(registry, made)


def _send_to_server(registry: Registry, change: Change, mode: Mode) -> Written:
    """Have a team server write the change, which it does by this same path."""
    from skillsync.registry.remote import writes

    written = writes.send(registry, change, mode)
    return _take_in(registry, written.commit) if written.commit else written


def _take_in(registry: Registry, made: str) -> Written:
    """Bring the cache up to a commit that has just been pushed on top of its tip."""
    try:
        registry.advance(registry.tip, made)
    except (Failure, OSError) as error:
        events.warn(f"the change is in {registry.name}, but the cache could not follow: {error}")
        return Written(made, is_cached=False)
    return Written(made)


def _past_roots(registry: Registry, change: Change) -> list[str]:
    """Return the registry's root tree after each change of the history."""
    roots, root = [], registry.root
    for step in change.history:
        root = registry.objects.graft(root, links.keeping(registry.objects, root, step.trees))
        roots.append(root)
    return roots


def _commit_history(registry: Registry, change: Change, past: list[str]) -> str | None:
    """Commit the history on top of the branch, and return the last commit, or else the tip."""
    last, steps = registry.tip, list(zip(change.history, past, strict=True))
    for step, root in events.track("Committing revisions", steps):
        last = commits.create(registry.mirror.path, root, [last], step.message, step.author)
    return last


def _propose(
    registry: Registry, change: Change, past: list[str], tree: str, target: str, dry_run: bool
) -> Review:
    if registry.tip is None:
        raise Error(f"{registry.name} is empty, so nothing can be proposed", "Publish directly.")
    key = _key(registry, change)
    link = registry.cache / "proposed" / key
    earlier = transport.list_refs(registry.source, f"{ref_names.PROPOSAL_REFS}*-{key}").ids
    for ref, id in earlier.items():
        if not landing.is_merged(registry, last := landing.fetched(registry, ref, id)):
            if change.is_explained and not dry_run:
                _reword(registry, ref, last, change.message)
            url = link.read_text(errors="replace") if link.exists() else ""
            return Review(ref.removeprefix("refs/heads/"), url or None)
    title = change.message.partition("\n")[0]
    slug = names.normalize(title)[:40].strip("-") or "change"
    # One that was merged may have been left behind, and its change undone since.
    suffix = f"{registry.tip[:7]}-{key}" if earlier else key
    branch = f"{ref_names.PROPOSALS}{slug}-{suffix}"
    if dry_run:
        return Review(branch, None)
    # A proposal is known by its last commit, so that one is the user's even if it changes nothing.
    parent = _commit_history(registry, change, past)
    made = commits.create(registry.mirror.path, tree, [parent], change.message)
    review = forge.push_for_review(registry.mirror, made, branch, target, title)
    with suppress(OSError):  # the host says it only once, but the proposal stands without it
        files.replace(link, (review.url or "").encode())
    return review


def _reword(registry: Registry, ref: str, last: str, message: str) -> None:
    """Give an open proposal a new message. It is one more commit, as a host may forbid force."""
    old = registry.objects.commit(last)
    if authorship.without_trailer(old.message) != authorship.without_trailer(message):
        made = commits.create(registry.mirror.path, old.tree, [last], message)
        registry.mirror.push(made, ref.removeprefix("refs/heads/"))


def _key(registry: Registry, change: Change) -> str:
    """Hash who replaces what with what: the same for a retry, new after a conflicting change."""
    undated = {path: _DATE.sub(b"", data) for path, data in change.files.items()}
    wanted = sorted({**change.trees, **undated}.items())
    replaced = [registry.node(path) for path, _ in wanted]
    return folders.key(commits.identity(), wanted, [node and node.handle for node in replaced])[:7]


def described(trees: Mapping[str, str | None], given: str | None, default: str) -> Change:
    """Return a change with the message that its author gave, or else with `default`."""
    message = (given or "").strip()
    return Change(trees, f"{message or default}\n", is_explained=bool(message))


def branch_of(source: Source) -> str:
    refs = transport.list_refs(source, "HEAD", "refs/heads/*")
    if not source.branch:
        if source.path and refs.head is None and "HEAD" in refs.ids:
            raise Error(
                f"{source.label} has a detached HEAD, so there is no branch to write to",
                f"Check out a branch there, or name one, as in {source.location}#main.",
            )
        return refs.default_branch(source) or transport.first_branch(source)
    if refs.branches and source.branch not in refs.branches:
        raise Error(
            f"{source.branch} is not a branch of {source.label}, so it cannot be written to",
            "Add the registry with a branch's name, or with none.",
        )
    return source.branch
