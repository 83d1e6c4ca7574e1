"""Signing in, publishing and reviewing."""

from tests.harness import skill_md, write
from tests.server.web.client import links, unzipped, words, zipped


def test_signing_in_and_out(library, visit):
    visitor, token = visit(), library.token["ann"]
    assert "Deploy" not in visitor.get("/skills/tool?rev=r1", 401).text
    form = visitor.hidden("/skills/tool?rev=r1")
    assert "wrong, expired or revoked" in words(visitor.post("/sign-in", 401, **form, token="x"))
    visit().post("/sign-in", 403, **form, token=token)
    answer = visitor.post("/sign-in", 303, **form, token=f" {token} ")
    assert answer.headers["Location"] == "/skills/tool?rev=r1"
    cookie = answer.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert "Signed in as Ann" in visitor.get("/").text
    visitor.post("/sign-out", 403, csrf=form["csrf"])
    visitor.post("/sign-out", 303, csrf=visitor.hidden("/")["csrf"])
    visitor.get("/", 401)
    for back in ("//elsewhere.invalid", "/\\elsewhere.invalid", "/\t/elsewhere.invalid", "x:y"):
        other, proxied = visit(), {"X-Forwarded-Proto": "https"}
        answer = other.submit("/sign-in", 303, token=token, back=back, headers=proxied)
        assert answer.headers["Location"] == "/" and "Secure" in answer.headers["Set-Cookie"]


def test_a_forged_form_changes_nothing(library, visit, anyone):
    before, files = library.git("rev-parse", "HEAD"), {"SKILL.md": skill_md("forged")}
    for visitor in (visit("root"), anyone):
        own = visitor.hidden("/publish")["csrf"]
        for csrf in ("", "é", visit("ann").hidden("/publish")["csrf"]):
            visitor.post("/publish", 403, files, csrf=csrf)
            visitor.post("/proposals/any", 403, csrf=csrf, verdict="accept")
        for header in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://localhost:9"}):
            visitor.post("/publish", 403, files, header, csrf=own)
    visit().post("/publish", 401, files)
    assert library.git("rev-parse", "HEAD") == before


def test_publishing_loses_nobodys_work(library, visit):
    ann = visit("ann")
    assert 'name="folder" value="team"' in ann.get("/publish").text
    folder = {"x/SKILL.md": skill_md("upload", "One."), "x/a/b.txt": "b", "x/.env": "KEY=1", "": ""}
    done = words(ann.submit("/publish", files=folder, folder="team", message="Why not"))
    assert "Published upload r1" in done and "Left out: .env" in done
    assert library.git("log", "-1", "--format=%an %s") == "Ann Why not"
    assert library.git("show", "HEAD:team/upload/a/b.txt") == "b"

    lone = {"SKILL (1).md": skill_md("upload", "Two.")}
    same = {path: data for path, data in folder.items() if path != "x/.env"}
    assert "Nothing changed" in words(ann.submit("/publish", files=same, folder="team"))
    taken = ann.submit("/publish", 400, files=lone, message="Kept")
    assert 'tick "Replace"' in words(taken) and 'value="Kept"' in taken.text
    revise = next(link for link in links(ann.get("/skills/upload")) if "base=r1" in link)
    assert "Published upload r2" in words(ann.submit(revise, files=lone))
    assert library.git("show", "HEAD:team/upload/a/b.txt") == "b"
    late = {"upload.zip": zipped({"upload/SKILL.md": skill_md("upload", "Three.")})}
    assert "has published upload r2 since" in words(ann.submit(revise, 400, files=late))
    done = words(ann.submit(revise, files=late, replace="on"))
    assert "Published upload r3" in done and "Removed: a/b.txt" in done


