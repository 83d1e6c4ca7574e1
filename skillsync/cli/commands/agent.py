from collections.abc import Callable
from functools import wraps
from itertools import islice
from typing import Any, NamedTuple

import click

from skillsync.agent import definition, edits, reports, roster
from skillsync.agent.edits import AgentEditResult, Editor
from skillsync.agent.profile import LISTS, PATTERNS
from skillsync.cli import options, output, reading, registry_report
from skillsync.hosting import agent_backend
from skillsync.hosting.backend import SkillBackend
from skillsync.registry import cache
from skillsync.registry.write.change import Mode
from skillsync.support import events
from skillsync.workspace.browse.browse import Scope

_id = click.argument("id")


def _reads(function: Callable[..., Any]) -> Callable[..., Any]:
    return options.registry_to_read(options.offline(options.as_json(cache.self_mending(function))))


class _Request(NamedTuple):
    """What every subcommand that writes is given."""

    id: str
    registry: str | None
    mode: Mode
    as_json: bool

    def editor(self) -> Editor:
        return Editor(self.registry, self.id, self.mode)


def _writes(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def run(id: str, registry: str | None, dry_run: bool, as_json: bool, **others: Any) -> Any:
        mode = Mode(dry_run, others.pop("propose", None))
        return function(_Request(id, registry, mode, as_json), **others)

    return options.registry(options.dry_run(options.as_json(cache.self_mending(run))))


@click.group("agent")
def command() -> None:
    """Keep agents' identities and what they have learned."""


@command.command("seed")
@_id
@click.option("--soul", required=True, metavar="FILE", help="Its SOUL.md, or - for standard input.")
@click.option("--domain", metavar="TEXT", help="What it works on. [default: from the soul]")
@options.propose
@_writes
def seed(request: _Request, soul: str, domain: str | None) -> None:
    """Create an agent from its soul, or replace its soul."""
    text = reading.text(soul, definition.FILE_BYTES)
    _report(request, request.editor().seed(text, domain), "seed")


@command.command("show")
@_id
@_reads
def show(id: str, registry: str | None, offline: bool, as_json: bool) -> None:
    """Show an agent's profile."""
    facts = reports.shown(agent_backend.load(SkillBackend(Scope(registry, offline)), id)[0])
    if as_json:
        output.as_json(facts)
        return
    output.line(f"{facts['id']}, version {facts['version']}", bold=True)
    details = {
        "Domain": facts["domain"],
        "Completions": str(facts["total_completions"]),
        "Heartbeat": _heartbeat_line(facts["heartbeat"]),
        "Files": ", ".join(facts["files"]),
    }
    output.fields(details)
    for name in (name for name in LISTS if facts[name]):
        output.line(f"\n{name.replace('_', ' ').capitalize()}", bold=True)
        for number, item in enumerate(facts[name], 1):
            output.line(f"{f'{number}.' if name == PATTERNS else '-':>4} {' '.join(item.split())}")


@command.command("list")
@_reads
def list_agents(registry: str | None, offline: bool, as_json: bool) -> None:
    """List the agents."""
    found = roster.open_roster(Scope(registry, offline))
    rows = reports.listed(found, found.ids())
    for remark in found.misnamed():
        events.warn(remark)
    if as_json:
        output.as_json(rows)
    elif rows:
        cells = [
            (r["id"], r["version"], r["total_completions"], len(r[PATTERNS]), r["domain"])
            for r in rows
        ]
        output.table(("AGENT", "VERSION", "COMPLETIONS", "PATTERNS", "DOMAIN"), cells)
    else:
        output.aside("There are no agents; `skillsync agent seed ID --soul FILE` makes one")


@command.command("history")
@_id
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@_reads
def history(id: str, limit: int | None, registry: str | None, offline: bool, as_json: bool) -> None:
    """Show each version of a profile, and what triggered it."""
    found = roster.open_roster(Scope(registry, offline))
    updates = list(islice(reports.history(found, id), limit and limit + 1))
    if as_json:
        output.as_json(updates[:limit])
        return
    if not updates:
        output.aside("Its profile has not been updated yet")
    for new, old in list(zip(updates, [*updates[1:], {}], strict=False))[:limit]:
        output.line(f"version {new['version']}  {new['trigger']}  {new['author']}  {new['date']}")
        for key in ("domain", "total_completions"):
            if new[key] and new[key] != old.get(key):
                output.line(f"    {key}: {' '.join(str(new[key]).split())}")
        for name in LISTS:
            for sign, ours, theirs in (("+", new, old), ("-", old, new)):
                for item in (i for i in ours.get(name, ()) if i not in theirs.get(name, ())):
                    output.line(f"    {sign} {name}: {' '.join(item.split())}")


@command.command("update")
@_id
@click.option("--domain", metavar="TEXT", help="What it works on.")
@click.option("--knowledge", "core_knowledge", metavar="TEXT", multiple=True, help="A core fact.")
@click.option("--pattern", "learned_patterns", metavar="TEXT", multiple=True, help="A pattern.")
@click.option(
    "--context", "project_context", metavar="TEXT", multiple=True, help="Project context."
)
@click.option("--standard", "standards", metavar="TEXT", multiple=True, help="A standard to keep.")
@_writes
def update(request: _Request, domain: str | None, **additions: tuple[str, ...]) -> None:
    """Merge items into a profile, without duplicates."""
    _report(request, request.editor().update(domain, additions), "update")


@command.command("forget")
@_id
@click.argument("patterns", metavar="PATTERN...", nargs=-1, required=True)
@_writes
def forget(request: _Request, patterns: tuple[str, ...]) -> None:
    """Take a bad pattern out, and never learn it again.

    PATTERN is its number in `agent show`, or enough of its text. Any other item can go by its text.
    """
    _report(request, request.editor().update(None, {}, patterns), "update")


@command.command("remember")
@_id
@click.argument("text")
@_writes
def remember(request: _Request, text: str) -> None:
    """Add an observation to the archive that prompts search."""
    _report(request, request.editor().remember(text), "add to the archive of")


@command.command("heartbeat")
@_id
@click.option("--status", type=click.Choice(edits.STATUSES), help="Report this. Without it, show.")
@click.option("--note", metavar="TEXT", help="What is wrong, for the agent to know.")
@_writes
def heartbeat(request: _Request, status: str | None, note: str | None) -> None:
    """Report or show an agent's health.

    While it is degraded, its context says so in one line.
    """
    if note and not status:
        raise click.UsageError("--note goes with --status.")
    if status:
        done, beat = request.editor().beat(status, note)
        id, changed = done.id, done.changed
    else:
        found = roster.open_roster(Scope(request.registry))
        id, changed = found.find(request.id), False
        beat = found.records.heartbeat(id)
    if request.as_json:
        output.as_json({"id": id, **beat._asdict(), "changed": changed})
    elif status:
        _report(request, done, "record the heartbeat of")
    else:
        output.line(_heartbeat_line(beat._asdict()))


@command.command("promote")
@_id
@click.option("--name", metavar="NAME", help="The skill's name. [default: ID-patterns]")
@click.option("--folder", metavar="FOLDER", help="Where a new skill goes. [default: skills]")
@_writes
def promote(request: _Request, name: str | None, folder: str | None) -> int:
    """Propose the learned patterns as a skill, for review."""
    result = request.editor().promote(name, folder)
    return registry_report.show([result], request.as_json, request.mode.dry_run)


def _heartbeat_line(beat: dict[str, Any]) -> str:
    since = f" since {beat['date']}" if beat["date"] else ""
    note = f": {beat['note']}" if beat["note"] else ""
    return " ".join(f"{beat['status']}{since}{note}".split())


_PAST = {
    "seed": "Seeded",
    "update": "Updated",
    "add to the archive of": "Added to the archive of",
    "record the heartbeat of": "Recorded the heartbeat of",
}


def _report(request: _Request, done: AgentEditResult, action: str) -> None:
    dry_run = request.mode.dry_run
    if request.as_json:
        output.as_json(done.as_json())
    elif done.review:
        output.line(f"{'Would propose' if dry_run else 'Proposed'} the soul of {done.id}")
        registry_report.show_review(done.review, dry_run)
    elif done.changed:
        version = f", version {done.profile.version}" if action in ("seed", "update") else ""
        output.line(f"{f'Would {action}' if dry_run else _PAST[action]} {done.id}{version}")
    else:
        output.line(f"Unchanged: {done.id} already has that")
