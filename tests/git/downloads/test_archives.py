import tarfile
from pathlib import Path

import pytest

from skillsync.git.downloads import web
from skillsync.git.hosts import source_syntax
from skillsync.support.errors import BadSkill, RemoteError
from skillsync.workspace.commands import fetching
from tests.git.downloads.hosts import WebHost, tarred, zipped
from tests.harness import eventually, read, skill_md, write

SCRIPT = "#!/bin/sh\n"


@pytest.fixture
def host(tmp_path):
    with WebHost(tmp_path / "host") as server:
        yield server


def tidy(body):
    return zipped({"tidy/SKILL.md": skill_md("tidy", body), "tidy/run": SCRIPT})


def become(person, monkeypatch):
    monkeypatch.chdir(person.project)
    monkeypatch.delenv("GIT_SSL_CAINFO", raising=False)
    for name, value in (person.env | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)


def clone(ann, bob):
    write(bob.project, {path.name: path.read_bytes() for path in ann.project.glob("skillsync.*")})


def test_a_file_is_installed_and_followed(ann):
    write(ann.project, {"x.skill": tidy("one")})
    ann.run("install", "x.skill")
    assert read(ann.installed("tidy"))["run"] == (SCRIPT.encode(), True)
    assert ann.locked()["tidy"]["registry"] == "./x.skill"
    refusal = ann.run("publish", ann.skill("new"), "--to", "./x.skill", code=1).err
    assert "not a Git repository" in refusal
    ann.trust("./x.skill")
    with ann.daemon():
        write(ann.project, {"x.skill": tidy("two")})
        eventually(lambda: ann.body("tidy") == "two")


def test_a_forges_download_gives_the_trees_that_git_does(ann, repo):
    repo.commit(
        {
            "README.md": "Skills.",
            "skills/a/SKILL.md": skill_md("a"),
            "skills/a/run": SCRIPT,
            "skills/a/again": Path("run"),
            "other/b/SKILL.md": skill_md("b"),
        }
    )
    tree = repo.git("rev-parse", "HEAD:skills/a")
    for name in ("kit.zip", "kit.tgz"):
        repo.git("archive", "--prefix=kit-main/", "-o", ann.project / name, "HEAD")
        (found,) = ann.json("list", "--from", f"{name}#:skills")
        assert (found["path"], found["tree"]) == ("skills/a", tree)
    assert "has no branch main" in ann.run("list", "--from", "kit.zip#main", code=2).err


def test_a_link_out_of_an_archive_is_refused(ann):
    link = {"type": tarfile.SYMTYPE, "linkname": "../../secret"}
    write(ann.project, {"a.tar.gz": tarred({"./SKILL.md": skill_md("a"), "./key": link})})
    assert "the symlink key" in ann.run("install", "./a.tar.gz", code=1).err
    assert not ann.installed("a").exists()


def test_a_url_is_locked_and_its_changes_wait_for_a_person(ann, bob, machine, host):
    host.files["/tidy.skill"] = tidy("one")
    ann.run("install", host.url("tidy.skill"))
    clone(ann, bob)
    bob.run("install", "--frozen")
    assert bob.body("tidy") == "one"
    host.seen.clear()
    ann.run("outdated")
    assert host.seen == [("/tidy.skill", 304, None)]

    host.files["/tidy.skill"] = tidy("two")
    clone(ann, cat := machine("cat"))
    assert "it has changed" in cat.run("install", "--frozen", code=1).err
    assert "waits for you" in ann.run("sync", code=None).err
    assert ann.body("tidy") == "one"

    host.files["/tidy.skill"] = b"<html>Sign in</html>"
    assert "a web page" in ann.run("update", code=1).err
    ann.run("update", "--offline")
    assert ann.body("tidy") == "two"


def test_a_credential_is_not_stored_shown_or_passed_on(ann, host, tmp_path):
    with WebHost(tmp_path / "other") as other:
        other.files["/stored"] = tidy("one")
        host.files["/a.zip?v=2&sig=SECRET"] = (302, {"Location": other.url("stored")}, b"")
        url = host.url("a.zip?v=2&sig=SECRET").replace("//", "//ann:SECRET@")
        ran = ann.run("install", url, "--json")
    assert host.seen[0][2].startswith("Basic ") and other.seen == [("/stored", 200, None)]
    assert ann.locked()["tidy"]["registry"] == host.url("a.zip?v=2")
    assert "never stored" in ran.err and "SECRET" not in ran.out + ran.err
    assert not [p for p in ann.home.rglob("*") if p.is_file() and b"SECRET" in p.read_bytes()]


def test_the_services_check_asks_an_archive_and_not_git(ann, host, monkeypatch):
    become(ann, monkeypatch)
    host.files["/a.zip"] = tidy("one")
    fetching.check(source_syntax.parse(host.url("a.zip"), ann.project))
    assert host.seen == [("/a.zip", 200, None)]


def test_bad_answers_are_named(ann, host, tmp_path, monkeypatch):
    with WebHost(tmp_path / "secure", tls=True) as secure:
        become(ann, monkeypatch)
        ann.git("config", "--global", "http.sslCAInfo", secure.certificate)
        client = web.Client(source_syntax.parse(secure.url("a.zip"), tmp_path))
        for answer, said in (
            ((302, {"Location": host.url("a.zip")}, b""), "which is not HTTPS"),
            ((302, {"Location": "file:///a.zip"}, b""), "which is not HTTPS"),
            ((302, {"Location": "a.zip"}, b""), "redirects without end"),
            ((200, {"Content-Length": 99}, b"PK"), "cut short"),
            ((200, {"Content-Length": 1 << 30}, b""), "over the limit"),
            ((200, {"Content-Length": ""}, bytes(101)), "over the limit"),
            ((403, {}, b""), "needs credentials"),
            ((500, {}, b""), "status 500"),
        ):
            secure.files["/a.zip"] = answer
            with pytest.raises((BadSkill, RemoteError), match=said):
                client.get(secure.url("a.zip"), 100)
    assert host.seen == []