def test_an_upload_never_drops_what_its_sender_has_not_seen(library, visit):
    ann, root = visit("ann"), visit("root")

    def form(visitor):
        return next(link for link in links(visitor.get("/skills/shared")) if "base=" in link)

    def upload(visitor, files, body, status=200):
        edited = files | {"shared/SKILL.md": skill_md("shared", body)}
        return words(visitor.submit(form(visitor), status, files=edited, folder="team"))

    def download():
        archive = unzipped(ann.get("/skills/shared/download").body)
        return {path: one[0] for path, one in archive.items()}

    first = {"shared/SKILL.md": skill_md("shared", "One."), "shared/b.txt": "b"}
    ann.submit("/publish", files=first, folder="team")
    old = download()
    assert "shared r2" in upload(root, old, "Root's.")
    assert "shared r3" in upload(ann, download(), "Root's.\nAnn's.")
    before = library.git("rev-parse", "HEAD")
    assert "has published shared r3 since" in upload(ann, old, "Mine.", 400)
    assert "by Root" in upload(ann, first, "Mine.", 400)
    lone = {"SKILL.md": skill_md("shared", "Mine.")}
    assert "by Root" in words(ann.submit(form(ann), 400, files=lone))
    assert library.git("rev-parse", "HEAD") == before

    replacing = ann.hidden(form(ann)) | {"files": lone, "replace": "on"}
    assert "Published shared r4" in words(ann.post("/publish", **replacing))
    assert "shared r5" in upload(root, download(), "Root's again.")
    assert "already published" in words(ann.post("/publish", **replacing))
    assert library.git("show", "HEAD:team/shared/SKILL.md").endswith("Root's again.")
    assert library.git("show", "HEAD:team/shared/b.txt") == "b"


def test_refused_uploads_say_why(library, visit):
    ann, before = visit("ann"), library.git("rev-parse", "HEAD")
    script = {"x/SKILL.md": skill_md("scripted"), "x/run.sh": "#!/bin/sh\n"}
    for files, folder, status, said in [
        ({"": ""}, "team", 400, "No file was chosen"),
        ({"SKILL.md": "Just text"}, "team", 400, "no front matter"),
        ({"a.zip": "Not a zip"}, "team", 400, "The zip is damaged"),
        ({"SKILL.md": skill_md("outside")}, "many", 403, "Choose another folder"),
        (script, "team", 403, "an owner"),
    ]:
        assert said in words(ann.submit("/publish", status, files=files, folder=folder))
    many = {f"x/{n}": "" for n in range(1002)}
    assert "Too many files" in words(ann.submit("/publish", 400, files=many))
    assert "no role" in words(visit("nobody").get("/publish", 403))
    assert library.git("rev-parse", "HEAD") == before


def test_proposals(library, visit):
    reader, root = visit("reader"), visit("root")

    def propose(name):
        files = {"x/SKILL.md": skill_md(name), "x/run.sh": "#!/bin/sh\n"}
        sent = reader.submit("/publish", files=files, folder="team")
        return next(link for link in links(sent) if link.startswith("/proposals/"))

    good, bad = propose("wanted"), propose("unwanted")
    assert {good, bad} <= set(links(root.get("/proposals")))
    assert "Nothing is waiting" in words(visit("ann").get("/proposals"))
    for outsider in (visit("ann"), visit("nobody")):
        outsider.get(good, 404)
        outsider.get(f"{good}?patch=1", 404)
    shown = words(root.get(good))
    assert "changes what can run: run.sh" in shown and "1 + #!/bin/sh" in shown
    assert words(reader.get(good)).endswith("Withdraw")
    reader.submit(good, 403, verdict="accept")
    assert "changed since you" in words(root.submit(good, 400, verdict="accept", commit=""))
    root.submit(good, 303, verdict="accept")
    root.submit(bad, 303, verdict="reject")
    assert "r1 by Reader" in words(root.get("/skills/wanted"))
    assert library.git("branch", "--list") == "* main"
    assert "unwanted" not in library.git("ls-tree", "HEAD:team")


def test_a_yanked_revision_does_not_overtake_the_one_that_is_shown(library, tmp_path):
    write(tmp_path / "review", {"SKILL.md": skill_md("review", "Mended.")})
    asked = ("publish", tmp_path / "review", "--to", library.bare, "--base", "r2", "--dry-run")
    assert [one["revision"] for one in library.root.json(*asked)] == [4]


def test_without_single_sign_on_the_tokens_page_says_whom_to_ask(visit, anyone):
    ann = visit("ann")
    assert "skillsync token create" in words(ann.get("/tokens"))
    assert "no single sign-on" in words(ann.submit("/tokens", 403, label="laptop", days="1"))
    ann.get("/sign-in/start", 404)
    assert "you do not need one" in words(anyone.get("/tokens"))
    assert "uses no tokens" in words(
        anyone.post("/tokens/revoke", 403, **anyone.hidden("/publish"))
    )
