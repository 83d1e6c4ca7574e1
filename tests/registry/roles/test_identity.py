"""Who the guard takes a pusher to be, and which grants reach them."""

import pytest

from tests.harness import skill_md
from tests.registry.roles.world import POLICY, author, grant

EDIT = {"team/prose/SKILL.md": skill_md("prose", "Third.")}


@pytest.mark.parametrize(
    ("env", "variables", "known"),
    [
        ({"GITEA_PUSHER_NAME": "Editor", "GITEA_DEPLOY_KEY_ID": "0"}, (), True),
        ({"GL_USERNAME": "editor"}, (), True),
        ({"SKILLSYNC_USER": "EDITOR@example.com"}, (), True),
        ({"WHO": "editor", "REMOTE_USER": "none"}, ("WHO",), True),
        ({}, (), False),
        ({"GITEA_PUSHER_EMAIL": "root@example.com", "USER": "root"}, (), False),
        ({"GITEA_PUSHER_NAME": "root", "GITEA_DEPLOY_KEY_ID": "7"}, (), False),
        ({"REMOTE_USER": "root"}, ("WHO",), False),
    ],
)
def test_only_the_servers_word_counts(world, env, variables, known):
    world.work.commit(EDIT, author=author("root"))
    said = world.guard(None, env=env, variables=variables)
    assert not said if known else said.startswith("the server did not say who is pushing")


def test_a_delegates_commits_are_each_judged_by_their_author(world):
    world.work.commit(EDIT, author=author("editor"))
    assert not world.push("robot")
    world.work.commit({"other/theirs/more.md": "\n"}, author=author("member"))
    world.work.commit({"team/prose/more.md": "\n"}, author=author("reader"))
    assert "reader@example.com is a reader there" in world.push("robot")


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("other/far/below", ["member"]),
        ("team/far/below", ["editor"]),
        ("team-two", []),
        ("commons", ["editor", "member", "stranger"]),
    ],
)
def test_groups_everyone_and_inheritance(world, folder, allowed):
    world.given({"registry.toml": POLICY + grant("everyone", "editor", "commons")})
    world.work.commit({f"{folder}/fresh/SKILL.md": skill_md("fresh")})
    assert [p for p in (None, "editor", "member", "stranger") if not world.guard(p)] == allowed
