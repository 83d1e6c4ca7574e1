import os
import subprocess

import pytest

from skillsync.cli import reading
from skillsync.support.errors import Error
from tests.harness import finish, write


def saving(name, *more):
    return ("save", "--name", name, "--description", "Use: it", *more)


def test_save_then_apply(ann, bob, team):
    text = 'Ask {who} about {what}: {"a": ${who}} {left}'
    options = ("--template", text, "--tags", "a, b", "--tags", "c", "--category", "qa")
    [saved] = ann.json(*saving("Ask_Around", *options, "--params", "what", "--params", "who"))
    assert [saved[key] for key in ("name", "revision", "tags", "category", "params")] == [
        *("ask-around", 1, ["a", "b", "c"], "qa", ["who", "what"])
    ]

    value = b"{who}=\\1\n\xff"
    ran = bob.run("apply", "ask_around", "-p", "who=", "-p", f"what={os.fsdecode(value)}")
    assert ran.stdout == b"Ask  about " + value + b': {"a": ${who}} {left}\n'
    wrong = bob.run("apply", "ask-around", "-p", "who=x", "-p", "waht=y", code=1)
    assert "has no parameter waht and needs a value for what" in wrong.err and not wrong.out
    assert "-p who=VALUE" in bob.run("apply", "ask-around", "-p", "who", code=2).err


def test_of_two_who_save_one_name_at_once_one_wins_and_the_other_is_told(ann, bob, team):
    # Neither push is let in until both have found the name free.
    gate = (
        '#!/bin/sh\ntouch "came.$$"\nwhile [ "$(ls came.* | wc -l)" -lt 2 ]; do sleep 0.02; done\n'
    )
    write(team, {"hooks/pre-receive": gate})
    children = {one: one.start(*saving("plan", "--template", one.author)) for one in (ann, bob)}
    ran = {one: finish(child, None) for one, child in children.items()}
    winner, loser = sorted(ran, key=lambda one: ran[one].code)

    assert (ran[winner].code, ran[loser].code) == (0, 1)
    assert f"taken, by r1 of {winner.author}" in ran[loser].err and "--replace" in ran[loser].err
    assert ann.git("-C", team, "show", "main:skills/plan/SKILL.md").endswith(winner.author)
    replaced = loser.run(*saving("plan", "--template", "Mine {now}", "--replace"))
    assert "plan r2" in replaced.out and "Parameters: now" in replaced.out


def test_templates_in_files(ann, team):
    files = {
        "notepad.txt": "Café {x}\r\nTwo\r\n".encode("utf-16"),
        "ansi.txt": "One\nCafé".encode("cp1252"),
    }
    write(ann.project, files)
    ann.run(*saving("a", "--template-file", "notepad.txt"))
    assert ann.json("apply", "a", "-p", "x=1")["text"] == "Café 1\nTwo\n"

    with pytest.raises(Error, match="line 2 is not UTF-8"):
        reading.text(str(ann.project / "ansi.txt"), 100)
    assert "use --template-file" in ann.run(*saving("b", "--template", "ansi.txt"), code=2).err
    piped = ann.start(*saving("b", "--template", "-", "--dry-run"), stdin=subprocess.PIPE)
    out, err = piped.communicate(b"---\ndescription: d\n---\n{y}")
    assert b"Would publish b r1" in out and b"Parameters: y" in out and b"front matter" in err
    assert ann.git("-C", team, "rev-list", "--count", "main") == "1"
