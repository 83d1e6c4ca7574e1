"""A generated marketplace names every folder, and changes with most publishes."""

import os
from unittest import mock

from skillsync.hosting import reviews
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.publish.types import PublishOptions
from skillsync.skill.package import File
from tests.harness import skill_md
from tests.registry.roles.world import author, email, grant

FILE = ".claude-plugin/marketplace.json"
SECRET = "zebrafinch"
POLICY = (
    'marketplace = "acme"\n' + grant(email("ann"), "owner") + grant(email("bob"), "editor", "open")
)


def test_it_neither_leaks_to_a_restricted_reader_nor_hides_their_work(ann, repo, team):
    repo.commit({"registry.toml": POLICY, f"vault/{SECRET}/SKILL.md": skill_md(SECRET)})
    repo.git("push", "-q", team, "main")
    with mock.patch.dict(os.environ, ann.env, clear=True):
        agents = AgentCache(ServedRegistry(None))

        def backend(person):
            return ServerBackend(agents, author(person), None, read_only=False)

        upload = {"SKILL.md": File(skill_md("first").encode(), False)}
        backend("bob").publish(upload, PublishOptions(folder="open", message="Shown"))
        assert backend("bob").history("first")[0].as_json()["message"] == "Shown"

        repo.git("pull", "-q", team, "main")
        was = (repo.path / FILE).read_text()
        current = was.replace('"./open/first",', '"./open/first",\n        "./open/second",')
        assert SECRET in current != was
        for branch, content in (("by-hand", '{"name": "mine"}'), ("regenerated", current)):
            repo.git("switch", "-qc", f"proposals/{branch}", "main")
            files = {"open/second/SKILL.md": skill_md("second"), FILE: content}
            tip = repo.commit(files, "Also shown", author("bob"))
            repo.git("push", "-q", team, "HEAD")

        assert [one.id for one in reviews.pending(backend("bob"))] == ["regenerated"]
        bobs, anns = (reviews.describe(backend(who), "regenerated") for who in ("bob", "ann"))
        assert [one.path for one in bobs.changes] == ["open/second/SKILL.md"]
        assert SECRET not in repr(bobs[1:]) and SECRET in repr(anns.changes)
        reviews.accept(backend("bob"), "regenerated", tip)
        assert backend("bob").history("second")[0].as_json()["message"] == "Also shown"
