"""Whether a skill can make an agent run something."""

import re
from pathlib import PurePosixPath

import tomli
import yaml

from skillsync.skill import lfs_pointers, limits, paths
from skillsync.skill.metadata import declared, front_matter
from skillsync.skill.package import File, Package
from skillsync.support import text

_EXTENSIONS = {
    *(".sh", ".bash", ".zsh", ".fish", ".ksh", ".csh", ".command"),  # shells
    *(".py", ".pyw", ".pyc", ".ipynb"),  # Python
    *(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),  # JavaScript
    *(".rb", ".pl", ".php", ".lua", ".r", ".jl", ".tcl", ".awk"),  # other interpreters
    *(".groovy", ".kts", ".swift", ".go", ".mk"),  # run from source
    *(".ps1", ".psm1", ".bat", ".cmd", ".vbs", ".applescript", ".scpt"),  # Windows and macOS
    *(".exe", ".dll", ".so", ".dylib", ".jar", ".wasm"),  # compiled
}
# Each names commands for some program to run.
_COMMAND_FILES = {
    *("skill.toml", "makefile", "justfile", "package.json"),
    *(".mcp.json", "mcp.json", "hooks.json", "plugin.json", ".lsp.json"),  # for agents
}
_MONITORS = "monitors/monitors.json"
# An agent reads each of these, and most of them only describe the skill or choose its settings.
_SETTINGS_FILES = frozenset(
    {
        "openai.yaml",
        "settings.json",
        "settings.local.json",
        "marketplace.json",
        "gemini-extension.json",
    }
)
_SETTINGS_KEYS = ("command", "hooks", "mcpservers", "lspservers", "monitors")
# A plugin keeps its slash commands and its subagents here. They have the syntax of a SKILL.md.
_PROMPT_FOLDERS = frozenset({"commands", "agents"})
_KEYS = (*declared.TOOL_KEYS, "hooks", "mcpservers", "mcp")
_INLINE_COMMAND = re.compile(r"(?<![^\s(\[>*_\"':])!`[^`]+`|```!")


def evidence(package: Package) -> str | None:
    """Return the first sign of scripts, in words, or None when there is none."""
    for path, file in package.items():
        if sign := _sign(path, file):
            return sign
    return None


def is_code(path: str, data: bytes) -> bool:
    """Return whether a file is a program's source, and not text for an agent to follow."""
    suffix = PurePosixPath(path.lower()).suffix
    return suffix in _EXTENSIONS or (not suffix and data.startswith(b"#!"))


def _sign(path: str, file: File) -> str | None:
    *folders, name = path.lower().split("/")
    suffix = PurePosixPath(name).suffix
    if file.executable:
        return f"{path} is executable"
    if "scripts" in folders or suffix in _EXTENSIONS:
        return f"{path} is a script"
    names_commands = name in _COMMAND_FILES or f"/{path.lower()}".endswith(f"/{_MONITORS}")
    if names_commands or file.data.removeprefix(b"\xef\xbb\xbf").startswith(b"#!"):
        return f"{path} can run commands"
    is_prompt = suffix in (".md", ".toml") and _PROMPT_FOLDERS.intersection(folders)
    if (is_prompt or name in _SETTINGS_FILES) and lfs_pointers.parse(file.data):
        return f"{path} is kept in Git LFS, and cannot be checked for commands"
    if name in _SETTINGS_FILES:
        return _in_settings(path, file.data)
    if paths.is_skill_file(name) or (is_prompt and suffix == ".md"):
        return _in_instructions(path, file.data)
    if suffix == ".toml" and "commands" in folders:
        return _in_gemini_command(path, file.data)
    return None


def _in_instructions(path: str, data: bytes) -> str | None:
    """Look for granted tools and inline commands. Some agents load a nested SKILL.md too."""
    content = _decoded(data)
    keys = {key.lower() for key in front_matter.parse(data).fields}
    opening = content.lstrip()
    if opening.startswith("---") or paths.is_skill_file(paths.base(path)):
        # An agent's parser may read what ours cannot, so the raw lines count as well.
        front = opening.removeprefix("---").partition("\n---")[0].lower()
        keys.update(re.findall(r"^[\"']?([\w-]+)[\"']? *:", front, re.MULTILINE))
    if key := next((key for key in _KEYS if key in keys), None):
        return f"{path} has `{key}`"
    may_run = "!`" in content or "`!" in content  # far faster to look for than the pattern
    return f"{path} runs a command inline" if may_run and _INLINE_COMMAND.search(content) else None


def _in_settings(path: str, data: bytes) -> str | None:
    """Look in a YAML or JSON file for a key that names something to run."""
    # JSON may be indented with tabs, which YAML forbids.
    content = _decoded(data).replace("\t", " ")
    # A key is either spelled out or written with escapes.
    if "\\" not in content and not any(key in content.lower() for key in _SETTINGS_KEYS):
        return None
    scalars = _scalars(content)
    if scalars is None:
        return f"{path} cannot be checked for commands"
    key = next((key for key in _SETTINGS_KEYS if key in scalars), None)
    return f"{path} has `{key}`" if key else None


def _scalars(content: str) -> set[str] | None:
    """Return every key and value, or None if the text cannot be read.

    Values are included because an alias can turn one into a key.
    """
    if len(content) > limits.YAML_BYTES:
        return None
    found, depth = set(), 0
    try:
        for event in yaml.parse(content, Loader=front_matter.LOADER):
            if isinstance(event, yaml.ScalarEvent):
                found.add(event.value.lower())
            elif isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > limits.YAML_DEPTH:  # the parser takes quadratic time over nesting
                return None
    except yaml.YAMLError:
        return None
    return found


def _in_gemini_command(path: str, data: bytes) -> str | None:
    """Look for `!{...}`, which Gemini CLI runs before it sends the prompt."""
    try:
        prompt = tomli.loads(_decoded(data)).get("prompt")
    except (ValueError, RecursionError):
        return f"{path} cannot be checked for commands"
    return f"{path} runs a command inline" if "!{" in str(prompt) else None


def _decoded(data: bytes) -> str:
    return text.unix_lines(text.decode_leniently(data))
