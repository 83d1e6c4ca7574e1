"""Getting a skill, and finding skills, their authors and their parts."""

import re
import shlex

from tests.harness import Machine, skill_md
from tests.registry.roles.world import requiring
from tests.server.web.client import links, listed, words


def commands(page):
    found = re.findall(r'<div class="command"><code>(.*?)</code>', page.text)
    return [shlex.split(re.sub("<[^>]*>", "", one)) for one in found]


def test_the_commands_work_from_an_empty_home(site, tmp_path):
    newcomer = Machine(tmp_path, "new")
    connect, install = commands(site.visit("reader").get("/skills/tool"))
    newcomer.on_terminal(*connect[1:], secret=site.token["reader"])
    newcomer.run(*install[1:])
    assert newcomer.body("review") == "Second."
    assert (newcomer.installed("tool") / "run.sh").stat().st_mode & 0o100


def test_no_command_is_offered_that_would_fail(site):
    needs = {"ranged": "review@^9", "veiled": "f00", "programs": "jq", "user": "tool"}
    files = {f"team/{name}/SKILL.md": requiring(name, need) for name, need in needs.items()}
    site.commit(files | {"team/broken/SKILL.md": "---\nname: broken\n---\n"})
    reader = site.visit("reader")
    for name in ("broken", "ranged", "veiled"):
        page = reader.get(f"/skills/{name}")
        assert "cannot be installed" in words(page) and commands(page) == []
        assert "many" not in words(page)
    assert "It brings tool, which can run code" in words(reader.get("/skills/user"))
    assert commands(site.visit("root").get("/skills/veiled"))
    page = reader.get("/skills/programs")
    assert "Needs jq Download" in words(page) and commands(page)


def test_the_other_installer_comes_with_what_it_loses(anyone):
    said = words(anyone.get("/skills/tool"))
    assert "Add each from its own page: review" in said and "executable afterwards: run.sh" in said
    assert "It le" not in words(anyone.get("/skills/review"))


def test_every_count_in_the_sidebar_is_what_its_link_finds(site):
    site.add("postgresql-table-design")
    root = site.visit("root")
    assert listed(root.get("/?q=postgres")) == ["postgresql-table-design"]
    for query in ("q=postgres", "q=deploy+twin", "q=twin&folder=many", "category=delivery"):
        sidebar = root.get(f"/?{query}").text.partition('id="facets"')[2]
        counted = re.findall(r'href="([^"]*)"[^>]*><b>[^<]*</b> <span>(\d+)', sidebar)
        assert len(counted) > 1
        for link, count in counted:
            assert len(listed(root.get(link.replace("&amp;", "&")))) == int(count) > 0
    assert "#ops" not in words(root.get("/?q=postgres"))


def test_blame_and_the_way_from_change_to_change(site):
    bodies = {"root": "A\nB", "ann": "A\nb\nC", "bob": "Spoilt", "reader": "A\nb\nC"}
    for person, body in bodies.items():
        site.push({"team/told/SKILL.md": skill_md("told", body)}, f"By {person}", person)
    site.add("told", "A\nb\nC\nD")
    root = site.visit("root")

    def blamed(query=""):
        page = root.get(f"/skills/told/blame/SKILL.md{query}").text
        hunks = re.findall(r'">(r\d)</a> · (\w+).*?data-line="(\d+)"', page, re.DOTALL)
        return [" ".join(one) for one in hunks]

    assert blamed() == ["r1 Root 1", "r2 Ann 7", "r5 Bob 9"]
    assert blamed("?rev=r3") == ["r1 Root 1", "r3 Bob 6"]
    steps = [words(root.get(f"/skills/told/changes?rev=r{number}")) for number in (1, 3, 5)]
    near = [re.findall(r"(Previous|Next) change: r(\d)", one) for one in steps]
    assert near == [[("Next", "2")], [("Previous", "2"), ("Next", "4")], [("Previous", "4")]]
    assert "not text" in words(root.get("/skills/tool/blame/logo.png", 400))


def test_links_lead_into_the_skills_that_the_reader_can_see(site):
    targets = {
        "../review/SKILL.md#Top": "/skills/review#md-top",
        "../review": "/skills/review",
        "../ops/tool/docs/guide.md": "/skills/tool/files/docs/guide.md",
        "../tool/docs": "/skills/tool/files",
        "/team/ops/tool/run.sh": "/skills/tool/files/run.sh",
        "../../many/f00/SKILL.md": None,
        "../f00": None,
        "../review/absent.md": None,
    }
    site.add("linking", " ".join(f"[a]({target})" for target in targets))
    page = site.visit("reader").get("/skills/linking").text
    found = re.findall(r'<a (?:href="([^"]*)"|class="dead"[^>]*)>a</a>', page)
    assert [one or None for one in found] == list(targets.values())


def test_an_unpublished_skill_says_what_became_of_it(visit):
    for tab in ("", "/files", "/download", "/edit/SKILL.md"):
        page = visit("root").get(f"/skills/gone{tab}", 410)
        assert "was unpublished by Root <root@example.com>: Tidy up" in words(page)
    assert "/skills/gone?rev=r1" in links(page)
    assert "since unpublished" in words(visit("root").get("/skills/gone?rev=r1"))
    visit("ann").get("/skills/gone", 404)
