"""A registry in one folder of a repository, of which the cache holds only that folder's files."""

import hashlib
import json
import random
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from skillsync.git.failures import NotFetched
from skillsync.git.mirror import Mirror
from skillsync.git.partial.mirror import PartialMirror
from skillsync.git.partial.objects import PartialObjects
from skillsync.git.source import Source
from skillsync.support.ref_names import PROPOSALS
from tests.harness import Machine, Repo, eventually, read, skill_md, write
from tests.servers import GitServer
from tests.serving import Server

NOISE = 400_000
"""The bytes of one unrelated file, which do not compress."""


class Monorepo(Repo):
    """A work tree whose commits are pushed to a host."""

    def __init__(self, root, machine, host, seed):
        super().__init__(root / "work", machine)
        self.host, self.bare = host, host.root / "mono.git"
        self.url = host.url("mono.git")
        self.source = f"{self.url}#:skills"
        self._random = random.Random(seed)

    def setting(self, key, value):
        self.machine.git("config", key, value, cwd=self.bare)

    def noise(self):
        return self._random.randbytes(NOISE)

    def push(self, files=None, message="Change", branch="main"):
        made = self.commit(files, message)
        self.git("push", "-qf", self.bare, f"HEAD:refs/heads/{branch}")
        return made

    def pull(self):
        self.git("pull", "-q", self.bare, "main")

    def fetches(self, person, *args, **options):
        """Run a command, and return how many times Git connected to the host."""
        self.host.requests.clear()
        person.run(*args, **options)
        return sum(request.startswith("GET") for request in self.host.requests)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("monorepo").resolve()
    ann = Machine(tmp_path_factory.mktemp("homes").resolve() / "ann", "ann")
    with GitServer(root / "host") as host:
        repo = Monorepo(root, ann, host, seed=1)
        ann.git("init", "-q", "--bare", repo.bare)
        repo.setting("http.receivepack", "true")
        # Trying to compress the noise would take much of these tests' time.
        repo.setting("core.looseCompression", "0")
        repo.git("config", "core.compression", "0")
        repo.commit({"app/data": repo.noise(), "huge.lock": repo.noise()})
        repo.commit(skill("skills/a", "One", notes="First"))
        repo.commit({"app/data": repo.noise(), **skill("other/c", "One", big=repo.noise())})
        repo.push(skill("skills/a", "Two", notes="Second") | skill("skills/b", "One"))
    return root


@pytest.fixture
def mono(template, tmp_path, ann):
    root = shutil.copytree(template, tmp_path.resolve(), dirs_exist_ok=True)
    with GitServer(root / "host") as host:
        yield Monorepo(root, ann, host, seed=2)  # so that new noise is not the template's


def skill(path, body, **files):
    own = {"SKILL.md": skill_md(path.rpartition("/")[2], body), **files}
    return {f"{path}/{name}": content for name, content in own.items()}


def cached(person):
    return sum(file.stat().st_size for file in person.cache.rglob("*") if file.is_file())


def mirror(person):
    return next(person.cache.glob("registries/*/mirror.git"))


def lock(person):
    return (person.project / "skillsync.lock").read_bytes()


def assert_same_as_whole(mono, person, other, *names):
    """Check a partial cache's lock, files and history against those from a whole one."""
    other.run("list", "--from", mono.url)
    other.run("install", *names, "--from", mono.source)
    assert not (mirror(other) / "partial.json").exists()
    assert lock(person) == lock(other)
    for name in names:
        assert read(person.installed(name)) == read(other.installed(name))
        history = other.json("log", name)
        assert person.json("log", name, "--offline") == history
        for entry in history:
            shown = ("show", f"{name}@r{entry['revision']}")
            assert person.json(*shown, "--offline") == other.json(*shown)
            assert person.run("diff", shown[1], name, "--offline", code=None).stdout == (
                other.run("diff", shown[1], name, code=None).stdout
            )


def test_fifteen_megabytes_of_other_history_stay_out_of_the_cache(mono, ann, bob):
    for number in range(36):
        mono.commit({f"app/{number % 5}": mono.noise()})
    mono.push(skill("skills/b", "Two"))
    ann.trust(mono.source)
    ann.run("install", "a", "b", "--from", mono.source)
    for command in (["outdated"], ["log", "a"], ["search", "thing"], ["sync"], ["list"]):
        ann.run(*command)
    assert max(cached(ann), mono.host.sent) < NOISE
    assert_same_as_whole(mono, ann, bob, "a", "b")
    assert cached(bob) > 15_000_000


