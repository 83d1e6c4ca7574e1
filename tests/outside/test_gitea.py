"""Private repositories, branch protection, pull requests and the guard, on a real Gitea."""

import os
import subprocess
from urllib.error import HTTPError

import pytest

from tests.harness import Repo, eventually, skill_md, write
from tests.outside.gitea import Gitea


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    server = Gitea(tmp_path_factory.mktemp("gitea"), os.environ["PATH"])
    for login in ("ann", "bob", "cat", "dan"):
        server.add_user(login)
    with server.running():
        yield server


def private_registry(gitea, name, ann, bob, branch="main"):
    """Create Ann's registry, with Bob as a collaborator. Each has a stored token."""
    gitea.api("ann", "POST", "user/repos", name=name, private=True, default_branch=branch)
    gitea.api("ann", "PUT", f"repos/ann/{name}/collaborators/bob", permission="write")
    url = f"{gitea.address}/ann/{name}.git"
    assert "credentials" in bob.run("list", "--from", url, code=1).err
    for login, person in (("ann", ann), ("bob", bob)):
        stored = gitea.address.replace("//", f"//{login}:{gitea.tokens[login]}@")
        write(person.home, {".git-credentials": f"{stored}\n"})
        person.git("config", "--global", "credential.helper", "store")
        person.run("registry", "add", "team", url)
    return f"repos/ann/{name}"


def merge(gitea, login, pull, style="merge"):
    def merged():
        try:
            gitea.api(login, "POST", f"{pull}/merge", Do=style)
        except HTTPError as error:
            if error.code != 405:  # it is still looking for conflicts
                raise
            return False
        return True

    eventually(merged)


def test_a_protected_branch_takes_a_pull_request(gitea, ann, bob):
    repo = private_registry(gitea, "protected", ann, bob)
    ann.publish("deploy", "one")
    # Gitea takes in a first push later, and offers no pull request until it has.
    eventually(lambda: not gitea.api("ann", "GET", repo)["empty"])
    gitea.api("ann", "POST", f"{repo}/branch_protections", rule_name="main")

    folder = bob.skill("deploy", "two")
    refusal = bob.run("publish", folder, "--base", "r1", code=1).err
    assert "protected branch" in refusal and "--propose" in refusal
    for message in ("Say two", "Say it again"):
        said = bob.run("publish", folder, "--propose", "-m", message).out
        assert f"Review it at {gitea.address}/ann/protected/pulls/1\n" in said
    [pull] = gitea.api("ann", "GET", f"{repo}/pulls")
    assert (pull["title"], pull["user"]["login"]) == ("Say two", "bob")

    merge(gitea, "ann", f"{repo}/pulls/1")
    newest = ann.json("log", "deploy")[0]
    assert (newest["revision"], newest["author"]) == (2, bob.author)

    ran = bob.run("publish", bob.skill("deploy", "three"), "--propose")
    assert "/pulls/2" in ran.out and "replaces" not in ran.err
    merge(gitea, "ann", f"{repo}/pulls/2", "squash")
    assert "bob@example.com" in ann.json("log", "deploy")[0]["author"].lower()
    ann.run("install", "deploy", "--target", "claude")
    assert ann.body("deploy") == "three"


def test_the_guard_judges_the_gitea_login(gitea, ann, bob):
    repo = private_registry(gitea, "guarded", ann, bob)
    ann.publish("deploy", "one")
    ann.run("access", "login", "ann@example.com", "ann")
    ann.run("access", "grant", "bob@example.com", "reader", "--login", "bob")
    ann.run("guard", "install", gitea.home / "repositories/ann/guarded.git")
    assert ann.publish("deploy", "two")["revision"] == 2

    folder = bob.skill("deploy", "three")
    forged = {"GIT_AUTHOR_EMAIL": "ann@example.com"}
    refusal = bob.run("publish", folder, env=forged, code=1).err
    assert "bob@example.com is a reader" in refusal and "--propose" in refusal

    assert "/pulls/1" in bob.run("publish", folder, "--propose").out
    with pytest.raises(HTTPError) as refused:
        merge(gitea, "bob", f"{repo}/pulls/1")
    assert "bob@example.com is a reader" in refused.value.read().decode()
    assert ann.json("log", "deploy")[0]["revision"] == 2
    merge(gitea, "ann", f"{repo}/pulls/1")
    newest = ann.json("log", "deploy")[0]
    assert (newest["revision"], newest["author"]) == (3, bob.author)


