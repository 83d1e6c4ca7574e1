import json
import time
from datetime import datetime

import jsonschema
import pytest

from skillsync.hosting import tokens
from skillsync.hosting.accounts import own_tokens
from skillsync.hosting.accounts.sessions import Admission, NotAdmitted
from skillsync.registry.roles import roles
from skillsync.support.formats import Table
from tests.harness import ROOT
from tests.server.sign_on.office import PUBLIC_URL
from tests.server.web.client import Visitor, words

ANN = "ann@example.com"


def made(office):
    return [one for one in tokens.list_all(office.tokens) if not one.session]


def revoke(visitor, token, status):
    return visitor.post("/tokens/revoke", status, **visitor.hidden("/tokens") | {"id": token.id})


def test_a_person_makes_uses_and_revokes_a_token(browser, pair, office):
    ann = browser(ANN, name="Ann Lee")
    assert 'name="days" value="30"' in ann.get("/tokens").text
    answer = ann.submit("/tokens", label="<b>laptop", days="7")
    [secret] = [word for word in words(answer).split() if word.startswith("sksy_")]
    secret = secret.removesuffix("Copy")
    assert f"skillsync join {PUBLIC_URL}" in words(answer)
    assert answer.headers["Cache-Control"] == "no-store"
    assert pair[1].rpc("tools/list", token=secret).status == 200

    [token] = made(office)
    assert token.author == f"Ann Lee <{ANN}>"
    assert round((datetime.fromisoformat(token.expires).timestamp() - time.time()) / 3600) == 7 * 24
    listing = ann.get("/tokens")
    assert f"<b>laptop Created {token.created[:10]} · Expires {token.expires[:10]}" in words(
        listing
    )
    assert all(secret[5:] not in text for text in (listing.text, pair[0].log, pair[1].log))
    schema = json.loads((ROOT / "schemas/tokens.schema.json").read_text())
    jsonschema.validate(json.loads(office.tokens.read_text()), schema)

    assert "is revoked" in words(ann.get(revoke(ann, token, 303).headers["Location"]))
    assert pair[1].rpc("tools/list", token=secret).status == 401


def test_sending_the_form_again_makes_no_second_token(browser, pair, office):
    ann = browser(ANN)
    ann.make_token("laptop")
    ann.server = pair[1]
    again = ann.submit("/tokens", 400, label="laptop", days="30")
    assert "no other was made" in words(again) and "sksy_" not in again.text
    assert len(made(office)) == 1


def test_tokens_always_expire_and_are_limited_in_number(browser, office):
    ann = browser(ANN)
    for days in ("", "0", "91", "-1", "1y", "1.5", "\u0663", "9" * 5000):
        assert "1 to 90 days" in words(ann.submit("/tokens", 400, label="a", days=days))
    for label in ("", "a" * 61, "a\nb", "a\x1b[2J"):
        assert "one line" in words(ann.submit("/tokens", 400, label=label, days="1"))
    for number in range(own_tokens.MAX_TOKENS):
        ann.make_token(f"machine {number}", "90")
    assert "the limit" in words(ann.submit("/tokens", 400, label="more", days="1"))
    assert len(made(office)) == own_tokens.MAX_TOKENS
    browser("bob@example.com").make_token("machine 0")


def test_nobody_sees_or_revokes_another_persons_token(browser, office):
    ann, bob = browser(ANN), browser("bob@example.com")
    ann.make_token("laptop")
    before = tokens.list_all(office.tokens)
    assert "laptop Created" not in words(bob.get("/tokens"))
    for token in before[0], before[2], before[2]._replace(id=ANN):
        assert "no such token" in words(revoke(bob, token, 404))
    assert tokens.list_all(office.tokens) == before


def test_a_token_makes_no_other_and_manages_only_itself(browser, pair, office):
    own = browser(ANN).make_token("laptop")
    agents = tokens.create(office.tokens, ANN, agent="helper")[1]
    laptop, helper = made(office)
    for secret, other in ((own, helper), (agents, laptop)):
        holder = Visitor(pair[0], secret)
        assert holder.get("/tokens").text.count("/tokens/revoke") == 1
        assert "cannot make" in words(holder.submit("/tokens", 403, label="more", days="1"))
        revoke(holder, other, 404)
    holder.post("/sign-out", 303, **holder.hidden("/"))
    assert made(office) == [laptop, helper]
    revoke(Visitor(pair[0], own), laptop, 303)
    assert made(office) == [helper]


def test_the_forms_need_a_session_and_its_csrf_token(browser, office):
    ann, bob = browser(ANN), browser("bob@example.com")
    ann.make_token("laptop")
    fields = {"label": "more", "days": "1", "id": made(office)[0].id}
    for path in ("/tokens", "/tokens/revoke"):
        ann.post(path, 403, **fields, csrf=bob.hidden("/tokens")["csrf"])
        browser().post(path, 401, **fields)
    assert [one.label for one in made(office)] == ["laptop"]


def test_a_session_that_has_ended_or_lost_its_admission_makes_no_token(browser, office):
    browser(ANN)
    [session] = tokens.list_all(office.tokens)
    no_grants = roles.read(Table({}, "registry.toml", ""))
    with pytest.raises(NotAdmitted, match="does not admit"):
        own_tokens.create(office.tokens, session, Admission([], no_grants), "a", "1")
    tokens.revoke(office.tokens, ANN)
    with pytest.raises(NotAdmitted, match="cannot make"):
        own_tokens.create(office.tokens, session, Admission(["example.com"], no_grants), "a", "1")