def test_files_come_in_one_request_and_only_when_some_are_new(mono, ann):
    assert mono.fetches(ann, "install", "a", "--from", mono.source) == 2
    assert mono.fetches(ann, "outdated") == 1
    mono.push({"app/data": mono.noise()})
    assert mono.fetches(ann, "outdated") == 1
    for number in range(12):
        mono.push(skill("skills/a", f"Body{number}", notes=f"Note {number}"))
    assert mono.fetches(ann, "update") == 2
    assert (ann.body("a"), ann.locked()["a"]["revision"]) == ("Body11", 14)
    assert cached(ann) < NOISE


@pytest.mark.parametrize("at_once", [True, False])
def test_a_skill_that_was_moved_in_keeps_its_numbers_and_old_files(mono, ann, bob, at_once):
    for number in range(12):
        mono.push(skill("drafts/d", f"Body{number}", notes=f"Note {number}"))
    if not at_once:
        ann.run("list", "--from", mono.source)
    mono.git("mv", "drafts/d", "skills/d")
    mono.push()
    assert mono.fetches(ann, "install", "d", "--from", mono.source) == 3
    assert ann.locked()["d"]["revision"] == 12
    assert_same_as_whole(mono, ann, bob, "d")
    assert cached(ann) < NOISE


def test_links_that_leave_the_folder_cost_a_request_for_each_step(mono, ann, bob):
    links = {"one": Path("../../shared/one"), "docs": Path("../../shared/docs")}
    shared = {f"shared/docs/{n}/link": Path(f"../../far{n}") for n in range(10)}
    shared |= {f"shared/far{n}": f"Far {n}" for n in range(10)}
    mono.commit(skill("skills/a", "Three", **links) | shared | {"shared/one": "Zero"})
    mono.commit(skill("lib/e", "One", notes="Elsewhere") | {"skills/e": Path("../lib/e")})
    for number in range(10):
        mono.push({"shared/one": f"Text {number}"})
    assert mono.fetches(ann, "install", "a", "e", "--from", mono.source) <= 5
    assert (ann.installed("a") / "one").read_text() == "Text 9"
    assert_same_as_whole(mono, ann, bob, "a", "e")
    assert cached(ann) < NOISE


def test_a_folder_that_is_a_link_or_has_moved_is_followed(mono, ann, bob):
    mono.git("mv", "skills", "kept")
    mono.push({"skills": Path("kept"), **skill("kept/a", "Three", notes="Third")})
    ann.run("install", "a", "--from", mono.source)
    assert_same_as_whole(mono, ann, bob, "a")
    assert cached(ann) < NOISE


def test_plugins_and_submodules_are_known_offline(mono, ann):
    plugins = [{"name": name, "source": f"./plugins/{name}"} for name in "pq"]
    mono.commit(
        {
            f"plugins/{name}/.claude-plugin/plugin.json": json.dumps(
                {"name": name, "skills": ["../../skills/b"]}
            )
            for name in "pq"
        }
        | {".claude-plugin/marketplace.json": json.dumps({"plugins": plugins})}
        | {".gitmodules": '[submodule "s"]\npath = skills/sub\nurl = ../sub.git\n'}
    )
    mono.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},skills/sub")
    mono.git("commit", "-qm", "Add a submodule")
    mono.git("push", "-q", mono.bare, "main")
    assert mono.fetches(ann, "install", "a", "--from", mono.source) == 3
    ann.run("install", "--collection", "q", "--from", mono.source, "--offline")
    assert list(ann.locked()) == ["a", "b"]
    assert "skills/sub" in ann.run("show", "x", "--from", mono.source, "--offline", code=1).err
    assert cached(ann) < NOISE


def test_publishing_yanking_and_proposing_leave_the_rest_out(mono, ann, bob):
    for person in (ann, bob):
        person.run("registry", "add", "team", mono.source)
    assert ann.publish("n", "One")["revision"] == 1
    assert ann.publish("n", "Two")["revision"] == 2
    ann.run("yank", "n@r2", "--reason", "Wrong")
    bob.run("install", "n")
    assert bob.body("n") == "One"
    bob.publish("p", "Proposed", None, None, "--propose")
    mono.pull()
    mono.push({"app/small": "Meanwhile", **skill("skills/b", "Two")})
    (proposal,) = ann.json("proposals", "list")
    ann.run("proposals", "accept", proposal["id"])
    bob.run("install", "p")
    mono.machine.git("fsck", "--strict", cwd=mono.bare)
    mono.pull()
    assert (mono.path / "huge.lock").stat().st_size == NOISE
    assert (mono.path / "skills/p/SKILL.md").exists()
    assert max(cached(ann), cached(bob)) < NOISE