def started(gitea, name, ann, bob, files):
    """Return the API path of a private registry that holds `files`, and Ann's checkout of it."""
    repo = private_registry(gitea, name, ann, bob)
    clone = Repo(ann.home / name, ann)
    clone.git("remote", "add", "origin", f"{gitea.address}/ann/{name}.git")
    clone.commit(files)
    clone.git("push", "-q", "origin", "main")
    eventually(lambda: not gitea.api("ann", "GET", repo)["empty"])
    return repo, clone


def open_pull(gitea, repo, clone, branch, *commits):
    clone.git("checkout", "-q", "-b", branch, "main")
    for files in commits:
        clone.commit(files)
    clone.git("push", "-q", "origin", branch)
    eventually(lambda: branch in str(gitea.api("ann", "GET", f"{repo}/branches")))
    pull = gitea.api("ann", "POST", f"{repo}/pulls", head=branch, base="main", title=branch)
    return f"{repo}/pulls/{pull['number']}"


def test_a_proposal_is_closed_by_every_style_of_merge(gitea, ann, bob):
    styles = ("squash", "rebase", "rebase-merge", "merge")
    files = {f"{name}/SKILL.md": skill_md(name) for name in styles}
    repo, clone = started(gitea, "styles", ann, bob, files)
    open_pull(gitea, repo, clone, "proposals/rival", {"squash/SKILL.md": skill_md("squash", "No")})
    for name in styles:
        commits = {f"{name}/SKILL.md": skill_md(name, "Two")}, {f"{name}.md": "Notes"}
        pull = open_pull(gitea, repo, clone, f"proposals/{name}", *commits)
        assert len(bob.json("proposals", "list")) == 2
        merge(gitea, "ann", pull, name)
        ann.publish(name, "Three")
    assert clone.git("ls-remote", "origin", "refs/heads/proposals/*").count("proposals/") == 5
    assert [one["id"] for one in bob.json("proposals", "list")] == ["rival"]


def test_gitea_asks_the_code_owners(gitea, ann, bob):
    policy = """
people = {"bob@example.com" = ["bob"], "cat@example.com" = ["cat"], "dan@example.com" = ["dan"]}
grants = [
    {who = "bob@example.com", role = "owner"},
    {who = "cat@example.com", role = "editor", folder = "c++ #1"},
    {who = "dan@example.com", role = "owner", folder = "c++ #1/my-ship"},
    {who = "everyone", role = "editor", folder = "空 box"},
]
"""
    files = {"c++ #1/my-ship/SKILL.md": skill_md("ship"), "c++ #1/my-ship/run.sh": "#!/bin/sh\n"}
    repo, clone = started(gitea, "owners", ann, bob, files | {"registry.toml": policy})
    for login in ("cat", "dan"):
        gitea.api("ann", "PUT", f"{repo}/collaborators/{login}", permission="write")
    ann.run("access", "codeowners", "--host", "gitea", cwd=clone.path)
    clone.commit()
    clone.git("push", "-q", "origin", "main")
    expected = {
        "README.md": {"bob"},
        "c++ #1/my-shop/SKILL.md": {"bob", "cat"},
        "c++ #1/my-ship/notes.md": {"bob", "dan"},
        "空 box/a/SKILL.md": set(),
    }
    for number, (path, owners) in enumerate(expected.items()):
        pull = open_pull(gitea, repo, clone, f"change-{number}", {path: "Changed"})
        asked = gitea.api("ann", "GET", pull)["requested_reviewers"] or []
        assert {user["login"] for user in asked} == owners, path


def test_refusals_over_http_and_ssh(gitea, ann, bob):
    repo, _ = started(gitea, "closed", ann, bob, {"a/SKILL.md": skill_md("a")})
    for key, login, path in (("own", "bob", "user/keys"), ("deploy", "ann", f"{repo}/keys")):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", bob.home / key], check=True)
        public = (bob.home / f"{key}.pub").read_text()
        gitea.api(login, "POST", path, title=key, key=public, read_only=key == "deploy")

    def refusal(key=None):
        trusting = f"-o StrictHostKeyChecking=no -o UserKnownHostsFile={bob.home}/known_hosts"
        env = {"GIT_SSH_COMMAND": f"ssh -F /dev/null -i {bob.home}/{key} {trusting}"}
        to = f"ssh://git@127.0.0.1:{gitea.ssh_port}/ann/closed.git" if key else "team"
        said = bob.run("publish", bob.skill("b"), "--to", to, env=env, code=1).err
        assert "--propose" not in said
        return said

    assert "key may read" in refusal("deploy")
    gitea.api("ann", "PUT", f"{repo}/collaborators/bob", permission="read")
    assert "you may not push" in refusal() and "you may not push" in refusal("own")
    assert "/pulls/1" in bob.run("publish", bob.skill("b"), "--propose").out
    gitea.api("ann", "PATCH", repo, archived=True)
    assert "archived or read-only" in refusal() and "archived or read-only" in refusal("own")
    gitea.api("ann", "DELETE", f"{repo}/collaborators/bob")
    assert "needs credentials" in refusal("own")


