"""A page words an error by its type, and names no option of the command line."""

import pytest

from skillsync.git.failures import RuleRefused
from skillsync.registry.finding.by_reference import UnknownSkill
from skillsync.registry.publish import placement
from skillsync.registry.publish.types import NameTaken, Overtaken
from skillsync.registry.roles.refusals import NeedsReview
from skillsync.registry.write.writer import PushNeedsReview
from skillsync.server.web import wording
from skillsync.support.errors import Error


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (Overtaken("it is behind", "Pass --replace."), "fresh download"),
        (NameTaken("it is taken", "Pass --replace."), 'tick "Replace"'),
        (NeedsReview("it needs an editor", "Pass --propose."), 'tick "Send for review"'),
        (PushNeedsReview(RuleRefused("it is protected")), 'tick "Send for review"'),
        (placement.PlaceTaken("it is in a skill"), "another folder"),
        (placement.BadFolder("..", "it escapes"), "The folder '..' cannot be used: it escapes."),
        (UnknownSkill("there is no skill a", "Did you mean b? "), "Did you mean b?"),
    ],
)
def test_an_error_is_worded_for_the_form(error, expected):
    text = " ".join(wording.explain(error))
    assert expected in text and "--" not in text and "`skillsync" not in text


def test_the_text_of_another_error_is_not_read():
    assert wording.explain(Error("it failed", "Rename a--replace."))[1] == "Rename a--replace."
