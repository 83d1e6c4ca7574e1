"""What the pages say of a staged or halted revision, and how an owner steers one."""

import re

import pytest

from tests.server.web import trial
from tests.server.web.client import forms, links, listed, unzipped, words
from tests.server.web.trial import WHY

HALTED = f"r2 was halted: {WHY}."


@pytest.fixture(scope="module")
def trees(site):
    return trial.start(site, ["waiting", "failing"], ["stopped"], ["lone"])


def test_a_download_is_of_the_revision_that_has_come_to_the_person(site, trees):
    for person, name, label in [
        ("reader", "waiting", "r1"),
        ("ann", "waiting", "r2"),
        ("ann", "stopped", "r1"),
    ]:
        visitor = site.visit(person)
        assert f"Download zip ({label})" in words(visitor.get(f"/skills/{name}"))
        sent = visitor.get(f"/skills/{name}/download")
        assert f"{name}-{label}.zip" in sent.headers["Content-Disposition"]
    reader = site.visit("reader")
    assert "Download zip (r2)" in words(reader.get("/skills/stopped?rev=r2"))
    named = unzipped(reader.get("/skills/stopped/download?rev=r2").body)
    assert b"Risky." in named["stopped/SKILL.md"][0]
    page = reader.get("/skills/lone")
    assert "Download zip" not in words(page) and "/skills/lone/download?rev=r1" in links(page)
    assert "from the skill's page" in words(reader.get("/skills/lone/download", 400))


def test_whoever_uploads_is_led_to_the_zip_that_they_can_build_on(site, trees):
    ann = site.visit("ann")
    page = ann.get("/skills/stopped")
    form = ann.get(next(one for one in links(page) if "base=" in one))
    assert all("/skills/stopped/download?rev=r2" in links(one) for one in (page, form))
    assert HALTED in words(form)


def test_an_edit_of_a_halted_revision_says_so(site, trees):
    ann = site.visit("ann")
    form = ann.get("/skills/stopped/edit/SKILL.md")
    shown = ann.press(form, "Preview", text=forms(form)[-1].fields["text"] + "More.\n")
    for page in (form, shown):
        assert words(page).count(f"{HALTED} Whatever remains of its change will be rolled") == 1
    assert "halted" not in words(ann.get("/skills/waiting/edit/SKILL.md"))


def test_the_list_and_the_history_show_a_halt(site, trees):
    reader = site.visit("reader")
    for path in (f"/?folder={trial.FOLDER}", "/?q=stopped"):
        page = reader.get(path)
        assert "stopped" in listed(page) and "stopped r2 halted" in words(page)
    assert HALTED in words(reader.get("/skills/stopped/history"))


def test_a_halt_by_outcomes_is_told_once(site, trees):
    for name, success in [("failing@r1", True), ("failing@r2", False)] * 4:
        site.server.call(site.token["ann"], "record_outcome", name=name, success=success)
    reader = site.visit("reader")
    page = words(reader.get("/skills/failing"))
    assert "significantly worse than r1" in page and "does worse" not in page
    front = words(reader.get(f"/?folder={trial.FOLDER}"))
    assert "failing r2 halted" in front and "worse since" not in front


def test_the_form_chooses_nothing_for_its_owner(site, trees):
    root = site.visit("root")
    page = root.get("/skills/waiting/rollout")
    assert "to its author and to the group canary at once" in words(page)
    assert list(forms(page)[-1].buttons) == ["Halt", "Yank…", "Release…"]
    assert re.findall('<option value="([^"]*)"', page.text)[0] == ""
    assert " selected" not in page.text
    assert "No revision is chosen" in words(root.press(page, "Halt", 400))


def test_a_yank_is_previewed_and_again_if_its_effect_has_changed(site, trees):
    root, tip = site.visit("root"), site.git("rev-parse", "main")
    fields = root.hidden("/publish") | {"reason": WHY}
    shown = root.post("/skills/stopped/rollout", tree=trees["stopped"], preview="yank", **fields)
    assert "The content of r1 comes back as a new revision, r3." in words(shown)
    assert "moves to r3, if it follows the newest" in words(shown) and WHY in words(shown)
    fields |= {"previewed": forms(shown)[-1].fields["previewed"], "action": "yank"}
    again = words(root.post("/skills/lone/rollout", tree=trees["lone"], **fields))
    assert "Nothing was changed yet" in again and "lone will be removed from every" in again
    assert site.git("rev-parse", "main") == tip


def test_a_release_first_shows_why_the_revision_was_halted_and_needs_no_rule(site, trees):
    root = site.visit("root")
    form = forms(root.get("/skills/lone/rollout"))[-1]
    assert list(form.buttons) == ["Yank…", "Release…"]
    shown = root.post(form.action, tree=trees["lone"], **form.fields, **form.buttons["Release…"])
    assert f"r1 was halted: {WHY}." in words(shown) and "Release r1" in forms(shown)[-1].buttons