def test_the_first_publish_makes_the_default_branch(gitea, ann, bob):
    """Put Git 2.31 first on the PATH to see this with the oldest that is supported."""
    repo = private_registry(gitea, "trunk", ann, bob, "trunk")
    ann.publish("deploy")
    assert ann.git("ls-remote", "--heads", f"{gitea.address}/ann/trunk.git").endswith("/trunk")
    assert gitea.api("ann", "GET", repo)["default_branch"] == "trunk"


def test_someone_with_only_a_key_gets_through_and_is_never_prompted(gitea, ann, bob, machine):
    repo, _ = started(gitea, "keyed", ann, bob, {"a/SKILL.md": skill_md("a")})
    cat = machine("cat")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "x", "-f", cat.home / "key"], check=True)
    gitea.api("cat", "POST", "user/keys", title="key", key=(cat.home / "key.pub").read_text())
    gitea.api("ann", "PUT", f"{repo}/collaborators/cat", permission="write")
    settings = (
        f"HostName 127.0.0.1\nPort {gitea.ssh_port}\nIdentityFile {cat.home}/key\n"
        f"UserKnownHostsFile {cat.home}/known_hosts\nStrictHostKeyChecking accept-new\n"
    )
    write(cat.home, {"ssh_config": settings, "window": '#!/bin/sh\necho "$1" >>~/asked\n'})
    cat.git("config", "core.sshCommand", f"ssh -F {cat.home}/ssh_config")
    cat.git("config", "http.proxy", gitea.address)
    url = "http://forge.invalid/ann/keyed.git"

    desktop = {"DISPLAY": ":99", "SSH_ASKPASS": str(cat.home / "window"), "GIT_ASKPASS": ""}
    said = cat.run("list", "--from", url, env=desktop, code=1).err
    assert "git@forge.invalid:ann/keyed.git" in said
    assert (cat.home / "known_hosts").exists() and not (cat.home / "asked").exists()

    subprocess.run(["ssh-keygen", "-qp", "-P", "x", "-N", "", "-f", cat.home / "key"], check=True)
    cat.run("install", "a", "--from", url, "--target", "claude")
    assert cat.publish("b", "Mine", None, None, "--to", url)["revision"] == 1
    assert "git@" not in (cat.project / "skillsync.lock").read_text()


def test_its_folder_pages_and_downloads_install(gitea, ann, bob, repo):
    api = private_registry(gitea, "pages", ann, bob)
    repo.commit({"skills/a/SKILL.md": skill_md("a"), "skills/a/run": "#!/bin/sh\n"})
    repo.git("tag", "v1")
    repo.git("checkout", "-qb", "team/next")
    commit = repo.commit({"skills/b/SKILL.md": skill_md("b")})
    repo.git("push", "-q", f"{gitea.address}/ann/pages.git", "main", "team/next", "v1")
    eventually(lambda: not gitea.api("ann", "GET", api)["empty"])
    site = f"{gitea.address}/ann/pages"
    file = gitea.api("ann", "GET", f"{api}/contents/skills/b/SKILL.md?ref=team/next")
    expected = {
        file["html_url"]: ["b"],
        file["download_url"]: ["b"],
        f"{site}/src/branch/team/next/skills": ["a", "b"],
        f"{site}/src/tag/v1/skills": ["a"],
        f"{site}/src/commit/{commit}/skills/b": ["b"],
    }
    for page, names in expected.items():
        assert [skill["name"] for skill in bob.json("list", "--from", page)] == names
    for name in ("main.zip", "main.tar.gz"):
        (found,) = bob.json(
            "list",
            "--from",
            f"{gitea.address}/api/v1/{api}/archive/{name}".replace(
                "//", f"//bob:{gitea.tokens['bob']}@"
            ),
        )
        assert found["tree"] == repo.git("rev-parse", "main:skills/a")
    gitea.api("ann", "PATCH", api, private=False)
    ann.run("install", f"{site}/archive/team/next.zip")
    assert ann.locked().keys() == {"a", "b"}
