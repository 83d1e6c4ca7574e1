"""Revisions read from commits made with plain Git."""

import pytest

from tests.harness import ON_MAC, skill_md

CAT, DAN = "Cat <cat@example.com>", "Dan <dan@example.com>"


@pytest.fixture
def log(ann, repo):
    def entries(keys, *args):
        found = ann.json("log", *args, "--from", repo)
        return [tuple(entry[key] for key in keys.split()) for entry in found]

    return entries


def test_only_commits_that_change_the_skill_count_even_across_a_move(repo, log):
    repo.commit({"old/a/SKILL.md": skill_md("a")}, "Add", CAT)
    repo.commit({"README": "Unrelated"})
    repo.git("mv", "old", "new")
    repo.commit()
    repo.commit({"new/a/notes.md": "Notes"}, "Explain", DAN)
    assert log("revision path author message files", "a") == [
        (2, "new/a", DAN, "Explain", ["notes.md"]),
        (1, "old/a", CAT, "Add", ["SKILL.md"]),
    ]


def test_a_merge_credits_those_who_changed_each_skill(repo, log):
    repo.commit({"README": "First"})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"a/SKILL.md": skill_md("a")}, "Add a", CAT)
    repo.commit({"b/SKILL.md": skill_md("b"), "a/more": "More"}, "Add b", DAN)
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "-m", "Merge pull request #1", "topic")
    assert sorted(log("name revision authors message")) == [
        ("a", 1, [CAT, DAN], "Add a; Add b"),
        ("b", 1, [DAN], "Add b"),
    ]


def test_a_squash_credits_every_co_author(ann, repo, log):
    repo.commit(
        {"a/SKILL.md": skill_md("a")}, f"Add\n\nCo-authored-by: {CAT}\nco-authored-by: {DAN}"
    )
    assert log("authors") == [([ann.author, CAT, DAN],)]


def test_twins_share_one_history(repo, log):
    for body in ("One", "Two"):
        repo.commit({"x/a/SKILL.md": skill_md("a", body), "y/a/SKILL.md": skill_md("a", body)})
    repo.commit({"x/a/SKILL.md": None})
    assert log("revision") == [(2,), (1,)]


def test_a_new_name_is_a_new_skill_but_a_broken_file_is_not(repo, log):
    for text in (skill_md("a"), "Broken", skill_md("a", "Mended"), skill_md("b")):
        repo.commit({"folder/SKILL.md": text})
    assert log("name revision") == [("a", None), ("b", 1), ("a", 3), ("a", 2), ("a", 1)]


def test_an_inner_skill_has_a_history_of_its_own_which_the_whole_log_leaves_out(repo, log):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/b/SKILL.md": skill_md("b")})
    repo.commit({"a/b/SKILL.md": skill_md("b", "Two")})
    assert log("name revision") == [("a", 2), ("a", 1)]
    repo.commit({"a/SKILL.md": None, "a/b/SKILL.md": skill_md("b", "Three")})
    assert log("revision", "b") == [(3,), (2,), (1,)]


def test_a_repository_can_be_one_skill(ann, repo, log):
    repo.commit({"SKILL.md": skill_md("a")})
    ann.publish("a", "Two", None, None, "--to", repo)
    assert log("revision path") == [(2, ""), (1, "")]
    assert "inside the skill" in ann.run("publish", ann.skill("b"), "--to", repo, code=1).err


def test_a_rewritten_branch_is_counted_afresh(repo, log):
    for body in ("One", "Two", "Three"):
        repo.commit({"a/SKILL.md": skill_md("a", body)}, body)
    assert log("revision", "-n", "1") == [(3,)]
    repo.git("reset", "-q", "--hard", "HEAD~2")
    repo.commit({"a/SKILL.md": skill_md("a", "Other")}, "Other")
    assert log("revision message") == [(2, "Other"), (1, "One")]


@pytest.mark.skipif(ON_MAC, reason="APFS refuses a name that is not UTF-8")
def test_odd_text_in_history_is_shown_harmlessly(ann, repo):
    odd = '---\nname: a\ndescription: "\\e[2J \\U0001F600"\n---\n'
    repo.commit({"a/SKILL.md": odd, "a/\udcff": ""}, "Clear \x1b[2J")
    repo.commit({"b/SKILL.md": '---\nname: b\ndescription: x "\nversion: "\\ud800"\n---\n'})
    shown = ann.run("log", "--from", repo).out
    assert "Clear \\x1b[2J" in shown
    assert "\x1b" not in shown
