"""Content checks: credentials, and text that a reviewer cannot see but an agent reads."""

import hashlib
import re
import string
from collections.abc import Iterator
from typing import Literal, NamedTuple

from skillsync.skill.package import Package
from skillsync.support import text

_GAP = r"(?:\s|\\[rn]|[\"'+])"
# Each pattern comes with text that any match must hold, which is far faster to look for.
_CREDENTIALS = (
    ("an AWS access key", "AKIA", r"\bAKIA[A-Z2-7]{16}\b"),
    ("an AWS access key", "ASIA", r"\bASIA[A-Z2-7]{16}\b"),
    *(
        ("an AWS secret key", name, rf"{name}[\"']? *[=:] *[\"']?[\w/+]{{40}}(?![\w/+])")
        for name in ("aws_secret_access_key", "AWS_SECRET_ACCESS_KEY", "SecretAccessKey")
    ),
    *(("a GitHub token", f"gh{c}_", rf"\bgh{c}_[A-Za-z0-9]{{36,}}") for c in "pousr"),
    ("a GitHub token", "github_pat_", r"github_pat_\w{60,}"),
    ("a GitLab token", "glpat-", r"glpat-[\w-]{20,}"),
    ("a Slack token", "xox", r"xox[abprs]-\d{8,}-[\w-]{20,}"),
    ("a Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{24}"),
    ("an Anthropic key", "sk-ant-", r"sk-ant-[a-z]+\d\d-[\w-]{60,}"),
    ("an OpenAI key", "sk-", r"sk-(?<!\wsk-)(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48})"),
    ("a Stripe key", "k_live_", r"[sr]k_live_[A-Za-z0-9]{24,}"),
    ("a Google API key", "AIza", r"\bAIza[\w-]{35}(?![\w+/])"),
    ("a skillsync token", "sksy_", r"sksy_[0-9a-f]{64}"),
    ("an npm token", "npm_", r"npm_[A-Za-z0-9]{36}"),
    ("a PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{60,}"),
    ("a Hugging Face token", "hf_", r"\bhf_[A-Za-z]{34}\b"),
    ("a password in a URL", "@", r"://[\w.-]{0,64}:(?=[a-z\d]*[A-Z])(?=[A-Za-z]*\d)\w{20,64}@"),
    (
        "a private key",
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_GAP}{{1,99}}+[\w-]{{1,20}}: [^\n\\]{{1,80}}+){{0,4}}+"
        # Documentation shows a key's first line, which is much the same in all, and an ellipsis.
        rf"(?=(?:{_GAP}{{0,99}}+[A-Za-z0-9+/=]){{56}})"
        rf"(?:{_GAP}{{0,99}}+[A-Za-z0-9+/=]{{32,}}+){{1,200}}+"
        rf"(?!{_GAP}{{0,99}}+(?:\.\.\.|\xe2\x80\xa6))",
    ),
)
_PLACEHOLDER = "example|sample|placeholder|your[_-]|redacted|changeme|xxxxxx|000000"
_FEWEST_DISTINCT = 10
# Every credential holds a long unbroken run, and many files have none.
_RUN_BYTES = (string.ascii_letters + string.digits + "_-/+").encode()
_RUNS = bytes(ord("x") if byte in _RUN_BYTES else ord(" ") for byte in range(256))
_RUN = b"x" * 20

_ASCII = bytes(range(128))
_ZERO_WIDTH = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u2064\u206a-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\U0001d173-\U0001d17a\U000e0100-\U000e01ef"
)
_ZERO_WIDTH_RUN = "a run of zero-width characters"
_HIDDEN = {
    "a bidirectional override": "[\u202d\u202e]",
    "a bidirectional control": "[\u202a\u202b\u2066-\u2068]",
    "invisible tag characters": "[\U000e0000-\U000e007f]+",
    _ZERO_WIDTH_RUN: f"[{_ZERO_WIDTH}]{{3,}}",
}
_ANY_HIDDEN = "|".join(_HIDDEN.values())
# The only tag sequences that are emoji. Others look like a black flag, and can spell anything.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
# A character class, or a string, that may list zero-width characters for a script to strip.
_LIST = rf"""\[[^\[\]\n]{{3,200}}+\]|(["'])[{_ZERO_WIDTH}]{{3,200}}+\1"""
# Each of these selectors can stand for a byte, or half of one, of a message.
_SELECTORS = "[\ufe00-\ufe0d\U000e0100-\U000e01ef]"
_MOST_LISTED = 48
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"


