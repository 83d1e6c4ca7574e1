"""Two replicas, answers that are lost, a Git host that is down, and the daemon."""

from concurrent.futures import ThreadPoolExecutor, wait

from tests.harness import eventually
from tests.proxy import Proxy
from tests.registry.roles.world import author
from tests.server.remote.team import share_project
from tests.serving import Server

IN_OPEN = (None, None, "--folder", "open")


def test_a_replica_that_is_behind_never_takes_a_person_back(acme, person, proxy):
    ann = person("ann", url=proxy.url)
    ann.publish("hopping", "One.", *IN_OPEN)
    proxy.ports = [acme.laggard.port]
    ann.run("install", "hopping")
    proxy.ports = [acme.server.port, acme.laggard.port]
    assert ann.publish("hopping", "Two.")["revision"] == 2
    assert "rewritten" not in ann.run("sync").err and ann.body("hopping") == "Two."


def test_a_writer_whose_listing_is_behind_is_told_how_far_to_catch_up(acme, person):
    with Proxy(acme.laggard.port) as proxy:
        ann = person("ann", url=proxy.url)
        acme.add("open/meanwhile")

        def route(request):
            proxy.ports = [acme.server.port if "changes" in request else acme.laggard.port]

        proxy.answers = route
        ann.publish("afterwards", "One.", *IN_OPEN)
        assert proxy.requests.count("POST /registry/changes") == 2


def test_a_first_fetch_may_list_at_one_replica_and_download_from_a_newer_one(acme, person):
    acme.add("open/in-between")
    with Proxy(acme.laggard.port) as proxy:

        def route(request):
            proxy.ports = [acme.server.port if "trees" in request else acme.laggard.port]

        proxy.answers = route
        person("reader", url=proxy.url).run("show", "in-between", "--offline")


def test_a_lock_that_is_newer_than_the_server_installs(acme, person, tmp_path):
    reader, git = person("reader", url=acme.laggard.url), acme.with_git(tmp_path / "git")
    git.publish("just-now", "Fresh.", *IN_OPEN)
    git.run("install", "just-now")
    share_project(git, reader)
    reader.run("install", "--frozen")
    assert reader.body("just-now") == "Fresh."


def test_a_publish_whose_answer_is_lost_is_made_once_and_reported_truly(acme, person):
    with Proxy(acme.server.port, acme.laggard.port) as proxy:
        ann = person("ann", url=proxy.url)
        proxy.lose_once("changes")
        made = ann.publish("once", "One.", *IN_OPEN)
        assert (made["action"], made["commit"]) == ("created", acme.git("rev-parse", "main"))

        proxy.loses = lambda request: request.endswith("changes")
        said = ann.run("publish", ann.skill("once", "Two."), code=1).err
        assert "it is not known whether the change reached the registry" in said
        proxy.loses = lambda request: False
        acme.settle()
        proxy.ports = [acme.server.port]
        assert ann.publish("once", "Three.")["revision"] == 3
    assert (
        acme.git("log", "--format=%an <%ae>", "--", "open/once").split("\n") == [author("ann")] * 3
    )


def test_the_servers_own_push_may_lose_its_answer_too(acme, person):
    ann = person("ann")
    acme.host.loses = lambda request: request.endswith("git-receive-pack") and "POST" in request
    try:
        made = ann.publish("relayed", "One.", *IN_OPEN)
    finally:
        acme.host.loses = lambda request: False
    assert made["commit"] == acme.git("rev-parse", "main")


def test_a_server_that_cannot_reach_git_still_installs_but_is_never_up_to_date(acme, person):
    reader = person("reader")
    same = reader.skill("stayed", "Common text.")
    acme.host.refuses = lambda request: 500
    try:
        eventually(lambda: acme.server.request("/healthz").json["status"] == "stale")
        assert "has not been able to read its repository" in reader.run("install", "plain").err
        for command in ("sync", "update", "outdated", "install --frozen", f"publish {same}"):
            assert (
                "has not been able to read its repository"
                in reader.run(*command.split(), code=1).err
            )
    finally:
        acme.host.refuses = lambda request: None
        eventually(lambda: acme.server.request("/healthz").json["status"] == "ok")
    reader.run("sync")


def test_a_daemon_holds_one_request_and_hears_of_a_yank_without_polling(acme, person, proxy):
    acme.add("open/watched", "Good.")
    acme.add("open/watched", "Bad.")
    reader, root = person("reader", url=proxy.url), person("root")
    reader.run("install", "watched")
    with reader.daemon(interval=3600):
        eventually(lambda: any("tip?seen=" in request for request in proxy.requests))
        root.run("yank", "watched@r2", "--reason", "Harmful")
        eventually(lambda: reader.body("watched") == "Good.")


def test_a_server_stops_without_waiting_for_held_requests(repo, ann):
    repo.commit({"a/SKILL.md": "---\nname: a\ndescription: A.\n---\n"})
    with Server(ann, "--registry", repo) as server:
        tip = server.request("/registry/tip").json["tip"]
        with ThreadPoolExecutor() as threads:
            held = threads.submit(server.request, f"/registry/tip?seen={tip}")
            assert not wait([held], 0.3).done
            server.process.terminate()
            assert held.result(10).status == 304
