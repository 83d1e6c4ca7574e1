"""The Roll-out page in Chromium on a phone, and checks that are too slow for the default suite."""

import pytest
from playwright.sync_api import expect

from tests.harness import skill_md
from tests.outside.catalogue.pages import press
from tests.registry.roles.world import email, grant, requiring
from tests.server.web import trial
from tests.server.web.chromium import PHONE
from tests.server.web.client import links, unzipped, words
from tests.server.web.trial import WHY


@pytest.fixture(scope="module", autouse=True)
def _trial(site):
    trial.start(site, halted=["deploy", "mended"], unruled=["cleared"])
    site.server.call(site.token["ann"], "record_outcome", name="deploy@r2", success=False)


def assert_fits(page):
    """Check that neither the page nor a table in it scrolls sideways."""
    for box in page.locator("html, .scroll").all():
        assert box.evaluate("it => it.scrollWidth <= it.clientWidth")


def test_an_owner_thinks_better_of_a_release_and_yanks_instead(visit):
    page = visit("root", PHONE)
    page.goto("/skills/deploy/rollout")
    choice, row = page.get_by_label("Revision", exact=True), page.locator("tbody tr").first
    expect(row).to_contain_text(WHY)
    assert_fits(page)
    page.get_by_role("button", name="Halt").click()
    expect(choice).to_be_focused()  # the browser asks for a revision

    choice.select_option(label="r2, halted")
    press(page, "Release…")
    expect(page.locator(".confirm")).to_contain_text(f"r2 was halted: {WHY}.")
    page.get_by_role("link", name="Cancel").click()
    expect(row).to_contain_text("halted")

    choice.select_option(label="r2, halted")
    page.get_by_label("Reason").fill("Deletes the bucket")
    press(page, "Yank…")
    expect(page.locator(".confirm")).to_contain_text("if it follows the newest")
    assert_fits(page)
    press(page, "Yank r2")
    expect(page.locator("tbody tr", has_text="yanked")).to_contain_text("Deletes the bucket")
    expect(choice).to_have_value("")
    expect(page.locator(".holding")).to_contain_text("reported no inventory")
    expect(page.locator(".notice.warn").first).to_contain_text("is not known")
    assert_fits(page)

    page.goto("/skills/cleared/rollout")
    choice.select_option(label="r1, halted")
    press(page, "Release…", "Release r1")
    expect(row).to_contain_text("released")


def test_an_upload_of_the_released_zip_is_led_to_the_newest_and_then_taken(site):
    ann = site.visit("ann")

    def changed(path):
        files = {name: data for name, (data, _) in unzipped(ann.get(path).body).items()}
        return files | {"mended/SKILL.md": files["mended/SKILL.md"] + b"Mended.\n"}

    form = ann.get(next(one for one in links(ann.get("/skills/mended")) if "base=" in one))
    refused = ann.press(form, "Preview", 400, files=changed("/skills/mended/download"))
    newest = next(one for one in links(refused) if "/download" in one)
    shown = ann.press(refused, "Preview", files=changed(newest))
    assert f"r2 was halted: {WHY}." in words(shown)
    assert "Published mended r3" in words(ann.press(shown, "Publish"))


def test_a_refused_release_names_no_hidden_requirement(site):
    top = f"{trial.FOLDER}/top"
    site.push(
        {f"{top}/SKILL.md": requiring("top", "hush"), "vault/hush/SKILL.md": skill_md("hush")}
    )
    tree, hidden = site.git("rev-parse", f"main:{top}", "main:vault/hush").split()
    policy = site.read("registry.toml").decode() + grant(email("ann"), "owner", "team")
    site.commit({"registry.toml": f'{policy}[[halted]]\nname = "hush"\ntree = "{hidden}"\n'})
    for person, refusal in [("root", "hush r1 was halted"), ("ann", "is not shared with you")]:
        page = site.visit(person).submit("/skills/top/rollout", 400, tree=tree, preview="release")
        assert refusal in words(page) and ("hush" in words(page)) == (person == "root")
