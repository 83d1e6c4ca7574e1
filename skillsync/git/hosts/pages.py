"""What the address of a page on a forge says: which repository, branch and folder it shows."""

import re
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote

# These are compiled on use, since every command parses its sources.
_FORGE_REPOSITORY = r"(?P<repo>/[^/]+/[^/]+)"
_GITLAB = r"(?P<repo>/.+?)/-/(?:tree|blob|raw)/(?P<rest>.+)"
_GITHUB = rf"{_FORGE_REPOSITORY}/(?:tree|blob)/(?P<rest>.+)"
_GITHUB_OTHER = rf"{_FORGE_REPOSITORY}/(?:raw|commit|releases/tag)/(?P<rest>.+)"
_BELOW_REPOSITORY = rf"{_FORGE_REPOSITORY}/(?P<rest>.+)"
_GITEA = r"(?P<repo>(?:/[^/]+){2,}?)/(?:src|raw)/(?P<kind>branch|tag|commit)/(?P<rest>.+)"
_BITBUCKET = rf"{_FORGE_REPOSITORY}/(?:src|raw)(?:/(?P<rest>.+))?"
_DATA_CENTER = (
    r"(?P<prefix>.*?)/(?P<kind>projects|users)/(?P<owner>[^/]+)/repos/(?P<name>[^/]+)"
    r"(?P<view>/(?:browse|raw)(?P<folder>/.*)?)?"
)
_AZURE_VERSION = r"G[BT](.+)|GC([0-9a-f]{40})"
_REF_PREFIXES = {"branch": "refs/heads/", "tag": "refs/tags/"}
# These change only how a page looks.
_VIEW_KEY = (
    r"ref_type|tab|plain|raw|inline|display|_a|anchor|fileviewer|useDefaultHandler|utm_\w+"
    r"|line(End|Style|StartColumn|EndColumn)?"
)
_ANCHOR = r"(?i)readme(-ov-file)?|top|(L|lines-)?\d+(C\d+)?([-:,]L?\d+(C\d+)?)*"


class Page(NamedTuple):
    repository: str
    """The URL from which Git fetches it."""
    branch: str = ""
    folder: str = ""
    tree: str = ""
    """A branch and a folder, where the address does not say which slash parts them."""
    used: tuple[str, ...] = ()
    """The keys of the query that were understood."""


def read(url: SplitResult, *, typed: bool) -> Page | None:
    """Return what the page at `url`, which has no user or password, shows. None if it is no page.

    A form that a repository's own address could have, too, counts only when it was `typed`.
    """
    site, path = f"{url.scheme}://{url.netloc}", url.path.rstrip("/")
    query = dict(parse_qsl(url.query))
    if url.hostname == "raw.githubusercontent.com":
        return _tree("https://github.com", re.fullmatch(_BELOW_REPOSITORY, path))
    if page := _tree(site, re.fullmatch(_GITLAB, path) or re.fullmatch(_GITHUB, path)):
        return page
    if path.split("/")[-2:-1] == ["_git"]:
        return _azure(site + path, query)
    if path.endswith(".git"):
        return None
    if url.hostname in ("github.com", "www.github.com"):
        return _tree(site, re.fullmatch(_GITHUB_OTHER, path)) or _folder(site, path)
    if (found := re.fullmatch(_DATA_CENTER, path)) and (typed or found["view"]):
        return _data_center(site, found, query)
    if url.hostname != "bitbucket.org" and (found := re.fullmatch(_GITEA, path)):
        return _tree(site, found, _REF_PREFIXES.get(found["kind"], ""))
    page = _bitbucket(site, path, query)
    is_likely = typed and page and page.tree and url.hostname != "gitlab.com"
    return page if is_likely or url.hostname == "bitbucket.org" else None


def is_for_viewing(key: str) -> bool:
    """Return whether a key of a page's query has no bearing on what the page shows."""
    return bool(re.fullmatch(_VIEW_KEY, key))


def is_anchor(fragment: str) -> bool:
    """Return whether a page's fragment only says where to scroll to."""
    return bool(re.fullmatch(_ANCHOR, fragment))


def _tree(site: str, found: re.Match[str] | None, prefix: str = "") -> Page | None:
    if found is None:
        return None
    rest = _without_skill_file(unquote(found["rest"] or ""))
    return Page(_repository(site, found["repo"]), tree=prefix + rest)


def _folder(site: str, path: str) -> Page | None:
    """Read `/OWNER/REPOSITORY/FOLDER`, on a host whose repositories are never deeper than that."""
    page = _tree(site, re.fullmatch(_BELOW_REPOSITORY, path))
    return page and Page(page.repository, folder=page.tree)


def _bitbucket(site: str, path: str, query: dict[str, str]) -> Page | None:
    page = _tree(site, re.fullmatch(_BITBUCKET, path))
    # `at` repeats the branch, or names the one on which the address's commit was seen.
    if page and re.match(rf"([0-9a-f]{{40}}|{re.escape(query.get('at', ''))})(/|$)", page.tree):
        return page._replace(used=("at",))
    return page


def _data_center(site: str, found: re.Match[str], query: dict[str, str]) -> Page:
    owner = f"{'~' if found['kind'] == 'users' else ''}{found['owner'].lower()}"
    return Page(
        _repository(site, f"{found['prefix']}/scm/{owner}/{found['name']}"),
        re.sub("^refs/(heads|tags)/", "", query.get("at", "")),
        _without_skill_file(unquote(found["folder"] or "")),
        used=("at",),
    )


def _azure(repository: str, query: dict[str, str]) -> Page | None:
    if not query:
        return None
    folder = _without_skill_file(query.get("path", ""))
    if version := re.fullmatch(_AZURE_VERSION, query.get("version", "")):
        return Page(repository, version[1] or version[2], folder, used=("path", "version"))
    return Page(repository, folder=folder, used=("path",))


def _repository(site: str, path: str) -> str:
    return f"{site}{path.removesuffix('.git')}.git"


def _without_skill_file(path: str) -> str:
    return re.sub(r"(?i)(^|/)skill\.md$", "", path).strip("/")