class Finding(NamedTuple):
    id: str
    """The same for the same text in the same file, whichever line it moves to."""
    kind: Literal["credential", "hidden"]
    what: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line} has {self.what} (finding {self.id})"


def scan(package: Package) -> list[Finding]:
    return [found for path, file in package.items() for found in scan_file(path, file.data)]


def scan_file(path: str, data: bytes) -> list[Finding]:
    if encoding := text.marked_encoding(data):
        # Not `decode_leniently`, which drops repeated marks: they are zero-width characters.
        data = data.decode(encoding, "replace").encode()
    in_name = _hidden(path, path.encode(errors="replace"))
    found = [one._replace(what=f"{one.what} in its name") for one in in_name]
    if not _is_binary(path, data):
        found += [*_credentials(path, data), *_hidden(path, data, is_content=True)]
    return sorted(dict.fromkeys(found), key=lambda finding: finding.line)


def credential_spans(content: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of everything in the shape of a credential, placeholders too."""
    return (match.span() for _, match in _credential_matches(content))


def _is_binary(path: str, data: bytes) -> bool:
    """Whether to skip a file. Fonts and images match falsely, but one NUL must not exempt code."""
    if b"\0" not in data[:8000] or path.lower().endswith((".md", ".txt")):
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return False


def _credentials(path: str, data: bytes) -> Iterator[Finding]:
    if _RUN not in data.translate(_RUNS):
        return
    content = data.decode("latin-1")
    line, counted = 1, 0
    for what, match in sorted(_credential_matches(content), key=lambda pair: pair[1].start()):
        secret = match[0]
        varied = len(set(secret[-32:])) >= _FEWEST_DISTINCT or secret.startswith("-----")
        if varied and not re.search(_PLACEHOLDER, secret[:120], re.IGNORECASE):
            line, counted = line + content.count("\n", counted, match.start()), match.start()
            yield Finding(_id(path, secret), "credential", what, path, line)


def _credential_matches(content: str) -> Iterator[tuple[str, re.Match[str]]]:
    for what, sign, pattern in _CREDENTIALS:
        if sign in content:
            yield from ((what, match) for match in re.finditer(pattern, content, re.ASCII))


def _hidden(path: str, data: bytes, *, is_content: bool = False) -> Iterator[Finding]:
    # Most text is nearly all ASCII, so what is left without it is quick to search.
    beyond_ascii = "" if data.isascii() else data.translate(None, _ASCII).decode(errors="replace")
    if not (beyond_ascii and re.search(_ANY_HIDDEN, beyond_ascii)):
        return
    content = re.sub(_FLAGS, "\U0001f3f4", data.decode(errors="replace"))
    listed = _listed_for_stripping(path, data, content) if is_content else set()
    search, number, end = re.compile(_ANY_HIDDEN).search, 1, 0
    while match := search(content, end):
        start = content.rfind("\n", 0, match.start()) + 1
        number += content.count("\n", end, start)
        end = content.find("\n", start)
        end = len(content) if end < 0 else end
        line = content[start:end]
        for what, pattern in _HIDDEN.items():
            # Hebrew and Arabic need embeddings and isolates, though never overrides.
            needed = what == "a bidirectional control" and re.search(_RIGHT_TO_LEFT, line)
            rest = line
            if listed and what == _ZERO_WIDTH_RUN:
                rest = re.sub(_LIST, lambda one: " " if one[0] in listed else one[0], line)
            if not needed and re.search(pattern, rest):
                yield Finding(_id(path, line.strip()), "hidden", what, path, number)
                break


def _listed_for_stripping(path: str, data: bytes, content: str) -> set[str]:
    """Return a script's character classes and strings that only list zero-width characters.

    Spelling a message takes repeats, selectors or length. So a list names each character once,
    and a file whose different lists hold more than a few dozen in all is excused none.
    """
    from skillsync.skill.checks import scripts  # it loads YAML

    if not scripts.is_code(path, data):
        return set()
    lists = {}
    for match in re.finditer(_LIST, content):
        if re.search(_HIDDEN[_ZERO_WIDTH_RUN], match[0]) and not re.search(_SELECTORS, match[0]):
            unseen = "".join(re.findall(f"[{_ZERO_WIDTH}]", match[0]))
            if len(set(unseen)) == len(unseen):
                lists[match[0]] = unseen
    return set(lists) if sum(map(len, lists.values())) <= _MOST_LISTED else set()


def _id(path: str, found: str) -> str:
    return hashlib.sha256(f"{path}\0{found}".encode(errors="replace")).hexdigest()[:16]
