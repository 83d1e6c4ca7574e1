import gc
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

import skillsync
from tests.harness import ROOT, write

THREADS = """
import skillsync
from concurrent.futures import ThreadPoolExecutor

def work(n):
    skillsync.save(f"skill-{n}", "Use it.", "Say {what}")
    assert skillsync.apply(f"skill-{n}", {"what": n}) == f"Say {n}"
    assert skillsync.search(f"skill {n}")[0].name == f"skill-{n}"
    skillsync.Workspace().install(f"skill-{n}")

with ThreadPoolExecutor(3) as pool:
    list(pool.map(work, range(3)))
skillsync.save("skill-0", "A warning, which must not be printed.", "Again", replace=True)
"""


def python(machine, code):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=machine.project, env=machine.env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout + done.stderr


def test_the_examples_in_the_docs_run(ann):
    page = (ROOT / "docs/reference/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert len(blocks) == page.count("```") / 2 > 0
    assert python(ann, f"for block in {blocks!r}: exec(block, {{}})") == b""


def test_threads_from_a_cold_start_lose_nothing_and_print_nothing(ann, team):
    assert python(ann, THREADS) == b""
    assert set(ann.locked()) == {"skill-0", "skill-1", "skill-2"}


def test_results_agree_with_the_command_line_and_pickle(here, team, caplog):
    folder = here.skill("tool", "Run it.", {"run.sh": "#!/bin/sh\n"}, "1.2.0")
    published = skillsync.publish(folder, message="First", folder="ops")
    skillsync.save("ask", "Use it.", "{a} {b}", tags="x, y", params="a", category="qa")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: skillsync.outcome("tool", success=n > 0), range(4)))
    assert skillsync.outcome("tool", success=True, push=True).uses == 5
    assert here.git("-C", team, "for-each-ref", "refs/skillsync")

    got, listed = skillsync.get("tool@^1"), skillsync.list(order="uses", registry=team)
    assert (published.path, published.message, published.uses) == ("ops/tool", "First", 0)
    assert (got.text, got.executables, got.success_rate) == ("Run it.\n", {"run.sh"}, 0.8)
    for skill, shown in zip(listed, here.json("list", "--order", "uses"), strict=True):
        facts = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(skill).items()}
        del facts["message"]
        assert facts == {key: shown[key] for key in facts}
    assert [s.params for s in skillsync.list(tags=["x", "y"], category="qa")] == [("a",)]

    results = [got, *listed, *skillsync.Workspace(user=True).install("tool", targets="claude")]
    assert results[-1].location == here.home / ".claude/skills/tool"
    assert set(pickle.loads(pickle.dumps(results))) == set(results)
    here.run("unpublish", "ask")
    skillsync.save("ask", "Use it.", "New", replace=True)
    assert f"this brings back ask, which {here.author} unpublished" in caplog.messages


def test_every_failure_is_a_public_error_that_pickles(here, monkeypatch):
    skillsync.save("ask", "Use it.", "{a}")
    here.skill("one"), here.skill("two")
    write(here.home, {"file": ""})

    def without_a_cache():
        monkeypatch.setenv("SKILLSYNC_CACHE_DIR", str(here.home / "file"))
        skillsync.list()

    for call, kind, cause in [
        (lambda: skillsync.get("absent"), skillsync.NotFound, "no skill absent"),
        (lambda: skillsync.apply("ask"), skillsync.Error, "needs a value for a"),
        (lambda: skillsync.save("ask", "d", "t"), skillsync.Error, "is taken"),
        (lambda: skillsync.publish(here.home / "work"), skillsync.Error, "holds 2 skills"),
        (lambda: skillsync.list(order="best"), skillsync.Error, "not an order"),
        (lambda: skillsync.search("a", limit=0), skillsync.Error, "limit is 0"),
        (lambda: skillsync.outcome("ask", success="no"), skillsync.Error, "success is 'no'"),
        (lambda: skillsync.Workspace("absent"), skillsync.Error, "not a folder"),
        (lambda: skillsync.Workspace().install("absent"), skillsync.NotFound, "no skill absent"),
        (without_a_cache, skillsync.Error, "Not a directory"),
    ]:
        with pytest.raises(skillsync.Error, match=cause) as caught:
            call()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (type(copy), str(copy)) == (kind, str(caught.value)) and copy.hint


def test_descriptors_do_not_pile_up_in_a_program_that_seldom_collects(here):
    skillsync.save("ask", "Use it.", "Text")
    gc.collect()
    gc.disable()
    try:
        before, counts = len(os.listdir("/dev/fd")), []
        for _ in range(8):
            for call in (skillsync.get, skillsync.search):
                call("ask")
                counts.append(len(os.listdir("/dev/fd")))
    finally:
        gc.enable()
    assert min(counts) <= before
