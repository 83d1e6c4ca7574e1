"""A page words an error by its type, and names no option of the command line."""

import re

import pytest

from skillsync.git import failures
from skillsync.git.failures import RuleRefused
from skillsync.git.source import Source, aliased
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


def test_nothing_that_git_says_reaches_a_page():
    source = Source("https://git.internal.example/acme/skills.git")
    said = [
        "fatal: unable to access: Failed to connect to git.internal.example port 443",
        "fatal: could not read Username for 'https://git.internal.example': GIT_TERMINAL_PROMPT",
        "error: RPC failed; curl 56 Recv failure from git.internal.example",
        "SSL certificate problem: self-signed certificate of git.internal.example",
        "remote: git.internal.example: pre-receive hook declined",
        "fatal: write error: No space left on device; git.internal.example",
        "The requested URL returned error: 429 at git.internal.example",
    ]
    with aliased(source, "team"):
        errors = [failures.explain(source, one, pushing=True) for one in said]
    for error in (*errors, failures.PushInDoubt.after(errors[0])):
        shown = " ".join(wording.explain(error)) + wording.remark(f"it failed: {error}")
        assert not re.search(r"internal|git:|curl|--|`|GIT_|sslCAInfo", shown), shown


def test_advice_that_takes_a_terminal_is_left_out():
    error = Error(
        "a: a key; remove it, or run `skillsync access allow`", "Mend it; or pass --force."
    )
    assert wording.explain(error) == ("a: a key; remove it.", "Mend it.")
    assert "ask an owner" in wording.explain(Error("it failed", "Run `skillsync doctor`."))[1]
