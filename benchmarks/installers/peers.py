"""Install pinned releases of the other installers."""

import shutil
import subprocess
import sys
from pathlib import Path

PEERS = {
    "openskills": ("openskills", "1.5.0"),
    "dotagents": ("@sentry/dotagents", "1.19.0"),
    "skills": ("skills", "1.7.4"),
    "apm": ("apm-cli", "0.35.0"),
}
OLDEST_NODE = (22, 20)


def ensure_installed(name: str, tools: Path) -> Path:
    """Return the peer's executable, installing it under `tools` on first use."""
    package, version = PEERS[name]
    folder = tools / f"{name}-{version}"
    if name == "apm":
        executable = folder / "bin" / name
        pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet"]
        steps = [[sys.executable, "-m", "venv", str(folder)], [*pip, f"{package}=={version}"]]
    else:
        _require_node()
        executable = folder / "node_modules/.bin" / name
        npm = ["npm", "install", "--no-audit", "--no-fund", "--prefix", str(folder)]
        steps = [[*npm, f"{package}@{version}"]]

    finished = folder / ".installed"
    if not finished.exists():
        print(f"Installing {package} {version} into {folder}", file=sys.stderr)
        for step in steps:
            if subprocess.run(step, stdout=sys.stderr, check=False).returncode:
                sys.exit(f"Could not install {package}. Use --peers to run without it.")
        finished.touch()
    return executable


def node_version() -> str | None:
    if not shutil.which("node"):
        return None
    return subprocess.check_output(["node", "--version"], text=True).strip().removeprefix("v")


def _require_node() -> None:
    version = node_version()
    if version and tuple(map(int, version.split(".")[:2])) >= OLDEST_NODE and shutil.which("npm"):
        return
    sys.exit(
        f"The npm peers need Node {OLDEST_NODE[0]}.{OLDEST_NODE[1]} or later, with npm, on PATH "
        f"(Node found: {version or 'none'}). Install it, or run without them: --peers apm"
    )
