"""Parsing the ways in which people write a source."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from skillsync.git.hosts import pages
from skillsync.git.source import (
    ARCHIVES,
    PACKED_SKILL,
    PUBLIC_FORGES,
    SCHEMES,
    SCP,
    SITE_INDEX,
    Source,
    redact,
)
from skillsync.support import events
from skillsync.support.errors import UsageError

_SHORTHAND = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+")
_LONG_SHORTHAND = rf"(?P<repo>{_SHORTHAND.pattern})(?:/[^:?]*|@(?P<name>[^:?]+))?"
_BAD_BRANCH = re.compile(r"^[-+]|[\s~^*?:\[\\]|\.\.")
_SKILL_FILE = r"(?<![^/])SKILL\.md$"
_FILE_PAGE = r"^(/[^/]+/[^/]+|/.+?/-)/blob/"
# What an archive's query may say in a stored address. Anything else may be a credential.
_PUBLIC_KEYS = {
    *("at", "dl", "download", "format", "inline", "path", "prefix"),
    *("raw", "ref", "ref_type", "sha", "v", "version"),
}
# An unescaped `#`, `?` or `/` in a password would make its first half the host.
_CUT_PASSWORD = re.compile(r"://(?:[^/]*[#?]|[^/@]*:(?!\d+/)[^/@\]]*/).*@")
_FORMS = (
    "Use a Git URL (file, ssh, http or https), owner/repo, the address of an archive or a site, "
    "or a path such as ./skills."
)


def parse(text: str, base: Path, *, typed: bool = False) -> Source:
    """Parse a source. Relative paths resolve from `base`.

    One that was `typed` for a command may have forms that in a file have long meant something
    else. There `vendor/acme/skills` is a folder, even on a machine that lacks it.
    """
    text = text.strip().removeprefix("git+")
    if not text or text.startswith("-") or re.search(r"[\x00-\x1f]", text):
        raise _not_a_source(text)
    if "://" not in text and os.path.exists(base / os.path.expanduser(text)):
        return _local(re.sub(_SKILL_FILE, "./", text) if typed else text, base)
    if _CUT_PASSWORD.search(text):
        raise _not_a_source(text)
    where, _, fragment = text.partition("#")
    if typed and "://" not in where:
        where = _spelled_out(where, base)
    if where.startswith(("github.com/", "gitlab.com/")) and not os.path.exists(base / where):
        where = f"https://{where}"
    if "://" in where and not where.startswith("file://"):
        source = _url(where, fragment, typed)
    else:
        source = _with_view(_locate(where, base), fragment)
    if _BAD_BRANCH.search(source.branch) or re.search(r"[\x00-\x1f]", str(source)):
        raise _not_a_source(text)
    return source


def looks_like_source(text: str) -> bool:
    """Whether an argument that could be a reference is a URL or a path."""
    if "://" in text or text in (".", "..") or text.startswith(("./", "../", "/", "~")):
        return True
    where = text.partition("#")[0]
    if where.lower().endswith(ARCHIVES) and not re.search("[:@]", where):
        return True
    if where.lower().endswith((*ARCHIVES, PACKED_SKILL)) and os.path.isfile(where):
        return True
    scp = SCP.fullmatch(text)
    return bool(scp and scp["host"] != "ref" and (scp["user"] or text.endswith(".git")))


def _spelled_out(where: str, base: Path) -> str:
    """Expand the short forms that only a command takes. A path that exists wins over them."""
    parts = where.split("/")
    if os.path.exists(base / "/".join(parts[:2])) or ":" in where:
        return where
    if parts[0] in (*PUBLIC_FORGES, "raw.githubusercontent.com"):
        return f"https://{where}"
    if where.lower().endswith(ARCHIVES):  # a mistyped file must not reach a stranger's repository
        return where if where.startswith(("/", "~")) else f"./{where}"
    short = re.fullmatch(_LONG_SHORTHAND, where)
    if short and short["name"]:
        raise UsageError(
            f"{where!r} is not a source of skills, because of {'@' + short['name']!r}",
            f"For a skill, run `skillsync install {shlex.quote(short['name'])} --from "
            f"{short['repo']}`. For a branch or a tag, write # in place of @.",
        )
    return f"https://github.com/{where}" if short and len(parts) > 2 else where


def _locate(where: str, base: Path) -> Source:
    if where.startswith("file://"):
        return _local(unquote(re.sub(r"^file://[^/]*", "", where)), base)
    if os.path.exists(base / where):
        return _local(where, base)
    if _SHORTHAND.fullmatch(where):
        return Source(f"https://github.com/{where.removesuffix('.git')}.git")
    if where.startswith(("./", "../", "/", "~")) or ":" not in where:
        return _local(where, base)
    if SCP.fullmatch(where) and "@" not in where.partition(":")[2]:
        return Source(where)
    raise _not_a_source(where.rpartition("@")[2])


def _local(path: str, base: Path) -> Source:
    return Source(os.path.abspath(base / os.path.expanduser(path)))


def _with_view(source: Source, fragment: str) -> Source:
    """Narrow a source to the `BRANCH[:FOLDER]` that follows its `#`."""
    branch, _, folder = fragment.partition(":")
    return replace(source, branch=branch, folder=f"{source.folder}/{folder.strip('/')}".strip("/"))


def _url(text: str, fragment: str, typed: bool) -> Source:
    try:
        url = urlsplit(text)
        _ = url.port
    except ValueError:
        raise _not_a_source(text) from None
    user_info, _, host = url.netloc.rpartition("@")
    is_option = url.netloc.startswith("-") or host.startswith("-")
    if url.scheme not in SCHEMES or not url.hostname or is_option:
        raise _not_a_source(text)
    url = url._replace(netloc=host)
    page = None if url.scheme == "ssh" else pages.read(url, typed=typed)
    if archive := _archive(url, page):
        source, above = _with_view(archive, fragment), url.path.rpartition("/")[0]
    elif page:
        source, above = _page(page, url, fragment, typed), urlsplit(page.repository).path
    else:
        source, above = _repository_or_site(url, fragment, typed), url.path
    if "@" in above.replace("/@", "/"):  # the end of a password that has a slash in it
        raise _not_a_source(text)
    if url.scheme != "ssh":
        return replace(source, user_info=user_info)
    user = user_info.partition(":")[0]
    return replace(source, location=f"ssh://{user}{'@' if user else ''}{host}{url.path}")


def _archive(url: SplitResult, page: pages.Page | None) -> Source | None:
    """Return the archive at `url`, if it names one. A forge's page of one leads to its download."""
    if not url.path.lower().endswith((*ARCHIVES, PACKED_SKILL)):
        return None
    path = re.sub(_FILE_PAGE, r"\1/raw/", url.path)
    plain = Source(f"{url.scheme}://{url.netloc}{path}")
    # On any other page, `tidy.skill` is a folder.
    is_download = page is None or re.search("/(raw|releases/download)/|//raw[.]", plain.location)
    if not (plain.is_archive or (plain.may_be_download and is_download)):
        return None
    pairs = [pair for pair in url.query.split("&") if pair]
    public = [pair for pair in pairs if pair.partition("=")[0] in _PUBLIC_KEYS]
    location = f"{plain.location}?{'&'.join(public)}" if public else plain.location
    return Source(location, signature="" if public == pairs else url.query)


