"""What a proposal's page tells its reviewer, and afterwards its author."""

from tests.harness import skill_md
from tests.server.web.client import Visitor, forms, links, unzipped, words
from tests.server.web.library import PICTURE
from tests.server.web.site import field
from tests.serving import Server


def propose(site, name, body="Two.", files=None, message=""):
    reader = site.visit("reader")
    sent = {"x/SKILL.md": skill_md(name, body)} | (files or {})
    shown = reader.press(
        reader.get("/publish"), "Preview", files=sent, message=message, replace="on"
    )
    done = reader.press(shown, "Send for review")
    return next(link for link in links(done) if link.startswith("/proposals/"))


def test_an_author_learns_how_each_proposal_ended_and_gets_the_work_back(site):
    reader, ann = site.visit("reader"), site.visit("ann")
    good, bad = propose(site, "good"), propose(site, "bad", "My work.")
    ann.press(ann.get(good), "Accept", 303)
    ann.press(ann.get(bad), "Reject", 303, reason="We have one\nlike it.")
    assert "Ann accepted this" in words(reader.get(good)) and "good r1" in words(reader.get(good))
    page = reader.get(bad)
    assert "Ann rejected this" in words(page) and "We have one like it." in words(page)
    archive = reader.get(next(link for link in links(page) if "skill=" in link)).body
    assert unzipped(archive)["bad/SKILL.md"][0] == skill_md("bad", "My work.").encode()
    listed = words(reader.get("/proposals"))
    assert "Publish good accepted" in listed and "Publish bad rejected" in listed
    assert "closed lately" not in words(ann.get("/proposals"))
    for path in (good, bad, f"{bad}?patch=1", f"{bad}?skill=team/bad", good[:-1], "/proposals/%00"):
        site.visit("nobody").get(path, 404)


def test_a_conflict_is_shown_before_anyone_tries_to_accept(site):
    site.add("contested")
    path, ann = propose(site, "contested"), site.visit("ann")
    earlier = ann.get(path)
    site.add("contested", "Three.")
    page = ann.get(path)
    assert "conflicts with what was published since, in team/contested/SKILL.md" in words(page)
    assert not any("Accept" in form.buttons for form in forms(page))
    assert "Publish contested conflicts" in words(ann.get("/proposals"))
    assert "conflicts" in words(ann.press(earlier, "Accept", 400))
    shown = site.root.json("proposals", "show", "contested", "--registry", site.bare)
    assert "conflicts" in shown["remarks"][0]
    assert "is blank" in words(ann.press(page, "Reject", 400, reason="  "))
    reader = site.visit("reader")
    assert "Two.\n=======\nThree." in field(
        reader.press(reader.get(path), "Rework it", 400), "text"
    )


def test_a_proposal_that_is_sent_again_takes_its_new_message(site):
    site.git("config", "receive.denyNonFastForwards", "true")
    ann, path = site.visit("ann"), propose(site, "twice", message="First try")
    earlier = ann.get(path)
    assert propose(site, "twice", message="Better words") == propose(site, "twice") == path
    page = ann.press(earlier, "Reject", 400, reason="Typed with care")
    assert "Better words" in words(page) and field(page, "reason") == "Typed with care"
    ann.press(page, "Accept", 303)
    assert "r1 Better words Reader" in words(ann.get("/skills/twice/history"))


def test_pictures_are_shown_before_and_after(site):
    site.add("drawn", files={"old.png": PICTURE})
    files = {"x/old.png": PICTURE + b"1", "x/new.png": PICTURE + b"2", "x/a.pdf": b"\0"}
    path, ann = propose(site, "drawn", files=files), site.visit("ann")
    wanted = [b"\0", PICTURE + b"2", PICTURE, PICTURE + b"1"]
    page = ann.get(path)
    assert [ann.get(link).body for link in links(page) if "file=" in link] == wanted
    assert "Binary files" not in page.text and page.text.count('loading="lazy"') == 3
    ann.get(f"{path}?file=registry.toml", 404)
    ann.press(page, "Accept", 303)
    page = ann.get("/skills/drawn/changes")
    assert [ann.get(link).body for link in links(page) if "/raw/" in link] == wanted


def test_a_server_of_one_folder_tells_nothing_of_the_rest(site):
    site.push({"many/near/SKILL.md": skill_md("near", "[Over](../../team/review)")})
    path = propose(site, "elsewhere")
    served = f"{site.bare}#:many"
    with Server(site.machine("folder"), "--registry", served, interval=5) as server:
        visitor = Visitor(server)
        assert "/skills/review" not in links(visitor.get("/skills/near"))
        for query in ("", "?skill=team/elsewhere"):
            visitor.get(path + query, 404)
