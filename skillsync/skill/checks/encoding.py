"""Finding the text that an agent reads, but that is not UTF-8."""

from collections.abc import Iterator

from skillsync.skill.package import Package
from skillsync.support import text

# Not scripts, whose interpreter may want another encoding, as Windows PowerShell does.
_READ_BY_AGENTS = (
    *(".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc"),
    *(".csv", ".tsv", ".json", ".toml", ".yaml", ".yml"),
)


def not_utf8(files: Package) -> Iterator[tuple[str, int]]:
    """Yield each such file, with the first line that shows it."""
    for path, (data, _) in files.items():
        if not path.lower().endswith(_READ_BY_AGENTS) or (data.isascii() and b"\0" not in data[:8]):
            continue
        try:
            text.decode(data)
        except ValueError as error:
            yield path, error.line if isinstance(error, text.NotUnicode) else 1
        else:
            if text.marked_encoding(data) in ("utf-16", "utf-32"):
                yield path, 1