def _page(page: pages.Page, url: SplitResult, fragment: str, typed: bool) -> Source:
    source = Source(page.repository, page.branch, page.folder, page.tree)
    _check_query(source, url, page.used, typed)
    if not fragment or pages.is_anchor(fragment):
        return source
    if not (page.tree or page.branch):
        return _with_view(source, fragment)
    _not_understood(source, f"#{fragment}", typed)
    return source


def _repository_or_site(url: SplitResult, fragment: str, typed: bool) -> Source:
    path = url.path.rstrip("/").removesuffix(SITE_INDEX)
    source = Source(f"{url.scheme}://{url.netloc}{path}")
    _check_query(source, url, (), typed)
    if typed and re.search(_SKILL_FILE, path):
        raise UsageError(
            f"{source} is one file, and the rest of its skill cannot be found from there",
            "Name the skill's repository, archive or site, or download its folder and name that.",
        )
    # Here other anchors could be tags, such as `1`.
    is_front_page = typed and url.scheme.startswith("http") and not path.endswith(".git")
    is_in_readme = fragment in ("readme", "readme-ov-file") or "tab=readme" in url.query
    is_anchor = is_front_page and is_in_readme
    return source if is_anchor else _with_view(source, fragment)


def _check_query(source: Source, url: SplitResult, used: tuple[str, ...], typed: bool) -> None:
    for pair in filter(None, url.query.split("&")):
        key, equals, _ = pair.partition("=")
        if key not in used and not pages.is_for_viewing(key):
            # A value may be a credential, and so may a word by itself.
            _not_understood(source, f"?{key[:40]}" if equals else "?...", typed)


def _not_understood(source: Source, part: str, typed: bool) -> None:
    """Refuse a part of an address. One in a file only warns, so that the file still opens."""
    message = f"skillsync does not understand the part {part!r} of the address of {source.location}"
    hint = f"Leave it out, or name a branch and a folder as in {source.location}#BRANCH:FOLDER."
    if typed:
        raise UsageError(message, hint)
    events.warn(f"{message}, and ignores it. {hint}")


def _not_a_source(text: str) -> UsageError:
    shown = redact(re.sub(r"(?s)://.*@", "://", text))
    hint = _FORMS
    if "://" in text and "@" in text:
        hint += " In a password, write # ? / and @ as %23 %3F %2F and %40."
    return UsageError(f"{shown!r} is not a source of skills", hint)
