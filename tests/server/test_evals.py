"""What a server will not share."""

import pytest

from skillsync.hosting.remote import evals
from skillsync.registry.evals import sharing
from skillsync.registry.publish.types import PublishOptions
from skillsync.registry.roles.refusals import Refused
from skillsync.support import events
from skillsync.support.formats import Table
from tests.registry.evals.results import result


def test_a_server_shares_no_result_of_its_own_nor_any_when_read_only(company, backend):
    ann = backend("ann")
    [skill] = ann.view.skills("stayed")
    sharing.keep(ran := result("stayed", skill.tree))
    for person in (ann.person, None):  # a server without tokens names nobody
        ann.person = person
        with events.listening(said := events.Collector()):
            [outcome] = ann.publish(ann.view.files(skill), PublishOptions()).outcomes
        assert outcome.revision.tree == ran.tree and "eval" not in str(vars(said))
    sent = Table({"result": ran.as_json()}, "the request", "")
    with pytest.raises(Refused, match="read-only"):
        evals.share(backend("ann", read_only=True), sent)
    with pytest.raises(Refused, match="no role"):
        evals.share(backend("nobody"), sent)
    assert company.git("for-each-ref", "refs/skillsync/evals") == ""
