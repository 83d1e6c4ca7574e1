"""Private repositories, branch protection, pull requests and the guard, on a real Gitea."""

import os
from urllib.error import HTTPError

import pytest

from tests.harness import eventually, write
from tests.outside.gitea import Gitea


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    server = Gitea(tmp_path_factory.mktemp("gitea"), os.environ["PATH"])
    for login in ("ann", "bob"):
        server.add_user(login)
    with server.running():
        yield server


def private_registry(gitea, name, ann, bob):
    """Create Ann's registry, with Bob as a collaborator. Each has a stored token."""
    gitea.api("ann", "POST", "user/repos", name=name, private=True, default_branch="main")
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
    refusal = bob.run("publish", folder, code=1).err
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
