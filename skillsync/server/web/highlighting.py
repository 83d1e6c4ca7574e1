"""Untrusted code as coloured HTML. Whatever would take too long to colour is shown plain."""

import posixpath
import time
from functools import cache
from itertools import groupby

from markupsafe import Markup, escape
from pygments import lexers, token
from pygments.lexer import Lexer

from skillsync.server.web import filters

_CPU_SECONDS = 0.5
# A lexer's pattern cannot be interrupted, so each is given only so much to search.
_MAX_CHARACTERS = 64 << 10
_MAX_LINE = 1000
_LANGUAGES = {
    "bash": "sh shell zsh",
    "c": "h",
    "console": "",
    "cpp": "c++ cc hpp",
    "csharp": "cs",
    "css": "",
    "diff": "patch",
    "docker": "dockerfile",
    "go": "golang",
    "graphql": "",
    "html": "htm",
    "ini": "cfg",
    "java": "",
    "javascript": "js jsx cjs mjs",
    "json": "jsonc jsonl",
    "kotlin": "kt",
    "php": "",
    "powershell": "ps1",
    "python": "py python3",
    "r": "",
    "ruby": "rb",
    "rust": "rs",
    "sql": "",
    "swift": "",
    "terraform": "tf hcl",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "svg xsd",
    "yaml": "yml",
}
"""The lexers that are used, each with its other names and file extensions."""
_BY_NAME = {one: name for name, more in _LANGUAGES.items() for one in (name, *more.split())}
_CLASSES = {
    token.Comment: "comment",
    token.Keyword: "keyword",
    token.Operator.Word: "keyword",
    token.String: "string",
    token.Number: "number",
    token.Name.Attribute: "name",
    token.Name.Builtin: "name",
    token.Name.Class: "name",
    token.Name.Function: "name",
    token.Name.Tag: "name",
    token.Name.Variable: "name",
    token.Generic.Deleted: "keyword",
    token.Generic.Inserted: "string",
    token.Generic.Prompt: "comment",
}


class Highlighter:
    """Colours the code of one page, within one budget."""

    def __init__(self) -> None:
        self._until = time.thread_time() + _CPU_SECONDS

    def block(self, code: str, language: str) -> str:
        """Return HTML, but not as `Markup`, which would escape the tags that are put around it."""
        return "\n".join(self._lines(code, language))

    def file(self, path: str, content: str) -> list[Markup]:
        """Return the lines of a file that has Unix line ends. Its name or `#!` says what it is."""
        stem, extension = posixpath.splitext(posixpath.basename(path))
        interpreter = content.partition("\n")[0].replace("/", " ") if content[:2] == "#!" else ""
        names = (extension[1:] or stem, *interpreter.split())
        language = next((name for name in names if name.lower() in _BY_NAME), "")
        return self._lines(content, language)[: -1 if content.endswith("\n") else None]

    def _lines(self, code: str, language: str) -> list[Markup]:
        lines: list[list[str]] = [[]]
        for kind, run in groupby(self._tokens(code, language), key=lambda pair: pair[0]):
            for number, part in enumerate("".join(text for _, text in run).split("\n")):
                if number:
                    lines.append([])
                shown = escape(filters.reveal_invisible(part))
                lines[-1].append(f'<span class="{kind}">{shown}</span>' if kind and part else shown)
        return [Markup("".join(line)) for line in lines]

    def _tokens(self, code: str, language: str) -> list[tuple[str, str]]:
        """Return all of `code` in pieces, each with its CSS class or with none."""
        name = _BY_NAME.get(language.lower())
        is_small = len(code) <= _MAX_CHARACTERS and max(map(len, code.split("\n"))) <= _MAX_LINE
        if not (name and is_small) or time.thread_time() > self._until:
            return [("", code)]
        pieces, done = [], 0
        for _, kind, text in _lexer(name).get_tokens_unprocessed(code):
            if not code.startswith(text, done) or time.thread_time() > self._until:
                break
            pieces.append((_class_of(kind), text))
            done += len(text)
        return [*pieces, ("", code[done:])]


@cache
def _lexer(name: str) -> Lexer:
    return lexers.get_lexer_by_name(name, startinline=True)


@cache
def _class_of(kind: token._TokenType) -> str:
    return _CLASSES.get(kind) or (_class_of(kind.parent) if kind.parent else "")
