"""Which revision runs, and whether it may."""

import re
import shutil

import skillsync
from skillsync.registry.admin import manage
from skillsync.skill import folder, marker, package
from tests.harness import MARKER, Repo, skill_md, snapshot, write
from tests.runtime.kit import publish, refused, run, shell
from tests.servers import GitServer


def test_the_locked_revision_runs_whatever_happened_to_its_copy(here, team):
    publish(here, "a", shell("cat n"), "1.0.0", {"n": "1"})
    publish(here, "row", 'steps = ["a@^1"]')
    workspace = skillsync.Workspace()
    workspace.install("row")
    publish(here, "a", shell("cat n"), "1.1.0", {"n": "2"})
    write(here.installed("a"), {"n": "666"})
    before = snapshot(here.project)
    assert [run(ref) for ref in ("a", "row", "team:a@^1", "a@r1")] == [1, 1, 1, 1]
    assert [run(ref) for ref in ("a@latest", "a@^1.1", "a@r2")] == [2, 2, 2]
    assert snapshot(here.project) == before
    workspace.sync()
    assert run("row") == 2
    workspace.install(frozen=True)
    here.run("yank", "a@r1", "--reason", "Deletes things")
    assert all("Deletes things" in refused(run, ref) for ref in ("a", "row", "a@r1"))
    workspace.sync()
    assert run("row") == 2


def test_a_step_that_no_lock_names_keeps_to_its_roll_out(here, team):
    publish(here, "a", shell("cat n"), files={"n": "1"})
    publish(here, "row", 'steps = ["a"]')
    here.run("rollout", "--delay", "2d")
    publish(here, "a", shell("cat n"), files={"n": "2"})
    here.run("rollout", "a@r2", "--halt")
    assert [run(ref) for ref in ("a", "row", "a@r2")] == [1, 1, 2]


def test_without_the_network_the_cache_or_an_intact_copy_runs(here, team):
    publish(here, "a", shell("cat n"), files={"n": "1"})
    with GitServer(team.parent) as server:
        manage.add("remote", server.url(team.name), public=False, offline=False)
        skillsync.Workspace().install("remote:a", targets=["claude"])
        asked = len(server.requests)
        assert run("a", offline=True) == 1 and len(server.requests) == asked
    assert run("a") == 1
    shutil.rmtree(here.cache)
    assert run("a") == run("a", offline=True) == 1

    copy, lock = here.installed("a"), here.project / "skillsync.lock"
    pin = marker.read(copy, "a").pin
    write(copy, {"n": "666"})
    assert "with the network" in refused(run, "a", offline=True)
    listing = package.listing(folder.read(copy).files)
    forged = pin._replace(sha256=package.digest(listing))
    write(copy, {MARKER: marker.render(marker.Marker(forged, listing))})
    lock.write_text(lock.read_text().replace(pin.sha256, forged.sha256))
    assert "with the network" in refused(run, "a", offline=True)


def test_every_step_needs_consent_before_any_runs(here, repo):
    ran = here.home / "ran"
    publish(here, "mine", shell(f"touch {ran}; cat"))
    repo.commit({"theirs/SKILL.md": skill_md("theirs"), "theirs/skill.toml": shell("echo 7")})
    manage.add("public", str(repo), public=True, offline=False)
    said = here.run("run", "mine", "theirs", code=1).err
    assert "theirs r1" in said and "not a source that you trust" in said and "--trust" in said
    assert "this once?" in here.on_terminal("run", "mine", "theirs", typed="n\n", code=1)
    skillsync.Workspace().install("theirs")
    assert "consent" in refused(run, "mine theirs") and not ran.exists()
    assert here.on_terminal("run", "theirs", typed="y\n").split()[-1] == "7"
    assert run("mine theirs", consent=True) == 7
    manage.trust("public", trusted=True)
    assert run("theirs") == 7

    path = str(here.home / "work/mine")
    assert "consent" in refused(run, path) and run(path, 5, consent=True) == 5


def test_a_commit_off_the_branch_is_untrusted_however_it_is_named(here, tmp_path):
    repo = Repo(tmp_path / "shared", here)
    repo.commit({"a/SKILL.md": skill_md("a"), "a/skill.toml": shell("echo 1")})
    repo.git("switch", "-qc", "proposal")
    repo.commit({"a/skill.toml": shell("echo 666")})
    repo.git("switch", "-q", "main")
    manage.add("shared", str(repo), public=False, offline=False)
    assert run("a") == 1
    off = "not on the registry's branch"
    assert off in refused(run, "a@proposal") and off in refused(run, "a", source=f"{repo}#proposal")
    skillsync.Workspace().install("a@proposal")
    lock = here.project / "skillsync.lock"
    lock.write_text(re.sub("^commit", "revision = 1\ncommit", lock.read_text(), flags=re.M))
    assert off in refused(run, "a") and run("a", consent=True) == 666
