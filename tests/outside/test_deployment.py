"""The Compose example without its containers, and single sign-on through a real Gitea.

Two servers get the arguments and the environment that `docker-compose config` gives, and run behind
the real Caddyfile. Gitea is their Git host and their identity provider. Needs `docker-compose`,
`caddy`, `gitea` and Chromium on PATH.
"""

import json
import os
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPSConnection
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.harness import ROOT, Machine, Repo, eventually, skill_md, write
from tests.outside.gitea import Gitea
from tests.server.web.chromium import DESKTOP, chromium
from tests.serving import Server

DEPLOY = ROOT / "deploy"
PASSWORD = "Ann's-password-1"
# These keep Caddy on loopback, with a certificate authority that it installs nowhere.
CADDYFILE = f"""\
{{
	admin off
	default_bind 127.0.0.1
	auto_https disable_redirects
	local_certs
	skip_install_trust
}}
import {DEPLOY / "Caddyfile"}
"""
expect.set_options(timeout=30_000)


def compose_services(**variables):
    """Return the services of the Compose file, with these variables in place of the example's."""
    command = ["docker-compose", "--env-file", "example.env", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], **variables}
    printed = subprocess.check_output(command, cwd=DEPLOY, env=env, text=True)
    return json.loads(printed.replace("$$", "$"))["services"]


@contextmanager
def caddy(home, env):
    write(home, {"Caddyfile": CADDYFILE})
    env |= {"PATH": os.environ["PATH"], "HOME": str(home)}
    with subprocess.Popen(["caddy", "run"], cwd=home, env=env) as process:
        try:
            yield
        finally:
            process.kill()


def over_tls(site, path, token=""):
    """Return the status of a request through Caddy, whose certificate must be valid."""
    [authority] = (site.folder / "caddy").rglob("root.crt")
    context = ssl.create_default_context(cafile=authority)
    connection = HTTPSConnection(site.host, context=context, timeout=30)
    try:
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}".strip()})
        return connection.getresponse().status
    finally:
        connection.close()


def is_up(site):
    with suppress(OSError, ValueError):
        return over_tls(site, "/healthz") == 200
    return False


@pytest.fixture
def gitea(tmp_path):
    server = Gitea(tmp_path / "gitea", os.environ["PATH"])
    server.add_user("ann", PASSWORD)
    server.add_user("server")
    with server.running():
        yield server


@pytest.fixture
def site(tmp_path, gitea, ann):
    gitea.api("server", "POST", "user/repos", name="skills", private=True, default_branch="main")
    work = Repo(tmp_path / "work", ann)
    work.commit({"report/SKILL.md": skill_md("report")})
    address = gitea.address.replace("//", f"//server:{gitea.tokens['server']}@")
    work.git("push", "-q", f"{address}/server/skills.git", "main")

    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"localhost:{free.getsockname()[1]}"  # to a browser, another site than Gitea's
    asked = {"redirect_uris": [f"https://{host}/sign-in/callback"], "confidential_client": True}
    client = gitea.api("server", "POST", "user/applications/oauth2", name="Skills", **asked)
    services = compose_services(
        SKILLS_HOST=host,
        GIT_HOST_URL=gitea.address,
        REGISTRY_PATH="server/skills.git",
        GIT_USERNAME="server",
        GIT_PASSWORD=gitea.tokens["server"],
        OIDC_ISSUER=gitea.address,
        OIDC_CLIENT_ID=client["client_id"],
        OIDC_CLIENT_SECRET=client["client_secret"],
    )
    with ExitStack() as stack:
        replicas = []
        for name in ("one", "two"):
            machine, service = Machine(tmp_path / name, "server"), services[name]
            (machine.home / ".gitconfig").unlink()  # a container has none
            flags = ("--tokens", tmp_path / "tokens" / "tokens.json", *service["command"])
            replicas.append(
                stack.enter_context(Server(machine, *flags, env=service["environment"]))
            )
        upstreams = {"SKILLS_REPLICAS": " ".join(f"127.0.0.1:{one.port}" for one in replicas)}
        stack.enter_context(caddy(tmp_path / "caddy", services["caddy"]["environment"] | upstreams))
        running = SimpleNamespace(folder=tmp_path, host=host, replicas=replicas)
        eventually(lambda: is_up(running))
        yield running


def test_signing_in_publishing_and_making_a_token_behind_tls(site, gitea):
    with chromium() as browser:
        page = browser.new_page(viewport=DESKTOP, ignore_https_errors=True)
        violations = []
        page.on("console", lambda said: "Policy" in said.text and violations.append(said.text))
        page.goto(f"https://{site.host}/tokens")
        page.get_by_role("link", name="Sign in with your company account").click()
        page.locator("#user_name").fill("ann")
        page.locator("#password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Authorize Application").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Your tokens")
        expect(page.locator("footer")).to_contain_text("<ann@example.com>")

        page.get_by_label("Label").fill("Work laptop")
        page.get_by_role("button", name="Make a token").click()
        token = page.locator(".command code").first.inner_text()
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("no other was made")
        assert [over_tls(site, "/skills/report", one) for one in (token, "")] == [200, 401]
        assert all("ann@example.com" in one.log for one in site.replicas)

        page.get_by_role("link", name="Publish").click()
        skill = write(site.folder / "sent", {"SKILL.md": skill_md("sent")}) / "SKILL.md"
        page.get_by_label("A SKILL.md or a zip").set_input_files(skill)
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Publish").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Published sent r1")
        commit = gitea.api("server", "GET", "repos/server/skills/commits")[0]["commit"]
        people = [commit[role]["email"] for role in ("author", "committer")]
        assert people == ["ann@example.com", "skillsync@example.com"]

        site.replicas[0].process.terminate()
        site.replicas[0].process.wait(60)
        assert [over_tls(site, "/", token) for _ in range(4)] == [200] * 4
        page.get_by_role("link", name="Tokens").click()
        page.get_by_role("button", name="Revoke Work laptop").click()
        expect(page.get_by_role("status")).to_have_text("The token is revoked.")
        assert over_tls(site, "/", token) == 401
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    assert violations == []
