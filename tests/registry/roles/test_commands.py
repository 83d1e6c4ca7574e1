"""The `access` commands."""

import tomllib

import pytest

from tests.registry.roles.world import POLICY, email, grant

COMMENTED = """\
# Top
delegates = ["Robot"]  # The server

[groups.old]
members = []

# Above writers
[groups.writers]
members = [
  "a@example.com",  # First
  "B@example.com",
]

[[grants]]
who = "editor@example.com"
role = "editor"

# Above root
[[grants]]
who = "root@example.com"  # Founder
role = "owner"

[[grants]]
who = "reader@example.com"
role = "reader"  # For now

# Above collections
[collections]
basics = ["prose"]
"""


def access(world, line, person="root"):
    return world.command(person, "access", *line.split())


def rows(world):
    return [(g["who"], g["role"], g["folder"]) for g in access(world, "list --json").json]


@pytest.mark.parametrize(
    ("line", "rest"),
    [("everyone reader", [("everyone", "reader", ".")]), ("root@example.com reader", [])],
)
def test_the_first_grant_makes_an_owner_who_cannot_be_revoked(world, line, rest):
    world.given({"registry.toml": None})
    assert "open to whoever can push" in access(world, "list").out
    assert "root@example.com a reader" not in access(world, f"grant {line}").out
    assert "the last owner of the root" in access(world, "revoke root@example.com").err
    assert rows(world) == [(email("root"), "owner", "."), *rest]


def test_edits_keep_comments(world):
    world.given({"registry.toml": COMMENTED})
    for line in (
        "grant reader@example.com editor",
        "revoke editor@example.com",
        "group remove old",
        "group remove writers b@example.com",
        "group add writers c@example.com",
        "delegate robot --remove",
    ):
        assert access(world, f"{line} --json").json["changed"], line
    written = world.policy()
    for line in COMMENTED.splitlines():
        assert line.partition("#")[2] in written
    assert "skillsync" not in written
    assert tomllib.loads(written) == tomllib.loads(COMMENTED) | {
        "format": 1,
        "delegates": [],
        "groups": {"writers": {"members": ["a@example.com", "c@example.com"]}},
        "grants": [
            {"who": email("root"), "role": "owner"},
            {"who": email("reader"), "role": "editor"},
        ],
    }


def test_grants_written_inline(world):
    both = (f'{{who = "{email(who)}", role = "owner"}}' for who in ("root", "owner"))
    world.given({"registry.toml": f"grants = [{', '.join(both)}]\n"})
    assert access(world, "grant everyone reader").code == 0
    assert access(world, "revoke owner@example.com").code == 0
    assert rows(world) == [(email("root"), "owner", "."), ("everyone", "reader", ".")]


def test_a_dry_run_is_judged_and_changes_nothing(world):
    assert access(world, "grant none editor --dry-run").out.startswith("Would do")
    assert "Pass --propose" in access(world, "grant none editor --dry-run", "reader").err
    assert access(world, "grant reader reader").out.startswith("Already so")
    assert "has no grant" in access(world, "revoke none").err
    assert "not an email" in access(world, "grant nobody reader").err
    assert world.policy() == POLICY.strip()


def test_revoking_by_folder_and_removing_a_group(world):
    before = set(rows(world))
    assert access(world, "revoke editor --folder team/", "owner").code == 0
    assert access(world, "group remove writers").code == 0
    gone = {(email("editor"), "editor", "team"), ("group:writers", "editor", "other")}
    assert set(rows(world)) == before - gone


def test_explain(world):
    found = access(world, "explain editor tool --json").json
    assert (found["role"], found["owners"]) == ("editor", [email("owner"), email("root")])
    assert [action for action, may in found["may"].items() if may] == ["use", "propose"]
    assert (
        "because group:writers is an editor of other/" in access(world, "explain member theirs").out
    )


PATTERN = "*@example.test"


@pytest.mark.parametrize(
    "line",
    [
        f"grant {PATTERN} reader",
        "grant a@example.com;b@example.com reader",
        "group add writers ann?@example.test",
        f"login {PATTERN} ann",
        f"delegate {PATTERN}",
        "delegate group:writers",
    ],
)
def test_a_name_that_matches_nobody_is_refused(world, line):
    ran = access(world, line)
    assert ran.code and "matches nobody" in ran.err and "own email" in ran.err
    assert world.tip() == world.base


def test_a_pattern_is_refused_from_plain_git_too(world):
    world.work.commit({"registry.toml": POLICY + grant(PATTERN, "reader")})
    for said in (world.guard("root"), world.check("root")):
        assert f"{PATTERN} matches nobody" in said


def test_a_pattern_that_is_already_there_counts_for_nothing_and_can_be_removed(world):
    policy = POLICY.replace('member@example.com"]', f'{PATTERN}"]').replace("robot", "*")
    world.given({"registry.toml": policy + grant(PATTERN, "owner")})
    listed = access(world, "list --json").json
    assert [row["who"] for row in listed if row["matches_nobody"]] == [PATTERN, "group:writers"]
    shown = access(world, "list")
    assert shown.out.count("matches nobody") == 3 and "a member of the group writers" in shown.err
    assert PATTERN not in access(world, "codeowners -o -").out
    assert "the last owner of the root" in access(world, "revoke root").err
    assert "matches nobody" in access(world, f"grant {PATTERN} owner").err
    for line in (
        "grant none reader",
        f"revoke {PATTERN}",
        f"group remove writers {PATTERN}",
        "delegate * --remove",
    ):
        assert access(world, f"{line} --json").json["changed"], line
    assert "*" not in world.policy()


def test_a_grant_on_a_folder_that_holds_no_skill_warns(world):
    def warning(folder):
        return access(world, f"grant none editor --folder {folder} --dry-run").err

    assert "has no folder teem/ yet" in warning("teem") and "Did you mean team?" in warning("teem")
    assert "inside the skill team/prose" in warning("team/prose/notes")
    assert warning("team") == warning("team/prose") == ""
