"""The daemon as systemd and launchd each describe it."""

import os
import plistlib
import sys
from pathlib import Path
from typing import NamedTuple

_UNIT = "skillsync.service"
_LABEL = "skillsync.daemon"


class Manager(NamedTuple):
    name: str
    file: Path
    show_environment: list[str]
    enable: list[list[str]]
    disable: list[str]
    after_removal: list[list[str]]


def manager(platform: str = sys.platform) -> Manager:
    if platform == "darwin":
        file, domain = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist", f"gui/{os.getuid()}"
        return Manager(
            *("launchd", file, ["launchctl", "getenv", "SSH_AUTH_SOCK"]),
            [
                ["launchctl", "enable", f"{domain}/{_LABEL}"],
                ["launchctl", "bootstrap", domain, str(file)],
            ],
            *(["launchctl", "bootout", f"{domain}/{_LABEL}"], []),
        )
    config, systemctl = os.environ.get("XDG_CONFIG_HOME"), ["systemctl", "--user"]
    reload = [*systemctl, "daemon-reload"]
    return Manager(
        *("systemd", Path(config or Path.home() / ".config", "systemd/user", _UNIT)),
        [*systemctl, "show-environment"],
        [reload, [*systemctl, "enable", _UNIT], [*systemctl, "restart", _UNIT]],
        *([*systemctl, "disable", "--now", _UNIT], [reload]),
    )


def render(kind: Manager, command: list[str], environment: dict[str, str]) -> bytes:
    if kind.name == "launchd":
        return plistlib.dumps(
            {
                "Label": _LABEL,
                "ProgramArguments": command,
                "EnvironmentVariables": environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
            }
        )
    program, *arguments = map(_quote, command)
    lines = [
        *("[Unit]", "Description=Keep agent skills in sync", "", "[Service]"),
        f"ExecStart={' '.join([program, *(word.replace('$', '$$') for word in arguments)])}",
        *(f"Environment={_quote(f'{key}={value}')}" for key, value in environment.items()),
        *("Restart=on-failure", "RestartSec=5", "", "[Install]", "WantedBy=default.target", ""),
    ]
    return os.fsencode("\n".join(lines))


def _quote(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
        word = word.replace(special, escaped)
    return f'"{word}"'
