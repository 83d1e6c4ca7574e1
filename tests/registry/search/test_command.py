import shutil

from skillsync.registry.search.searcher import Query
from skillsync.workspace.browse import browse, searching
from tests.harness import Repo
from tests.registry.search.registries import skill


def test_hits_say_where_they_are_from_and_outlast_the_registry(ann, repo):
    repo.commit(skill("vote", "Majority voting", "Ask {n} models.", params="n", tags="ml"))
    assert "--suggested" in ann.run("search", "vote", code=1).err
    ann.run("registry", "add", "team", repo)
    header, row = ann.run("search", "- [ ] which", "votes", "--tag", "ml").out.splitlines()
    columns = ["SKILL", "MATCH", "REGISTRY", "REVISION", "AUTHOR", "PARAMS", "USES"]
    assert header.split()[:7] == columns
    assert row.split()[:7] == ["vote", "strong", "team", "r1", "Ann", "n", "0"]
    nothing = ann.run("search", "---\nvote", "--category", "other", "--json")
    assert nothing.json == [] and "registry add --suggested" in nothing.err
    assert "--tagg" in ann.run("search", "vote", "--tagg", "ml", code=2).err

    shutil.rmtree(repo.path)
    stale = ann.run("search", "vote", "--json")
    assert "answering from the cache" in stale.err
    (hit,) = stale.json
    keys = ("registry", "revision", "author", "params", "uses", "success_rate")
    assert [hit[key] for key in keys] == ["team", 1, ann.author, ["n"], 0, None]


def test_a_small_registry_competes_with_a_large_one(ann, repo, as_ann):
    files = skill("mention", "Plan a sprint", "No invoices here.")
    for number in range(9):
        files |= skill(f"other-{number}", "Something else", "Unrelated text here.")
    repo.commit(files)
    small = Repo(ann.home / "small", ann)
    small.commit(skill("billing", "Send invoices"))
    ann.config.mkdir()
    (ann.config / "config.toml").write_text(
        f'trusted = ["{repo}", "{small}"]\n[registries]\nlarge = "{repo}"\nsmall = "{small}"\n'
    )
    hits = searching.search(browse.Scope(), Query("invoice"))
    assert [hit.revision.name for hit in hits] == ["billing", "mention"]
