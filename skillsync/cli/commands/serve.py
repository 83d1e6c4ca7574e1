from pathlib import Path

import click

from skillsync.cli import complete, options, output
from skillsync.hosting import extra
from skillsync.server.settings import Settings
from skillsync.support import clock, events


class _Log(events.Listener):
    def note(self, text: str) -> None:
        output.aside(f"{clock.now()} {text}")

    def warn(self, text: str) -> None:
        self.note(f"warning: {text}")


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs tokens.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, metavar="PORT", show_default=True
)
@click.option(
    "--registry",
    metavar="REGISTRY",
    shell_complete=complete.registries,
    help="A registry's name or URL. [default: your default]",
)
@options.tokens
@click.option(
    "--allow-host", "names", metavar="NAME", multiple=True, help="A name that clients reach it by."
)
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 86400),
    default=5,
    metavar="SECONDS",
    show_default=True,
    help="How often to ask the registry for news.",
)
@click.option("--read-only", is_flag=True, help="Leave out everything that writes.")
def command(
    host: str,
    port: int,
    registry: str | None,
    tokens: Path | None,
    names: tuple[str, ...],
    interval: float,
    read_only: bool,
) -> None:
    """Serve a registry to a team: MCP, and a web catalogue.

    MCP is at /mcp and the catalogue at /. Once a token has been created, every request needs one.
    """
    extra.require("serve")
    from skillsync.server import serving

    settings = Settings(
        host=host,
        port=port,
        registry=registry,
        tokens=tokens,
        names=names,
        interval=interval,
        read_only=read_only,
    )
    with events.listening(log := _Log()):
        serving.serve(settings, lambda url: output.line(f"Serving on {url}"), log.note)
