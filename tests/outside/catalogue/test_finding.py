"""Getting a skill, reading its figures, and finding things, in Chromium."""

import re
import shlex

from playwright.sync_api import expect

from tests.harness import Machine, skill_md
from tests.outside.catalogue.pages import heading
from tests.server.web.chromium import PHONE


def test_a_newcomer_runs_the_commands_and_a_broken_skill_has_none(site, visit, tmp_path):
    page, newcomer = visit("reader"), Machine(tmp_path, "new")
    page.goto("/skills/tool")
    connect, install = map(shlex.split, page.locator(".command code").all_text_contents())
    newcomer.on_terminal(*connect[1:], secret=site.token["reader"])
    newcomer.run(*install[1:])
    assert newcomer.body("review") == "Second."
    site.commit({"team/broken/SKILL.md": "---\nname: broken\n---\n"})
    page.goto("/skills/broken")
    expect(page.locator(".install")).to_contain_text("cannot be installed")
    expect(page.locator(".command")).to_have_count(0)


def test_a_phone_says_what_a_skill_can_do_before_its_text(visit):
    page = visit("root", PHONE, is_mobile=True)
    page.goto("/skills/tool")
    text = page.locator("article").bounding_box()["y"]
    for words in ("can run code", "Needs"):
        expect(page.get_by_text(words, exact=True)).to_be_in_viewport()
        assert page.get_by_text(words, exact=True).bounding_box()["y"] < text


def test_a_fall_is_charted_and_flagged_behind_forty_revisions(site, visit):
    for number in range(1, 40):
        site.push({"team/long/SKILL.md": skill_md("long", str(number))})
    site.add("long", "40")
    for revision, successes, uses in (("r1", 19, 20), ("r2", 1, 1), ("r3", 4, 20), ("r4", 1, 1)):
        for use in range(uses):
            outcome = {"name": f"long@{revision}", "success": use < successes}
            site.server.call(site.token["root"], "record_outcome", **outcome)
    page = visit("reader")
    page.goto("/skills/long/outcomes")
    expect(page.locator(".mark text")).to_have_text(["95%", "100%", "20%", "100%"])
    expect(page.locator(".notice")).to_contain_text("r3 does worse than r1")
    for revision, figure in (("r1", "95% of 20 uses"), ("r3", "20% of 20 uses")):
        page.goto(f"/skills/long?rev={revision}")
        expect(page.locator(".success").first).to_have_text(figure)
    said = site.root.run("stats", "long", "--from", site.bare).out
    assert "r3 is significantly worse than r1" in said


def test_from_half_a_word_to_the_author_of_a_sentence(site, visit):
    name = "postgresql-table-design"
    site.add(name, "Use keys.", by="root")
    site.add(name, "Use keys.\n\nNever use text.", by="ann")
    site.add(name, "Use keys.\n\nNever use text.\n\nIndex them.")
    page = visit("root")
    page.goto("/?q=postgres")
    expect(page.locator(".facets li")).to_have_text(["All 1", "team 1"])
    page.get_by_title("team", exact=True).click()
    page.get_by_role("link", name=name).click()
    page.get_by_role("link", name="Blame").click()
    hunk = page.locator(".hunk", has_text="Never use text.")
    expect(hunk).to_contain_text("r2 · Ann")
    hunk.get_by_role("link").click()
    page.get_by_role("link", name="Next change").click()
    expect(page.locator("tr.added").last).to_contain_text("Index them.")
    page.get_by_role("link", name="Previous change").click()
    expect(page.locator("tr.added").last).to_contain_text("Never use text.")


def test_links_arrive_and_code_is_coloured(site, visit):
    gap = "Text.\n\n" * 60
    body = f"[Down](#end) [Over](../review/SKILL.md)\n\n{gap}## The end {{#end}}\n\n"
    site.add("linked", f"{body}```python\nimport os\n```\n\n{gap}")
    page = visit("reader")
    end = page.get_by_role("heading", name="The end")
    page.goto("/skills/linked#the-end")
    expect(end).to_be_in_viewport()
    page.get_by_role("link", name="Down", exact=True).click()
    expect(page).to_have_url(re.compile("#md-end$"))
    expect(end).to_be_in_viewport()
    colours = page.locator("pre code, pre code span").evaluate_all(
        "all => all.map(one => getComputedStyle(one).color)"
    )
    assert len(set(colours)) > 1
    page.get_by_role("link", name="Over", exact=True).click()
    heading(page).to_have_text("review")
