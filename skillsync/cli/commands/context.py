import click

from skillsync.cli import options, output, reading
from skillsync.hosting import agent_backend
from skillsync.hosting.backend import SkillBackend
from skillsync.workspace.browse.browse import Scope


@click.command("context")
@click.argument("id")
@click.option(
    "--prompt", default="", metavar="TEXT", help="What it is about to be asked; - for stdin."
)
@options.registry_to_read
@options.offline
@options.as_json
def command(id: str, prompt: str, registry: str | None, offline: bool, as_json: bool) -> None:
    """Print the block of context that an agent gets."""
    prompt = reading.text("-", 8 << 20) if prompt == "-" else prompt
    context = agent_backend.context_of(SkillBackend(Scope(registry, offline)), id, prompt)
    if as_json:
        output.as_json(context.as_json())
        return
    output.content(f"{context.text}\n".encode(errors="replace"))
    if cut := [name for name, part in context.attributes.items() if part.cut]:
        output.aside(f"About {context.tokens:,} tokens; cut to fit: {', '.join(cut)}")
