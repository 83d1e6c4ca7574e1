"""Starting, carrying on through trouble, and stopping."""

import gc
import operator
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest

from skillsync.cli import main
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.snapshot import Snapshot
from skillsync.hosting.view import ReaderView
from skillsync.registry.publish.saving import Template
from skillsync.registry.publish.types import PublishOptions
from skillsync.registry.search.searcher import Query
from skillsync.support.errors import Error
from tests.harness import eventually, write
from tests.server.company import files
from tests.serving import Server


def backend_for(agents):
    return ServerBackend(agents, "Bob <bob@example.com>", None, read_only=False)


@pytest.fixture
def here(ann, team):
    with mock.patch.dict(os.environ, ann.env, clear=True):
        yield


def test_a_server_that_others_could_reach_needs_tokens(here, ann, capsys):
    for args, said in (
        (["--host", "0.0.0.0"], "without tokens, anyone who reaches 0.0.0.0"),
        (["--allow-host", "skills.example.com"], "without tokens, anyone who reaches skills"),
        (["--tokens", str(ann.home / "none.json")], "there is no"),
    ):
        with mock.patch("socket.socket.bind", side_effect=AssertionError("it went on to listen")):
            assert main.run(["serve", "--port", "0", *args]) == 1
        assert said in (err := capsys.readouterr().err) and "skillsync token create" in err


def test_without_the_extra_the_commands_say_how_to_get_it(ann):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['mcp', 'starlette', 'pydantic']));"
        "from skillsync.cli.main import run;"
        "print([run(one.split()) for one in ('mcp', 'serve', 'token list')])"
    )
    done = subprocess.run([sys.executable, "-c", code], env=ann.env, capture_output=True, text=True)
    assert done.stdout == "[1, 1, 0]\n" and done.stderr.count("pip install '.[server]'") == 2


def test_a_server_outlives_its_host_and_finishes_a_push_before_stopping(ann, team):
    ann.publish("a")
    held, go, away = ann.home / "held", ann.home / "go", team.with_name("away")
    hook = f"#!/bin/sh\ntouch {held}\nuntil [ -e {go} ]; do sleep 0.02; done\n"
    with Server(ann) as server, ThreadPoolExecutor() as pool:

        def reads():
            [hit] = server.call(None, "search_skills", query="a")["skills"]
            return server.call(None, "get_skill", name=hit["name"])["revision"] == 1

        def health():
            answer = server.request("/healthz")
            assert answer.status == 200
            return answer.json["status"]

        team.rename(away)
        eventually(lambda: health() == "stale")
        assert reads() and server.refusal(None, "publish_skill", files=files("b"))
        away.rename(team)
        eventually(lambda: health() == "ok")

        write(team, {"hooks/pre-receive": hook})
        try:
            pushing = pool.submit(server.call, None, "publish_skill", files=files("b"))
            eventually(held.exists)
            assert reads()
            server.call(None, "record_outcome", name="a", success=True)
            server.process.terminate()

            def is_closed():
                with suppress(ConnectionError):
                    return not server.request("/healthz")
                return True

            eventually(is_closed)
        finally:
            go.touch()
        assert pushing.result()["commit"] == ann.git("rev-parse", "main", cwd=team)
        assert server.process.wait(60) == 0
    assert "ann@example.com" in ann.git("for-each-ref", "refs/skillsync/outcomes", cwd=team)


def test_readers_mend_a_deleted_or_damaged_cache_without_waiting_for_a_poll(here, ann):
    agents = AgentCache(ServedRegistry(None))
    backend_for(agents).save(Template("a", "Alpha.", "Do it."), PublishOptions())
    backend = backend_for(agents)
    asks = (
        lambda: b"Do it." in backend.open("a").files["SKILL.md"].data,
        lambda: backend.search(Query("alpha"))[0].revision.name == "a",
    )
    for ask in asks:
        shutil.rmtree(ann.cache)
        with ThreadPoolExecutor() as pool:
            assert all(pool.map(operator.call, [ask] * 3))
    backend_for(agents).save(Template("b", "Beta.", "Do that."), PublishOptions())
    for path in ann.cache.glob("registries/*/mirror.git/objects/??/*"):
        write(path.parent, {path.name: "spoilt"})
    assert b"Do that." in backend_for(agents).open("b").files["SKILL.md"].data


@pytest.mark.skipif(sys.platform != "linux", reason="it counts /proc/self/fd")
def test_polls_and_publishes_leave_nothing_behind(here, ann):
    agents = AgentCache(ServedRegistry(None))

    def after(rounds):
        for number in rounds:
            backend = backend_for(agents)
            backend.save(Template("a", "Alpha.", f"Do {number}."), PublishOptions(replace=True))
            assert backend.open("a").skill.revision.number == number and backend.search(
                Query("alpha")
            )
            agents.served.refresh()
        # Only this test's, since the replicas of other tests keep polling a host in this process.
        descriptors = 0
        for link in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                descriptors += link.readlink().is_relative_to(ann.cache)
        views = sum(type(one) is ReaderView for one in gc.get_objects())
        gc.collect()
        return descriptors, views, sum(type(one) is Snapshot for one in gc.get_objects())

    gc.collect()
    gc.disable()  # a server collects rarely
    try:
        early, late = after(range(1, 3)), after(range(3, 9))
    finally:
        gc.enable()
    assert all(map(operator.le, late, early)), (early, late)


def test_without_a_registry_the_hint_names_an_option_that_serve_has(ann):
    with mock.patch.dict(os.environ, ann.env, clear=True), pytest.raises(Error) as refused:
        ServedRegistry(None)
    assert "--registry URL" in refused.value.hint


def test_a_refused_write_does_not_give_the_address_of_a_registry_without_a_name(ann, tmp_path):
    bare = tmp_path / "unnamed.git"
    ann.git("init", "-q", "--bare", "--template=", bare)
    with mock.patch.dict(os.environ, ann.env, clear=True):
        backend = backend_for(AgentCache(ServedRegistry(str(bare))))
        backend.save(Template("a", "Alpha.", "Do it."), PublishOptions())
        write(bare, {"hooks/pre-receive": "#!/bin/sh\necho Not today\nexit 1\n"})
        (bare / "hooks/pre-receive").chmod(0o755)
        for name, folder, said in (("a", "other", "at unnamed:"), ("b", None, "Not today")):
            with pytest.raises(Error, match=said) as refused:
                backend.save(Template(name, "Beta.", "Do."), PublishOptions(folder=folder))
            assert str(tmp_path) not in str(refused.value)


def test_trouble_shows_a_reader_no_path_of_the_server(ann, team):
    ann.publish("a")
    with Server(ann) as server:
        server.call(None, "record_outcome", name="a", success=True)
        eventually(lambda: ann.git("for-each-ref", "refs/skillsync", cwd=team))
        team.rename(team.with_name("away"))
        [ledger] = ann.data.glob("outcomes/[!.]*.json")

        def is_refused():
            ledger.write_text("{x")  # again, if the thread that shares counts was saving it
            return server.request("/skills/a/outcomes").status == 503

        eventually(is_refused)
        said = [server.request(path).text for path in ("/proposals", "/skills/a/outcomes")]
        said.append(server.refusal(None, "record_outcome", name="a", success=True))
        assert "does not exist" in said[0] and "cannot use its own files" in said[2]
        assert [one for one in said if str(team.parent) in one] == []
