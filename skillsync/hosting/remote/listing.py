"""Making one reader's listing. Every fact in it comes through their view, which hides the rest."""

from skillsync.hosting.remote import root_tree
from skillsync.hosting.view import ReaderView
from skillsync.registry.remote.listing import Head, Listing, Place
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yank
from skillsync.skill.metadata import traits


def make(view: ReaderView) -> Listing:
    index = view.index
    placed = [one for inner in (False, True) for one in index.placed(inner=inner)]
    placed = [one for one in placed if view.is_in_view(one.location)]
    revisions = _histories(view, placed)
    ids, made = {one.id for one in revisions}, {one.commit for one in revisions}
    former = (
        (path, index.last_at(path)) for path in index.former_places() if view.is_in_view(path)
    )
    root = root_tree.make(view, placed)
    served = str(view.source), tuple(view.branch_names), not view.can_see("")
    return Listing(
        Head(*served, view.tip, root, view.known.damage, _withheld(view, revisions)),
        index.commits(),
        revisions,
        [Place(one.location, one.id, one.targets, one.inner) for one in placed],
        [(path, last.id) for path, last in former if last and last.id in ids],
        [(one.id, *arrival) for one in revisions for arrival in index.arrivals(one)],
        [request for request in index.requests() if request[2] in made],
        _yanks(view, revisions),
    )


def _histories(view: ReaderView, placed: list[Revision]) -> list[Revision]:
    """Return the history of each current or unpublished skill in the folder that is served."""
    names = {one.name for one in placed}
    gone = (end for inner in (False, True) for end in view.index.unpublished(inner=inner))
    ends = [end for end in gone if view.is_in_view(end.path) or end.naming.renamed_to in names]
    found: dict[int, Revision] = {}
    for end in (*placed, *ends):
        if end.id not in found:
            found |= {one.id: one for one in view.history(end)}
    names |= {end.name for end in ends}
    return [_cut_off(one, found, names) for one in found.values()]


def _cut_off(revision: Revision, shown: dict[int, Revision], names: set[str]) -> Revision:
    """Return a revision without its link to an earlier one, or any former name, that is hidden."""
    naming, told = revision.naming, revision.traits.renamed_from
    former = tuple(name for name in naming.former if name in names or name == told)
    previous = revision.previous if revision.previous in shown else None
    if (previous, former) == (revision.previous, naming.former):
        return revision
    return revision._replace(previous=previous, naming=naming._replace(former=former))


def _withheld(view: ReaderView, revisions: list[Revision]) -> tuple[str, ...]:
    required = {traits.required_name(one) for skill in revisions for one in skill.traits.requires}
    return tuple(sorted(filter(view.is_taken, required - {one.name for one in revisions})))


def _yanks(view: ReaderView, revisions: list[Revision]) -> list[Yank]:
    """Return the yanks of these revisions, under each name that a lock may have for them."""
    return [
        yank._replace(name=name)
        for revision in revisions
        if (yank := view.yank_of(revision))
        for name in revision.names
        if name == revision.name or (name, revision.tree) in view.known.yanks
    ]
