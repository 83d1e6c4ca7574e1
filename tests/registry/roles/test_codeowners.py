"""The roles as a CODEOWNERS file."""

from tests.harness import skill_md

PEOPLE = """
people = {"ann@example.com" = ["ann"], "lead@example.com" = ["lead"]}
groups.web = {members = ["dev@example.com"], team = "@acme/web"}
groups.data = {members = ["lead@example.com", "sam@example.com"]}
"""
LAST = ["/registry.toml @ann", "/.github/workflows/ @ann", "CODEOWNERS @ann"]


def rules(ann, repo, grants, files):
    listed = (
        f'{{who = "{who}", role = "{role}", folder = "{folder}"}}'
        for who, role, folder in [("ann@example.com", "owner", "."), *grants]
    )
    repo.commit(files | {"registry.toml": f"grants = [{', '.join(listed)}]{PEOPLE}"})
    return ann.run("access", "codeowners", "--registry", repo, "-o", "-").out.splitlines()[1:]


def test_folders_inherit_and_scripts_need_owners(ann, repo):
    grants = [
        ("group:web", "editor", "web"),
        ("lead@example.com", "owner", "web"),
        ("group:data", "editor", "web/big data"),
        ("sam@example.com", "owner", "web/style/notes"),
        ("everyone", "editor", "sandbox"),
    ]
    files = {
        "web/style/SKILL.md": skill_md("style"),
        "web/ship/SKILL.md": skill_md("ship"),
        "web/ship/run.sh": "#!/bin/sh\n",
    }
    assert rules(ann, repo, grants, files) == [
        "* @ann",
        "/sandbox/",
        "/web/ @acme/web @lead @ann",
        "/web/big\\ data/ @lead sam@example.com @acme/web @ann",
        "/web/ship/ @lead @ann",
        *LAST,
    ]


def test_an_editor_of_the_root_reviews_only_skills(ann, repo):
    found = rules(ann, repo, [("group:web", "editor", ".")], {"a/SKILL.md": skill_md("a")})
    assert found == ["* @ann", "/a/ @ann @acme/web", *LAST]


def test_an_open_registry_has_no_owners_and_a_foreign_file_is_kept(ann, team):
    assert "no grants" in ann.run("access", "codeowners", code=1).err
    ann.run("access", "grant", "everyone", "reader")
    file = ann.project / "CODEOWNERS"
    ann.run("access", "codeowners")
    assert "\n* ann@example.com\n" in file.read_text()
    file.write_text("* @mine\n")
    ann.run("access", "codeowners", code=1)
    assert file.read_text() == "* @mine\n"
