import json
import socket
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from skillsync.hosting import tokens
from skillsync.hosting.accounts import sessions
from skillsync.server.settings import CLIENT_SECRET_VARIABLE
from skillsync.support import clock
from tests.harness import eventually, skill_md
from tests.server.sign_on.office import PUBLIC_URL
from tests.server.web.client import Visitor, words

ANN, LEAVER = "ann@example.com", "leaver@partner.example"


def test_signing_in_begins_on_one_replica_and_ends_on_another(browser, pair, office):
    ann = browser()
    assert pair[0].rpc("tools/list").status == 401 and not office.tokens.exists()
    page = ann.get("/skills/report", 401).text
    assert f'href="{PUBLIC_URL}/sign-in/start?back=%2Fskills%2Freport"' in page

    callback = ann.visit_provider("Ann@Example.com", "/skills/report", name="Ann Lee")
    ann.server = pair[1]
    answer = ann.get(callback, 303)
    assert answer.headers["Location"] == "/skills/report"
    cookie = answer.headers.get_all("Set-Cookie")[0]
    assert all(part in cookie for part in ("HttpOnly", "Secure", "SameSite=lax", "Max-Age=43200"))
    ann.server = pair[0]
    assert ann.signed_in_as() == f"Ann Lee <{ANN}>"
    assert office.tokens.stat().st_mode & 0o777 == 0o600

    eventually(lambda: "GET /sign-in/callback 303" in pair[1].log)
    code = parse_qs(urlsplit(callback).query)["code"][0]
    assert code not in pair[1].log and ann.cookies["skillsync_token"][5:] not in pair[1].log


def test_no_request_can_choose_where_the_browser_is_sent(browser):
    ann = browser()
    forged = {"Host": "localhost:1", "X-Forwarded-Host": "other.example"}
    url = ann.get("/sign-in/start", 303, headers=forged).headers["Location"]
    asked = parse_qs(urlsplit(url).query)
    assert asked["redirect_uri"] == [f"{PUBLIC_URL}/sign-in/callback"]
    assert ann.cookies["skillsync_sign_in"][:64] not in url
    ann.get("/sign-in/start", 303, headers={"Host": "skills.example.com"})
    for back in ("//other.example", "https://other.example", "/%5Cother.example", "/" + "a" * 2000):
        assert ann.get(ann.visit_provider(ANN, back), 303).headers["Location"] == "/"


def test_only_a_verified_email_in_a_domain_or_a_grant_is_admitted(browser, office):
    for claim in (False, None, "false"):
        assert "is verified" in words(browser().sign_in(ANN, 403, email_verified=claim))
    for domain in ("other.example", "sub.example.com", "notexample.com", "example.com.example"):
        assert "does not admit" in words(browser().sign_in(f"ann@{domain}", 403))
    for email in ("a@other.example@example.com", "\u212aim@example.com", "everyone", 7):
        assert "no email address" in words(browser().sign_in(email, 403))
    assert not office.tokens.exists()
    for email in ("guest@partner.example", "temp@agency.example"):
        assert email in browser(email).signed_in_as()


def test_a_callback_works_once_and_only_in_the_browser_that_asked(browser):
    ann, other = browser(), browser()
    callback = ann.visit_provider(ANN)
    assert "another browser" in words(other.get(callback, 400))
    other.visit_provider("bob@example.com")
    assert "another browser" in words(other.get(callback, 400))
    assert "another browser" in words(ann.get(callback.replace("state=", "state=%C3%A9"), 400))

    other.cookies = dict(ann.cookies)
    ann.get(callback, 303)
    assert "has expired" in words(ann.get(callback, 400))
    assert "could not be accepted" in words(other.get(callback, 400))
    assert "skillsync_token" not in other.cookies


def test_an_answer_that_does_not_validate_is_refused_and_logged(browser, provider, pair, office):
    without_email = {"id_token": {"email": None}}
    cases = [
        ({"id_token": {"nonce": "another"}}, "nonce"),
        ({"id_token": {"nonce": None}}, "nonce"),
        ({"id_token": {"aud": "another"}}, "aud"),
        ({"id_token": {"iss": "https://other.example"}}, "iss"),
        ({"id_token": {"exp": int(time.time()) - 600}}, "expired"),
        ({"signature": "forged"}, "bad_signature"),
        ({"signature": "none"}, "algorithm"),
        ({"tokens": {"id_token": None}}, "no ID token"),
        (without_email | {"userinfo": {"sub": "another"}}, "sub does not match"),
        ({"metadata": {"issuer": "https://other.example"}}, "MismatchingIssuer"),
        ({"metadata": {"token_endpoint": "ftp://127.0.0.1/token"}}, "not an https URL"),
        ({"metadata": {"jwks_uri": None}}, "jwks_uri"),
    ]
    for faults, cause in cases:
        ann = browser()
        callback = ann.visit_provider(ANN)
        with provider.faulty(**faults):
            assert "could not be accepted" in words(ann.get(callback, 400)), faults
        assert cause in pair[0].log.rpartition("a sign-in failed")[2].splitlines()[0], faults
    assert not office.tokens.exists()


