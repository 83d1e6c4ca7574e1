"""Editing, uploading and reviewing in Chromium, with JavaScript and without."""

import re

import pytest
from playwright.sync_api import expect

from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from tests.harness import skill_md
from tests.outside.catalogue.pages import alert, choose, heading, press, retype
from tests.server.web.client import zipped
from tests.server.web.library import PICTURE


@pytest.fixture(params=["scripts", "plain"])
def mode(request):
    return request.param


@pytest.fixture
def tab(visit, mode):
    return lambda person=None: visit(person, java_script_enabled=mode == "scripts")


def test_a_typo_is_mended_in_the_page_beside_a_colleague(site, tab, mode):
    name, page = f"typo-{mode}", tab("ann")
    notes = "\ufeff\r\nTeh first.\r\n\r\nA </textarea> & more.\r\n\r\nLast.".encode()
    site.add(name, files={"notes.md": notes})
    page.goto(f"/skills/{name}/files/notes.md")
    page.get_by_role("link", name="Edit").click()
    retype(page, "Teh first", "The *first*")
    page.get_by_label("Text", exact=True).press_sequentially(" a/b")
    page.get_by_label("What changed").fill("Mend a typo")
    press(page, "Preview")
    expect(page.locator(".preview em")).to_have_text("first")
    expect(page.locator("tr.removed").first).to_contain_text("Teh first.")
    expect(page.get_by_role("heading", name="What will change")).to_be_in_viewport()
    page.get_by_role("link", name="Proposals").click()
    page.go_back()
    site.push({f"team/{name}/notes.md": notes.replace(b"more", b"less")}, "Say less")
    press(page, "Publish")
    expect(page.locator("main")).to_contain_text("r2, by Bob")
    press(page, "Publish")
    heading(page).to_have_text(f"Published {name} r3")
    wanted = notes.replace(b"Teh first", b"The *first*").replace(b"more", b"less") + b" a/b"
    assert site.read(f"team/{name}/notes.md") == wanted


def test_a_conflict_far_down_is_brought_into_sight(site, visit):
    page, long = visit("ann"), "Text.\n" * 200
    site.add("far", f"{long}One.")
    page.goto("/skills/far/edit/SKILL.md")
    retype(page, "One.", "Ann's.")
    site.push({"team/far/SKILL.md": skill_md("far", f"{long}Bob's.")})
    press(page, "Preview")
    alert(page).to_contain_text("both versions")
    expect(page.get_by_label("Text", exact=True)).not_to_have_js_property("scrollTop", 0)


def test_a_token_that_is_revoked_in_mid_publish_loses_nothing(site, tab, mode):
    secret, revoke = site.new_token("ann")
    page = tab(secret)
    page.goto("/publish")
    choose(page, "a.zip", zipped({"SKILL.md": skill_md(f"kept-{mode}"), "a.png": PICTURE}))
    page.get_by_label("What changed").fill("Typed with care")
    press(page, "Preview")
    revoke()
    press(page, "Publish")
    expect(page.get_by_label("What changed")).to_have_value("Typed with care")
    page.get_by_label("Your token").fill(site.token["ann"])
    press(page, "Sign in", "Send it again")
    heading(page).to_have_text(f"Published kept-{mode} r1")
    assert site.read(f"team/kept-{mode}/a.png") == PICTURE
    assert site.git("log", "-1", "--format=%s") == "Typed with care"


def test_two_tabs_sign_in(site, tab):
    first = tab()
    pages = {"tool": first, "review": first.context.new_page()}
    for name, page in pages.items():
        page.goto(f"/skills/{name}")
    for name, page in pages.items():
        page.get_by_label("Your token").fill(site.token["ann"])
        press(page, "Sign in")
        heading(page).to_have_text(name)


def test_the_advice_after_a_conflict_works_and_an_unpublishing_stands(site, tab, mode):
    name, page = f"raced-{mode}", tab("ann")
    site.add(name)
    page.goto(f"/skills/{name}")
    page.get_by_role("link", name="Upload a revision").click()
    site.push({f"team/{name}/SKILL.md": skill_md(name, "One.\nBob's.")}, "Add a line")
    choose(page, "SKILL.md", skill_md(name, "One.\nAnn's."))
    press(page, "Preview")
    alert(page).to_contain_text("Bob")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download it").click()
    assert download.value.suggested_filename == f"{name}-r2.zip"
    choose(page, "SKILL.md", skill_md(name, "One.\nBob's.\nAnn's."))
    press(page, "Preview")
    site.push({f"team/{name}/SKILL.md": None}, "It did harm")
    press(page, "Publish")
    alert(page).to_contain_text("was unpublished by Bob")
    page.goto(f"/skills/{name}")
    expect(page.locator("main")).to_contain_text("It did harm")


def test_an_upload_near_the_limit_is_refused_in_words(tab, mode, tmp_path):
    page = tab("ann")
    page.goto("/publish")
    page.get_by_label("What changed").fill("Typed with care")
    (tmp_path / "a.zip").write_bytes(bytes(MAX_REQUEST_BYTES - 100))
    chooser = page.get_by_label("A SKILL.md or a zip")
    chooser.set_input_files(tmp_path / "a.zip")
    if mode == "scripts":
        assert "over the limit" in chooser.evaluate("it => it.validationMessage")
    else:
        press(page, "Preview")
        alert(page).to_contain_text("over the limit of 48 MiB")
    expect(page.get_by_label("What changed")).to_have_value("Typed with care")


def test_a_push_whose_answer_is_lost(site, tab, mode):
    name, page = f"doubt-{mode}", tab("ann")
    site.add(name)
    page.goto(f"/skills/{name}/edit/SKILL.md")
    retype(page, "One.", "Two.")
    press(page, "Preview")
    site.lose_next_push()
    try:
        press(page, "Publish")
    finally:
        site.recover()
    alert(page).to_contain_text("not known whether your change arrived")
    assert not re.search(r"127\.0\.0\.1|git:|curl|--", page.get_by_role("alert").inner_text())
    press(page, "Publish")
    expect(page.locator("main")).to_contain_text(f"{name} r2 already has these files")


def test_a_proposal_from_its_sending_to_its_rejection(site, tab, mode):
    name, reader, ann = f"idea-{mode}", tab("reader"), tab("ann")
    site.add(name)
    for message in ("First words", f"Draw {name}"):
        reader.goto(f"/skills/{name}")
        reader.get_by_role("link", name="Upload a revision").click()
        with_picture = {"SKILL.md": skill_md(name, "Two."), "a.png": PICTURE}
        choose(reader, "a.zip", zipped(with_picture))
        reader.get_by_label("What changed").fill(message)
        press(reader, "Preview", "Send for review")
    reader.get_by_role("link", name="See the proposal").click()

    ann.goto("/proposals")
    ann.get_by_role("link", name=f"Draw {name}").click()
    ann.get_by_alt_text("a.png, after").scroll_into_view_if_needed()
    expect(ann.get_by_alt_text("a.png, after")).not_to_have_js_property("naturalWidth", 0)
    site.add(name, "Three.")
    ann.reload()
    expect(ann.locator("main")).to_contain_text("conflicts with what was published since")
    expect(ann.get_by_role("button", name="Accept")).to_have_count(0)
    ann.get_by_role("button", name="Reject").click()
    expect(ann.get_by_label("Reason")).to_be_focused()
    ann.get_by_label("Reason").fill("It no longer fits.")
    press(ann, "Reject")

    reader.reload()
    expect(reader.locator(".notice").first).to_contain_text(
        re.compile("Ann rejected.*It no longer fits")
    )
