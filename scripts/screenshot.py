"""Take a screenshot of the web catalogue, serving example-repo with made-up people and outcomes.

`python -m scripts.screenshot` rewrites docs/images/catalogue.png. Given a folder, it saves every
page there instead: wide and narrow, light and dark.
"""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness import ROOT, Machine
from tests.server.web.chromium import DESKTOP, PHONE, chromium
from tests.serving import Server

FOLDERS = {
    "engineering": ["code-review", "commit-messages", "flaky-tests"],
    "engineering/releases": [
        *("parse-commits", "plan-release", "render-changelog", "changelog", "release-notes")
    ],
    "operations": ["database-migrations", "incident-review"],
    "design": ["chart-style"],
}
EDITS = ["Ask for a test that fails without the change", "Comment on every line", "Keep it brief"]
OUTCOMES = {
    "code-review@r1": (14, 6),
    "code-review@r2": (27, 3),
    "code-review@r3": (8, 9),
    "code-review@r4": (38, 2),
    "changelog": (31, 1),
    "chart-style": (9, 4),
    "commit-messages": (44, 5),
    "database-migrations": (17, 3),
}
PAGES = {
    "front": "/",
    "search": "/?q=release+notes",
    "skill": "/skills/incident-review",
    "pipeline": "/skills/changelog",
    "files": "/skills/flaky-tests/files",
    "file": "/skills/flaky-tests/files/scripts/main.py",
    "history": "/skills/code-review/history",
    "changes": "/skills/code-review/changes?rev=r3",
    "blame": "/skills/code-review/blame/SKILL.md",
    "edit": "/skills/code-review/edit/SKILL.md",
    "outcomes": "/skills/code-review/outcomes",
    "publish": "/publish",
    "proposals": "/proposals",
    "missing": "/skills/code-reviews",
}


@contextmanager
def demo(scratch):
    """Yield a running server, and the id of an open proposal."""
    author = Machine(scratch / "home", "demo")
    author.git("config", "--global", "user.name", "Demo Author")
    skills = shutil.copytree(ROOT / "example-repo/skills", scratch / "skills")
    author.run("init", scratch / "demo-team.git")
    for folder, names in FOLDERS.items():
        author.run("publish", *(skills / name for name in names), "--folder", folder)
    author.git("config", "--global", "user.name", "Demo Colleague")
    author.git("config", "--global", "user.email", "colleague@example.com")
    review = skills / "code-review/SKILL.md"
    original = review.read_text()
    for edit in EDITS:
        review.write_text(f"{original}\n{edit}.\n")
        author.run("publish", review.parent, "-m", edit)
    review.write_text(f"{original}\nRead the tests first.\n")
    author.run("publish", review.parent, "-m", "Read the tests first", "--propose")
    with Server(author) as server:
        for name, (successes, failures) in OUTCOMES.items():
            for success in [True] * successes + [False] * failures:
                server.call(None, "record_outcome", name=name, success=success)
        yield server, author.json("proposals", "list")[0]["id"]


def main():
    with (
        tempfile.TemporaryDirectory() as scratch,
        demo(Path(scratch).resolve()) as (server, proposal),
        chromium() as browser,
    ):
        if len(sys.argv) == 1:
            page = browser.new_page(viewport=DESKTOP | {"height": 704}, device_scale_factor=1.25)
            page.goto(f"{server.url}/?order=uses")
            page.screenshot(path=ROOT / "docs/images/catalogue.png")
            return
        for size, viewport in {"wide": DESKTOP, "narrow": PHONE}.items():
            for scheme in ("light", "dark"):
                page = browser.new_page(viewport=viewport, color_scheme=scheme)
                for name, path in (PAGES | {"proposal": f"/proposals/{proposal}"}).items():
                    page.goto(server.url + path)
                    page.screenshot(path=Path(sys.argv[1], f"{name}-{size}-{scheme}.png"))


if __name__ == "__main__":
    main()
