"""Strong and weak matches, and the notice of a repeat, by words alone."""

from contextlib import closing

from skillsync.hosting.backend import SkillBackend
from skillsync.registry.search.searcher import Searcher
from skillsync.server.mcp import reading
from tests.harness import Repo, write
from tests.registry.search.registries import OFFICE, hits, opened, skill
from tests.server.web.client import forms, words
from tests.server.web.site import served_site

REPEAT = "File your expense report, with the receipts, to be reimbursed for travel."
PASSING_MENTION = "compose a limerick about penguins in a meeting"


def test_one_shared_word_is_weak_and_the_command_says_so_first(ann, office):
    weak = ann.run("search", PASSING_MENTION, "--json")
    assert [(hit["name"], hit["match"]) for hit in weak.json] == [("minutes", "weak")]
    assert weak.err.startswith("No skill fits well")
    shown = ann.on_terminal("search", PASSING_MENTION)
    assert shown.index("No skill fits well") < shown.index("minutes")
    for text in ("how do I file an expense report", "receipts", "rollback"):
        strong = ann.run("search", text, "--json")
        assert strong.json[0]["match"] == "strong" and not strong.err


def test_a_short_query_needs_all_its_words_however_many_skills_have_them(as_ann, repo):
    alike = (skill(f"helm-{n}", "Deploy a chart to the cluster.") for n in range(12))
    repo.commit(OFFICE | {path: text for one in alike for path, text in one.items()})
    with closing(Searcher(opened(repo))) as searcher:
        assert {hit.match for hit in hits(searcher, "deploy helm chart")} == {"strong"}
        for text in ("meeting penguins", "pie chart", "the"):
            assert {hit.match for hit in hits(searcher, text)} == {"weak"}, text


def test_pages_over_a_public_registry_repeat_no_hit(ann, as_ann, repo, tmp_path):
    public = Repo(tmp_path / "public", ann)
    for n in range(5):
        write(repo.path, skill(f"ours-{n}", "Other work.", "A word on design."))
        write(public.path, skill(f"design-{n}", "Design."))
    for name, one, *flags in (("team", repo), ("public", public, "--public")):
        one.commit()
        ann.run("registry", "add", name, one, *flags)
    names, cursor = [], None
    for _ in range(4):
        page = reading.search_skills(SkillBackend(), "design", limit=3, cursor=cursor)
        names, cursor = names + [one["name"] for one in page["skills"]], page["next_cursor"]
    assert len(names) == len({*names}) == 10 and cursor is None
    assert names[:3] == ["ours-0", "ours-1", "design-0"]


def test_only_a_new_skill_that_repeats_another_gets_a_notice(ann, office):
    def save(name, description, *more):
        ran = ann.run(
            "save",
            "--name",
            name,
            "--description",
            description,
            "--template",
            "Do.",
            "--json",
            *more,
        )
        assert ("is much like" in ran.err) == bool(ran.json[0]["similar"])
        return ran.json[0]["action"], ran.json[0]["similar"]

    assert save("claims", REPEAT, "--dry-run") == ("created", ["expense-report"])
    assert save("haiku", "Write a short poem about the seasons.") == ("created", [])
    assert save("haiku", REPEAT, "--replace") == ("updated", [])
    for name in ("haiku", "expense-report"):
        ann.run("deprecate", name, "--reason", "It is being replaced.")
    assert save("claims", REPEAT) == ("created", [])

    folder = write(ann.home / "drafts", skill("refunds", REPEAT) | skill("payback", REPEAT))
    published = ann.run("publish", folder)
    assert "refunds is much like claims." in published.err and "Published refunds" in published.out


def test_a_server_tells_each_reader_only_of_what_they_can_see(tmp_path):
    with served_site(tmp_path) as site:
        site.commit(
            skill("many/claims", REPEAT)
            | skill("team/minutes", "Take notes.", "One meeting, and all that was said at it.")
        )
        upload = {"SKILL.md": skill("refunds", REPEAT)["refunds/SKILL.md"]}
        for person, is_told in (("root", True), ("ann", False)):
            visitor = site.visit(person)
            form = visitor.get("/publish")
            assert "Preview" in forms(form)[-1].buttons
            preview = words(visitor.press(form, "Preview", files=upload))
            assert "A new skill" in preview and ("claims" in preview) == is_told

        ann, token = site.visit("ann"), site.token["ann"]
        page = words(ann.get("/?q=" + PASSING_MENTION.replace(" ", "+")))
        assert page.index("No skill fits well") < page.index("minutes") < page.rindex("weak match")
        assert "weak" not in words(ann.get("/?q=minutes"))
        answer = site.server.attempt(token, "search_skills", query=PASSING_MENTION)
        text = answer["content"][0]["text"]
        assert text.index("No skill fits well") < text.index("minutes")
        assert site.server.call(token, "search_skills", query="minutes")["warning"] is None
        saved = site.server.call(
            site.token["root"], "save_skill", name="refunds", description=REPEAT, template="Do."
        )
        assert saved["similar"] == ["claims"] and "much like claims" in saved["notes"][0]
