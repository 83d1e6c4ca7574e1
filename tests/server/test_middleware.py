"""Who gets in: tokens, names, origins and sizes."""

import http.client
import json
import re
import socket
import time
from contextlib import closing, suppress
from unittest import mock

import pytest

from skillsync.hosting import tokens
from skillsync.registry.remote.protocol import MAX_REQUEST_BYTES
from skillsync.server.middleware import AccessMiddleware
from skillsync.support import clock
from skillsync.support.errors import UsageError
from tests.harness import eventually


def status(server, token, **headers):
    return server.rpc("tools/list", token=token, headers=headers).status


def test_tokens_count_from_creation_to_revocation_and_are_never_written(replicas, company, ann):
    file, (one, two) = ("--tokens", company.tokens), replicas
    made = ann.json("token", "create", "Eve@example.com", "--expires", "30d", *file)
    secret = made.pop("token")
    assert status(one, secret) == status(two, secret) == 200
    assert status(one, None) == status(one, secret[:-1]) == 401
    assert one.rpc("tools/list").headers["WWW-Authenticate"].startswith("Bearer")
    stored = company.tokens.read_text()
    assert status(one, json.loads(stored)["tokens"][-1]["sha256"]) == 401
    assert secret[5:] not in stored and company.tokens.stat().st_mode & 0o777 == 0o600
    assert ann.json("token", "list", *file)[-1] == made and made["email"] == "eve@example.com"

    assert made["id"] in ann.run("token", "revoke", "eve@example.com", *file).out
    assert status(one, secret) == status(two, secret) == 401

    one.request(f"/mcp/{secret}/x%0Aforged?token={secret}")
    eventually(lambda: "GET /mcp/sksy_.../x%0Aforged 401" in one.log)
    assert "eve@example.com POST /mcp 200" in one.log and secret[5:] not in one.log


def test_the_log_names_the_tool_but_not_what_it_was_asked(server, company):
    server.call(company.token["bob"], "search_skills", query="a private task")
    server.refusal(company.token["bob"], "get_skill", name="private")
    said = r"bob@example.com POST /mcp 200 \d+ms (search_skills|get_skill failed)\n"
    eventually(lambda: len(set(re.findall(said, server.log))) == 2)
    assert "private" not in server.log


def test_a_token_expires_without_the_file_changing(tmp_path):
    token, secret = tokens.create(tmp_path / "t.json", "eve@example.com", lifetime="2h")
    keyring = tokens.Keyring(tmp_path / "t.json", required=True)
    for hours, holder in ((1.9, token), (2.1, None)):
        with mock.patch.object(
            clock, "now", return_value=clock.format_time(time.time() + hours * 3600)
        ):
            assert keyring.holder(secret) == holder


def test_a_file_of_format_1_keeps_its_tokens_and_its_format_until_one_is_added(tmp_path):
    path = tmp_path / "t.json"
    (eve, secret), (bob, _) = (tokens.create(path, f"{who}@example.com") for who in ("eve", "bob"))
    entries = [one | {"link_sha256": "0" * 64} for one in json.loads(path.read_text())["tokens"]]
    path.write_text(json.dumps({"format": 1, "tokens": entries}))
    assert tokens.list_all(path) == [eve, bob]
    tokens.revoke(path, bob.id)
    assert json.loads(path.read_text()) == {"format": 1, "tokens": entries[:1]}
    tokens.create(path, "ann@example.com")
    stored = json.loads(path.read_text())
    assert stored["format"] == 2 and "link_sha256" not in stored["tokens"][1]
    assert tokens.Keyring(path, required=True).holder(secret) == eve


@pytest.mark.parametrize(
    "asked",
    [
        ("eve", None, None),
        ("eve@example.com", "Eve <root@example.com>", None),
        ("eve@example.com", "Eve\nRoot", None),
        *(("eve@example.com", None, lifetime) for lifetime in ("", "0d", "soon", "9999y")),
    ],
)
def test_a_bad_token_is_not_made(tmp_path, asked):
    with pytest.raises(UsageError):
        tokens.create(tmp_path / "t.json", *asked)
    assert not (tmp_path / "t.json").exists()


def test_a_damaged_or_deleted_file_admits_nobody(server, company):
    token, good = company.token["ann"], company.tokens.read_text()
    try:
        for damaged in ("", good[:-20], '{"format": 3}', good.replace("null", '"soon"')):
            company.tokens.write_text(damaged)
            assert status(server, token) == status(server, None) == 503
        company.tokens.unlink()
        assert status(server, token) == status(server, None) == 401
    finally:
        company.tokens.write_text(good)
        company.tokens.chmod(0o600)
    assert status(server, token) == 200


def test_host_and_origin_are_checked(server, company):
    token = company.token["ann"]
    for host in ("localhost:1", "[::1]", "Skills.Example.com"):
        assert status(server, token, Host=host) == 200
    for host in ("other.example", "localhost.other.example", "a@localhost", "192.0.2.1", ""):
        assert status(server, token, Host=host) == 421
    for origin in (server.url, "https://skills.example.com"):
        assert status(server, token, Origin=origin) == 200
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert status(server, token, Origin=origin) == 403
    assert server.request("/healthz", headers={"Host": "other.example"}).status == 200


def test_off_loopback_an_address_is_a_name_too():
    site = mock.Mock(
        settings=mock.Mock(host="0.0.0.0", names=()), keyring=mock.Mock(required=False)
    )

    def refusal(host):
        scope = {"path": "/", "headers": [(b"host", host.encode())]}
        return AccessMiddleware(None, site, print)._refuse(scope)

    assert [refusal(host) for host in ("192.0.2.1:80", socket.gethostname())] == [None, None]
    assert refusal("other.example").status_code == 421


def test_a_large_request_is_refused_whether_or_not_it_says_so(server, company):
    token = company.token["ann"]
    assert status(server, token, **{"Content-Length": str(MAX_REQUEST_BYTES + 1)}) == 413
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    chunks = (b" " * (1 << 20) for _ in range((MAX_REQUEST_BYTES >> 20) + 1))
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        with suppress(ConnectionError):
            connection.request("POST", "/mcp", chunks, headers)
        assert connection.getresponse().status == 413
