"""Nothing typed is lost when a sign-in ends, an upload is too large or the Git host fails."""

import re

from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.server.web.forms import MAX_HELD_BYTES
from tests.harness import skill_md
from tests.server.web.client import Visitor, words
from tests.server.web.site import field


def test_a_form_waits_while_its_sender_signs_in_again(site):
    secret, revoke = site.new_token("ann")
    ann, files = Visitor(site.server, secret), {"x/SKILL.md": skill_md("kept"), "x/b": b"\0\r\xff"}
    form, other_tab = ann.get("/publish"), ann.get("/skills/review/edit/SKILL.md")
    revoke()
    page = ann.press(form, "Preview", 401, files=files, message='A "long" <story>')
    assert 'A "long" <story>' in words(page) and "no longer signed in" in words(page)
    page = ann.press(page, "Sign in", 401, token="wrong")
    page = ann.press(page, "Sign in", token=site.token["ann"])
    assert site.token["ann"] not in page.text and "kept" not in site.git("ls-tree", "HEAD:team")
    assert "Published kept r1" in words(ann.press(ann.press(page, "Send it again"), "Publish"))
    assert site.git("log", "-1", "--format=%s") == 'A "long" <story>'
    assert site.read("team/kept/b") == b"\0\r\xff"

    text = skill_md("review", "\n  Typed before.")
    page = ann.press(ann.press(other_tab, "Preview", 403, text=text), "Send it again")
    assert field(page, "text") == text


def test_every_open_tab_can_sign_in(site):
    visitor = Visitor(site.server)
    tabs = {path: visitor.get(path, 401) for path in ("/skills/tool", "/skills/review")}
    for path, tab in tabs.items():
        answer = visitor.press(tab, "Sign in", 303, token=site.token["ann"])
        assert answer.headers["Location"] == path


def test_an_upload_past_a_limit_is_refused_in_a_page_that_keeps_the_message(site):
    ann = site.visit("ann")
    form = ann.get("/publish")
    page = ann.press(form, "Preview", 413, {"a.zip": bytes(MAX_REQUEST_BYTES - 9)}, message="Kept")
    assert "over the limit of 48 MiB" in words(page) and field(page, "message") == "Kept"
    page = ann.press(form, "Preview", 400, {f"x/{n}": "" for n in range(1002)}, message="Kept")
    assert "Zip the folder" in words(page) and field(page, "message") == "Kept"
    assert "damaged" in words(ann.post("/publish", 400, **ann.hidden("/publish"), held="[1]"))


def test_files_too_large_to_keep_are_chosen_again(site):
    ann, files = site.visit("ann"), {"x/SKILL.md": skill_md("big"), "x/a": bytes(MAX_HELD_BYTES)}
    shown = ann.press(ann.get("/publish"), "Preview", files=files)
    assert "choose them once more" in words(shown) and len(shown.body) < 20_000
    assert "Published big r1" in words(ann.press(shown, "Publish", files=files))


def test_a_push_whose_answer_is_lost_is_said_to_be_in_doubt_and_made_once(site):
    ann = site.visit("ann")
    shown = ann.press(ann.get("/publish"), "Preview", files={"SKILL.md": skill_md("doubt")})
    site.lose_next_push()
    try:
        lost = ann.press(shown, "Publish", 502)
        down = [ann.press(lost, "Publish", 502), ann.get("/proposals", 502)]
    finally:
        site.recover()
    assert "not known whether your change arrived" in words(lost)
    for page in (lost, *down):
        assert "Nothing was published" not in words(page)
        assert not any(one in words(page) for one in ("127.0.0.1", "git:", "502:", "--", "`"))
    assert re.search(r"a page failed: it is not known whether .* \(git: ", site.server.log)
    assert "doubt r1 already has these files" in words(ann.press(down[0], "Publish"))


def test_a_browser_is_never_answered_in_json(site):
    for header, status in (({"Host": "other.example"}, 421), ({"Origin": "http://a.example"}, 403)):
        page = site.visit("ann").get("/", status, headers=header)
        assert "html" in page.headers["Content-Type"] and "--" not in words(page)
