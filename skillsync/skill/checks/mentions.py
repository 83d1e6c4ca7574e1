"""The files that a skill's text points to: outside its folder, missing, or not executable.

Only SKILL.md and the Markdown files that it leads to are read, since an agent sees no others.
Code samples are about the user's project, so of a code block only the scripts that it runs count.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import unquote

from skillsync.skill import names, package, paths
from skillsync.skill.package import Package
from skillsync.support import text

PLUGIN_ROOT = "${CLAUDE_PLUGIN_ROOT}"
# These are compiled on first use, which most installs never reach.
_FENCE = r"[ \t>]*+(?:(?:[-*+]|\d+\.) +)?(`{3,}+|~{3,}+)[ \t]*+([\w-]*+)[^`]*+"
_ASIDE = r"(?i)\W*(related|see also|further reading)\b"
_LAST_NAME = r"(?<![\w.-])[\w.-]+(?:\.md\b|/(?![\w.-]))"
_SPAN = r"(?<!`)(`{1,3})([^`]+)\1(?!`)"
_LINK = (
    r"""\[[^\[\]]*+\]\((?:<([^<>]++)>|([^\s()<>]++))(?: +["'][^()]*+)?\)"""
    r"|^ {0,3}\[[^\[\]^]++\]: +([^\s<>]++) *$"
)
_FROM_PLUGIN = r"""\$(?:\{CLAUDE_PLUGIN_ROOT\}|CLAUDE_PLUGIN_ROOT)"?(/[\w./-]*[\w/])"""
_OWN_FOLDER = r"""(?:\$\{?(?:CLAUDE_)?SKILL_DIR\}?"?/|\{baseDir\}/|\./)"""
_UPWARDS = rf"(?<![\w./$}}>\\-])({_OWN_FOLDER})?((?:\.\./)++[\w.-][\w./-]*[\w/])"
_COMMAND_START = r"""(?:^[ \t]*(?:\$ )?|&& |\|\|? |; |\$\()"?"""
_RUNNER = r"""(?:ba|z)?sh|source|\.|python3?|node|ruby|perl|pwsh|cat|(?:uv|deno|bun) run|npx tsx"""
_SHELLS = ("sh", "bash", "zsh", "shell", "console")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1")
_SKILL_FOLDERS = frozenset({"scripts", "references", "assets", "templates", "shared", "_shared"})


class Mention(NamedTuple):
    file: str
    line: int
    written: str
    """The path as the text has it."""
    path: str
    """From the skill's folder. It starts with `../` or with `PLUGIN_ROOT` if it is outside."""
    is_aside: bool = False
    """Whether it stands under a heading such as "Related skills", and so is not needed."""

    @property
    def is_in_plugin(self) -> bool:
        return self.path.startswith(PLUGIN_ROOT)

    @property
    def sibling(self) -> str | None:
        """The folder beside the skill's own that the path leads into."""
        parts = self.path.split("/")
        return parts[1] if parts[0] == ".." and names.is_valid(parts[1]) else None


class _Piece(NamedTuple):
    kind: Literal["link", "prose", "span", "shell", "block"]
    """A block is a line of code in no named language: a command, or maybe a list of files."""
    content: str
    line: int
    before: str = ""
    """For a span of code, the words that lead up to it."""
    is_aside: bool = False


def outside(files: Package, name: str) -> list[Mention]:
    """Return the paths that the text needs from outside a skill which is installed as `name`."""
    suspects = {path for path, file in files.items() if _may_lead_out(path, file.data)}
    found: dict[str, Mention] = {}
    if not suspects.issubset([package.skill_file(files)]):
        suspects.intersection_update(_reached(files))
    for file in sorted(suspects, key=lambda path: (not paths.is_skill_file(path), path)):
        for piece in _pieces(files[file].data, r"\.\./|CLAUDE_PLUGIN_ROOT"):
            for written, path in _paths_out(file, piece):
                is_own = paths.within(path, f"../{name}")
                is_new = path not in found or found[path].is_aside
                if is_new and path.startswith(("../", PLUGIN_ROOT)) and not is_own:
                    found[path] = Mention(file, piece.line, written, path, piece.is_aside)
    return list(found.values())


def dead_links(files: Package) -> list[Mention]:
    """Return the Markdown links to files of the skill that it does not hold."""
    held = {paths.composed(one) for path in files for one in (path, *paths.parents(path))}
    found: dict[tuple[str, str], Mention] = {}
    for file in _reached(files):
        for piece in (one for one in _pieces(files[file].data) if one.kind == "link"):
            written = piece.content
            path = _resolve(file, written)
            # An agent also tries a link from the skill's folder. `[text](url)` names no file.
            is_held = not held.isdisjoint(map(paths.composed, (path, _resolve("", written))))
            names_file = re.search(r"\w\.[A-Za-z]\w{0,7}$|\w/$", written)
            if names_file and not is_held and path != "." and not path.startswith(".."):
                found.setdefault((file, path), Mention(file, piece.line, written, path))
    return list(found.values())


def not_executable(files: Package) -> list[Mention]:
    """Return the scripts that the text runs by their path alone, but that cannot be run so."""
    scripts = {
        path
        for path, file in files.items()
        if not file.executable and (path.endswith(_SCRIPTS) or file.data.startswith(b"#!"))
    }
    found: dict[str, Mention] = {}
    command = rf"""{_COMMAND_START}({_OWN_FOLDER}?)([\w./-]++)"?(?!\S)( +[^\s#])?"""
    for file in _reached(files) if scripts else ():
        for piece in (
            one for one in _pieces(files[file].data) if one.kind not in ("link", "prose")
        ):
            is_told = re.search(r"(?i)(\b(run|execute):? |!)$", piece.before)
            for start, path, argument in re.findall(command, piece.content):
                is_run = start or is_told or piece.kind == "shell" or argument
                if path in scripts and is_run and (start or "/" in path):
                    found.setdefault(path, Mention(file, piece.line, start + path, path))
    return list(found.values())


def _may_lead_out(path: str, data: bytes) -> bool:
    """Return whether a file is worth parsing, which few are. Every install asks this."""
    if not _is_markdown(path):
        return False
    if b"CLAUDE_PLUGIN_ROOT" in data:
        return True
    ways_out = (b"../" * (path.count("/") + 1), b"SKILL_DIR", b"{baseDir}")
    return b"../" in data and any(way in data for way in ways_out)


def _paths_out(file: str, piece: _Piece) -> Iterator[tuple[str, str]]:
    """Yield each path in a piece that may lead out, as written and from the skill's folder."""
    content = piece.content
    if "CLAUDE_PLUGIN_ROOT" in content:
        for path in re.findall(_FROM_PLUGIN, content):
            yield PLUGIN_ROOT + path, PLUGIN_ROOT + path
    elif piece.kind == "link":
        yield content, _resolve(file, content)
    if piece.kind == "link" or "../" not in content:
        return
    starts_command = re.compile(rf"""{_COMMAND_START}(?:(?:{_RUNNER}) +"?)?$""").search
    for match in re.finditer(_UPWARDS, content):
        own_folder, written = match.groups()
        is_anchored = own_folder not in (None, "./")
        if piece.kind in ("shell", "block"):
            is_run = starts_command(content, max(match.start() - 80, 0), match.start())
            counts = bool(is_run) and written.endswith((*_SCRIPTS, ".md"))
        else:
            in_skill_folder = not _SKILL_FOLDERS.isdisjoint(written.split("/")[:-1])
            counts = _is_markdown(written) or in_skill_folder or written.endswith((".sh", ".py"))
        if is_anchored or counts:
            yield match[0], _resolve("" if is_anchored else file, written)


def _reached(files: Package) -> list[str]:
    """Return SKILL.md, and the Markdown files that it names, however indirectly."""
    found = dict.fromkeys(filter(None, [package.skill_file(files)]))
    by_word: dict[str, list[str]] = defaultdict(list)
    for path in filter(_is_markdown, files.keys() - found.keys()):
        for word in (paths.base(path), paths.base(paths.parent(path)) + "/"):
            by_word[word].append(path)
    pending = list(found)
    while pending and by_word:
        for word in re.findall(_LAST_NAME, _decoded(files[pending.pop()].data)):
            named = sorted(path for path in by_word.pop(word, ()) if path not in found)
            found |= dict.fromkeys(named)
            pending += named
    return list(found)


def _pieces(data: bytes, sign: str = r"/|\][(:]") -> Iterator[_Piece]:
    """Split the lines that match `sign` into links, prose, spans of code and lines of shell."""
    has_sign = re.compile(sign).search
    fence, language, is_continued, is_aside = "", "", False, False
    for number, line in enumerate(_decoded(data).split("\n"), 1):
        edge = re.fullmatch(_FENCE, line) if "```" in line or "~~~" in line else None
        if edge and not fence:
            fence, language = edge[1], edge[2].lower()
        elif edge and edge[1].startswith(fence) and not edge[2]:
            fence = ""
        elif fence:
            code = f"\\ {line}" if is_continued else line  # it then starts with no command
            if language in ("", *_SHELLS) and has_sign(line):
                yield _Piece("shell" if language else "block", code, number)
            is_continued = line.endswith("\\")
        elif line.startswith("#"):
            is_aside = bool(re.match(_ASIDE, line))
        elif has_sign(line):
            yield from (piece._replace(is_aside=is_aside) for piece in _in_prose(line, number))


def _in_prose(line: str, number: int) -> Iterator[_Piece]:
    for span in re.finditer(_SPAN, line):
        yield _Piece("span", span[2], number, line[max(span.start() - 16, 0) : span.start()])
    line = re.sub(_SPAN, " ", line)
    for targets in re.findall(_LINK, line):
        target = unquote(re.split("[#?]", "".join(targets))[0])
        # Not an address, a path from the root, or a placeholder.
        if target and not re.search(r"^[/~]|[:{}*]|\.\.\.", target.replace(PLUGIN_ROOT, "")):
            yield _Piece("link", target, number)
        elif re.match(_OWN_FOLDER, target):
            yield _Piece("span", target, number)
    yield _Piece("prose", re.sub(_LINK, " ", line), number)


def _resolve(file: str, written: str) -> str:
    if written.startswith(PLUGIN_ROOT):
        return written
    return posixpath.normpath(posixpath.join(paths.parent(file), written))


def _is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def _decoded(data: bytes) -> str:
    return text.unix_lines(text.decode_leniently(data))
