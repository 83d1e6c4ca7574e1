"""Steps that the tests of sync, yanks and edited copies share."""

from tests.harness import skill_md, snapshot


def configure(person, line):
    manifest = person.project / "skillsync.toml"
    manifest.write_text(f"{line}\n{manifest.read_text()}")


def revise(repo, body, *names, folder="skills", version=None):
    """One commit with plain Git, which costs a fraction of a publish."""
    return repo.commit({f"{folder}/{n}/SKILL.md": skill_md(n, body, version) for n in names})


def yank(repo, *revisions):
    """List exactly these (name, commit) pairs as yanked."""
    blocks = (
        f'[[yanked]]\nname = "{name}"\nreason = "Leaks"\n'
        f'tree = "{repo.git("rev-parse", f"{commit}:skills/{name}")}"\n'
        for name, commit in revisions
    )
    return repo.commit({"registry.toml": "".join(blocks)})


def install(person, repo, *arguments, trusted=True):
    if trusted:
        person.trust(repo)
    return person.run("install", *arguments, "--from", repo, "--target", "claude")


def sync(person, *arguments, **options):
    """Every sync in these tests also shows that neither the manifest nor the lock is written."""
    kept = [person.project / "skillsync.toml", person.project / "skillsync.lock"]
    before = snapshot(*kept)
    ran = person.run("sync", *arguments, **options)
    assert snapshot(*kept) == before
    return ran


def pull(person, colleague):
    for name in ("skillsync.toml", "skillsync.lock"):
        (person.project / name).write_bytes((colleague.project / name).read_bytes())


def status(person, code=0):
    return {row["name"]: row for row in person.json("status", "--check", code=code)}


def bodies(person):
    found = (person.project / ".claude/skills").glob("*/SKILL.md")
    return {path.parent.name: person.body(path.parent.name) for path in found}
