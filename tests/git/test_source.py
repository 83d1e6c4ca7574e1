import pytest

from skillsync.git import source as sources
from skillsync.support.errors import UsageError
from tests.harness import skill_md


@pytest.mark.parametrize(
    "written",
    [
        "acme/skills",
        "github.com/Acme/Skills",
        "https://github.com/acme/skills/",
        "git+https://ann:secret@github.com:443/acme/skills.git",
        "git@github.com:acme/skills.git",
        "ssh://git@github.com:2222/acme/skills",
    ],
)
def test_every_transport_to_a_repository_is_one_registry(written, tmp_path):
    source = sources.parse(written, tmp_path)
    assert source.identity == "github.com/acme/skills"
    assert "secret" not in f"{source} {source!r}"


@pytest.mark.parametrize(
    "written",
    [
        "https://host.test/a.git#release/1.0:skills/web",
        "https://host.test:8443/@team/a.git#v@1",
        "https://[::1]:8443/@team/a.git",
        "https://gitlab.com/group/sub/a/-/tree/main/skills",
        "/srv/a.git#:skills",
    ],
)
def test_a_source_is_written_as_it_was_read(written, tmp_path):
    assert str(sources.parse(written, tmp_path)) == written


@pytest.mark.parametrize(
    "written", ["", "-x", "ftp://host.test/a", "https://", "a/b#-x", "a/b#a..b"]
)
def test_what_is_not_a_source_is_refused(written, tmp_path):
    with pytest.raises(UsageError, match="not a source"):
        sources.parse(written, tmp_path)


@pytest.mark.parametrize(
    "password", ["top#sec", "12#sec", "12?sec", "top/sec", "top /sec", "top/#sec"]
)
def test_an_unescaped_password_is_refused_unseen(password, tmp_path):
    with pytest.raises(UsageError) as refused:
        sources.parse(f"https://ann:{password}@host.test/a.git", tmp_path)
    assert refused.value.message == "'https://host.test/a.git' is not a source of skills"


@pytest.mark.parametrize("host", ["", "localhost", "[odd"])
def test_a_file_url_is_a_path(host, tmp_path):
    assert sources.parse(f"file://{host}/srv/a%20b?.git", tmp_path).location == "/srv/a b?.git"


def test_shorthand_and_tree_urls_find_the_branch_and_folder(ann, repo):
    for forge in ("https://github.com/acme/skills.git", "https://gitlab.com/acme/sub/skills.git"):
        ann.git("config", "--global", "--add", f"url.{repo}.insteadOf", forge)
    repo.commit({"web/a/SKILL.md": skill_md("a"), "ops/b/SKILL.md": skill_md("b")})
    repo.git("checkout", "-qb", "feature/new/things")
    repo.commit({"web/c/SKILL.md": skill_md("c")})
    repo.git("checkout", "-q", "main")
    expected = {
        "acme/skills": ["a", "b"],
        "https://github.com/acme/skills/tree/feature/new/things/web": ["a", "c"],
        "https://gitlab.com/acme/sub/skills/-/blob/main/ops/b/SKILL.md?ref_type=heads": ["b"],
    }
    for source, names in expected.items():
        assert [skill["name"] for skill in ann.json("list", "--from", source)] == names
    lost = ann.run("list", "--from", "https://github.com/acme/skills/tree/gone/web", code=1)
    assert "no branch or tag" in lost.err
