"""Editing a file in the page, and the preview that comes before every publish."""

import codecs
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsync.hosting.catalogue import editing
from tests.harness import skill_md
from tests.server.web.client import forms, links, unzipped, words
from tests.server.web.library import PICTURE
from tests.server.web.site import field

LINES = "First.\n\nSecond.\n\nThird."


def edited(visitor, page, old, new, status=200, button="Preview", **more):
    return visitor.press(page, button, status, text=field(page, "text").replace(old, new), **more)


def test_an_edit_is_previewed_and_changes_only_what_was_typed(site):
    script = b"#!/bin/sh\necho teh\necho a\r\necho end"
    site.add("typo", "Teh *text*.", {"run.sh": script})
    root, before = site.visit("root"), site.git("rev-parse", "HEAD")
    assert "/skills/typo/edit/SKILL.md" in links(root.get("/skills/typo"))
    form = root.get("/skills/typo/edit/SKILL.md")
    assert list(forms(form)[-1].buttons) == ["Preview"]
    shown = edited(root, form, "Teh", "The", message="Mend a typo")
    assert "\u2212 Teh *text*. 6 + The *text*." in words(shown) and "<em>text</em>" in shown.text
    shown = edited(root, shown, "*text*", "word", button="Publish")
    assert "changed since the preview" in words(shown) and "+ The word." in words(shown)
    assert site.git("rev-parse", "HEAD") == before
    assert "Published typo r2" in words(root.press(shown, "Publish"))
    assert "Nothing changed" in words(root.press(shown, "Publish"))
    assert site.git("log", "-1", "--format=%an %s") == "Root Mend a typo"

    shown = edited(root, root.get("/skills/typo/edit/run.sh"), "teh", "the")
    assert "changes what can run" in words(shown)
    root.press(shown, "Publish")
    assert site.read("team/typo/run.sh") == script.replace(b"teh", b"the")
    assert site.git("ls-tree", "HEAD", "team/typo/run.sh").startswith("100755")
    assert "not text" in words(root.get("/skills/tool/edit/logo.png", 400))


def test_an_edit_takes_in_a_colleagues_change_or_shows_both_versions(site):
    site.add("busy", LINES)
    ann = site.visit("ann")
    form = ann.get("/skills/busy/edit/SKILL.md")
    shown = edited(ann, form, "First.", "Ann's.")
    site.push({"team/busy/SKILL.md": skill_md("busy", LINES.replace("Third", "Bob's"))}, "Tidy")
    shown = ann.press(shown, "Publish")
    assert "r2, by Bob" in words(shown) and "Nothing was published yet" in words(shown)
    assert "Published busy r3" in words(ann.press(shown, "Publish"))
    assert site.read("team/busy/SKILL.md").endswith(b"Ann's.\n\nSecond.\n\nBob's.\n")

    clash = edited(ann, form, "Third.", "Mine.", 400, message="Kept")
    assert "Mine.\n=======\nBob's." in field(clash, "text") and field(clash, "message") == "Kept"
    assert "both versions" in words(ann.press(clash, "Preview", 400))
    ann.press(clash, "Preview", 400, text=skill_md("busy", "Ours.\n>>>>>>> r3"))
    shown = ann.press(clash, "Preview", text=skill_md("busy", "Ours.\n======="))
    assert "left from a conflict" in words(shown)
    assert "Published busy r4" in words(ann.press(shown, "Publish"))


def test_a_refused_edit_keeps_its_text(site):
    site.add("frail")
    ann = site.visit("ann")
    form = ann.get("/skills/frail/edit/SKILL.md")
    for old, new, status, said in [
        ("name: frail", "name: other", 400, "would rename"),
        ("One.", "One.", 400, "same as in r1"),
        ("One.", "A\0", 400, "not plain text"),
        ("---\nname", "name", 400, "front matter"),
        ("One.", "AKIA" + "Q7MZ2XK4TR5WB3HN", 403, "remove it"),
    ]:
        page = edited(ann, form, old, new, status)
        assert said in words(page) and new in field(page, "text")
        assert "skillsync " not in words(page)
    page = edited(ann, form, "One.", "Two.", 403, message="AKIA" + "Q7MZ2XK4TR5WB3HN")
    assert "message:1 has an AWS access key" in words(page)
    shown = edited(ann, form, "One.", "Two.", propose="on")
    shown = ann.press(shown, "Send for review", propose="")
    assert "Nothing was published yet" in words(shown)
    site.push({"team/frail/SKILL.md": None}, "No longer needed")
    page = ann.press(shown, "Publish", 404)
    assert "unpublished by Bob" in words(page) and "Two." in field(page, "text")
    assert "frail" not in site.git("ls-tree", "HEAD:team")


def test_an_edit_reaches_a_file_by_all_its_names(site):
    files = {"skill.md": skill_md("aliased", LINES), "a.md": "Teh", "b.md": Path("a.md")}
    site.commit({f"team/aliased/{path}": content for path, content in files.items()})
    ann = site.visit("ann")
    form = ann.get("/skills/aliased/edit/skill.md")
    shown = edited(ann, ann.get("/skills/aliased/edit/a.md"), "Teh", "The")
    assert "b.md real content in place of a link" in words(shown) and "Third" not in words(shown)
    ann.press(shown, "Publish")
    assert site.read("team/aliased/a.md") == site.read("team/aliased/b.md") == b"The"
    ann.press(edited(ann, form, "Third", "3rd"), "Publish")
    assert "r1 · Bob" in words(ann.get("/skills/aliased/blame/SKILL.md"))
    assert "r1 · Bob" in words(ann.get("/skills/aliased/blame/b.md?rev=r1"))


