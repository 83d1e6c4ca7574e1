import pytest

from skillsync.git.hosts import source_syntax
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
    source = source_syntax.parse(written, tmp_path)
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
    assert str(source_syntax.parse(written, tmp_path)) == written


@pytest.mark.parametrize(
    "written", ["", "-x", "ftp://host.test/a", "https://", "a/b#-x", "a/b#a..b"]
)
def test_what_is_not_a_source_is_refused(written, tmp_path):
    with pytest.raises(UsageError, match="not a source"):
        source_syntax.parse(written, tmp_path)


@pytest.mark.parametrize(
    "password", ["top#sec", "12#sec", "12?sec", "top/sec", "top /sec", "top/#sec"]
)
def test_an_unescaped_password_is_refused_unseen(password, tmp_path):
    with pytest.raises(UsageError) as refused:
        source_syntax.parse(f"https://ann:{password}@host.test/a.git", tmp_path)
    assert refused.value.message == "'https://host.test/a.git' is not a source of skills"


@pytest.mark.parametrize("host", ["", "localhost", "[odd"])
def test_a_file_url_is_a_path(host, tmp_path):
    assert (
        source_syntax.parse(f"file://{host}/srv/a%20b?.git", tmp_path).location == "/srv/a b?.git"
    )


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


GITHUB, COMMIT = "https://github.com/acme/kit.git", "c0" * 20
AZURE = "https://dev.azure.com/acme/web/_git/kit"
TYPED = {
    "acme/kit/skills/tidy": f"{GITHUB}#:skills/tidy",
    "acme/kit/skills/tidy/SKILL.md#v1": f"{GITHUB}#v1:skills/tidy",
    "github.com/acme/kit/skills#:tidy": f"{GITHUB}#:skills/tidy",
    "https://github.com/acme/kit?tab=readme-ov-file#readme": "https://github.com/acme/kit",
    "https://github.com/acme/kit.git#readme": f"{GITHUB}#readme",
    "https://github.com/acme/kit/blob/v1/a/SKILL.md?plain=1#L3-L9": (GITHUB, "v1/a"),
    "https://github.com/acme/kit/tree/v1/a.skill": (GITHUB, "v1/a.skill"),
    "https://github.com/acme/kit/releases/tag/v1": (GITHUB, "v1"),
    "raw.githubusercontent.com/acme/kit/refs/tags/v1/a/SKILL.md": (GITHUB, "refs/tags/v1/a"),
    "https://gitlab.com/acme/sub/src/kit": "https://gitlab.com/acme/sub/src/kit",
    "http://h.test/acme/kit/src/v1/a%20b/?at=v1#lines-3": ("http://h.test/acme/kit.git", "v1/a b"),
    "http://h.test/git/a/kit/src/tag/v1/@b": ("http://h.test/git/a/kit.git", "refs/tags/v1/@b"),
    f"http://h.test/a/kit/src/commit/{COMMIT}": ("http://h.test/a/kit.git", COMMIT),
    "http://h.test/bb/projects/WEB/repos/kit/browse/a/SKILL.md?at=refs%2Fheads%2Fx%2Fy#7": (
        "http://h.test/bb/scm/web/kit.git#x/y:a"
    ),
    "http://h.test/users/ann/repos/kit/browse": "http://h.test/scm/~ann/kit.git",
    f"{AZURE}?path=/skills/tidy&version=GBx/y&_a=contents": f"{AZURE}#x/y:skills/tidy",
    f"{AZURE}?version=GC{COMMIT}&path=%2FSKILL.md": f"{AZURE}#{COMMIT}",
    "https://a.visualstudio.com/_git/k?version=GTv1": "https://a.visualstudio.com/_git/k#v1",
    "https://github.com/acme/kit/blob/v1/a.zip": "https://github.com/acme/kit/raw/v1/a.zip",
    "https://h.test/a@1.tgz?path=b&sig=secret#:c": "https://h.test/a@1.tgz?path=b#:c",
    "https://h.test/docs/.well-known/agent-skills/index.json": "https://h.test/docs",
}


@pytest.mark.parametrize("typed", TYPED)
def test_what_people_type_is_understood_and_is_stored_as_the_same(typed, tmp_path):
    source = source_syntax.parse(typed, tmp_path, typed=True)
    assert ((source.location, source.tree) if source.tree else str(source)) == TYPED[typed]
    assert source_syntax.parse(str(source), tmp_path) == source


@pytest.mark.parametrize(
    ("typed", "named"),
    [
        ("acme/kit@tidy", "install tidy --from acme/kit"),
        ("https://github.com/acme/kit/tree/main/a#stable", "'#stable'"),
        ("https://h.test/a.git?ref=secret", "'?ref'"),
        ("ssh://h.test/a.git?secret", "'?...'"),
        (f"{AZURE}?version=secret", "'?version'"),
        ("https://bitbucket.org/acme/kit/src/main?at=secret", "'?at'"),
    ],
)
def test_a_part_that_is_not_understood_is_refused_by_name(typed, named, tmp_path):
    with pytest.raises(UsageError) as refused:
        source_syntax.parse(typed, tmp_path, typed=True)
    assert named in str(refused.value) and "secret" not in str(refused.value)


def test_paths_and_stored_addresses_keep_their_meaning(tmp_path):
    (tmp_path / "acme/kit").mkdir(parents=True)
    for path, typed in (("acme/kit/typo", True), ("dist/a.zip", True), ("vendor/a/b", False)):
        assert source_syntax.parse(path, tmp_path, typed=typed).path == tmp_path / path
    for url in ("https://h.test/acme/sub/src/kit", "https://github.com/acme/kit.zip"):
        source = source_syntax.parse(url, tmp_path)
        assert source.location == url and source.has_history
    assert source_syntax.parse("https://github.com/a/b/tree/main#x", tmp_path).tree == "main"


def test_a_page_tells_a_branch_from_a_tag_of_the_same_name(ann, repo):
    ann.git("config", "--global", f"url.{repo}.insteadOf", "https://h.test/acme/kit.git")
    repo.commit({"web/a/SKILL.md": skill_md("a")})
    repo.git("tag", "v1")
    repo.commit({"web/b/SKILL.md": skill_md("b")})
    repo.git("branch", "v1")
    page = "https://h.test/acme/kit/src/{}/v1/web"
    assert [one["name"] for one in ann.json("list", "--from", page.format("tag"))] == ["a"]
    ann.run("install", page.format("branch"))
    assert ann.locked()["b"]["registry"] == "https://h.test/acme/kit.git#refs/heads/v1:web"
