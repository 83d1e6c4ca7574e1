"""The examples in docs/ci, against a registry and a project that each need their own password."""

import base64
import itertools
import re
import shutil

import pytest

from tests.ci import workflows
from tests.harness import ON_MAC, ROOT, Repo, skill_md, write
from tests.servers import GitServer

pytestmark = pytest.mark.skipif(ON_MAC, reason="the examples are for Linux runners and bash 4")

TOKEN, PROJECT_TOKEN = "registry-s3cret", "project-s3cret"
SECRETS = [
    form
    for token in (TOKEN, PROJECT_TOKEN)
    for form in (token.encode(), base64.b64encode(f"ci:{token}".encode()))
]


class Forge:
    """Ann's project, which locks the first revision of `review`."""

    def __init__(self, root, machine, ann, registries, projects):
        self.ann, self.root, self.server = ann, root, registries
        self.registry = Repo(registries.root / "skills", ann)
        self.origin = projects.root / "project.git"
        self.context = {
            "vars.SKILLSYNC_URL": "file:///skillsync",
            "vars.REGISTRY_URL": registries.url("skills"),
            "vars.ALLOWED_BY": "",
            "secrets.REGISTRY_TOKEN": TOKEN,
            "github.token": PROJECT_TOKEN,
        }
        self._origin_url = projects.url("project.git")
        self._runners = (machine(f"runner{n}") for n in itertools.count())
        ann.git("init", "-q", "--bare", self.origin)
        self.publish("One")
        ann.run("install", "review", "--from", registries.url("skills"), "--target", "claude")
        self.push()
        registries.login = f"ci:{TOKEN}"

    def publish(self, body):
        script = f"#!/bin/sh\necho {body}\n"
        self.registry.commit({"review/SKILL.md": skill_md("review", body), "review/run": script})

    def by_ann(self, *args):
        login, self.server.login = self.server.login, None
        self.ann.run(*args)
        self.server.login = login
        self.push()

    def push(self):
        self.ann.git("add", "-A")
        self.ann.git("commit", "-qm", "Change")
        self.ann.git("push", "-q", self.origin, "main")

    def checkout(self):
        runner = next(self._runners)
        shutil.rmtree(runner.project / ".git")
        runner.git("clone", "-q", "--depth=1", self.origin.as_uri(), ".")
        runner.git("config", f"url.{self._origin_url}.pushInsteadOf", self.origin.as_uri())
        workflows.prepare(runner)
        return runner

    def run(self, runner, steps, code=0):
        ran = workflows.run(runner, steps, self.context)
        assert ran.code == code, ran.out + ran.err
        written = {path: path.read_bytes() for path in runner.home.rglob("*") if path.is_file()}
        for where, data in (written | {"the output": ran.stdout + ran.err.encode()}).items():
            assert not any(secret in data for secret in SECRETS), where
        return ran

    def job(self, name, code=0):
        runner = self.checkout()
        return runner, self.run(runner, workflows.steps(name), code)


@pytest.fixture
def forge(tmp_path, machine, ann):
    with (
        GitServer(tmp_path / "registries") as registries,
        GitServer(tmp_path / "projects", login=f"ci:{PROJECT_TOKEN}") as projects,
    ):
        yield Forge(tmp_path, machine, ann, registries, projects)


def test_the_lock_is_installed_and_a_kept_checkout_follows_it(forge):
    forge.publish("Two")
    runner, _ = forge.job("install.yml")
    assert runner.body("review") == "One"
    assert runner.git("status", "--porcelain") == ""

    forge.by_ann("update")
    forge.publish("Three")
    documented = re.search(
        r"^git pull &&.*", (ROOT / "docs/guides/ci.md").read_text(), re.MULTILINE
    )
    forge.run(runner, [workflows.steps("install.yml")[-1] | {"run": documented[0]}])
    assert runner.body("review") == "Two"


def test_a_wrong_token_fails_the_job_and_is_not_shown(forge):
    forge.server.login = "ci:rotated"
    runner, ran = forge.job("install.yml", code=1)
    assert "credentials" in ran.err
    assert not runner.installed("review").exists()


def test_the_token_is_offered_to_no_other_repository_on_the_host(forge):
    forge.context["vars.REGISTRY_URL"] = forge.server.url("other")
    assert "credentials" in forge.job("install.yml", code=1)[1].err


def test_a_persisted_checkout_token_shadows_the_registrys(forge):
    runner = forge.checkout()
    header = f"AUTHORIZATION: basic {base64.b64encode(b'ci:checkout').decode()}"
    runner.git("config", f"http.{forge.server.address}/.extraheader", header)
    assert "credentials" in forge.run(runner, workflows.steps("install.yml"), code=1).err


def test_a_lock_with_a_source_that_the_registry_does_not_allow_is_not_installed(forge):
    forge.registry.commit({"registry.toml": 'allowed_sources = ["acme/*"]\n'})
    forge.context["vars.ALLOWED_BY"] = forge.context["vars.REGISTRY_URL"]
    runner, ran = forge.job("install.yml", code=1)
    assert "takes review from" in ran.err and not runner.installed("review").exists()


def test_the_newest_is_installed_with_its_scripts_and_the_lock_stays(forge):
    forge.publish("Two")
    runner, _ = forge.job("newest.yml")
    assert runner.body("review") == "Two"
    assert runner.git("status", "--porcelain") == ""


def test_updates_are_proposed_in_one_pull_request(forge):
    def origin(*args):
        return forge.ann.git(*args, cwd=forge.origin)

    requests = forge.root / "pull-requests"
    forge.job("update.yml")
    assert origin("branch", "--format=%(refname:short)") == "main"
    assert not requests.exists()

    for revision, body in ((2, "Two"), (3, "Three")):
        forge.publish(body)
        forge.job("update.yml")
        assert origin("diff", "--name-only", "main", "skillsync/update") == "skillsync.lock"
        assert f"revision = {revision}" in origin("show", "skillsync/update:skillsync.lock")
        assert requests.read_text().count("--head skillsync/update") == 1


def test_a_forks_update_is_proposed(forge, repo):
    repo.commit({"tool/SKILL.md": skill_md("tool", "One")})
    forge.ann.run("fork", "tool", "--from", repo, "--to", forge.registry)
    repo.commit({"tool/SKILL.md": skill_md("tool", "Two")})
    assert "+Two" in forge.job("forks.yml")[1].out
    branch = forge.registry.git("branch", "--list", "proposals/*", "--format=%(refname)")
    assert forge.registry.git("show", f"{branch}:skills/tool/SKILL.md").endswith("Two")
    assert forge.registry.git("show", "main:skills/tool/SKILL.md").endswith("One")


def test_the_gate_passes_vendored_copies_offline_until_one_is_edited(forge):
    ann = forge.ann
    manifest = ann.project / "skillsync.toml"
    manifest.write_text(f"vendor = true\n{manifest.read_text()}")
    forge.by_ann("install")
    forge.server.requests.clear()
    forge.job("vendored.yml")
    assert forge.server.requests == []

    write(ann.installed("review"), {"SKILL.md": skill_md("review", "Edited")})
    forge.push()
    assert "modified" in forge.job("vendored.yml", code=1)[1].out
