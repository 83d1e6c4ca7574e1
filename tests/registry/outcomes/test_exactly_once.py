"""Whatever happens to a machine or its ref, each use is counted once."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import eventually, finish, write
from tests.registry.outcomes.people import REFS

# Holds a push at one hook until the test lets it go on, or fail.
HOLD = """#!/bin/sh
[ "$HOLD_AT" = "${0##*/}" ] || exit 0
: > "$HOME/held"
for _ in $(seq 1500); do [ -s "$HOME/verdict" ] && exit "$(cat "$HOME/verdict")"; sleep 0.02; done
exit 1
"""


def kill_in_push(who, hook, *args):
    child = who.start("outcome", *args, "--push", env={"HOLD_AT": hook})
    try:
        eventually((who.home / "held").exists)
    finally:
        child.kill()
    finish(child, -9)


def test_three_machines_at_once_offline_and_killed_end_with_the_same_totals(person, registry):
    ann, bob = person("ann"), person("bob")
    cable = registry.with_name("cable.git")
    cable.symlink_to(registry)
    cy = person("cy", "file://" + str(cable))
    cy.do("install", "a", "b")
    write(registry / "hooks", {"pre-receive": HOLD, "post-receive": HOLD})
    branch = ann.there("for-each-ref", "refs/heads")

    def killed_before_the_ref_moves():
        kill_in_push(ann, "pre-receive", "a", "--success")
        write(ann.home, {"verdict": "1"})
        assert not any("ann@" in ref for ref in ann.refs())
        both = [ann.start("outcome", "a", how, "--push") for how in ("--success", "--fail")]
        for child in both:
            finish(child)

    def killed_after_it_moves():
        kill_in_push(bob, "post-receive", "a", "--fail")
        write(bob.home, {"verdict": "0"})
        (ledger,) = bob.data.glob("outcomes/*.json")
        ((ref, writer),) = json.loads(ledger.read_text())["writers"].items()
        assert writer["batch"] and ref in bob.refs()
        bob.run("outcome", "b", "--success")

    def offline():
        # Git is told that this way to the registry leads nowhere.
        cy.git("config", "--global", "url./nowhere/.insteadOf", str(cable.parent))
        assert "not shared" in cy.run("outcome", "b", "--fail", "--push").err
        cy.run("outcome", "a", "--success")
        cy.git("config", "--global", "--unset", "url./nowhere/.insteadOf")

    with ThreadPoolExecutor() as pool:
        lives = (killed_before_the_ref_moves, killed_after_it_moves, offline)
        for life in [pool.submit(life) for life in lives]:
            life.result()
    assert ann.shared() == 4
    bob.do("outcome", "--push")
    cy.do("sync")
    assert ann.sees() == bob.sees() == cy.sees() == {"a": (3, 2), "b": (1, 1)}
    assert (ann.shared(), len(ann.refs())) == (7, 3)
    assert ann.there("for-each-ref", "refs/heads") == branch


def test_the_push_of_a_killed_command_may_land_after_its_retry(ann, registry):
    write(registry / "hooks", {"pre-receive": HOLD})
    kill_in_push(ann, "pre-receive", "a", "--success")
    ann.push()
    write(ann.home, {"verdict": "0"})
    ann.push()
    assert ann.shared() == 3 and ann.sees() == {"a": (3, 0)}


def test_a_restored_data_folder_does_not_overwrite_later_counts(ann):
    ann.push()
    (ledger,) = ann.data.glob("outcomes/*.json")
    backup = ledger.read_text()
    ann.push()
    ledger.write_text(backup)
    ann.push("a", "--fail")
    assert ann.shared() == 3 and ann.sees() == {"a": (2, 1)}


def test_two_copies_of_a_data_folder_share_a_ref_and_lose_nothing(ann, bob):
    ann.do("apply", "a")
    shutil.copytree(ann.data, bob.data)
    shutil.copy(ann.home / ".gitconfig", bob.home)
    for who in (ann, bob, ann):
        who.push()
    assert (ann.shared(), len(ann.refs())) == (3, 1)
    assert ann.sees() == bob.sees() == {"a": (3, 0)}


def test_a_restored_data_folder_does_not_count_its_unshared_uses_again(ann):
    ann.run("outcome", "a", "--success")
    backup = shutil.copytree(ann.data, ann.home / "backup")
    ann.run("outcome", "a", "--success", "--push")
    shutil.copytree(backup, ann.data, dirs_exist_ok=True)
    assert ann.json("outcome", "a", "--success")["uses"] <= 3
    assert ann.sees() == {"a": (3, 0)}
    ann.do("outcome", "--push")
    assert ann.shared() == 3 and ann.sees() == {"a": (3, 0)}


@pytest.mark.parametrize("email", ["ann@example.com", "laptop@example.com"])
def test_a_copied_data_folder_counts_what_both_copies_hold_once(ann, bob, email):
    ann.do("outcome", "a", "--success")
    shutil.copytree(ann.data, bob.data)
    bob.git("config", "--global", "user.email", email)
    for who in (ann, bob):
        who.do("outcome", "a", "--success")
    for who in (bob, ann, bob):
        who.do("outcome", "--push")
    assert ann.shared() == 3 and ann.sees() == bob.sees() == {"a": (3, 0)}


def test_a_ledger_without_ids_opens_whole_and_its_copy_counts_once(ann, bob, registry):
    """The first release wrote this: one use is shared, two are in doubt and four are waiting."""

    def counts(uses):
        return {"a": {ann.there("rev-parse", "main:skills/a"): [uses, 0]}}

    ann.do("apply", "a")
    (ledger,) = ann.data.glob("outcomes/*.json")
    shared = {"counts": counts(1), "batches": ["5f0c2a9e41d7b386"]}
    writer = {"author": ann.author, "shared": shared, "batch": "0" * 16, "counts": counts(2)}
    stored = {"format": 1, "source": str(registry), "machine": "m", "open": {"": counts(4)}}
    ledger.write_text(json.dumps(stored | {"writers": {f"{REFS}ann@example.com/m": writer}}))
    shutil.copytree(ann.data, bob.data)
    shutil.copy(ann.home / ".gitconfig", bob.home)
    assert ann.sees() == {"a": (7, 0)}
    ann.push()
    bob.push()
    assert ann.shared() == 9 and ann.sees() == bob.sees() == {"a": (9, 0)}


@pytest.mark.parametrize("harm", ["deleted", "rolled back", "spoilt"])
def test_a_writer_puts_its_ref_right(ann, harm):
    ann.push()
    (ref,) = ann.refs()
    first = ann.there("rev-parse", ref)
    ann.push()
    if harm == "spoilt":
        ann.plant(ref.removeprefix(REFS), "{")
    else:
        ann.there("update-ref", *(("-d", ref) if harm == "deleted" else (ref, first)))
    ann.do("outcome", "--push")
    assert ann.shared() == 2


def test_counts_outlive_the_cache_a_new_email_and_a_move(ann, bob, tmp_path):
    bob.push("b")
    ann.push()
    ann.do("outcome", "a", "--fail")
    shutil.rmtree(ann.cache)
    ann.git("config", "--global", "user.email", "New~Ann@example.com")
    ann.registry = tmp_path / "moved.git"
    ann.do("registry", "move", "team", ann.registry)
    ann.do("outcome", "--push")
    assert ann.sees() == {"a": (1, 1), "b": (1, 0)}
    assert (ann.shared(), len(ann.refs())) == (3, 3)


def test_a_ref_that_stays_locked_is_an_error_and_the_counts_wait(ann, registry):
    ann.push()
    lock = registry / f"{ann.refs()[0]}.lock"
    lock.touch()
    ann.there("config", "core.filesRefLockTimeout", "0")
    ann.do("outcome", "a", "--fail")
    assert "stale .lock" in ann.do("outcome", "--push", code=1).err
    lock.unlink()
    assert "Shared 1 outcome" in ann.do("outcome", "--push").out
