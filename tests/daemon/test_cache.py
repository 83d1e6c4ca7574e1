from skillsync.registry import cache
from tests.daemon.helpers import install, registry


def test_clean_spares_what_is_in_use(ann, tmp_path, monkeypatch):
    names = ("added", "installed", "unused", "busy")
    repos = {name: registry(ann, tmp_path / name, "a") for name in names}
    ann.run("registry", "add", "added", repos["added"])
    install(ann, repos["installed"], "a")
    for name in ("unused", "busy"):
        ann.run("list", "--from", repos[name])

    def cached():
        return {path.name.partition("-")[0] for path in ann.cache.glob("registries/*")}

    assert "Would remove 2 caches" in ann.run("cache", "clean", "--dry-run").out
    assert cached() == set(names)
    monkeypatch.setenv("SKILLSYNC_DATA_DIR", str(ann.data))
    with cache.locked(next(ann.cache.glob("registries/busy-*"))):
        assert sum(entry["removed"] for entry in ann.json("cache", "clean")) == 1
    assert cached() == {"added", "installed", "busy"}

    (ann.project / "skillsync.toml").write_text("<<<<<<< HEAD\n")
    assert "skillsync.toml" in ann.run("cache", "clean", code=1).err
    assert "installed" in cached()
