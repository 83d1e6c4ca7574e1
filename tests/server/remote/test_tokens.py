"""Where a token is kept, where it goes, and what happens when it is no longer good."""

import json
import time
import tomllib

import pytest
from jsonschema import validate

from skillsync.hosting import tokens
from tests.harness import ROOT, Machine, write
from tests.proxy import Proxy
from tests.registry.roles.world import author
from tests.server.remote.team import everything_on
from tests.serving import Server

KEYRING = """
import json, pathlib, keyring.backend
FILE = pathlib.Path(__file__).with_name("ring.json")
class Ring(keyring.backend.KeyringBackend):
    priority = 1
    def get_password(self, service, name):
        return json.loads(FILE.read_text()).get(name)
    def set_password(self, service, name, password):
        FILE.write_text(json.dumps({name: password}))
    def delete_password(self, service, name):
        FILE.write_text("{}")
"""


@pytest.fixture
def newcomer(acme, tmp_path):
    return acme.without_git(tmp_path / "newcomer")


def add(machine, token, url, *more, **options):
    typed = token if isinstance(token, bytes) else token.encode()
    return machine.feed(typed, "registry", "add", "team", url, "--token-stdin", *more, **options)


def test_the_token_is_in_one_private_file_until_the_registry_is_removed(acme, person):
    reader, token = person("reader"), acme.token["reader"].encode()
    reader.run("install", "plain")
    stored = reader.data / "credentials.json"
    assert stored.stat().st_mode & 0o777 == 0o600
    assert everything_on(reader).count(token) == 1 and token in stored.read_bytes()
    config = tomllib.loads((reader.config / "config.toml").read_text())
    validate(config, json.loads((ROOT / "schemas/config.schema.json").read_text()))
    listed = reader.json("registry", "list")[0]
    assert (listed["source"], listed["repository"]) == (acme.server.url, acme.git_url)
    reader.run("registry", "remove", "team")
    assert token not in everything_on(reader)


def test_a_keyring_is_used_where_there_is_one(acme, newcomer, tmp_path):
    ring = write(tmp_path / "ring", {"ring.py": KEYRING, "ring.json": "{}"})
    env = {"PYTHON_KEYRING_BACKEND": "ring.Ring", "PYTHONPATH": str(ring)}
    add(newcomer, acme.token["reader"], acme.server.url, env=env)
    assert acme.token["reader"] in (ring / "ring.json").read_text()
    assert acme.token["reader"].encode() not in everything_on(newcomer)
    newcomer.run("install", "plain", env=env)
    assert "keyring, which cannot be read here" in newcomer.run("update", code=1).err


def test_the_variable_is_never_stored_and_goes_to_one_server(acme, newcomer, proxy):
    env = {"SKILLSYNC_TOKEN": acme.token["reader"]}
    manifest = f'[registries]\nstranger = "{proxy.url}"\n[skills]\nplain = "*"\n'
    (newcomer.project / "skillsync.toml").write_text(manifest)
    assert "needs a token" in newcomer.run("install", env=env, code=1).err
    newcomer.run("registry", "add", "public", proxy.url, "--public", env=env, code=1)
    newcomer.run("registry", "add", "team", acme.server.url, env=env)
    newcomer.run("registry", "add", "second", proxy.url, env=env, code=1)
    assert proxy.tokens == []
    newcomer.run("install", "-g", "plain", env=env)
    assert acme.token["reader"].encode() not in everything_on(newcomer)
    assert "SKILLSYNC_TOKEN" in newcomer.run("update", "-g", code=1).err


def test_a_terminal_asks_for_the_token_and_join_takes_it_too(acme, newcomer):
    joining = ("join", acme.server.url, "--no-daemon")
    assert "--token-stdin" in newcomer.run(*joining, code=1).err
    newcomer.feed(acme.token["reader"].encode(), *joining, "--token-stdin", "--dry-run", code=None)
    assert not (newcomer.config / "config.toml").exists()
    assert acme.token["reader"].encode() not in everything_on(newcomer)
    shown = newcomer.on_terminal(*joining, secret=acme.token["reader"])
    assert f"as {author('reader')}" in shown and acme.token["reader"] not in shown
    assert (newcomer.home / ".claude/skills/plain/SKILL.md").exists()
    assert newcomer.json("registry", "list")[0]["name"] == "skills"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_from_a_file_as_windows_saves_it_is_read(acme, newcomer, encoding):
    add(newcomer, f" {acme.token['reader']}\r\n".encode(encoding), acme.server.url)
    assert newcomer.json("registry", "list")[0]["server"]


