"""Registries to search."""

from skillsync.git.hosts import source_syntax
from skillsync.hosting.masking import FrozenIndex
from skillsync.hosting.view import FrozenRegistry, ReaderView
from skillsync.registry.read.git_registry import GitRegistry
from skillsync.registry.search.searcher import Query


def skill(path, description, body="", **metadata):
    extra = "".join(f'  {key}: "{value}"\n' for key, value in metadata.items())
    head = f'name: {path.rpartition("/")[2]}\ndescription: "{description}"\n'
    head += f"metadata:\n{extra}" if extra else ""
    return {f"{path}/SKILL.md": f"---\n{head}---\n{body}\n"}


def opened(repo, view=""):
    registry = GitRegistry(source_syntax.parse(f"{repo}{view}", repo.path), "team")
    registry.refresh()
    return registry


def hits(searcher, text, visible=None, **filters):
    unused = searcher.registry.scores()
    view = None
    if visible:
        whole = FrozenRegistry(searcher.registry, FrozenIndex(searcher.registry.index))
        view = ReaderView(whole, visible, rebuild=None, counts=object)
    return searcher.search(Query(text, **filters), unused, view=view)


def found(searcher, text, visible=None, **filters):
    return [hit.revision.name for hit in hits(searcher, text, visible, **filters)]


OFFICE = {
    **skill("expense-report", "File an expense report with receipts to be reimbursed for travel."),
    **skill("minutes", "Summarise a discussion.", "List who was at the meeting."),
    **skill("onboarding", "Set up accounts and equipment for a new employee."),
    **skill("rollback", "Revert a bad deployment to the previous release.", "It logs ZX4471."),
    **skill("slow-queries", "Speed up database queries with indexes and query plans."),
    **skill("translate", "Translate documents between languages."),
}