def test_an_upload_is_previewed_and_its_files_are_not_chosen_twice(site):
    ann, before = site.visit("ann"), site.git("rev-parse", "HEAD")
    files = {"x/SKILL.md": skill_md("fresh"), "x/logo.png": PICTURE, "x/.env": "KEY=1"}
    shown = ann.press(ann.get("/publish"), "Preview", files=files, message="Add it")
    assert "A new skill in team/fresh" in words(shown) and "left out .env" in words(shown)
    assert '<img src="data:image/png;base64,' in shown.text and "KEY=1" not in words(shown)
    other = ann.press(shown, "Publish", files={"SKILL.md": skill_md("fresh", "Other.")})
    assert "+ Other." in words(other) and site.git("rev-parse", "HEAD") == before
    assert "Published fresh r1" in words(ann.press(shown, "Publish"))
    assert site.read("team/fresh/logo.png") == PICTURE


@pytest.mark.parametrize("whole", [True, False], ids=["folder", "lone"])
def test_after_a_conflict_a_fresh_download_is_taken_and_a_stale_one_is_not(site, whole):
    name, ann = f"raced-{whole}".lower(), site.visit("ann")
    site.add(name, LINES, by="root")

    def download():
        files = {p: f[0] for p, f in unzipped(ann.get(f"/skills/{name}/download").body).items()}
        main = files[f"{name}/SKILL.md"].replace(b"First", b"1st") + b"Ann's.\n"
        return files | {f"{name}/SKILL.md": main} if whole else {"SKILL.md": main}

    form = ann.get(next(one for one in links(ann.get(f"/skills/{name}")) if "base=" in one))
    stale = download()
    site.add(name, f"{LINES}\nBob's.")
    refused = ann.press(form, "Preview", 400, files=stale)
    assert "The newest revision is r2, by Bob" in words(refused)
    assert "What replacing it would change" in words(refused) and "\u2212 Bob's." in words(refused)
    refused = ann.press(refused, "Preview", 400)
    shown = ann.press(refused, "Preview", files=download())
    assert f"Published {name} r3" in words(ann.press(shown, "Publish"))
    assert site.read(f"team/{name}/SKILL.md").endswith(b"Bob's.\nAnn's.\n")


@pytest.mark.parametrize(
    "later",
    [
        [{"SKILL.md": "A\nB\nC"}, {"note.md": "Elsewhere"}],
        [{"SKILL.md": "B\nA"}],
        [{"SKILL.md": "A\nC"}, {"SKILL.md": "A\nB\nC"}],
        [{"SKILL.md": "A"}],
    ],
    ids=["another file", "reordered", "a line came back", "removed"],
)
def test_a_stale_file_is_never_taken_for_a_fresh_one(site, later, request):
    name = request.node.callspec.id.replace(" ", "-")
    site.push({f"team/{name}/SKILL.md": skill_md(name, "A\nB")})
    for files in later:
        site.push({f"team/{name}/{path}": skill_md(name, body) for path, body in files.items()})
    ann, stale = site.visit("ann"), {"SKILL.md": skill_md(name, "A\nB\nMine")}
    form = ann.get(f"/publish?skill={name}&base=r{len(later) + 1}")
    assert "by Bob" in words(ann.press(form, "Preview", 400, files=stale))


def test_a_form_from_before_an_unpublishing_does_not_bring_the_skill_back(site):
    site.add("retired")
    ann, files = site.visit("ann"), {"SKILL.md": skill_md("retired", "Two.")}
    opened = [ann.get(path) for path in ("/publish", "/publish?skill=retired&base=r1")]
    site.push({"team/retired/SKILL.md": None}, "It did harm")
    for form in opened:
        refused = ann.press(form, "Preview", 400, files=files, replace="on")
        refused = ann.press(refused, "Preview", 400)
        assert "unpublished by Bob <bob@example.com>: It did harm" in words(refused)
    assert "retired" not in site.git("ls-tree", "HEAD:team")
    shown = ann.press(refused, "Preview", replace="on")
    assert "brings back retired" in words(shown)
    assert "Published retired r2" in words(ann.press(shown, "Publish"))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["", "a", "é ", "\tb"]), st.sampled_from(["\n", "\r\n"]))),
    st.sampled_from(
        [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]
    ),
    st.sampled_from(["", "no line end"]),
)
def test_a_file_is_saved_as_it_was_but_for_the_edit(lines, encoding, last):
    def saved(first):
        content = "".join(line + end for line, end in lines) + last
        return encoding[0] + (first + content).encode(encoding[1])

    typed = editing.text_of(saved("Teh\n" * 99))
    assert "\r" not in typed and "\ufeff" not in typed
    mended = editing._saved(typed.replace("Teh", "The"), saved("Teh\n" * 99))
    assert mended == saved("The\n" * 99)


@pytest.mark.parametrize("data", [b"caf\xe9", b"text and then \0", "a".encode("utf-32")])
def test_a_file_that_could_not_be_saved_faithfully_is_not_edited(data):
    assert editing.text_of(data) is None
