import pytest

from tests.servers import GitServer

LOGIN = "ann:hunter2"


@pytest.fixture
def host(team):
    with GitServer(team.parent, login=LOGIN) as server:
        yield server


def test_https_works_through_a_credential_helper_and_the_projects_settings(ann, team):
    with GitServer(team.parent, login=LOGIN, tls=True) as host:
        url = host.url("team.git")
        assert "TLS certificate" in ann.run("list", "--from", url, code=1).err
        ann.git("config", "http.sslCAInfo", host.certificate)
        ann.git("config", "credential.helper", "!printf 'username=ann\\npassword=hunter2\\n'; :")
        assert ann.publish("a", "One", None, None, "--to", url)["revision"] == 1
    assert ann.git("log", "--format=%s", cwd=team) == "Publish a"


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_an_extra_header_is_sent_once(ann, host, scope):
    ann.git("config", scope, "http.extraHeader", "Authorization: Basic YW5uOmh1bnRlcjI=")
    trace = ann.home / "trace"
    ann.run("list", "--from", host.url("team.git"), env={"GIT_TRACE_CURL": str(trace)})
    assert trace.read_text().count("Send header: Authorization") == len(host.requests)


def test_missing_credentials_fail_without_a_prompt_and_keep_the_cache(ann, host):
    ran = ann.run("list", "--from", host.url("team.git"), code=1, env={"GIT_ASKPASS": "false"})
    assert "needs credentials" in ran.err
    assert "damaged" not in ran.err


def test_git_may_prompt_only_on_a_terminal(ann, host):
    helper = "!printf 'username=ann\\npassword=%s\\n' \"${GIT_TERMINAL_PROMPT:-hunter2}\"; :"
    ann.git("config", "credential.helper", helper)
    assert "No skills" in ann.on_terminal("list", "--from", host.url("team.git"))
    assert "needs credentials" in ann.run("list", "--from", host.url("team.git"), code=1).err


def test_a_time_out_is_not_blamed_on_credentials(ann, host):
    host.hang = True
    ran = ann.run("list", "--from", host.url("team.git"), code=1, env={"SKILLSYNC_TIMEOUT": "0.5"})
    assert "timed out" in ran.err
    assert "credential" not in ran.err


def test_a_credential_in_a_url_reaches_no_file_or_message(ann, host, team):
    ann.git("config", "--global", "credential.helper", "store")
    ann.git("symbolic-ref", "HEAD", "refs/heads/trunk", cwd=team)
    url = host.url("team.git").replace("://", f"://{LOGIN}@")
    runs = [
        ann.run("publish", ann.skill("a"), "--to", url),
        ann.run("registry", "add", "web", url, "--json"),
        ann.run("install", "a", "--from", url),
        ann.run("list", "--from", url.replace("team", "typo"), code=1),
        ann.run("list", "--from", url.replace("ann:", "bob:").replace("team", "x"), code=1),
    ]
    assert "no Git repository" in runs[3].err
    assert not [ran for ran in runs if "hunter2" in ran.out + ran.err]
    assert not [p for p in ann.home.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]
    assert ann.git("branch", "--format=%(refname:short)", cwd=team) == "trunk"


def test_offline_asks_nothing_and_an_unreachable_host_is_answered_from_the_cache(ann, host):
    host.login, url = None, host.url("team.git")
    ann.publish("a", "One", None, None, "--to", url)
    host.requests.clear()
    assert ann.json("show", "a@r1", "--from", url, "--offline")["revision"] == 1
    tree = ann.run("list", "--offline", "--from", host.url("x/team/tree/main/skills"), code=1)
    assert "#BRANCH:FOLDER" in tree.err
    assert host.requests == []
    host.close()
    stale = ann.run("log", "a", "--from", url)
    assert "a r1" in stale.out
    assert "may be out of date" in stale.err
    assert "cannot reach" in ann.run("publish", ann.skill("b"), "--to", url, code=1).err