@pytest.mark.parametrize(
    ("token", "cause", "code"),
    [("", "found no token", 2), ("sksy_wrong", "was refused", 1), ("a\nb: é", "not a token", 1)],
)
def test_a_bad_token_adds_nothing(acme, newcomer, token, cause, code):
    assert cause in add(newcomer, token, acme.server.url, code=code).err
    assert newcomer.json("registry", "list") == []
    assert not (newcomer.data / "credentials.json").exists()


def test_a_token_is_not_sent_over_plain_http_or_to_what_is_no_server(acme, newcomer, proxy):
    behind_proxy = {"http_proxy": proxy.url}
    said = add(newcomer, "sksy_x", "http://skills.example.test", env=behind_proxy, code=1).err
    assert "plain HTTP" in said and proxy.requests == []
    add(newcomer, acme.token["reader"], acme.server.url, env=behind_proxy)
    assert proxy.requests == []
    assert "takes no token" in add(newcomer, "sksy_x", acme.git_url, code=2).err
    proxy.answers = lambda request: (200, {}, b"<html>Sign in to the Wi-Fi</html>")
    assert "did not answer as a team server" in add(newcomer, "sksy_x", proxy.url, code=1).err
    assert proxy.tokens == []


def test_a_redirect_is_not_followed(acme, person, proxy):
    reader = person("reader", url=proxy.url)
    with Proxy(acme.server.port) as elsewhere:
        proxy.answers = lambda asked: (307, {"Location": elsewhere.url + asked.split()[1]}, b"")
        assert "redirects to" in reader.run("install", "plain", code=1).err
        assert elsewhere.requests == []


def test_a_revoked_token_fails_every_command_that_asks_until_it_is_replaced(acme, person):
    token = acme.new_token("ann")
    ann = person("ann", token=token)
    ann.run("install", "plain")
    ann.run("outcome", "plain", "--success")
    tokens.revoke(acme.tokens, token)
    publish = f"publish {ann.skill('late')}"
    asking = ("update", "sync", "outdated", "install --frozen", "list", "search x", "log plain")
    for command in (*asking, publish, "proposals list", "outcome --push", "stats"):
        assert "has been revoked" in ann.run(*command.split(), code=1).err, command
    assert ann.body("plain") == "again."
    add(ann, acme.new_token("ann"), acme.server.url)
    ann.run("sync")


def test_an_expired_token_says_when_it_expired(acme, person):
    token = acme.new_token("reader", "1d")
    reader = person("reader", token=token)
    expires = tokens.list_all(acme.tokens)[-1].expires
    past = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 60))
    for file in (acme.tokens, reader.data / "credentials.json"):
        file.write_text(file.read_text().replace(expires, past))
    assert f"expired on {past[:10]}" in reader.run("install", "plain", code=1).err


def test_a_person_can_switch_between_git_and_the_server(acme, tmp_path):
    root = acme.with_git(tmp_path / "root")
    root.run("install", "plain")
    add(root, acme.token["reader"], acme.server.url)
    assert "ledger" not in root.run("list").out
    root.run("install", "--frozen")
    root.run("registry", "add", "team", acme.git_url)
    assert "ledger" in root.run("list").out
    assert acme.token["reader"].encode() not in everything_on(root)


def test_a_list_of_allowed_sources_must_name_the_server_itself(acme, newcomer):
    write(newcomer.home / "system", {"config.toml": f'allowed_sources = ["{acme.git_url}"]'})
    assert "is not among" in add(newcomer, acme.token["reader"], acme.server.url, code=1).err
    write(newcomer.home / "system", {"config.toml": f'allowed_sources = ["{acme.server.url}"]'})
    add(newcomer, acme.token["reader"], acme.server.url)
    newcomer.run("install", "plain")


def test_a_server_of_a_local_folder_and_branch_needs_no_token_and_no_path(repo, ann, tmp_path):
    skills = {
        f"{at}/SKILL.md": f"---\nname: {at[4:]}\ndescription: D.\n---\n"
        for at in ("our/in", "not/out")
    }
    repo.commit(skills)
    repo.git("branch", "stable")
    bob = Machine(tmp_path / "bob", "bob")
    with Server(ann, "--registry", f"{repo}#stable:our") as server:
        bob.run("install", "--all", "--from", server.url)
        assert set(bob.locked()) == {"in"} and bob.locked()["in"]["revision"] == 1
        bob.run("uninstall", "--all")
        bob.run("registry", "add", "team", server.url)
        bob.run("install", "in")
        bob.run("sync")
        assert bob.locked()["in"]["registry"] == f"{repo}#stable:our"
        assert b"name: out" not in everything_on(bob)
        assert "serves" in bob.run("list", "--from", f"{repo}#main", code=1).err