def test_a_branch_obeys_the_default_branchs_yanks_without_fetching_all(mono, ann, bob):
    mono.push({"app/data": mono.noise()}, branch="stable")
    bob.run("registry", "add", "team", mono.source)
    bob.run("yank", "a@r2", "--reason", "Wrong")
    ann.trust(mono.url)
    ann.run("install", "a", "--from", f"{mono.url}#stable:skills")
    ann.run("sync")
    assert ann.body("a") == "One"
    assert cached(ann) < NOISE


def test_a_tag_off_the_branch_installs_and_stays_for_offline(mono, ann):
    ann.run("list", "--from", mono.source)
    lines = "".join(f"Line {number}\n" for number in range(2000))
    mono.push({"app/text": lines})
    mono.commit({"app/text": f"{lines}More", **skill("skills/a", "Tagged")})
    mono.git("push", "-q", mono.bare, "HEAD:refs/tags/v1")
    assert "damaged" not in ann.run("install", "a@v1", "--from", mono.source).err
    assert "Tagged" in ann.run("show", "a@v1", "--offline").out
    assert cached(ann) < NOISE


def test_two_folders_are_both_kept_current_and_then_the_whole(mono, ann):
    other = f"{mono.url}#:other"
    ann.run("install", "a", "--from", mono.source)
    refused = ann.run("install", "c", "--from", other, "--offline", code=1)
    assert "only some folders" in refused.err
    assert "damaged" not in refused.err
    ann.run("install", "c", "--from", other)
    mono.push(skill("other/c", "Two", notes="New"))
    ann.run("list", "--from", mono.source)
    ann.run("update", "--offline")
    assert (ann.installed("c") / "notes").read_text() == "New"
    assert cached(ann) < 2 * NOISE
    assert "damaged" not in ann.run("list", "--from", mono.url).err
    assert not (mirror(ann) / "partial.json").exists()
    ann.git("fsck", "--strict", cwd=mirror(ann))
    mono.push(skill("skills/a", "Three"))
    assert mono.fetches(ann, "install", "b", "--from", mono.source) == 1


def test_a_lock_for_another_folder_installs_from_a_partial_cache(mono, ann, bob):
    bob.run("install", "c", "--from", f"{mono.url}#:other")
    ann.run("list", "--from", mono.source)
    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(bob.project / name, ann.project)
    assert "damaged" not in ann.run("install", "--frozen", "--offline", code=1).err
    assert "damaged" not in ann.run("install", "--frozen").err
    assert read(ann.installed("c")) == read(bob.installed("c"))


@pytest.mark.parametrize("host", ["no filters", "other filters", "no ids"])
def test_a_host_that_cannot_leave_files_out_gives_everything_once(mono, ann, bob, host):
    if host == "no filters":
        mono.host.filters = False
    elif host == "other filters":
        mono.setting("uploadpackfilter.blob:none.allow", "false")
    else:
        ann.git("config", "--global", "protocol.version", "0")
    assert "damaged" not in ann.run("install", "a", "--from", mono.source).err
    mono.push(skill("skills/a", "Three"))
    sent = mono.host.sent
    assert mono.fetches(ann, "update") == 1
    assert mono.host.sent - sent < NOISE
    assert_same_as_whole(mono, ann, bob, "a")


def test_a_host_of_static_files_gives_everything_in_few_requests(mono, ann, bob):
    mono.git("--git-dir", mono.bare, "update-server-info")
    asked = []

    class Static(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

        def do_GET(self):
            if len(asked) > 200:  # a runaway ends here
                self.send_error(410)
            else:
                super().do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Static, directory=mono.host.root)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        ann.run("install", "a", "--from", f"http://127.0.0.1:{host.server_port}/mono.git#:skills")
        ann.run("outdated")
        for name in ("skillsync.toml", "skillsync.lock"):
            shutil.copy(ann.project / name, bob.project)
        bob.run("install", "--frozen")
        host.shutdown()
    assert ann.body("a") == bob.body("a") == "Two"
    assert sum("info/refs" in path for path in asked) < 10


def test_one_server_error_does_not_bring_everything(mono, ann):
    ann.run("install", "a", "--from", mono.source)
    mono.push(skill("skills/a", "Three"))
    mono.host.requests.clear()
    mono.host.refuses = lambda _: 500 if len(mono.host.requests) == 5 else None
    ann.run("update")
    assert (ann.body("a"), len(mono.host.requests)) == ("Three", 7)
    assert cached(ann) < NOISE


