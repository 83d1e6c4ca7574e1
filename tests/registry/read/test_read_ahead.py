"""An install of many skills gives the same result with a second core as without, in few fetches."""

import os
import pickle
import shutil
import sys

import pytest

from skillsync.git.objects import Objects
from skillsync.registry.read import read_ahead
from skillsync.skill.checks.agent_needs import NEEDS
from skillsync.skill.lfs_pointers import Pointer
from tests.harness import read, skill_md, write
from tests.servers import GitServer

PLAIN = {f"skills/s{n:02}/SKILL.md": skill_md(f"s{n:02}") for n in range(60)}
# The other core starts from the last name.
ODD = {
    "skills/x-folder/SKILL.md": skill_md("x-named", "Run `../../tools/run.sh`."),
    "skills/y-marked/SKILL.md": "\ufeff" + skill_md("y-marked"),
    "skills/y-marked/latin.md": b"caf\xe9",
    "skills/z-hidden/SKILL.md": skill_md("z-hidden", "Hello \u202e there."),
    "registry.toml": "format = 1\n",
}
CORES = {"both": {}, "one": {"preexec_fn": lambda: os.sched_setaffinity(0, first_core())}}


def first_core():
    return {min(os.sched_getaffinity(0))}


def project_of(author, other):
    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(author.project / name, other.project)
    return other


def test_a_commit_is_read_under_its_skills_names_without_what_needs_more_care(repo):
    pointer = Pointer("0" * 64, 5).render()
    more = {"skills/lfs/SKILL.md": skill_md("lfs"), "skills/lfs/big.bin": pointer}
    commit = repo.commit(
        ODD | more | {"skills/bad/SKILL.md": skill_md("bad"), "skills/bad/a\\b": ""}
    )
    results = read_ahead.of_commit(Objects(repo.path / ".git"), commit)
    found = {name: inspected for (_, name), (_, inspected) in results}
    assert list(found) == ["z-hidden", "y-marked", "x-named"]
    assert [finding.what for finding in found["z-hidden"].findings] == ["a bidirectional override"]
    assert found["y-marked"].not_utf8 == ["latin.md"]
    assert [mention.path for mention in found["x-named"].outside] == ["../../tools/run.sh"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux uses a second core")
def test_the_copies_and_the_warnings_are_those_of_one_core(machine, repo):
    repo.commit(PLAIN | ODD)
    results = []
    for label, options in CORES.items():
        laptop = machine(f"laptop-{label}")
        first = laptop.run("install", "--all", "--from", repo, code=None, **options)
        ci = project_of(laptop, machine(f"ci-{label}"))
        frozen = ci.run("install", "--frozen", **options)
        assert read(ci.project / ".claude") == read(laptop.project / ".claude")
        results.append((first, frozen, laptop.locked(), read(ci.project / ".claude")))
    assert results[0] == results[1]
    for sign in ("hides text", "byte-order mark", "latin.md", "tools/run.sh"):
        assert sign in results[0][0].err
    assert "z-hidden" not in results[0][2]


def test_each_need_of_an_agent_crosses_to_another_process_as_itself():
    assert pickle.loads(pickle.dumps(NEEDS)) == NEEDS


def test_a_wrong_hash_in_a_long_lock_is_refused(ann, bob, repo):
    repo.commit(PLAIN)
    ann.run("install", "--all", "--from", repo)
    lock = (ann.project / "skillsync.lock").read_text()
    wrong = lock.replace(ann.locked()["s59"]["sha256"], "0" * 64)
    write(project_of(ann, bob).project, {"skillsync.lock": wrong})
    assert "do not have the locked sha256" in bob.run("install", "--frozen", code=1).err
    assert not bob.installed("s00").exists()


def test_a_cold_restore_connects_twice_and_a_warm_one_once(tmp_path, ann, bob, repo):
    repo.commit(PLAIN)
    repo.commit({"registry.toml": "format = 1\n"})
    with GitServer(tmp_path / "host") as host:
        ann.git("clone", "-q", "--bare", repo.path, host.root / "team.git")
        ann.run("install", "--all", "--from", host.url("team.git"))
        project_of(ann, bob)
        for connections, requests in ((2, 5), (1, 2)):
            host.requests.clear()
            bob.run("install", "--frozen")
            assert sum(one.startswith("GET") for one in host.requests) == connections
            assert len(host.requests) == requests
