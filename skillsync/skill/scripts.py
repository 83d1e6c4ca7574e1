"""Whether a skill can make an agent run something."""

import re
from pathlib import PurePosixPath

from skillsync.skill import front_matter, paths
from skillsync.skill.package import File, Package
from skillsync.support import text

_EXTENSIONS = frozenset(
    [
        ".sh",
        ".bash",
        ".zsh",
        ".fish",
        ".ksh",
        ".csh",
        ".command",
        ".py",
        ".pyw",
        ".pyc",
        ".ipynb",
        ".js",
        ".mjs",
        ".cjs",
        ".jsx",
        ".ts",
        ".mts",
        ".cts",
        ".tsx",
        ".rb",
        ".pl",
        ".php",
        ".lua",
        ".r",
        ".jl",
        ".tcl",
        ".awk",
        ".groovy",
        ".kts",
        ".swift",
        ".go",
        ".ps1",
        ".psm1",
        ".bat",
        ".cmd",
        ".vbs",
        ".applescript",
        ".scpt",
        ".exe",
        ".dll",
        ".so",
        ".dylib",
        ".jar",
        ".wasm",
        ".mk",
    ]
)
# Each names commands for some program to run.
_COMMAND_FILES = frozenset(
    {
        "skill.toml",
        "makefile",
        "justfile",
        "package.json",
        ".mcp.json",
        "mcp.json",
        "hooks.json",
        "plugin.json",
    }
)
_KEYS = ("allowed-tools", "allowed_tools", "allowedtools", "tools", "hooks", "mcpservers", "mcp")
_INLINE_COMMAND = re.compile(r"(?<![^\s(\[>*_\"':])!`[^`]+`|```!")


def evidence(package: Package) -> str | None:
    """The first sign of scripts, in words, or None when there is none."""
    return next(filter(None, (_sign(path, file) for path, file in package.items())), None)


def _sign(path: str, file: File) -> str | None:
    *folders, name = path.lower().split("/")
    if file.executable:
        return f"{path} is executable"
    if "scripts" in folders or PurePosixPath(name).suffix in _EXTENSIONS:
        return f"{path} is a script"
    if name in _COMMAND_FILES or file.data.removeprefix(b"\xef\xbb\xbf").startswith(b"#!"):
        return f"{path} can run commands"
    return _in_instructions(path, file.data) if paths.is_skill_file(name) else None


def _in_instructions(path: str, data: bytes) -> str | None:
    """Some agents load a nested SKILL.md too."""
    content = text.unix_lines(data.decode(text.marked_encoding(data) or "utf-8", "replace"))
    keys = {key.lower() for key in front_matter.parse(data).fields}
    # An agent's parser may read what ours cannot, so the raw lines count as well.
    front = content.lstrip().removeprefix("---").partition("\n---")[0].lower()
    keys.update(re.findall(r"^[\"']?([\w-]+)[\"']? *:", front, re.MULTILINE))
    if key := next((key for key in _KEYS if key in keys), None):
        return f"{path} has `{key}`"
    return f"{path} runs a command inline" if _INLINE_COMMAND.search(content) else None