def test_outcomes_hints_and_forks_keep_to_the_folder(tmp_path, mono, ann):
    mono.push(skill("skills/needy", "Read [this](../a/SKILL.md)."))
    ann.run("registry", "add", "team", mono.source)
    assert f"install a --from '{mono.source}'" in ann.run("install", "needy").err
    ann.run("outcome", "needy", "--success")
    assert "Shared 1 outcome" in ann.run("outcome", "--push").out
    ann.git("init", "-q", "--bare", own := tmp_path / "own.git")
    ann.run("registry", "add", "own", own)
    ann.run("fork", "team:b", "--to", "own")
    mono.push(skill("skills/b", "Newer"))
    assert "behind" in ann.run("fork", "--list", "--to", "own", code=None).out
    assert mono.host.sent < NOISE


def test_offline_locks_nothing_of_a_subscription_that_the_cache_holds_in_part(mono, ann):
    ann.run("list", "--from", mono.source)
    refused = ann.run("install", "--all", "--offline", "--from", mono.url, code=1)
    assert "only some folders" in refused.err
    assert not (ann.project / "skillsync.lock").exists()


def test_a_host_that_stops_taking_filters_still_gives_updates(mono, ann):
    text = mono.noise().hex()
    mono.push({"app/text": text})
    ann.run("install", "a", "--from", mono.source)
    mono.host.filters = False
    mono.push(skill("skills/a", "Three") | {"app/text": f"{text} is sent as a delta"})
    ann.run("update")
    assert ann.body("a") == "Three"


def test_a_break_between_the_two_fetches_leaves_the_old_state(mono, ann):
    ann.run("install", "a", "--from", mono.source)
    mono.push(skill("skills/a", "Three"))
    mono.host.requests.clear()
    mono.host.refuses = lambda _: 502 if len(mono.host.requests) > 3 else None
    assert "cannot reach" in ann.run("update", code=1).err
    assert [entry["revision"] for entry in ann.json("log", "a", "--offline")] == [2, 1]
    mono.host.refuses = lambda _: None
    assert "damaged" not in ann.run("update").err
    assert ann.body("a") == "Three"


def test_a_kill_between_the_two_fetches_is_made_good(mono, ann):
    def hang_at_the_second_fetch(_):
        mono.host.hang = len(mono.host.requests) >= 3

    mono.host.refuses = hang_at_the_second_fetch
    child = ann.start("install", "a", "--from", mono.source, env={"SKILLSYNC_TIMEOUT": "20"})
    eventually(lambda: len(mono.host.requests) > 3)
    child.kill()
    child.wait()
    mono.host.refuses, mono.host.hang = lambda _: None, False
    assert "not in the cache" in ann.run("list", "--from", mono.source, "--offline", code=1).err
    assert "damaged" not in ann.run("install", "a", "--from", mono.source).err
    assert (ann.body("a"), cached(ann) < NOISE) == ("Two", True)


@pytest.mark.parametrize("harm", ["lost files", "lost mark", "garbled mark"])
def test_a_damaged_partial_cache_is_rebuilt(mono, ann, harm):
    ann.run("list", "--from", mono.source)
    if harm == "lost files":
        newest = max(mirror(ann).glob("objects/pack/*.pack"), key=lambda f: f.stat().st_mtime_ns)
        for file in newest.parent.glob(f"{newest.stem}.*"):
            file.unlink()
    elif harm == "lost mark":
        (mirror(ann) / "partial.json").unlink()
        mono.push(skill("other/c", "Two"))
    else:
        (mirror(ann) / "partial.json").write_text("[1")
    ann.run("install", "a", "--from", mono.source)
    ann.run("install", "c", "--from", f"{mono.url}#:other")
    assert ann.body("a") == "Two"
    assert (ann.installed("c") / "big").stat().st_size == NOISE


def test_repacking_keeps_fetched_and_published_files(mono, ann):
    ann.run("registry", "add", "team", mono.source)
    packs = mirror(ann) / "objects/pack"
    for number in range(4):
        ann.publish("n", f"Own{number}")
        mono.pull()
        mono.push(skill("skills/b", f"Body{number}"))
        if number == 2:  # as if after fifty more fetches
            for part in list(packs.glob(f"{min(packs.glob('*.pack')).stem}.*")):
                for copy in range(50):
                    shutil.copy(part, part.with_stem(f"pack-{copy:040}"))
        ann.run("list")
    assert len(list(packs.glob("*.pack"))) < 50
    assert "Own0" in ann.run("show", "n@r1", "--offline").out
    assert "Body0" in ann.run("show", "b@r2", "--offline").out


