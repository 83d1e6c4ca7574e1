"""State: private, whole, never lost, and carried across major versions."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import skillsync
from skillsync.registry.admin import manage
from skillsync.runtime import states, store
from skillsync.workspace.browse.browse import Scope
from tests.harness import eventually, finish, skill_md
from tests.registry.test_allowed_sources import allow
from tests.runtime.kit import (
    COUNT,
    migration,
    publish,
    python,
    refused,
    run,
    shell,
    stateful,
    stored,
)


def test_twenty_runs_at_once_lose_no_update(here):
    publish(here, "a", stateful(f"import time; time.sleep(0.03); {COUNT}"))
    children = [here.start("run", "a", "--key", "k") for _ in range(4)]
    with ThreadPoolExecutor(16) as pool:
        counts = [*pool.map(lambda _: run("a", key="k"), range(16))]
    assert sorted([*counts, *(finish(child).json for child in children)]) == [*range(1, 21)]
    assert stored() == {("a", "k"): ("1.0.0", {"n": 20})}
    assert store.path().stat().st_mode & 0o077 == 0


def test_threads_with_opposite_chains_finish_while_another_key_is_busy(here):
    started, gate = here.home / "started", here.home / "gate"
    for name in "ab":
        publish(here, name, stateful())
    publish(here, "wait", shell(f"touch {started}; until [ -e {gate} ]; do sleep 0.05; done; cat"))
    with ThreadPoolExecutor(7) as pool:
        try:
            busy = pool.submit(run, "a wait", key="busy")
            eventually(started.exists)
            for done in [pool.submit(run, refs, key="k") for refs in ("a b", "b a", "a b a") * 2]:
                done.result(30)
            assert not busy.done()
        finally:
            gate.touch()
    counts = {slot: value["n"] for slot, (_, value) in stored().items()}
    assert counts == {("a", "k"): 8, ("b", "k"): 6, ("a", "busy"): 1}


def test_only_a_whole_success_is_committed(here):
    publish(here, "a", stateful(more="initial.n = 10\nschema.properties.n.maximum = 12"))
    publish(here, "fail", shell("exit 1"))
    publish(here, "bare", shell("echo 1") + "[state]")
    publish(here, "liar", 'output.type = "string"\n' + stateful())
    assert run("a", key="k") == 11
    for refs, cause in (
        ("a fail", "exit code 1"),
        ("a bare", "did not print just `output` and `state`"),
        ("a liar", "the output of liar"),
        ("a a", "the new state of a (step 2 of 2) is not valid: `n`"),
    ):
        assert cause in refused(run, refs, key="k")
    assert "needs a key" in refused(run, "a")
    assert all("cannot be a key" in refused(run, "a", key=k) for k in ("", "\ud800", "k" * 2000))
    assert stored() == {("a", "k"): ("1.0.0", {"n": 11})}


def test_migrations_run_in_order_or_the_state_stays(here):
    ran = here.home / "ran"
    tenfold = migration(1, 2, python("out = dict(n=data['n'] * 10)"))
    negate = migration(2, 3, python("out = dict(n=-data['n'])"))
    publish(here, "first", shell(f"touch {ran}; cat"))
    for version, toml in {
        "1.0.0": stateful(),
        "1.1.0": stateful(),
        "2.0.0": stateful(more=migration(1, 2, shell("exit 4"))),
        "3.0.0": stateful(f"assert data; {COUNT}", negate + tenfold),
        "4.0.0": stateful(more=migration(3, 4)),
    }.items():
        publish(here, "a", toml, version)
    assert [run(ref, key="k") for ref in ("a@1.1.0", "a@1.0.0")] == [1, 2]
    for refs, cause in (
        ("first a@4", "declares no migration from 1 to 4"),
        ("a@2", "the migration of a from 1 to 2 failed with exit code 4"),
        ("a@3", "AssertionError"),
    ):
        assert cause in refused(run, refs, False, key="k")
        assert stored() == {("a", "k"): ("1.0.0", {"n": 2})} and not ran.exists()
    assert [run(ref, True, key="k") for ref in ("a@3", "a@3", "a@4")] == [-19, -18, -17]
    assert "downgrade" in refused(run, "a@3", True, key="k")
    assert stored() == {("a", "k"): ("4.0.0", {"n": -17})}


def test_state_can_be_shown_and_cleared_once_its_source_is_not_allowed(here):
    publish(here, "a", stateful())
    run("a", key="k")
    allow(here)
    assert [one["state"] for one in here.json("state", "show", "a")] == [{"n": 1}]
    here.run("state", "clear", "a", "--key", "k")
    assert here.json("state", "show") == []


def test_state_is_shown_cleared_and_moved_by_registry_and_key(here, tmp_path):
    odd = "x'; --\x1b[2J"
    publish(here, "a", stateful())
    composed_earlier = skillsync.compose("a")
    for key in ("k", odd):
        run("a", key=key)
    assert run("a", key="k", source=str(here.home / "work"), consent=True) == 1
    manage.move("team", str(tmp_path / "moved.git"))
    assert [composed_earlier.run(key="k"), run("a", key="k")] == [2, 3]
    [shown] = here.json("state", "show", "team:a", "--key", "k")
    assert shown.pop("updated").endswith("Z")
    assert shown == {
        "name": "a",
        "registry": "team",
        "origin": "skills/a",
        "key": "k",
        "version": "1.0.0",
        "state": {"n": 3},
    }
    table = here.run("state", "show").out
    assert len(table.splitlines()) == 4 and '{"n": 3}' in table and "\x1b" not in table
    assert "--from" in refused(states.clear, Scope(), "a", "k", dry_run=False)
    assert len(states.clear(Scope(), "team:a", None, dry_run=True)) == 2
    assert "--all" in here.run("state", "clear", "a", code=2).err
    assert "for 1 key" in here.run("state", "clear", "team:a", "--key", "k").out
    assert [run("a", key=key) for key in ("k", odd)] == [1, 2]


def test_namesakes_keep_their_own_state_and_a_move_keeps_it(here, repo):
    def push(folder, body):
        files = {"SKILL.md": skill_md("a", body), "skill.toml": stateful()}
        repo.commit({f"{folder}/a/{name}": content for name, content in files.items()})

    def count(ref, **options):
        return run(ref, key="k", source=str(repo), consent=True, **options)

    push("ops", "One")
    push("web", "Other")
    assert [count("ops/a"), count("ops/a"), count("web/a")] == [1, 2, 1]
    repo.git("mv", "ops", "infra")
    repo.commit()
    push("infra", "Moved")
    assert [count("infra/a@r1"), count("infra/a"), count("web/a")] == [3, 4, 2]
    skillsync.Workspace().install("infra/a", registry=str(repo))
    assert count("a") == 5 and "ORIGIN" in here.run("state", "show").out
    shutil.rmtree(here.cache)
    away = repo.path.rename(repo.path.with_name("away"))
    assert "does not exist" in refused(run, "a", key="k", consent=True)
    away.rename(repo.path)
    assert "as in web/a/a" in refused(states.clear, Scope(), "a", "k", dry_run=False)
    states.clear(Scope(), "web/a/a", "k", dry_run=False)
    assert [count("infra/a"), count("web/a")] == [6, 1]


def test_a_newer_or_damaged_store_is_an_error_and_is_left_alone(here):
    publish(here, "a", stateful())
    run("a", key="k")
    for change, cause in (
        ("UPDATE state SET value = '{'", "state clear a"),
        ("PRAGMA user_version = 2", "upgrade skillsync"),
    ):
        with closing(sqlite3.connect(store.path(), isolation_level=None)) as database:
            database.execute(change)
        assert cause in refused(run, "a", key="k")
    for content in (b"", b"not a database" * 100):
        store.path().write_bytes(content)
        assert "is damaged" in refused(run, "a", key="k") and store.path().read_bytes() == content


def test_state_and_steps_follow_a_rename_whichever_name_is_locked(here):
    publish(here, "old", stateful())
    publish(here, "chain", 'steps = ["old"]\n')
    here.run("install", "chain")
    assert run("chain", key="k") == 1
    here.run("rename", "old", "new")
    assert [run(name, key="k") for name in ("chain", "new", "new@latest")] == [2, 3, 4]
    here.run("update")
    assert "new" in here.locked() and run("chain", key="k") == 5
    [shown] = states.show(Scope(), "new", None)
    assert (shown["name"], shown["state"]) == ("new", {"n": 5})
    assert len(states.clear(Scope(), "new", None, dry_run=False)) == 1 and stored() == {}
