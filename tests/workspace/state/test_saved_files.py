"""What a skill saves in its own folder, and a person's open edit, outlast ordinary events."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.harness import eventually, skill_md, write
from tests.workspace.scenes import install, revise, yank

WRITER = """
import select, sqlite3, sys
path, journal, reconnects = sys.argv[1:]
rows, database = 0, None
while not select.select([sys.stdin], [], [], 0.002)[0]:
    if database is None:
        database = sqlite3.connect(path, timeout=30)
        database.execute(f"PRAGMA journal_mode = {journal}")
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS rows (n)")
    with database:
        database.execute("INSERT INTO rows VALUES (?)", [rows])
    rows += 1
    if reconnects == "True":
        database = database.close()
print(rows)
"""


@pytest.fixture
def copy(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    return ann.installed("a")


@pytest.mark.parametrize("reconnects", [False, True])
@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_database_keeps_every_row_through_twenty_updates(ann, repo, copy, journal, reconnects):
    path = copy / "state.db"
    writer = subprocess.Popen(
        [sys.executable, "-c", WRITER, path, journal, str(reconnects)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        eventually(path.exists)
        for number in range(20):
            revise(repo, f"body{number}", "a")
            ann.run("update")
    finally:
        written = writer.communicate(timeout=60)[0]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert database.execute("SELECT count(*) FROM rows").fetchone() == (int(written),)
    assert ann.body("a") == "body19"


@pytest.mark.parametrize("command", ["install", "sync"])
def test_saved_files_come_back_with_their_branch(ann, repo, copy, command):
    revise(repo, "one", "b")
    install(ann, repo, "b")
    ann.git("add", "-A")
    ann.git("commit", "-q", "-m", "Both")
    ann.git("switch", "-q", "-c", "without")
    ann.run("uninstall", "a")
    ann.git("commit", "-q", "-a", "-m", "One")
    for branch, state in (("main", "first"), ("without", None), ("main", "second")) * 2:
        ann.git("switch", "-q", branch)
        ann.run(command)
        assert copy.exists() == (branch == "main")
        if state == "second":
            assert (copy / "data/state.txt").read_text() == "first"
        if state:
            write(copy, {"data/state.txt": state})


def test_an_uninstalled_skill_starts_afresh(ann, repo, copy):
    write(copy, {"state.txt": "old"})
    ann.run("uninstall", "a")
    install(ann, repo, "a")
    assert not (copy / "state.txt").exists()
    assert [one["changed"] for one in ann.json("rescue", "list")] == [["state.txt"]]


def rescued(person):
    """The last line of each rescued SKILL.md, which is empty if it was caught being saved."""
    saved = person.data.glob("rescue*/[!.]*/**/SKILL.md")
    return [path.read_text().rstrip().rpartition("\n")[2] for path in saved]


def test_text_written_through_an_open_descriptor_is_rescued(ann, copy):
    file = copy / "SKILL.md"
    with ann.daemon():
        file.chmod(0o644)
        with file.open("w") as late:
            eventually(lambda: file.read_text() == skill_md("a", "one"))
            late.write("late\n")
        eventually(lambda: "late" in "".join(p.read_text() for p in ann.data.glob("res*/**/*.md")))


def test_an_open_edit_survives_git_clean(ann, copy):
    ann.git("add", "-A")
    ann.git("commit", "-q", "-m", "Skills")
    ann.run("edit", "a")
    with ann.daemon():
        for draft in ("first", "second"):
            write(copy, {"SKILL.md": skill_md("a", draft)})
            eventually(lambda draft=draft: rescued(ann) == [draft])
    ann.git("clean", "-fdxq")
    ann.run("install")
    ann.run("edit", "a", "--rescued")
    assert ann.body("a") == "second"


def test_a_published_edit_leaves_no_rolling_rescue(ann, team):
    ann.publish("a")
    ann.run("install", "a", "--target", "claude")
    ann.run("edit", "a")
    write(ann.installed("a"), {"SKILL.md": skill_md("a", "draft")})
    ann.run("sync")
    assert rescued(ann) == ["draft"]
    ann.run("publish", "a")
    assert rescued(ann) == []


@pytest.fixture
def draft(ann, copy):
    ann.run("edit", "a")
    write(copy, {"SKILL.md": skill_md("a", "draft")})
    ann.run("sync")
    return copy


def test_opening_an_edit_again_keeps_its_one_rolling_rescue(ann, draft):
    ann.run("edit", "a")
    assert rescued(ann) == ["draft"]
    write(draft, {"SKILL.md": skill_md("a", "later")})
    ann.run("sync")
    assert rescued(ann) == ["later"]


def test_a_discarded_edit_leaves_one_rescue(ann, draft):
    ann.run("edit", "a", "--discard")
    assert (ann.body("a"), rescued(ann)) == ("one", ["draft"])


def test_a_discard_that_fails_keeps_the_rolling_rescue(ann, repo, draft):
    shutil.rmtree(repo.path)
    shutil.rmtree(ann.cache)
    assert "your edit is still in" in ann.run("edit", "a", "--discard", code=1).err
    assert (ann.body("a"), rescued(ann)) == ("draft", ["draft"])


def test_an_edit_of_a_skill_that_is_wholly_yanked_is_rescued_too(ann, repo, copy):
    ann.run("edit", "a")
    write(copy, {"SKILL.md": skill_md("a", "draft")})
    yank(repo, ("a", "HEAD"))
    ann.run("sync")
    assert rescued(ann) == ["draft"]