def test_the_daemon_follows_a_folder(mono, ann):
    ann.trust(mono.source)
    ann.run("install", "a", "--from", mono.source)
    with ann.daemon():
        mono.push({"app/data": mono.noise(), **skill("skills/a", "Three", notes="Third")})
        eventually(lambda: ann.body("a") == "Three")
    assert cached(ann) < NOISE


def test_a_repository_on_this_machine_is_not_copied_whole(mono, ann):
    ann.run("install", "a", "--from", f"{mono.path}#:skills")
    assert (ann.body("a"), cached(ann) < NOISE) == ("Two", True)


def test_the_roles_at_the_root_are_obeyed(mono, ann, bob):
    for person in (ann, bob):
        person.run("registry", "add", "team", mono.source)
    ann.run("access", "grant", "ann@example.com", "owner")
    assert "needs an editor" in bob.run("publish", bob.skill("n"), code=1).err
    assert max(cached(ann), cached(bob)) < NOISE


def test_a_proposal_for_other_folders_fetches_the_files_that_it_shows(mono, ann):
    mono.push({f"app/{number}": f"Old {number}\n" for number in range(20)})
    ann.run("registry", "add", "team", mono.source)
    changes = {f"app/{number}": f"New {number}\n" for number in range(20)}
    mono.push(changes | skill("skills/a", "Three"), branch=f"{PROPOSALS}wide")
    (proposal,) = ann.json("proposals", "list")
    assert mono.fetches(ann, "proposals", "show", proposal["id"]) < 6
    assert "-Old 19" in ann.run("proposals", "show", proposal["id"]).out
    assert cached(ann) < NOISE


def test_a_reader_that_keeps_asking_gets_everything_and_never_an_empty_file(mono, tmp_path):
    mono.push({f"app/{number}": f"Text {number}" for number in range(30)})
    partial = PartialMirror(Mirror(Source(mono.url), tmp_path / "cache/mirror.git"), "")
    partial.begin()
    tip = partial.fetch()
    objects = PartialObjects(partial)
    root = objects.commit(tip).tree
    blobs = [objects.node(root, f"app/{number}").handle for number in range(30)]
    mono.host.refuses = lambda _: 502
    with pytest.raises(NotFetched, match="cannot reach"):
        objects.read(blobs[0])
    mono.host.refuses = lambda _: None
    mono.host.requests.clear()
    assert [objects.read(blob) for blob in blobs] == [b"Text %d" % n for n in range(30)]
    assert sum(request.startswith("GET") for request in mono.host.requests) < 10


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_large_files_come_from_the_server_that_the_root_names(mono, ann, tmp_path):
    store = tmp_path.resolve() / "store.git"
    ann.git("init", "-q", "--bare", store)
    id = hashlib.sha256(b"Large").hexdigest()
    write(store, {f"lfs/objects/{id[:2]}/{id[2:4]}/{id}": "Large"})
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 5\n"
    mono.push({".lfsconfig": f"[lfs]\nurl = {store.as_uri()}\n", "skills/a/m.bin": pointer})
    ann.run("install", "a", "--from", f"{mono.bare}#:skills")
    assert ((ann.installed("a") / "m.bin").read_text(), cached(ann) < NOISE) == ("Large", True)


def test_a_server_follows_a_folder(mono, ann):
    ann.run("registry", "add", "team", mono.source)
    with Server(ann) as server:
        mono.push({"app/data": mono.noise(), **skill("skills/a", "Three", notes="Third")})
        eventually(lambda: "Three" in server.request("/skills/a").text)
    assert cached(ann) < NOISE


def test_a_history_with_merges_keeps_every_commit_of_the_folder_for_offline(mono, ann, bob):
    mono.git("checkout", "-qb", "side")
    passing = mono.commit(skill("skills/a", "Passing", notes="Only on the side"))
    mono.commit(skill("skills/a", "Merged", notes="Third"))
    mono.git("checkout", "-q", "main")
    mono.git("merge", "-q", "--no-ff", "side")
    mono.push()
    assert mono.fetches(ann, "install", "a", "--from", mono.source) == 2
    assert "Passing" in ann.run("show", f"a@{passing}", "--offline").out
    assert_same_as_whole(mono, ann, bob, "a")
