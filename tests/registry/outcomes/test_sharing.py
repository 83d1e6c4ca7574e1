"""What travels, who may send it, and what is made of other people's refs."""

import json
import random

import pytest

from tests.harness import eventually, write
from tests.registry.outcomes.people import REFS
from tests.servers import GitServer

KEPT = "stay on this machine"


@pytest.fixture
def host(registry):
    with GitServer(registry.parent, users={"ann": "secret"}) as server:
        server.team = server.url(registry.name)
        yield server


def log_in(who, host):
    helper = "!f() { echo username=ann; echo password=secret; }; f"
    who.git("config", "--global", "credential.helper", helper)
    return who.join(host.team)


def set_policy(who, text):
    clone = who.home / "clone"
    who.git("clone", "-q", who.registry, clone)
    write(clone, {"registry.toml": text})
    for step in (("add", "."), ("commit", "-qm", "Policy"), ("push", "-q")):
        who.git(*step, cwd=clone)


def test_only_counts_travel(ann):
    ann.do("save", "--name", "t", "--description", "Use to try.", "--template", "Do {task}")
    branch, tree = ann.there("rev-parse", "main", "main:skills/t").split()
    ann.do("apply", "t", "-p", "task=a private matter")
    ann.push("t")
    (ref,) = ann.refs()
    sheet = json.loads(ann.there("show", f"{ref}:outcomes.json"))
    (batch,) = sheet.pop("batches")
    assert sheet == {"format": 1, "counts": {"t": {tree: [1, 0]}}}
    assert len(bytes.fromhex(batch + ref.removeprefix(f"{REFS}ann@example.com/"))) == 16
    shown = ann.there("log", "--name-only", "--format=%an <%ae> %B", ref)
    assert shown.split() == [*ann.author.split(), "Update", "outcomes.json", "outcomes.json"]
    assert ann.there("rev-parse", "main") == branch


def test_the_guard_admits_a_reader_once_their_email_is_right(ann, host, registry):
    set_policy(
        ann,
        '[people]\n"ann@example.com" = ["ann"]\n'
        '[[grants]]\nwho = "root@example.com"\nrole = "owner"\n'
        '[[grants]]\nwho = "everyone"\nrole = "reader"\n',
    )
    ann.do("guard", "install", registry)
    log_in(ann, host).git("config", "--global", "user.email", "ann@home.example")
    assert "only ann@home.example" in ann.push().err and not ann.refs()
    ann.git("config", "--global", "user.email", "ann@example.com")
    done = ann.push()
    assert (done.err, ann.shared()) == ("", 2) and "Shared 2 outcomes with team" in done.out


def test_someone_who_cannot_push_is_told_once_though_the_daemon_met_it_first(ann, host):
    ann.there("config", "http.receivepack", "false")
    log_in(ann, host).do("outcome", "a", "--success")
    with ann.daemon():
        eventually(lambda: KEPT in ann.daemon_log())
    assert KEPT in ann.do("outcome", "a", "--fail").err
    again = ann.push()
    assert again.err == "" and "Kept 3 outcomes" in again.out
    assert ann.sees() == {"a": (2, 1)} and not ann.refs()
    ann.there("config", "http.receivepack", "true")
    ann.do("outcome", "--push")
    assert ann.shared() == 3


def test_recording_asks_nothing_of_a_registry_that_hangs(ann, host, registry):
    log_in(ann, host).do("install", "a@r1")
    host.hang, ann.env["SKILLSYNC_TIMEOUT"] = True, "1"
    host.requests.clear()
    assert "a r1" in ann.do("outcome", "a", "--success").out
    assert "a r2" in ann.do("outcome", "a@r2", "--success").out
    assert "b r1" in ann.do("outcome", "b", "--success").out
    (ann.project / "skillsync.toml").unlink()
    ann.join(registry)
    assert "b r1" in ann.do("outcome", "b", "--fail", "--from", host.team).out
    assert host.requests == []


def test_a_user_or_a_registry_can_switch_sharing_off(ann, bob, registry):
    ann.join(registry, "share_outcomes = false")
    assert "your config has share_outcomes = false" in ann.push().err
    set_policy(bob, "share_outcomes = false\n")
    assert "registry.toml has share_outcomes = false" in bob.push().err
    assert bob.push().err == "" and not bob.refs() and bob.sees() == {"a": (2, 0)}


def test_an_untrusted_registry_hears_only_when_it_is_meant(ann, registry, tmp_path):
    other = tmp_path / "other.git"
    ann.git("clone", "-q", "--bare", registry, other)
    ann.join(registry, trusted=False).do("outcome", "a", "--success")
    ann.do("install", "a")
    assert "do not trust" in ann.do("sync").err
    assert "with other" in ann.do("outcome", "b", "--fail", "--push", "--from", other).out
    ann.do("outcome", "--push")
    assert not ann.refs()
    ann.do("outcome", "--push", "--from", "team")
    assert ann.shared() == 1


def test_bad_refs_are_skipped_with_a_warning_and_gone_ones_forgotten(ann):
    a = "main:skills/a"
    ann.plant("good", {a: [4, 1]})
    bad = {
        "negative": {a: [-1, 0]},
        "vast": {a: [10**30, 0]},
        "words": {a: ["1", True]},
        "broken": "{",
        "deep": "[" * 100_000,
        "newer": '{"format": 2, "counts": {}}',
        "name": json.dumps({"format": 1, "counts": {"\x1b[2J": {"0" * 40: [1, 0]}}}),
        "huge": '{"format": 1, "counts": {}}' + " " * (4 << 20),
    }
    for writer, content in bad.items():
        ann.plant(writer, content)
    objects = {"blob": f"{a}/SKILL.md", "tree": a, "branch": "main"}
    for writer, target in objects.items():
        ann.there("update-ref", REFS + writer, target)
    for filters in ("true", "false"):
        ann.there("config", "uploadpack.allowFilter", filters)
        ann.env["SKILLSYNC_CACHE_DIR"] += filters
        said = ann.do("list").err
        warned = {line.partition(REFS)[2].partition(":")[0] for line in said.splitlines()}
        assert warned == {*bad, *objects} and "\x1b" not in said
        assert ann.sees() == {"a": (4, 1)}
    ann.there("update-ref", "-d", REFS + "good")
    assert ann.sees() == {}


def test_a_sheet_over_the_limit_is_not_downloaded(ann, host):
    ann.plant("huge", random.Random(0).randbytes(2_200_000).hex())
    assert "at most 4 MiB" in log_in(ann, host).do("list").err and host.sent < 20_000


def test_the_daemon_shares_without_a_workspace_and_fetches_with_one(ann, bob):
    bob.do("install", "a")
    ann.do("outcome", "a", "--success")
    with ann.daemon(), bob.daemon():
        eventually(lambda: bob.do("show", "a", "--json").json["uses"] == 1)
        bob.do("outcome", "a", "--fail")
        eventually(lambda: bob.shared() == 2)


def test_a_damaged_ledger_is_an_error_and_is_left_alone(ann):
    ann.do("outcome", "a", "--success")
    (ledger,) = ann.data.glob("outcomes/*.json")
    ledger.write_text("{")
    assert "move it aside" in ann.do("outcome", "a", "--fail", code=1).err
    assert ledger.read_text() == "{"
