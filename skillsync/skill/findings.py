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
    ("an AWS secret key", "aws_sec", r"aws_secret_access_key[\"']? *[=:] *[\"']?[\w/+]{40}\b"),
    ("an AWS secret key", "AWS_SEC", r"AWS_SECRET_ACCESS_KEY[\"']? *[=:] *[\"']?[\w/+]{40}\b"),
    *(("a GitHub token", f"gh{c}_", rf"\bgh{c}_[A-Za-z0-9]{{36,}}") for c in "pousr"),
    ("a GitHub token", "github_pat_", r"github_pat_\w{60,}"),
    ("a GitLab token", "glpat-", r"glpat-[\w-]{20,}"),
    ("a Slack token", "xox", r"xox[abprs]-\d{8,}-[\w-]{20,}"),
    ("a Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/T\w{8,}/B\w{8,}/\w{24}"),
    ("an Anthropic key", "sk-ant-", r"sk-ant-[a-z]+\d\d-[\w-]{60,}"),
    ("an OpenAI key", "sk-", r"sk-(?<!\wsk-)(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48})"),
    ("a Stripe key", "k_live_", r"[sr]k_live_[A-Za-z0-9]{24,}"),
    ("a Google API key", "AIza", r"\bAIza[\w-]{35}(?![\w+/])"),
    ("an npm token", "npm_", r"npm_[A-Za-z0-9]{36}"),
    ("a PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{60,}"),
    ("a Hugging Face token", "hf_", r"\bhf_[A-Za-z]{34}\b"),
    ("a password in a URL", "@", r"://[\w.-]{1,64}:(?=[a-z\d]*[A-Z])(?=[A-Za-z]*\d)\w{20,64}@"),
    (
        "a private key",
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_GAP}{{1,99}}+[\w-]{{1,20}}: [^\n\\]{{1,80}}+){{0,4}}+"
        rf"(?:{_GAP}{{0,99}}+[A-Za-z0-9+/=]{{32,}}+){{1,200}}",
    ),
)
_PLACEHOLDER = "example|sample|placeholder|your[_-]|redacted|changeme|xxxxxx|000000"
_FEWEST_DISTINCT = 10
# Every credential holds a long unbroken run, and many files have none.
_RUN_BYTES = (string.ascii_letters + string.digits + "_-/+").encode()
_RUNS = bytes(ord("x") if byte in _RUN_BYTES else ord(" ") for byte in range(256))
_RUN = b"x" * 20

_ZERO_WIDTH = "\u180e\u200b-\u200f\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef"
_SUSPECT = f"[{_ZERO_WIDTH}\u202a-\u202e\u2066-\u2068\U000e0000-\U000e007f]+"
_HIDDEN = {
    "a bidirectional override": "[\u202d\u202e]",
    "a bidirectional control": "[\u202a\u202b\u2066-\u2068]",
    "invisible tag characters": "[\U000e0000-\U000e007f]+",
    "a run of zero-width characters": f"[{_ZERO_WIDTH}]{{3,}}",
}
_FLAG = "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f"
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
        data = data.decode(encoding, "replace").encode()
    # One NUL must not exempt instructions, but fonts and images are full of false runs.
    if b"\0" in data[:8000] and not (path.lower().endswith((".md", ".txt")) or data.isascii()):
        return []
    found = {one.id: one for one in (*_credentials(path, data), *_hidden(path, data))}
    return sorted(found.values(), key=lambda finding: finding.line)


def _credentials(path: str, data: bytes) -> Iterator[Finding]:
    if _RUN not in data.translate(_RUNS):
        return
    content = data.decode("latin-1")
    for what, sign, pattern in _CREDENTIALS:
        line, counted = 1, 0
        for match in re.finditer(pattern, content, re.ASCII) if sign in content else ():
            secret = match[0]
            varied = len(set(secret[-32:])) >= _FEWEST_DISTINCT or secret.startswith("-----")
            if varied and not re.search(_PLACEHOLDER, secret[:120], re.IGNORECASE):
                line, counted = line + content.count("\n", counted, match.start()), match.start()
                yield Finding(_id(path, secret), "credential", what, path, line)


def _hidden(path: str, data: bytes) -> Iterator[Finding]:
    if data.isascii():
        return
    content = re.sub(_FLAG, "", data.decode(errors="replace"))
    if not re.search("|".join(_HIDDEN.values()), " ".join(re.findall(_SUSPECT, content))):
        return
    for number, line in enumerate(content.split("\n"), 1):
        for what, pattern in _HIDDEN.items():
            # Hebrew and Arabic need embeddings and isolates, though never overrides.
            needed = what == "a bidirectional control" and re.search(_RIGHT_TO_LEFT, line)
            if not needed and re.search(pattern, line):
                yield Finding(_id(path, line.strip()), "hidden", what, path, number)
                break


def _id(path: str, found: str) -> str:
    return hashlib.sha256(f"{path}\0{found}".encode(errors="replace")).hexdigest()[:16]
