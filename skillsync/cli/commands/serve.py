import os
from typing import Any

import click

from skillsync.cli import complete, options, output
from skillsync.registry import pace
from skillsync.server.settings import CLIENT_SECRET_VARIABLE, OidcSettings, Settings
from skillsync.support import clock, events, extra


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
    "--oidc-issuer",
    metavar="URL",
    help=f"Sign people in through this provider. Needs {CLIENT_SECRET_VARIABLE}.",
)
@click.option("--oidc-client-id", metavar="ID", help="This server's id at that provider.")
@click.option(
    "--oidc-domain", metavar="DOMAIN", multiple=True, help="Admit every verified email there."
)
@click.option("--public-url", metavar="URL", help="This server's address, for single sign-on.")
@click.option(
    "--interval",
    type=click.FloatRange(0.1, 86400),
    metavar="SECONDS",
    help="How often to ask the registry for news, and to push outcomes. "
    f"[default: {pace.SERVER_INTERVAL:g}, and a push a minute]",
)
@click.option("--read-only", is_flag=True, help="Leave out everything that writes.")
@click.option(
    "--agent-tools",
    is_flag=True,
    help="List the tools for agents' profiles even if there is no agent.",
)
@click.option("--upstream", metavar="URL", help="Be a gateway, at /v1/, to this model service.")
@click.option("--upstream-key-env", metavar="VAR", help="The variable that holds its key.")
@click.option("--learn-model", metavar="MODEL", help="Let agents learn, by asking this model.")
@click.option(
    "--learn-every",
    type=click.IntRange(1),
    default=5,
    metavar="N",
    show_default=True,
    help="A person's completions between two such questions.",
)
def command(
    oidc_issuer: str | None,
    oidc_client_id: str | None,
    oidc_domain: tuple[str, ...],
    public_url: str | None,
    **given: Any,
) -> None:
    """Serve a registry to a team: MCP, a catalogue, a gateway.

    MCP is at /mcp and the catalogue at /. Once a token has been created, or with
    single sign-on, every request needs one.
    """
    oidc = _oidc_settings(oidc_issuer, oidc_client_id, oidc_domain, public_url)
    if oidc:
        given["names"] += (oidc.public_host,)
    settings = Settings(**given, oidc=oidc)
    if settings.upstream is None and (settings.upstream_key_env or settings.learn_model):
        raise click.UsageError("--upstream-key-env and --learn-model go with --upstream.")
    if settings.read_only and settings.learn_model:
        raise click.UsageError("Learning writes to the registry, so it cannot be --read-only.")
    extra.require("serve", *(["authlib"] if oidc else []))
    from skillsync.server import serving

    with events.listening(log := _Log()):
        serving.serve(settings, lambda url: output.line(f"Serving on {url}"), log.note)


def _oidc_settings(
    issuer: str | None, client_id: str | None, domains: tuple[str, ...], public_url: str | None
) -> OidcSettings | None:
    """Return the settings for single sign-on, or None if none of its flags was given."""
    if issuer is None and client_id is None and public_url is None and not domains:
        return None
    if not (issuer and client_id and public_url):
        raise click.UsageError(
            "Single sign-on needs --oidc-issuer, --oidc-client-id and --public-url."
        )
    return OidcSettings(
        issuer=issuer,
        client_id=client_id,
        client_secret=os.environ.get(CLIENT_SECRET_VARIABLE, "").strip(),
        domains=[domain.lower() for domain in domains if domain],
        public_url=public_url.rstrip("/"),
    )