def test_userinfo_is_asked_when_the_id_token_lacks_the_email(browser, provider):
    with provider.faulty(id_token={"email": None, "email_verified": None}):
        assert ANN in browser(ANN).signed_in_as()
    with provider.faulty(id_token={"email": None}, userinfo={"email_verified": False}):
        assert "is verified" in words(browser().sign_in(ANN, 403))


def test_declining_at_the_provider_leads_back_to_the_sign_in_page(browser):
    ann = browser()
    url = ann.get("/sign-in/start", 303).headers["Location"]
    state = parse_qs(urlsplit(url).query)["state"][0]
    answer = ann.get(f"/sign-in/callback?error=access_denied&state={state}", 400)
    assert "did not sign you in" in words(answer) and "/sign-in/start" in answer.text


def test_a_name_from_the_provider_is_made_fit_for_a_commit(browser, office):
    for name in ("", "...", ["Ann"]):
        assert browser(ANN, name=name).signed_in_as() == f"ann <{ANN}>"
    assert browser(ANN, name="A" * 500).signed_in_as() == f"{'A' * 100} <{ANN}>"
    ann = browser(ANN, name="Zoë\n<root@example.com>\u202e")
    ann.submit("/publish", files={"SKILL.md": skill_md("sent")})
    author = office.root.git("log", "-1", "--format=%an|%ae", cwd=office.bare)
    assert author == f"Zoë root@example.com|{ANN}"


def test_a_provider_that_is_down_stops_only_new_sign_ins(browser, provider, office):
    ann, late = browser(ANN), browser()
    token, callback = ann.make_token("laptop"), late.visit_provider(ANN)
    with provider.faulty(down=True):
        assert "Try again in a few minutes" in words(late.get(callback, 502))
        assert ANN in ann.signed_in_as()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        issuer = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with office.server("third", issuer, ("id", "secret")) as server:
            assert "did not answer" in words(Visitor(server).get("/sign-in/start", 502))
            assert server.rpc("tools/list", token=token).status == 200


def test_a_session_ends_at_signing_out_and_at_revoking(browser, pair, office):
    ann, elsewhere = browser(ANN), browser(ANN)
    copied = Visitor(pair[1], ann.cookies["skillsync_token"])
    copied.get("/")
    ann.post("/sign-out", 303, **ann.hidden("/"))
    copied.get("/", 401)

    elsewhere.get("/")
    assert "(browser session)" in office.root.run("token", "list", "--tokens", office.tokens).out
    office.root.run("token", "revoke", ANN, "--tokens", office.tokens)
    elsewhere.get("/", 401)

    leaver = browser(LEAVER)
    office.root.run("registry", "add", "team", office.bare)
    office.root.run("access", "revoke", LEAVER, "--everything", "--tokens", office.tokens)
    leaver.get("/", 401)


def test_sessions_expire_and_do_not_pile_up(browser, office):
    ann = browser(ANN)
    token = ann.make_token("laptop")
    stored = json.loads(office.tokens.read_text())
    for entry in stored["tokens"]:
        entry["expires"] = clock.format_time(time.time() - 1)
    office.tokens.write_text(json.dumps(stored))
    ann.get("/", 401)
    assert ann.server.rpc("tools/list", token=token).status == 401

    first, *others = (browser("bob@example.com") for _ in range(sessions.MAX_SESSIONS + 1))
    first.get("/", 401)
    others[0].get("/")
    left = [one.label or one.email for one in tokens.list_all(office.tokens)]
    assert left == ["laptop", *["bob@example.com"] * sessions.MAX_SESSIONS]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"--oidc-issuer": "http://login.example"}, "must be an https URL"),
        ({"--oidc-issuer": "https://a:hunter2@login.example"}, "must be an https URL"),
        ({"--public-url": "http://skills.example"}, "must be an https URL"),
        ({"--public-url": "https://skills.example/team"}, "or a path"),
        ({"--oidc-domain": "*.example.com"}, "is not an email domain"),
        ({"--oidc-client-id": ""}, "needs --oidc-issuer, --oidc-client-id and --public-url"),
        ({}, f"{CLIENT_SECRET_VARIABLE} is not set"),
    ],
)
def test_bad_settings_keep_the_server_from_starting(office, changes, said):
    flags = {"--oidc-issuer": "https://login.example", "--oidc-client-id": "id"}
    flags |= {"--public-url": PUBLIC_URL} | changes
    ran = office.root.run("serve", *(part for flag in flags.items() for part in flag), code=2)
    assert said in ran.err and "hunter2" not in ran.err
